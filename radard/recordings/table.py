"""Finds the signal, and the time, among the columns of a text, NumPy or MATLAB file."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from radard.errors import RadardError
from radard.recordings import timing
from radard.recordings.channels import COLUMN_COUNTS, ambiguous_columns, assemble, check_values, find_columns
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.recordings.timing import Column, name_words
from radard.stream import Floats

# These formats are loaded whole.
MAX_TABLE_BYTES = 1 << 30
MAX_COLUMNS = 64
I_WORDS = {"i", "in", "inphase", "re", "real", "left"}
Q_WORDS = {"q", "quadrature", "im", "imag", "imaginary", "right"}


@dataclass
class Table:
    # A name is empty where the file has none, and a column is None where it holds text.
    names: list[str] = field(default_factory=list)
    columns: list[Column | None] = field(default_factory=list)
    # Some text looks like measurements, so the signal may be in a column that could not be read.
    doubtful: bool = False
    rate_hz: float | None = None
    carrier_hz: float | None = None


def table_recording(name: str, table: Table, options: ReadOptions) -> Recording:
    numbers = {index: column for index, column in enumerate(table.columns) if column is not None}
    if not any(len(column) for column in numbers.values()):
        raise RadardError("it is empty: it holds no samples")
    with np.errstate(invalid="ignore", over="ignore"):
        ramps = [i for i, column in numbers.items() if np.isfinite(column).all() and timing.is_ramp(column)]
    chosen = find_columns(options.columns, table.names) if options.columns else _signal(table, numbers, ramps)
    if text := [index for index in chosen if index not in numbers]:
        raise RadardError(f"column {text[0] + 1} does not hold plain numbers; choose others with --columns")
    values = np.column_stack([numbers[index] for index in chosen])
    check_values(name, values)
    rows = _within_full_scale(values)

    clocks = [
        (numbers[i], timing.seconds_per_unit(table.names[i], numbers[i])) for i in ramps if i not in chosen
    ]
    clock, unit_s = min(clocks, key=lambda pair: pair[1] is None, default=(None, None))
    if clock is not None and unit_s and not (table.rate_hz or options.rate_hz):
        options = replace(options, rate_hz=timing.measure_rate_hz(clock * unit_s))
    recording = assemble(
        name,
        lambda start, stop: rows[start:stop],
        len(rows),
        tuple(range(len(chosen))),
        options,
        rate_hz=table.rate_hz,
        carrier_hz=table.carrier_hz,
    )
    if clock is None:
        return recording
    return replace(recording, breaks=timing.find_breaks(clock, unit_s, recording.format.sample_rate_hz))


def _signal(table: Table, numbers: dict[int, Column], ramps: list[int]) -> tuple[int, ...]:
    words = [name_words(name) for name in table.names]
    for index, column in numbers.items():
        if words[index] & timing.TIME_WORDS and column[-1] < column[0] and timing.is_ramp(-column):
            raise RadardError(f"its times in column {index + 1} run backwards; sort the oldest row first")
    by_name = sorted(range(len(words)), key=lambda index: table.names[index].casefold())
    i_columns = [index for index in by_name if words[index] & I_WORDS and not words[index] & Q_WORDS]
    q_columns = [index for index in by_name if words[index] & Q_WORDS]
    if len(i_columns) == len(q_columns) and 2 * len(i_columns) in COLUMN_COUNTS:
        return tuple(index for pair in zip(i_columns, q_columns, strict=True) for index in pair)
    rest = [index for index in numbers if index not in ramps and not words[index] & timing.TIME_WORDS]
    # A column that never changes is a setting, not a channel.
    rest = [index for index in rest if (numbers[index] != numbers[index][0]).any()] or rest
    if table.doubtful or len(rest) not in COLUMN_COUNTS:
        raise ambiguous_columns(table.names)
    return tuple(rest)


def _within_full_scale(values: Column) -> Floats:
    """Counts, signed or not, are centred and brought under 1, as a sound card's samples are."""
    if np.abs(values).max() > 1:
        values = values - np.median(values, axis=0)
        values /= 2.0 ** (math.frexp(np.abs(values).max())[1] + 1)
    return values.astype(np.float32)
