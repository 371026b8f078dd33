"""Tells the outputs and the viewers what one sensor has found, and counts it."""

import logging
import math
import time
from dataclasses import asdict

from radard.daemon.control import protocol
from radard.daemon.output_list import Outputs
from radard.daemon.outputs.messages import ChangeMessage, Counters, DialMessage, utc_at
from radard.daemon.sensors.ring import OVERRUN
from radard.daemon.sensors.viewers import Viewers
from radard.events import Finding, Gesture, Reason, Rejection, Window, reject
from radard.recognition.dial import DialStep
from radard.stream import Gap, Samples

# The status goes on showing motion for this long, so that it does not flicker.
MOTION_S = 3.0


class Reporter:
    def __init__(self, name: str, outputs: Outputs) -> None:
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), {"sensor": name})
        self.counters, self.viewers = Counters(), Viewers()
        self._motion_timestamp_s: float | None = None
        self._name, self._outputs = name, outputs
        self._moved_s = -math.inf

    @property
    def moving(self) -> bool:
        return time.monotonic() - self._moved_s < MOTION_S

    @property
    def last_motion(self) -> str | None:
        return None if self._motion_timestamp_s is None else utc_at(self._motion_timestamp_s)

    def motion(self, ago_s: float) -> None:
        self._moved_s, self._motion_timestamp_s = time.monotonic() - ago_s, time.time() - ago_s

    def end_motion(self) -> None:
        self._moved_s = -math.inf

    def samples(self, samples: Samples, position: int) -> None:
        self.counters.samples += len(samples)
        self.viewers.send_samples(samples, position)

    def gap(self, gap: Gap, position_after: int) -> None:
        self.counters.gaps += 1
        self.counters.lost_samples += int(gap.lost_samples)
        if gap.reason == OVERRUN:
            self.counters.overruns += 1
            self.log.warning("samples were dropped because processing fell behind; the machine is overloaded")
        self.viewers.offer(protocol.GapLine(position_after, gap.reason))

    def decision(self, outcome: Finding | DialStep, group: str | None) -> None:
        if isinstance(outcome, DialStep):
            message = self._outputs.stamper.stamp(DialMessage, self._name, **asdict(outcome))
            self._outputs.publish(message)
            self.viewers.send_dial(message)
            return
        self._publish(outcome, group)
        if not isinstance(outcome, Window):
            self._count(outcome)
            self.viewers.send_finding(outcome, to_muting=outcome)

    def withheld(self, finding: Finding, reason: Reason, group: str | None) -> None:
        rejection = reject(finding, reason) if isinstance(finding, Gesture) else finding
        self._count(rejection)
        self.viewers.send_finding(rejection, to_muting=finding)
        if isinstance(finding, Gesture):
            self._publish(rejection, group)

    def change(self, words: str) -> None:
        self.log.info("%s", words)
        self._outputs.publish(self._outputs.stamper.stamp(ChangeMessage, self._name, words=words))

    def _publish(self, finding: Finding, group: str | None) -> None:
        self._outputs.publish(self._outputs.stamper.message(self._name, finding, group))

    def _count(self, finding: Finding) -> None:
        reason = finding.reason if isinstance(finding, Rejection) else None
        if reason:
            self.counters.rejected[reason] = self.counters.rejected.get(reason, 0) + 1
        else:
            self.counters.gestures += 1
        if reason == Reason.STALE:
            self.counters.stale += 1
            self.log.warning("dropped a gesture that would have arrived late")
        self.log.debug("%s (%.2f): %s", finding.gesture, finding.confidence, reason or "published")
