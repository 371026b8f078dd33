"""What becomes of one sensor's findings: judged, counted, lent, kept as clips and published."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from radard.control.protocol import LentGap
from radard.events import NO_GESTURE, Finding, Gesture, Rejection
from radard.publish.messages import Counters, Stamper
from radard.reasons import Reason
from radard.service.clips import ClipKeeper
from radard.service.gate import Gate, reject
from radard.service.loans import Loans
from radard.service.publishers import Publishers
from radard.service.switches import Switches, load_switches
from radard.service.worker import Worker
from radard.settings import SensorSettings
from radard.stream import Gap, Samples

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outlets:
    """What the sensors of one daemon share."""

    publishers: Publishers
    stamper: Stamper
    clip_writer: Worker


class Delivery:
    def __init__(self, settings: SensorSettings, outlets: Outlets) -> None:
        self.counters = Counters()
        self.loans = Loans()
        self.gate = Gate(settings.common)
        self.clips: ClipKeeper | None = None
        self._settings, self._outlets = settings, outlets
        self._muted_until_s = -math.inf
        self.set_switches(load_switches(settings.folder))

    def reconfigure(self, settings: SensorSettings) -> None:
        if settings.common != self._settings.common:
            self.gate = Gate(settings.common)
        self._settings = settings
        self.set_switches(self.switches)

    def set_switches(self, switches: Switches) -> None:
        self.switches: Switches = switches
        keep = self._settings.common.keep_clips if switches.keep_clips is None else switches.keep_clips
        if self.clips and (not keep or self.clips.settings != self._settings):
            self.break_off()
            self.clips = None
        if keep and not self.clips:
            self.clips = ClipKeeper(self._settings, self._outlets.clip_writer)
        if switches.paused:
            self.gate.disarm()

    def pass_samples(self, samples: Samples, position: int) -> None:
        self.counters.samples += len(samples)
        if self.loans.muted:
            self._muted_until_s = (position + len(samples)) / self._settings.format.sample_rate_hz
        self.loans.lend_samples(samples, position)
        if self.clips:
            self.clips.remember(samples, position)

    def pass_gap(self, gap: Gap, position_after: int) -> None:
        self.loans.offer(LentGap(position_after, gap.reason))
        if self.clips:
            self.clips.skip(gap)

    def break_off(self) -> None:
        if self.clips:
            self.clips.break_off()

    def deliver(
        self, finding: Finding, late: bool, veto: Callable[[], str | None], model: str | None
    ) -> None:
        """`veto` names a fault of the signal that makes a gesture untrustworthy."""
        # A motion that a borrower asked for may come to rest only after the loan has ended.
        held = self.switches.paused or self.loans.muted or finding.start_s < self._muted_until_s
        if isinstance(finding, Gesture):
            if fault := veto() or (Reason.STALE if late else None):
                finding = reject(finding, fault)
            elif not held:
                finding = self.gate.judge(finding)
        if isinstance(finding, Gesture | Rejection):
            self._count(finding, held)
            self.loans.lend_finding(finding)
            if self.clips and not held:
                self.clips.keep(finding, model)
        elif late:
            return
        elif finding.gesture != NO_GESTURE and veto():
            finding = replace(finding, gesture=NO_GESTURE, confidence=0.0)
        if not held:
            self._outlets.publishers.publish(self._outlets.stamper.message(self._settings.name, finding))

    def _count(self, finding: Gesture | Rejection, held: bool) -> None:
        extra = {"sensor": self._settings.name}
        reason = finding.reason if isinstance(finding, Rejection) else "paused" if held else None
        if reason:
            self.counters.rejected[reason] = self.counters.rejected.get(reason, 0) + 1
        else:
            self.counters.gestures += 1
        if reason == Reason.STALE:
            self.counters.stale += 1
            log.warning("dropped a gesture that would have arrived late", extra=extra)
        log.debug("%s (%.2f): %s", finding.gesture, finding.confidence, reason or "published", extra=extra)
