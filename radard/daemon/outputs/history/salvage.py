"""Reads the rows of a damaged SQLite file from its leaf pages, so that a bad page costs only its own rows.

SQLite itself gives up at the first bad page. The layout is that of https://www.sqlite.org/fileformat.html.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PAGE_BYTES = 1024
TABLE_LEAF = b"\x0d"
LOG_HEADER_BYTES = 32
FRAME_HEADER_BYTES = 24
# A longer record goes on in overflow pages.
MOST_IN_LEAF = PAGE_BYTES - 35
# The bytes of such a record that stay in its leaf, at least.
LEAST_IN_LEAF = (PAGE_BYTES - 12) * 32 // 255 - 23
FIRST_TEXT_TYPE = 13

Row = tuple[int, bytes, bytes, bytes]


def surviving_rows(path: Path) -> Iterator[Row]:
    """Those of an id and three texts, in no order. The caller checks what they hold."""
    pages = _pages(path)
    for page in pages.values():
        if page.startswith(TABLE_LEAF):
            for number in range(min(int.from_bytes(page[3:5]), PAGE_BYTES // 2)):
                with suppress(LookupError, ValueError):
                    yield _row(pages, page, int.from_bytes(page[8 + 2 * number : 10 + 2 * number]))


def _pages(path: Path) -> dict[int, bytes]:
    """By number, each in its newest form, which may be in the write-ahead log."""
    pages: dict[int, bytes] = {}
    with path.open("rb") as file:
        while page := file.read(PAGE_BYTES):
            pages[len(pages) + 1] = page
    with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
        salt = log.read(LOG_HEADER_BYTES)[16:24]
        while len(frame := log.read(FRAME_HEADER_BYTES + PAGE_BYTES)) > FRAME_HEADER_BYTES:
            number, pages_after_commit, own_salt = struct.unpack_from(">II8s", frame)
            if own_salt == salt:
                pages[number] = frame[FRAME_HEADER_BYTES:]
                # The file may have shrunk, and what was cut off is deleted.
                while pages_after_commit and len(pages) in pages and len(pages) > pages_after_commit:
                    del pages[len(pages)]
    return pages


def _row(pages: dict[int, bytes], page: bytes, at: int) -> Row:
    size, at = _varint(page, at)
    row_id, at = _varint(page, at)
    in_leaf = size
    if size > MOST_IN_LEAF:
        in_leaf = LEAST_IN_LEAF + (size - LEAST_IN_LEAF) % (PAGE_BYTES - 4)
        in_leaf = in_leaf if in_leaf <= MOST_IN_LEAF else LEAST_IN_LEAF
    record, link, seen = page[at : at + in_leaf], page[at + in_leaf : at + in_leaf + 4], set()
    while len(record) < size and link not in seen:
        seen.add(link)
        overflow = pages[int.from_bytes(link)]
        record, link = record + overflow[4:], overflow[:4]
    start, at = _varint(record, 0)
    # The id's own column is empty.
    _, at = _varint(record, at)
    texts = []
    for _ in range(3):
        column_type, at = _varint(record, at)
        texts.append(record[start : (start := start + (column_type - FIRST_TEXT_TYPE) // 2)])
    return row_id, texts[0], texts[1], texts[2]


def _varint(data: bytes, start: int) -> tuple[int, int]:
    """With the place after it. No number here needs SQLite's ninth byte."""
    value = 0
    for at in range(start, start + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    raise ValueError
