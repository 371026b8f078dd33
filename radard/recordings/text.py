"""Reading CSV and other text tables, with one sample on each row."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from radard.errors import RadardError
from radard.recordings.cells import SPACES, is_number, to_number
from radard.recordings.options import ReadOptions
from radard.recordings.recording import LOSS, Recording
from radard.recordings.table import MAX_VALUES, TOO_MANY_VALUES, Table, table_recording
from radard.recordings.text_blocks import has_blocks, read_blocks
from radard.recordings.text_layout import CellKind, Layout, NoTableError, clock_seconds, find_layout
from radard.recordings.timing import SECONDS_BY_UNIT, Column
from radard.stream import Gap
from radard.stream.rows import Q_WORDS, VOLTS_BY_UNIT, name_words

log = logging.getLogger(__name__)

SAMPLE_BYTES = 50_000
CHUNK_ROWS = 5_000
# A chunk with an odd row is split into this many parts, so that the other rows are still read fast.
SPLIT = 16
MIN_SPLIT_ROWS = 32
# Enough for a block of I and one of Q, even with one value on each line.
FIRST_LINES = 2_500
MIN_ROW_SAMPLES = 4
MAX_LINE_CHARACTERS = 1 << 16
# A serial log has a broken line now and then. With more, the table itself was misunderstood.
MAX_DAMAGED_SHARE = 0.02
COMMENT_MARKS = ("#", "%", "//")
DAY_S = 86_400
NOT_TEXT = (
    "it holds bytes that are not UTF-8 text, and no rows of numbers. If they are binary samples,"
    " save them as WAV, NPY or SigMF, which state their type; if they are other text, save it as UTF-8"
)

Row = tuple[int, list[str]]


def read_text(path: Path, options: ReadOptions) -> Recording:
    if has_blocks(islice(_lines(path), FIRST_LINES)):
        return read_blocks(str(path), _lines(path), options)
    layout = _find_layout(path, options)
    titles, first = _skip_titles(_rows(_lines(path), 1, layout), layout)
    if titles and len(titles[-1]) == len(layout.kinds) and any(map(is_number, titles[-1])):
        log.warning("%s: the samples are read from line %d; the row above is not all numbers", path, first[0])
    body = _Body(layout, titles)
    rest, line = islice(_lines(path), first[0] - 1, None), first[0]
    while chunk := list(islice(rest, CHUNK_ROWS)):
        body.add(chunk, line)
        line += len(chunk)
    lost = body.lost(path)
    table = Table(_names(titles, layout), has_unread_numbers=layout.has_unread_numbers)
    values = body.values()
    if not any(table.names):
        _refuse_samples_along_rows(values[:CHUNK_ROWS])
    for index, kind in enumerate(layout.kinds):
        if kind is CellKind.CLOCK:
            values[1:, index] += DAY_S * np.cumsum(np.diff(values[:, index]) < -DAY_S / 2)
            table.names[index] = f"{table.names[index] or 'time'} (time, s)"
        table.columns.append(None if kind is CellKind.TEXT else values[:, index])
    return table_recording(str(path), table, options).with_gaps((index, Gap(LOSS, 1)) for index in lost)


def _refuse_samples_along_rows(values: Column) -> None:
    """There, a row's first value follows the end of the row above more closely than it follows its start."""
    if min(values.shape) >= MIN_ROW_SAMPLES and len(values) > values.shape[1]:
        steps = np.abs(values[1:, :1] - values[:-1]).mean(axis=0)
        # With I and Q in turn, it follows the last value but one.
        if steps[-2:].min() < 0.7 * steps[0]:
            raise RadardError(
                f"its samples run along its rows, {values.shape[1]} to a line; save one sample on each line,"
                " or put a line that says I or Q above each block"
            )


