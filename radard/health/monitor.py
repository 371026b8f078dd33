"""Follows a stream, and names a fault once it has lasted long enough to be believed."""

from collections import deque

import numpy as np

from radard.health.problem import Problem
from radard.health.rate_meter import RateMeter
from radard.health.signal_faults import find_fault
from radard.stream import Gap, Samples, StreamFormat

WINDOW_S = 0.4
WINDOWS_TO_AGREE = 4
NO_DATA_S = 1.5

NO_DATA = Problem(
    "no_data", "no data is arriving", "check that the sensor has power, its cable is in, and it is sending"
)


class HealthMonitor:
    """Make a new one each time the device is opened. `now_s` is any steady clock."""

    def __init__(self, stream_format: StreamFormat, now_s: float, *, paced: bool = True) -> None:
        self._quadrature = stream_format.quadrature
        self._window_samples = round(WINDOW_S * stream_format.sample_rate_hz)
        self._rate = RateMeter(stream_format.sample_rate_hz) if paced else None
        self._heard_s = self._window_start_s = now_s
        self._blocks: list[Samples] = []
        self._block_samples = 0
        self._gap: Gap | None = None
        self._last_window = np.empty((0, stream_format.receivers), np.complex64)
        self._verdicts: deque[Problem | None] = deque([None] * WINDOWS_TO_AGREE, WINDOWS_TO_AGREE)
        self._fault: Problem | None = None

    @property
    def measured_rate_hz(self) -> float | None:
        return self._rate.measured_hz if self._rate else None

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
        if self._block_samples >= self._window_samples or now_s - self._window_start_s >= WINDOW_S:
            self._close_window(now_s)

    def problem(self, now_s: float) -> Problem | None:
        """What the status should say. Its words do not change while the fault lasts."""
        if now_s - self._heard_s > NO_DATA_S:
            return NO_DATA
        return self._fault or (self._rate.problem if self._rate else None)

    def veto(self) -> Problem | None:
        """Why a gesture that has just ended cannot be trusted: the signal had no direction.

        This does not wait for the fault to last, and a floating input shows only while a hand moves.
        """
        recent = self._recent()
        fault = find_fault(recent, self._quadrature) if len(recent) else None
        return fault if fault and fault.kind in ("dead_channel", "i_equals_q") else None

    def _recent(self) -> Samples:
        return np.concatenate([self._last_window, *self._blocks])[-self._window_samples :]

    def _close_window(self, now_s: float) -> None:
        self._last_window = self._recent()
        if self._gap:
            cure = "check the cable, and the settings for the baud rate and the format"
            verdict: Problem | None = Problem("garbled", f"data keeps being lost: {self._gap.reason}", cure)
        else:
            verdict = find_fault(self._last_window, self._quadrature)
        self._blocks, self._block_samples, self._gap, self._window_start_s = [], 0, None, now_s

        self._verdicts.append(verdict)
        kinds = {each and each.kind for each in self._verdicts}
        if not self._fault or self._fault.kind not in kinds:
            self._fault = verdict if len(kinds) == 1 else None
