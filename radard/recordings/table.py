"""Finds the signal, and the time, among the columns of a text, NumPy or MATLAB file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.recordings import timing
from radard.recordings.channels import (
    COLUMN_COUNTS,
    RowReader,
    ambiguous_columns,
    assemble,
    check_values,
    find_columns,
)
from radard.recordings.options import ReadOptions
from radard.recordings.recording import BREAK, Recording
from radard.recordings.timing import Column
from radard.stream import Floats, Gap
from radard.stream.rows import name_words, named_pairs, volts_per_unit

# Of what is loaded whole, as it lies in memory.
MAX_TABLE_BYTES = 1 << 30
# Of a text file. Each takes eight bytes, and is in memory twice for a moment.
MAX_VALUES = MAX_TABLE_BYTES // 16
TOO_MANY_VALUES = f"it holds over {MAX_VALUES // 10**6} million values; save it as NPY or WAV"
MAX_COLUMNS = 64
# A time column is loaded whole, and worked on in copies.
MAX_TIMED_ROWS = 30_000_000
CHUNK_ROWS = 1 << 20


class Series(Protocol):
    """A column of any type of number, in memory or in its file."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> NDArray[Any]: ...


@dataclass
class Table:
    # A name is empty where the file has none, and a column is None where it holds text.
    names: list[str] = field(default_factory=list)
    columns: list[Series | None] = field(default_factory=list)
    # Some text looks like measurements, so the signal may be in a column that could not be read.
    has_unread_numbers: bool = False
    rate_hz: float | None = None
    carrier_hz: float | None = None
    # The file itself says that the columns are I and Q.
    is_complex: bool = False


def table_recording(name: str, table: Table, options: ReadOptions) -> Recording:
    numbers = {index: column for index, column in enumerate(table.columns) if column is not None}
    if not (length := max(map(len, numbers.values()), default=0)):
        raise RadardError("it is empty: it holds no samples")
    ramps = [index for index, column in numbers.items() if _is_ramp(_floats(column, 0, CHUNK_ROWS))]
    chosen = find_columns(options.columns, table.names) if options.columns else _signal(table, numbers, ramps)
    if text := [index for index in chosen if index not in numbers]:
        raise RadardError(f"column {text[0] + 1} does not hold plain numbers; choose others with --columns")
    gains = _unit_gains([table.names[index] for index in chosen])
    read_rows = _within_full_scale(name, [numbers[index] for index in chosen], gains)
    clocks = [(table.names[index], numbers[index]) for index in ramps if index not in chosen]
    measured_hz, breaks = _read_best_clock(clocks, table.rate_hz or options.rate_hz)
    recording = assemble(
        name,
        read_rows,
        length,
        tuple(range(len(chosen))),
        options if table.rate_hz or options.rate_hz else replace(options, rate_hz=measured_hz),
        rate_hz=table.rate_hz,
        carrier_hz=table.carrier_hz,
        is_complex=table.is_complex,
    )
    return recording.with_gaps((index, Gap(BREAK)) for index in breaks)


def _floats(column: Series, start: int, stop: int) -> Column:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(column[start:stop], np.float64)


def _chunks(column: Series) -> Iterator[Column]:
    return (_floats(column, start, start + CHUNK_ROWS) for start in range(0, len(column), CHUNK_ROWS))


def _is_ramp(values: Column) -> bool:
    return bool(np.abs(values).max() < 1e30) and timing.is_ramp(values)


def _signal(table: Table, numbers: dict[int, Series], ramps: list[int]) -> tuple[int, ...]:
    times = [index for index in numbers if name_words(table.names[index]) & timing.TIME_WORDS]
    for index in times:
        if _is_ramp(-_floats(numbers[index], 0, CHUNK_ROWS)):
            raise RadardError(f"its times in column {index + 1} run backwards; sort the oldest row first")
    if len(pairs := named_pairs(table.names)) in COLUMN_COUNTS:
        return pairs
    rest = [index for index in numbers if index not in ramps and index not in times]
    # A column that never changes is a setting, not a channel.
    rest = [i for i in rest if any((part != numbers[i][:1]).any() for part in _chunks(numbers[i]))] or rest
    if table.has_unread_numbers or len(rest) not in COLUMN_COUNTS:
        raise ambiguous_columns(table.names)
    return tuple(rest)


def _read_best_clock(
    clocks: Sequence[tuple[str, Series]], given_hz: float | None
) -> tuple[float | None, tuple[int, ...]]:
    """Of those whose unit is known, if any is, a board's clock before a computer's."""
    if not clocks:
        return None, ()
    units_s = [timing.seconds_per_unit(name, _floats(column, 0, CHUNK_ROWS)) for name, column in clocks]
    (name, column), unit_s = min(
        zip(clocks, units_s, strict=True),
        key=lambda pair: (pair[1] is None, not name_words(pair[0][0]) & timing.BOARD_WORDS),
    )
    if len(column) > MAX_TIMED_ROWS:
        raise RadardError(
            f"it has over {MAX_TIMED_ROWS // 10**6} million rows with times; split it, or leave them out"
        )
    times = _floats(column, 0, len(column))
    return timing.read_clock(name, times, unit_s, given_hz) if np.isfinite(times).all() else (None, ())


def _unit_gains(names: Sequence[str]) -> list[float]:
    """An oscilloscope gives each channel the unit that suits its range."""
    units_v = [volts_per_unit(name) for name in names]
    known_v = [unit for unit in units_v if unit]
    return [unit / max(known_v) if unit else 1.0 for unit in units_v]


def _within_full_scale(name: str, columns: Sequence[Series], gains: Sequence[float]) -> RowReader:
    """Counts, signed or not, are centred and brought under 1, as a sound card's samples are."""

    def values(start: int, stop: int) -> Column:
        return np.column_stack([_floats(column, start, stop) for column in columns]) * gains

    extremes = []
    for start in range(0, len(columns[0]), CHUNK_ROWS):
        check_values(name, rows := values(start, start + CHUNK_ROWS), start)
        extremes += [[column.min() for column in rows.T], [column.max() for column in rows.T]]
    middle, scale = np.zeros(len(columns)), 1.0
    if np.abs(extremes).max() > 1:
        middle = np.median(values(0, CHUNK_ROWS), axis=0)
        scale = 2.0 ** (math.frexp(np.abs(extremes - middle).max())[1] + 1)

    def read_rows(start: int, stop: int) -> Floats:
        return ((values(start, stop) - middle) / scale).astype(np.float32)

    return read_rows
