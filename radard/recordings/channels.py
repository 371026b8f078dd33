"""From a file's columns of real numbers to complex receivers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.recordings.options import ReadOptions, settle_carrier_hz, settle_rate_hz
from radard.recordings.recording import BLOCK_SAMPLES, Recording
from radard.stream import (
    CARRIER_LIMITS_HZ,
    MAX_RECEIVERS,
    SAMPLE_RATE_LIMITS_HZ,
    Floats,
    Samples,
    StreamFormat,
)
from radard.stream.gaps import MAX_MAGNITUDE

COLUMN_COUNTS = (1, 2, 4)
COLUMNS_HELP = "one channel, I,Q or I1,Q1,I2,Q2"
# The search for motion in both I and Q looks at this many stretches of so many frames.
STRETCHES = 24
STRETCH_FRAMES = 64
FRAME_S = 0.1
MOTION_SNR = 100.0
MIN_MOVING_FRAMES = 4
# How round the path of I + jQ is: 1 for a circle, 0 for a line.
CLEARLY_ROUND = 0.3
# The same, once both have one scale. Unrelated noise gives 0.5.
MIN_COHERENCE = 0.75
IDLE_POWER_RATIO = 0.01

# Rows `start` to `stop` of a file, with shape (rows, columns).
RowReader = Callable[[int, int], Floats]


@dataclass(frozen=True)
class ChannelStore:
    """Reads only the slice that is asked for, and holds no file open in between."""

    name: str
    read_rows: RowReader
    length: int
    # With quadrature, I and Q of each receiver in turn; without, one column for each receiver.
    columns: tuple[int, ...]
    quadrature: bool
    # For I and Q, where they were saved at very different scales.
    gains: tuple[float, float] | None = None

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> Samples:
        start, stop, step = span.indices(self.length)
        values = self.values(start, max(start, stop))
        return (values.view(np.complex64) if self.quadrature else values.astype(np.complex64))[::step]

    def values(self, start: int, stop: int) -> Floats:
        rows = self.read_rows(start, stop)
        if len(rows) < stop - start:
            raise RadardError(f"{self.name}: it is cut short at sample {start + len(rows)}; copy it again")
        if self.columns != tuple(range(rows.shape[1])):
            rows = rows[:, self.columns]
        check_values(self.name, rows, start)
        if self.gains:
            rows = rows * np.resize(self.gains, rows.shape[1]).astype(np.float32)
        return np.ascontiguousarray(rows)


def check_values(name: str, rows: NDArray[np.floating[Any]], start: int = 0) -> None:
    if rows.size and not -MAX_MAGNITUDE < rows.min() <= rows.max() < MAX_MAGNITUDE:
        row, column = np.argwhere(~(np.abs(rows) < MAX_MAGNITUDE))[0]
        value = "NaN" if np.isnan(rows[row, column]) else f"{rows[row, column]:g}"
        raise RadardError(
            f"{name}: sample {start + row} is {value}, which no sensor gives; cut that part out"
        )


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> tuple[int, ...]:
    """The positions of columns given by name, or by number from 1."""
    if len(wanted) not in COLUMN_COUNTS:
        raise RadardError(f"--columns takes {COLUMNS_HELP}, not {len(wanted)} columns")
    folded = [name.casefold() for name in names]
    found = []
    for column in wanted:
        if column.isdecimal() and 1 <= int(column) <= len(names):
            found.append(int(column) - 1)
        elif column and folded.count(column.casefold()) == 1:
            found.append(folded.index(column.casefold()))
        else:
            raise RadardError(f"it has no single column {column!r}; it has {list_columns(names)}")
    if len(set(found)) < len(found):
        raise RadardError("--columns names a column twice")
    return tuple(found)


def list_columns(names: Sequence[str]) -> str:
    if not any(names):
        return f"columns 1 to {len(names)}" if len(names) > 1 else "column 1"
    listed = ", ".join(f"{number} {name[:30]!r}" for number, name in enumerate(names[:16], 1))
    return f"columns {listed}{', ...' if len(names) > 16 else ''}"


def ambiguous_columns(names: Sequence[str]) -> RadardError:
    return RadardError(
        f"it has {list_columns(names)}; say which hold the signal, as {COLUMNS_HELP}, such as --columns 1,2"
    )


def channel_columns(count: int, options: ReadOptions) -> tuple[int, ...]:
    """For a format whose channels are all signal and have no names."""
    if options.columns:
        return find_columns(options.columns, [""] * count)
    if count not in COLUMN_COUNTS and not options.tone_hz:
        raise ambiguous_columns([""] * count)
    return tuple(range(count))


def assemble(
    name: str,
    read_rows: RowReader,
    length: int,
    columns: tuple[int, ...],
    options: ReadOptions,
    *,
    rate_hz: float | None = None,
    carrier_hz: float | None = None,
    paired: bool = True,
    is_complex: bool = False,
) -> Recording:
    """`rate_hz` and `carrier_hz` are what the file states; `paired` columns alternate I and Q.

    Unless the file says that it `is_complex`, a pair may be one channel and an input with nothing on it.
    """
    if not length:
        raise RadardError("it is empty: it holds no samples")
    if options.tone_hz and not is_complex:
        # Audio has no carrier until the reader has demodulated it.
        columns, carrier_hz, paired = columns[:MAX_RECEIVERS], CARRIER_LIMITS_HZ[0], False
    rate_hz, carrier_hz = settle_rate_hz(rate_hz, options), settle_carrier_hz(carrier_hz, options)
    store = ChannelStore(name, read_rows, length, columns, quadrature=paired and len(columns) > 1)
    if store.quadrature:
        store = _drop_flat_channel(store)
    if store.quadrature and not is_complex:
        store = _drop_idle_channel(store, rate_hz)
    receivers = len(store.columns) // (2 if store.quadrature else 1)
    return Recording(name, StreamFormat(rate_hz, carrier_hz, receivers, store.quadrature), store)


def _drop_flat_channel(store: ChannelStore) -> ChannelStore:
    """A one-channel sensor saved in stereo has a flat channel, or the same one twice."""
    first = store.values(0, 1)
    i_moves = q_moves = differ = False
    for start in range(0, len(store), BLOCK_SAMPLES):
        change = store.values(start, min(start + BLOCK_SAMPLES, len(store))) - first
        i, q = change[:, 0::2], change[:, 1::2]
        i_moves, q_moves = i_moves or bool(i.any()), q_moves or bool(q.any())
        differ = differ or not np.array_equal(i, q)
        if i_moves and q_moves and differ:
            return store
    if not (i_moves or q_moves):
        return store
    return replace(store, columns=store.columns[0 if i_moves else 1 :: 2], quadrature=False)


def _drop_idle_channel(store: ChannelStore, rate_hz: float) -> ChannelStore:
    """An unused input has noise, hum and some crosstalk. But only I and Q move a quarter of a turn apart."""
    frame = min(len(store), max(16, round(FRAME_S * min(rate_hz, SAMPLE_RATE_LIMITS_HZ[1]))))
    size = frame * min(STRETCH_FRAMES, len(store) // frame)
    starts = np.linspace(0, len(store) - size, min(STRETCHES, math.ceil(len(store) / size)), dtype=int)
    # Of I and of Q: all the power, and that of motion. Each receiver adds its share.
    power, motion, difference = np.zeros(2), np.zeros(2), 0.0
    moving_frames, usual_power = 0, []
    # How much of the motion turns each way.
    turns = np.zeros(2)
    for start in starts.tolist():
        frames = store.values(start, start + size).reshape(-1, frame, len(store.columns) // 2, 2)
        frames = (frames - frames.mean(axis=1, keepdims=True)) * np.hanning(frame)[:, None, None]
        spectra = np.fft.rfft(frames, axis=1)
        cells = np.abs(spectra) ** 2
        both = cells.sum(axis=-1)
        moving = both > MOTION_SNR * np.median(both, axis=0)
        # A click is the same in both channels, and is over within a frame.
        moving[1:] &= moving[:-1].any(axis=(1, 2), keepdims=True)
        moving[0] = False
        moving_frames += int(moving.any(axis=(1, 2)).sum())
        usual_power.append(np.median(cells.sum(axis=(1, 2)), axis=0))
        power += cells.sum(axis=(0, 1, 2))
        motion += cells[moving].sum(axis=0)
        cross = 2 * (spectra[moving][:, 0] * spectra[moving][:, 1].conj()).imag
        turns += cross.clip(0).sum(), -cross.clip(None, 0).sum()
        if np.abs(cross).sum() > CLEARLY_ROUND * both[moving].sum():
            return store
        difference += (np.abs(spectra[..., 0] - spectra[..., 1]) ** 2).sum()
    moves = moving_frames >= MIN_MOVING_FRAMES and motion.sum() > IDLE_POWER_RATIO * power.sum()
    levels = motion if moves else np.sum(usual_power, axis=0)
    # Hum can be the same in I and Q, and be all that there is. Motion cannot.
    twice = moves and difference < IDLE_POWER_RATIO * power.max()
    # Crosstalk can be a quarter of a turn behind too, but it never turns the other way.
    in_quadrature = (
        turns.sum() > 2 * MIN_COHERENCE * np.sqrt(motion.prod()) and turns.min() > turns.max() / 10
    )
    if moves and in_quadrature and motion.min() < IDLE_POWER_RATIO * motion.max():
        gain_i, gain_q = np.sqrt(motion.min() / motion).tolist()
        return replace(store, gains=(gain_i, gain_q))
    if twice or levels.min() < IDLE_POWER_RATIO * levels.max():
        return replace(store, columns=store.columns[int(levels.argmax()) :: 2], quadrature=False)
    return store
