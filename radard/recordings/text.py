"""Reading CSV and other text tables, with one sample on each row."""

import logging
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from radard.errors import RadardError
from radard.recordings.cells import is_number, to_number
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.recordings.table import Q_WORDS, Table, table_recording
from radard.recordings.text_layout import Kind, Layout, clock_seconds, find_layout
from radard.recordings.timing import Column, name_words
from radard.recordings.utf8 import read_lines

log = logging.getLogger(__name__)

SAMPLE_BYTES = 50_000
CHUNK_ROWS = 5_000
# A half-written last line, totals or a logger's farewell.
MAX_FOOTER_ROWS = 20
COMMENT_MARKS = ("#", "%", "//")
DAY_S = 86_400

Row = tuple[int, list[str]]


def read_text(path: Path, options: ReadOptions) -> Recording:
    stride = max(1, path.stat().st_size // SAMPLE_BYTES)
    layout = find_layout(list(islice(filter(str.strip, read_lines(path)), 0, None, stride)), options.decimal)
    rows = (row for row in enumerate(layout.dialect.rows(read_lines(path)), 1) if row[1])
    titles, first = _skip_titles(rows, layout)
    if titles and len(titles[-1]) == len(layout.kinds) and any(map(is_number, titles[-1])):
        log.warning("%s: the samples are read from line %d; the row above is not all numbers", path, first[0])
    values = np.concatenate(list(_convert_body(first, rows, titles, layout)))
    table = Table(_names(titles, layout), doubtful=layout.doubtful)
    for index, kind in enumerate(layout.kinds):
        column = values[:, index]
        if kind is Kind.CLOCK:
            column = np.unwrap(column, period=DAY_S)
            table.names[index] = f"{table.names[index] or 'time'} (time, s)"
        table.columns.append(None if kind is Kind.TEXT else column)
    return table_recording(str(path), table, options)


def _skip_titles(rows: Iterator[Row], layout: Layout) -> tuple[list[list[str]], Row]:
    """The rows above the first sample, and that sample's row."""
    titles: list[list[str]] = []
    for row in rows:
        if layout.fits(row[1]):
            return titles, row
        titles = [*titles[-50:], row[1]]
    raise RadardError("it holds no rows of plain numbers")


def _names(titles: list[list[str]], layout: Layout) -> list[str]:
    width = len(layout.kinds)
    if 0 < len(layout.value_names) <= width:
        return [""] * (width - len(layout.value_names)) + layout.value_names
    rows = [[cell.strip().lstrip("#%/ ") for cell in row] for row in titles[-3:]]
    # In a file that spaces divide, the comment mark before a header is a cell of its own.
    rows = [row[1:] if len(row) > width and not row[0] else row for row in rows]
    # A column of remarks may be named, though most rows leave it empty.
    headers = [row[:width] for row in rows if len(row) >= width and not any(map(is_number, row))]
    if layout.dialect.separator.isspace() and layout.dialect.separator != "\t":
        headers = [row for row in headers if row in rows]
    if len(headers) > 1 and all(_is_unit(cell) for cell in headers[-1]):
        return [f"{name} {unit}".strip() for name, unit in zip(*headers[-2:], strict=True)]
    return headers[-1] if headers else [""] * width


def _is_unit(cell: str) -> bool:
    """Oscilloscopes put a row of units under the names."""
    words = name_words(cell)
    return not words & Q_WORDS and words <= {"s", "ms", "us", "ns", "second", "v", "m", "volt", "counts"}


def _convert_body(
    first: Row, rows: Iterator[Row], titles: list[list[str]], layout: Layout
) -> Iterator[Column]:
    chunk = [first, *islice(rows, CHUNK_ROWS + MAX_FOOTER_ROWS)]
    while more := list(islice(rows, CHUNK_ROWS)):
        yield _convert(chunk[:CHUNK_ROWS], titles, layout)
        chunk = chunk[CHUNK_ROWS:] + more
    for _ in range(MAX_FOOTER_ROWS):
        if not layout.fits(chunk[-1][1]):
            chunk.pop()
    yield _convert(chunk, titles, layout)


def _convert(chunk: Sequence[Row], titles: list[list[str]], layout: Layout) -> Column:
    """Whole columns at once where every row is plain, and otherwise cell by cell."""
    values = np.zeros((len(chunk), len(layout.kinds)))
    try:
        columns = zip(*(row for _, row in chunk), strict=True)
        for index, (kind, column) in enumerate(zip(layout.kinds, columns, strict=True)):
            if kind is Kind.CLOCK:
                values[:, index] = list(map(clock_seconds, column))
            elif kind is Kind.NUMBER and layout.decimals[index] == ".":
                values[:, index] = list(map(float, column))
            elif kind is Kind.NUMBER:
                values[:, index] = [float(cell.replace(".", "?").replace(",", ".")) for cell in column]
        if np.isfinite(values).all():
            return values
    except ValueError:
        pass
    # A logger that restarts writes its titles again.
    kept = [row for row in chunk if row[1] not in titles and not row[1][0].lstrip().startswith(COMMENT_MARKS)]
    return np.array([_convert_row(*row, layout) for row in kept]).reshape(-1, len(layout.kinds))


def _convert_row(line: int, row: list[str], layout: Layout) -> list[float]:
    width = len(layout.kinds)
    if any(map(is_number, row[width:])):
        raise RadardError(
            f"line {line} has {len(row)} values where the others have {width}; mend or delete it"
        )
    values = []
    for index, (kind, cell) in enumerate(zip(layout.kinds, row + [""] * width, strict=False)):
        try:
            if kind is Kind.NUMBER:
                value = to_number(cell, layout.decimals[index])
            else:
                value = clock_seconds(cell) if kind is Kind.CLOCK else 0.0
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            found = repr(cell.strip()[:30]) if cell.strip() else "nothing"
            raise RadardError(
                f"line {line} has {found} for a number in column {index + 1}; mend or delete it"
            )
        values.append(value)
    return values
