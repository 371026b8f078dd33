"""Compares the arrival of samples with the clock."""

from collections import deque
from itertools import pairwise

from radard.health.problem import Problem

INTERVAL_S = 0.35
INTERVALS = 4
# Just under the 8% between 44.1 and 48 kHz.
TOLERANCE = 0.07


class RateMeter:
    def __init__(self, configured_hz: float) -> None:
        self._configured_hz = configured_hz
        self.problem: Problem | None = None
        self._count = 0
        self._marks: deque[tuple[float, int]] = deque(maxlen=INTERVALS + 1)

    def restart(self) -> None:
        """Time was lost, so earlier arrivals say nothing about the rate."""
        self._marks.clear()

    def count(self, samples: int, now_s: float) -> None:
        self._count += samples
        if self._marks and now_s - self._marks[-1][0] < INTERVAL_S:
            return
        self._marks.append((now_s, self._count))
        if len(self._marks) > INTERVALS:
            self._judge()

    def _judge(self) -> None:
        measured_hz = _rate_hz(self._marks[0], self._marks[-1])
        error = measured_hz / self._configured_hz - 1
        errors = [_rate_hz(*marks) / self._configured_hz - 1 for marks in pairwise(self._marks)]
        # A late delivery is slow and then fast; a wrong rate errs the same way in every interval.
        steady = all(each * error > 0 and abs(each) > abs(error) / 3 for each in errors)
        if abs(error) < TOLERANCE / 2:
            self.problem = None
        elif abs(error) > TOLERANCE and steady and not self.problem:
            self.problem = wrong_rate(measured_hz, self._configured_hz)


def wrong_rate(measured_hz: float, configured_hz: float) -> Problem:
    about_hz = float(f"{measured_hz:.2g}")
    return Problem(
        "sample_rate",
        f"the sample rate is about {about_hz:g} Hz, not the configured {configured_hz:g} Hz",
        "correct sample_rate, or raise the baud rate if the link holds the board back",
    )


def _rate_hz(first: tuple[float, int], last: tuple[float, int]) -> float:
    return (last[1] - first[1]) / (last[0] - first[0])
