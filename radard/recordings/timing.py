"""What a time column or a counter says about the sample rate and about breaks.

A computer stamps a line when it arrives, so lines come in batches, and late ones catch up. Samples are
missing only where the stamps run ahead of the count of lines and stay ahead.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from radard.recordings.recording import SHORTEST_BREAK_S
from radard.stream import SAMPLE_RATE_LIMITS_HZ
from radard.stream.rows import name_words

Column = NDArray[np.float64]

TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "elapsed", "millis", "micros"}
SECONDS_BY_UNIT = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
}
# Only a board calls its clock this, and a board stamps a sample when it takes it.
BOARD_WORDS = {"millis", "micros"}
# Seconds since 1970, in the years from 2001 to 2096.
EPOCH_LIMITS_S = (1e9, 4e9)
# Lines that come closer together for less than this are a batch, not the sensor's own pace.
MAX_BATCH_S = 0.25
CATCH_UP_S = 10.0
# What stands for the unknown time that passes where a clock starts again.
RESTART_S = 60.0
# Where a board's clock overflows: at its integer's width, or at 29 or 30 bits in a board's Python.
# It may be printed in a unit a thousand or a million times its own.
WRAPS = np.outer(2.0 ** np.array([8, 15, 16, 24, 29, 30, 31, 32]), [1, 1e-3, 1e-6]).ravel()


def is_ramp(column: Column) -> bool:
    """Whether it counts time or samples, allowing for a counter that wraps."""
    steps = np.diff(column)
    rises = np.count_nonzero(steps > 0)
    return bool(rises >= 2 and np.count_nonzero(steps < 0) <= rises / 50)


def seconds_per_unit(name: str, column: Column) -> float | None:
    """None for a counter, or for times whose unit is open."""
    if units := name_words(name) & SECONDS_BY_UNIT.keys():
        return min(SECONDS_BY_UNIT[unit] for unit in units)
    # Steps this small make sense as seconds only.
    step, longest_s = _mean_step(np.diff(column)), 1.001 / SAMPLE_RATE_LIMITS_HZ[0]
    if step <= longest_s:
        return 1.0
    low_s, high_s = EPOCH_LIMITS_S
    return next((unit for unit in (1e-3, 1e-6, 1e-9) if low_s < column[0] * unit < high_s), None)


def read_clock(
    name: str, column: Column, unit_s: float | None, given_hz: float | None
) -> tuple[float | None, tuple[int, ...]]:
    """The rate that the clock shows, and the samples before which others are missing."""
    steps_s = _unwrapped_steps(column)
    if unit_s:
        steps_s *= unit_s
        steps_s[steps_s < -SHORTEST_BREAK_S] = RESTART_S
    elif given_hz:
        # A counter may go back to 0 anywhere.
        steps_s = steps_s.clip(0)
        steps_s /= given_hz * _mean_step(steps_s)
    else:
        return None, ()
    times_s = np.concatenate([[0.0], np.cumsum(steps_s, out=steps_s)])
    del steps_s
    holes = np.flatnonzero(np.diff(times_s) > SHORTEST_BREAK_S)
    period_s = _rough_period_s(times_s, holes, bool(name_words(name) & BOARD_WORDS), given_hz)
    if not period_s > 0:
        return None, ()
    # The period and the breaks each depend on the other, so they are refined in turn.
    for _ in range(2):
        period_s = _period_s(times_s, period_s, _breaks(times_s, holes, period_s))
    rate_hz = 1 / period_s
    rate_hz = float(round(rate_hz)) if abs(rate_hz - round(rate_hz)) < 2e-4 * rate_hz else rate_hz
    return rate_hz, tuple(_breaks(times_s, holes, period_s).tolist())


def _unwrapped_steps(column: Column) -> Column:
    """A fall stays one, as at a restart, unless an overflow makes it a step of the usual size."""
    steps = np.diff(column)
    if len(falls := np.flatnonzero(steps < 0)):
        longest = 3 * np.percentile(steps[steps > 0], 95)
        for wrap in WRAPS[10 * longest < WRAPS]:
            steps[falls] += wrap * (np.abs(steps[falls] + wrap - longest / 2) <= longest / 2)
    return steps


def _mean_step(steps: Column) -> float:
    """Without the jumps."""
    usual = float(np.percentile(steps[steps > 0], 95, method="lower"))
    return float(steps[np.abs(steps) <= 3 * usual].mean())


def _rough_period_s(
    times_s: Column, holes: NDArray[np.intp], on_board: bool, given_hz: float | None
) -> float:
    """Either the holes between stamps are lost time, or they lie between batches."""
    firsts, lasts = np.append(0, holes + 1), np.append(holes, len(times_s) - 1)
    spans_s, steps = times_s[lasts] - times_s[firsts], lasts - firsts
    within_s = float(spans_s.sum() / max(1, steps.sum()))
    if len(holes) < 3:
        return within_s or float(times_s[-1] / len(times_s))
    lag = int(np.clip(1 / np.median(np.diff(times_s[holes])), 1, len(holes) // 3))
    across_s = _middle((times_s[holes[lag:]] - times_s[holes[:-lag]]) / (holes[lag:] - holes[:-lag]))
    if within_s <= 0:
        return across_s
    if given_hz:
        return min(within_s, across_s, key=lambda period_s: abs(np.log(period_s * given_hz)))
    steady = 2 * steps[spans_s >= MAX_BATCH_S].sum() > steps.sum()
    return within_s if on_board or steady else across_s


def _period_s(times_s: Column, rough_s: float, breaks: NDArray[np.intp]) -> float:
    """From the last line of each batch, which waited least, to another half a take later."""
    ends = np.flatnonzero(np.diff(times_s) > rough_s / 2)
    ends = ends[:: len(ends) // 100_000 + 1]
    pairs = [
        (take[: len(take) // 2], take[len(take) - len(take) // 2 :])
        for take in np.split(ends, np.searchsorted(ends, breaks))
    ]
    early, late = (np.concatenate(side) for side in zip(*pairs, strict=True))
    return (len(early) and max(0.0, _middle((times_s[late] - times_s[early]) / (late - early)))) or rough_s


def _middle(values: Column) -> float:
    """The mean of the middle half, which neither stalls nor coarse stamps upset."""
    return float(np.sort(values)[len(values) // 4 : len(values) - len(values) // 4].mean())


def _breaks(times_s: Column, holes: NDArray[np.intp], period_s: float) -> NDArray[np.intp]:
    if not len(holes):
        return holes
    # The least delay of each batch, and then of all those that follow it soon.
    starts = np.append(0, holes + 1)
    delays_s = np.arange(len(times_s), dtype=np.float64)
    delays_s *= -period_s
    delays_s += times_s
    # A clock's drift must not pass for a change, so only the lines near a hole count.
    reach = max(1, round(CATCH_UP_S / period_s))
    ahead_s = np.array([delays_s[start : start + reach].min() for start in starts[1:].tolist()])
    behind_s = np.array([delays_s[max(a, b - reach) : b].min() for a, b in pairwise(starts)])
    # Batches come unevenly, by about their own length. A board's own blocks lose that much each time.
    batch_s = float(np.median(np.diff(starts))) * period_s
    batched = np.median(ahead_s - behind_s) < SHORTEST_BREAK_S and len(holes) >= 3
    slack_s = 1.5 * min(batch_s, float(np.median(times_s[holes + 1] - times_s[holes]))) if batched else 0.0
    return np.compress(ahead_s - behind_s > max(SHORTEST_BREAK_S, slack_s), starts[1:])
