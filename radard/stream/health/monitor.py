"""Follows a stream, and names a fault once it has lasted long enough to be believed."""

from collections import deque
from itertools import pairwise

import numpy as np

from radard.stream import Gap, Samples, StreamFormat
from radard.stream.health.clipping import ClippingAlarm
from radard.stream.health.faults import CLIPPING, Problem, Stretch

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


WINDOW_S = 0.4
# A block that ends this close to the end of a window closes it.
WINDOW_SLACK_S = 0.05
# A fault must last this long after the window that first shows it, and be gone for twice as long.
DEBOUNCE_S = 0.9
NO_DATA_S = 1.5

NO_DATA = Problem(
    "no_data", "no data is arriving", "check that the sensor has power, its cable is in, and it is sending"
)


class HealthMonitor:
    """Make a new one each time the device is opened. `now_s` is any steady clock."""

    def __init__(self, stream_format: StreamFormat, now_s: float, *, paced: bool = True) -> None:
        self._quadrature = stream_format.quadrature
        self._rate_hz = stream_format.sample_rate_hz
        self._window_samples = round(WINDOW_S * stream_format.sample_rate_hz)
        self._rate = RateMeter(stream_format.sample_rate_hz) if paced else None
        self._clipping = ClippingAlarm(stream_format)
        self._heard_s = self._window_start_s = now_s
        self._blocks: list[Samples] = []
        self._block_samples = 0
        self._gap: Gap | None = None
        self._last_window = np.empty((0, stream_format.receivers), np.complex64)
        self._suspect: Problem | None = None
        self._suspect_s = self._fault_gone_s = 0.0
        self._fault: Problem | None = None

    def feed(self, item: Samples | Gap, now_s: float) -> None:
        """Take what a driver read, at the time it arrived. The block must not be changed afterwards."""
        if not isinstance(item, Gap) and not len(item):
            return
        if self._rate:
            uncounted_loss = isinstance(item, Gap) and not item.lost_samples
            if uncounted_loss or now_s - self._heard_s > NO_DATA_S:
                self._rate.restart()
            self._rate.count(item.lost_samples if isinstance(item, Gap) else len(item), now_s)
        self._heard_s = now_s
        if isinstance(item, Gap):
            self._gap = item
        else:
            self._blocks.append(item)
            self._block_samples += len(item)
        # By the samples for a file that is read flat out, and by the clock where they are scarce.
        window_s = max(self._block_samples / self._rate_hz, now_s - self._window_start_s)
        if window_s >= WINDOW_S - WINDOW_SLACK_S:
            self._close_window(now_s, window_s)

    def problem(self, now_s: float) -> Problem | None:
        """What the status should say. Its words do not change while the fault lasts."""
        if now_s - self._heard_s > NO_DATA_S:
            return NO_DATA
        clipping = CLIPPING if self._clipping.raised else None
        return self._fault or clipping or (self._rate.problem if self._rate else None)

    def _close_window(self, now_s: float, window_s: float) -> None:
        # A short window is filled up from the one before.
        if self._block_samples < self._window_samples:
            self._blocks.insert(0, self._last_window[self._block_samples - self._window_samples :])
        self._last_window = self._blocks[0] if len(self._blocks) == 1 else np.concatenate(self._blocks)
        stretch: Stretch | None = None
        verdict: Problem | None
        if self._gap:
            cure = "check the cable, and the settings for the baud rate and the format"
            verdict = Problem("garbled", f"data keeps being lost: {self._gap.reason}", cure)
        else:
            verdict = (stretch := Stretch(self._last_window, self._quadrature)).fault()
        self._blocks, self._block_samples, self._gap, self._window_start_s = [], 0, None, now_s
        self._weigh(verdict, window_s)
        self._clipping.feed(stretch if verdict in (None, CLIPPING) else None, window_s)

    def _weigh(self, verdict: Problem | None, window_s: float) -> None:
        # Capped, so that a fault must show in at least three windows.
        window_s = min(window_s, 0.6 * DEBOUNCE_S)
        self._suspect_s = self._suspect_s + window_s if _same_kind(verdict, self._suspect) else 0.0
        self._suspect = verdict
        self._fault_gone_s = 0.0 if _same_kind(verdict, self._fault) else self._fault_gone_s + window_s
        if self._suspect_s >= DEBOUNCE_S and self._fault_gone_s:
            self._fault, self._fault_gone_s = verdict, 0.0
        elif self._fault_gone_s >= 2 * DEBOUNCE_S:
            self._fault = None


def _same_kind(one: Problem | None, other: Problem | None) -> bool:
    return (one and one.kind) == (other and other.kind)
