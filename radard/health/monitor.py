"""Follows a stream, and names a fault once it has lasted long enough to be believed."""

import numpy as np

from radard.health.clipping import ClippingAlarm
from radard.health.problem import Problem
from radard.health.rate_meter import RateMeter
from radard.health.signal_faults import CLIPPING, find_fault
from radard.reasons import Reason
from radard.stream import Gap, Samples, StreamFormat

WINDOW_S = 0.4
# A block that ends this close to the end of a window closes it.
WINDOW_SLACK_S = 0.05
# A fault must last this long after the window that first shows it, and be gone for as long.
PATIENCE_S = 0.9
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
            verdict = self._close_window(now_s)
            self._weigh(verdict, window_s)
            self._clipping.feed(self._last_window if verdict in (None, CLIPPING) else None, window_s)

    def problem(self, now_s: float) -> Problem | None:
        """What the status should say. Its words do not change while the fault lasts."""
        if now_s - self._heard_s > NO_DATA_S:
            return NO_DATA
        clipping = CLIPPING if self._clipping.raised else None
        return self._fault or clipping or (self._rate.problem if self._rate else None)

    def veto(self) -> Problem | None:
        """Why a gesture that has just ended cannot be trusted: the signal had no direction.

        This does not wait for the fault to last, and a floating input shows only while a hand moves.
        """
        recent = self._recent()
        fault = find_fault(recent, self._quadrature) if len(recent) else None
        return fault if fault and fault.kind in (Reason.DEAD_CHANNEL, Reason.I_EQUALS_Q) else None

    def _recent(self) -> Samples:
        return np.concatenate([self._last_window, *self._blocks])[-self._window_samples :]

    def _close_window(self, now_s: float) -> Problem | None:
        self._last_window, gap = self._recent(), self._gap
        self._blocks, self._block_samples, self._gap, self._window_start_s = [], 0, None, now_s
        if gap:
            cure = "check the cable, and the settings for the baud rate and the format"
            return Problem("garbled", f"data keeps being lost: {gap.reason}", cure)
        return find_fault(self._last_window, self._quadrature)

    def _weigh(self, verdict: Problem | None, window_s: float) -> None:
        # One long window proves nothing lasting, so it takes at least three.
        window_s = min(window_s, 0.6 * PATIENCE_S)
        self._suspect_s = self._suspect_s + window_s if _same_kind(verdict, self._suspect) else 0.0
        self._suspect = verdict
        self._fault_gone_s = 0.0 if _same_kind(verdict, self._fault) else self._fault_gone_s + window_s
        if self._suspect_s >= PATIENCE_S and self._fault_gone_s:
            self._fault, self._fault_gone_s = verdict, 0.0
        elif self._fault_gone_s >= 2 * PATIENCE_S:
            self._fault = None


def _same_kind(one: Problem | None, other: Problem | None) -> bool:
    return (one and one.kind) == (other and other.kind)
