"""What a time column or a counter says about the sample rate and about breaks."""

import re

import numpy as np
from numpy.typing import NDArray

from radard.stream import SAMPLE_RATE_LIMITS_HZ

Column = NDArray[np.float64]

TIME_WORDS = {"t", "time", "times", "timestamp", "timestamps", "elapsed"}
SECONDS_BY_UNIT = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "\N{GREEK SMALL LETTER MU}s", "usec", "micros", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanos", "nanoseconds"], 1e-9),
}
# A shorter hole is a lost line or a late stamp: reading across it harms a gesture less than a break would.
SHORTEST_BREAK_S = 0.02


def name_words(name: str) -> set[str]:
    """The words of a column's name: "timeStamp_ms" has time, stamp and ms."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_ramp(column: Column) -> bool:
    """Whether it counts time or samples, allowing for a counter that wraps."""
    steps = np.diff(column)
    rises = np.count_nonzero(steps > 0)
    return bool(rises >= 2 and np.count_nonzero(steps < 0) <= rises / 50)


def seconds_per_unit(name: str, column: Column) -> float | None:
    """None for a counter, or for times whose unit is open."""
    if units := name_words(name) & SECONDS_BY_UNIT.keys():
        return min(SECONDS_BY_UNIT[unit] for unit in units)
    steps = np.diff(column)
    # Steps this small make sense as seconds only.
    return 1.0 if steps[_ordinary(steps, 0.0)].mean() <= 1.001 / SAMPLE_RATE_LIMITS_HZ[0] else None


def measure_rate_hz(times_s: Column) -> float | None:
    steps = np.diff(times_s)
    # Coarse stamps repeat, so count from one change of stamp to another.
    changes = np.flatnonzero(steps)
    steps = steps[changes[0] + 1 : changes[-1] + 1]
    steps = steps[_ordinary(steps, SHORTEST_BREAK_S)]
    if steps.sum() <= 0:
        return None
    rate_hz = float(len(steps) / steps.sum())
    return float(round(rate_hz)) if abs(rate_hz - round(rate_hz)) < 2e-4 * rate_hz else rate_hz


def find_breaks(column: Column, unit_s: float | None, rate_hz: float) -> tuple[int, ...]:
    steps = np.diff(column)
    if unit_s is None:
        # A fall is a counter that wraps.
        steps = steps.clip(0)
        unit_s = 1 / (rate_hz * steps[_ordinary(steps, 0.0)].mean())
    return tuple((np.flatnonzero(~_ordinary(steps * unit_s, SHORTEST_BREAK_S)) + 1).tolist())


def _ordinary(steps: Column, at_least: float) -> NDArray[np.bool_]:
    usual = float(np.percentile(steps[steps > 0], 95, method="lower")) if steps.max() > 0 else 0.0
    return np.abs(steps) <= max(3 * usual, at_least)