def _lines(path: Path) -> Iterator[str]:
    """A board's boot messages are often no text at all, and must not condemn the rows."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from iter(partial(file.readline, MAX_LINE_CHARACTERS), "")


def _rows(lines: Iterable[str], first_line: int, layout: Layout) -> Iterator[Row]:
    return (row for row in enumerate(layout.dialect.rows(lines), first_line) if row[1])


def _find_layout(path: Path, options: ReadOptions) -> Layout:
    stride = max(1, path.stat().st_size // SAMPLE_BYTES)
    lines = list(islice(filter(str.strip, _lines(path)), 0, SAMPLE_BYTES * stride, stride))
    text = [line for line in lines if "\0" not in line and "\N{REPLACEMENT CHARACTER}" not in line]
    try:
        # Among random bytes, a few lines are a digit by chance.
        if 4 * len(text) < len(lines):
            raise NoTableError
        return find_layout(text, options.decimal)
    except NoTableError:
        if len(text) < len(lines):
            raise NoTableError(NOT_TEXT) from None
        raise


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
    style = layout.dialect.style
    if 0 < len(style.names) <= width:
        return [""] * (width - len(style.names)) + list(style.names)
    rows = [[cell.strip().lstrip("#%/ ") for cell in row] for row in titles[-3:]]
    # In a file that spaces divide, the comment mark before a header is a cell of its own.
    rows = [row[1:] if len(row) > width and not row[0] else row for row in rows]
    # A column of remarks may be named, though most rows leave it empty.
    headers = [row[:width] for row in rows if len(row) >= width and not any(map(is_number, row))]
    if layout.dialect.separator.isspace() and layout.dialect.separator != "\t":
        headers = [row for row in headers if row in rows]
    if style.stamped:
        # The header has a stamp too, or else no name for the stamps.
        named = [row for row in rows if len(row) >= width - 1 and not any(map(is_number, row[1 - width :]))]
        headers = [["", *row[1 - width :]] for row in named if len(row) <= width]
    if len(headers) > 1 and all(_is_unit(cell) for cell in headers[-1]):
        return [f"{name} {unit}".strip() for name, unit in zip(*headers[-2:], strict=True)]
    return headers[-1] if headers else [""] * width


def _is_unit(cell: str) -> bool:
    """Oscilloscopes put a row of units under the names."""
    words = name_words(cell)
    return not words & Q_WORDS and words <= {*SECONDS_BY_UNIT, *VOLTS_BY_UNIT, "m", "counts"}


class _Body:
    """The rows of samples. Other text among them is passed over, and a damaged row is a lost sample."""

    def __init__(self, layout: Layout, titles: list[list[str]]) -> None:
        self._layout, self._titles = layout, titles
        self._parts: list[Column] = []
        self._count = 0
        # For each damaged row, the number of good ones before it.
        self._damaged: list[int] = []
        self._first_fault = ""

    def add(self, lines: Sequence[str], first_line: int) -> None:
        try:
            values = _convert_plain(lines, self._layout)
        except ValueError:
            if len(lines) > MIN_SPLIT_ROWS:
                size = math.ceil(len(lines) / SPLIT)
                for start in range(0, len(lines), size):
                    self.add(lines[start : start + size], first_line + start)
                return
            rows = self._convert_rows(_rows(lines, first_line, self._layout))
            values = np.array(rows).reshape(-1, len(self._layout.kinds))
        self._parts.append(values)
        self._count += len(values)
        if (self._count + len(self._damaged)) * len(self._layout.kinds) > MAX_VALUES:
            raise RadardError(TOO_MANY_VALUES)

    def lost(self, path: Path) -> list[int]:
        """Where a sample is missing. What follows the last good row, such as totals, was none."""
        lost = [index for index in self._damaged if index < self._count]
        if len(lost) > MAX_DAMAGED_SHARE * self._count:
            raise RadardError(f"{self._first_fault}, and {len(lost)} lines in all are damaged; mend them")
        if lost:
            log.warning(
                "%s: %s; %d damaged line(s) count as lost samples", path, self._first_fault, len(lost)
            )
        return lost

    def values(self) -> Column:
        self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def _convert_rows(self, chunk: Iterable[Row]) -> list[list[float]]:
        rows: list[list[float]] = []
        for line, row in chunk:
            # A logger that restarts writes its titles again.
            if row in self._titles or row[0].lstrip().startswith(COMMENT_MARKS):
                continue
            try:
                rows.append(_convert_row(line, row, self._layout))
            except ValueError as fault:
                cells = zip(row, self._layout.kinds, strict=False)
                stamps = self._layout.dialect.style.stamped
                if any(
                    is_number(cell) for cell, kind in islice(cells, stamps, None) if kind is CellKind.NUMBER
                ):
                    self._damaged.append(self._count + len(rows))
                    self._first_fault = self._first_fault or str(fault)
        return rows


def _convert_plain(lines: Sequence[str], layout: Layout) -> Column:
    """Many lines at once. Raises ValueError unless every row is plain."""
    text, separator = layout.dialect.plain("".join(lines)), layout.dialect.separator
    kinds = dict(enumerate(layout.kinds))
    converters: dict[Any, Any] = {
        index: cache(clock_seconds) if kind is CellKind.CLOCK else _text_cell
        for index, kind in kinds.items()
        if kind is not CellKind.NUMBER
    }
    converters |= {i: _comma_number for i in kinds.keys() - converters.keys() if layout.decimals[i] == ","}
    # Spreadsheets fill rows up with empty cells.
    text = re.sub(rf"[{separator}]+$", "", text, flags=re.MULTILINE) if f"{separator}\n" in text else text
    if not text.strip():
        raise ValueError
    delimiter = None if separator == SPACES else separator
    values: Column = np.loadtxt(
        text.split("\n"), delimiter=delimiter, comments=None, quotechar='"', converters=converters, ndmin=2
    )
    # A stray quote swallows the lines after it.
    swallowed = '"' in text and len(values) != sum(map(bool, text.split("\n")))
    if values.shape[1] != len(kinds) or swallowed or not np.isfinite(values).all():
        raise ValueError
    return values


def _text_cell(_: str) -> float:
    return 0.0


def _comma_number(cell: str) -> float:
    return float(cell.replace(".", "?").replace(",", "."))


def _convert_row(line: int, row: list[str], layout: Layout) -> list[float]:
    """Raises ValueError for a row that is no sample."""
    width = len(layout.kinds)
    if any(map(is_number, row[width:])):
        raise ValueError(f"line {line} has {len(row)} values where the others have {width}")
    values = []
    for index, (kind, cell) in enumerate(zip(layout.kinds, row + [""] * width, strict=False)):
        found = repr(cell.strip()[:30]) if cell.strip() else "nothing"
        try:
            if kind is CellKind.NUMBER:
                values.append(to_number(cell, layout.decimals[index]))
            else:
                values.append(clock_seconds(cell) if kind is CellKind.CLOCK else 0.0)
        except ValueError:
            raise ValueError(f"line {line} has {found} for a number in column {index + 1}") from None
        if not math.isfinite(values[-1]):
            raise RadardError(
                f"line {line} has {found} for a number in column {index + 1}; mend or delete it"
            )
    return values
