"""The one path from samples to decisions: the dial, the recogniser, the health veto and the policy.

The daemon, `radard replay`, `open_live` and the trial all run it. It does no I/O.
"""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from radard.daemon.policy import Decision, Policy, Rules
from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture, Reason, Window, reject
from radard.recognition.dial import Dial, DialStep
from radard.recognition.recogniser import LONGEST_WAIT_S, Recogniser
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.health.faults import find_fault
from radard.stream.tail import Tail

# A gesture is not trusted if the signal had no direction in this long before it was recognised.
VETO_WINDOW_S = 0.4
VETOES = (Reason.DEAD_CHANNEL, Reason.I_EQUALS_Q)
# The dial can start only a little before the newest sample that it has been fed.
DIAL_BLOCK_S = 0.4


class RecognitionError(RadardError):
    """The recogniser has failed, and must be replaced."""


class Pipeline:
    def __init__(
        self,
        name: str,
        stream: StreamFormat,
        deliver: Callable[[list[Decision]], None],
        policy: Policy | None = None,
        observe: Callable[[Finding, Reason | None], None] = lambda *_: None,
    ) -> None:
        """Sensors that share a `policy` can decide one another's gestures, so a decision names its sensor.

        `observe` sees each motion before the policy does, with the reason if it is withheld from the policy.
        """
        self.name, self.format = name, stream
        # The clock's reading at stream time zero.
        self.origin_s = time.monotonic()
        self.recogniser: Recogniser | None = None
        self.windows = False
        self.dial: Dial | None = None
        self._deliver, self._observe, self._policy = deliver, observe, policy or Policy()
        self._paced = False
        self._hold: Reason | None = None
        self._last_hold, self._held_until_s = Reason.MUTED, -math.inf
        self._tail = Tail[Samples](VETO_WINDOW_S * stream.sample_rate_hz)
        self.set_rules(Rules())

    @property
    def position(self) -> int:
        """Stream time in samples. It runs on when the model or the device is replaced."""
        return self._tail.position

    @property
    def now_s(self) -> float:
        return self.position / self.format.sample_rate_hz

    @property
    def present_s(self) -> float:
        """The stream time of a sample that is taken at this moment."""
        return self.now_s + self.delay_s(self.now_s)

    def delay_s(self, stream_s: float) -> float:
        """The age of the sample at this time. One that the clock does not pace is never late."""
        return max(0.0, time.monotonic() - self.origin_s - stream_s) if self._paced else 0.0

    @property
    def armed(self) -> bool | None:
        return self._policy.armed(self.name, self.present_s)

    @property
    def dialling(self) -> bool:
        return bool(self.dial and self.dial.active)

    @property
    def batching_delay_s(self) -> float:
        """How long samples may wait without delaying a decision."""
        if self.windows or self.dialling or self._policy.awaits(self.name):
            return 0.0
        return self.recogniser.batching_delay_s if self.recogniser else LONGEST_WAIT_S

    def set_recogniser(self, recogniser: Recogniser | None) -> None:
        self.recogniser = recogniser
        if recogniser and self.position:
            recogniser.feed(Gap("a new model", self.position))

    def set_format(self, stream: StreamFormat) -> None:
        """The samples change their meaning. New rules and a new recogniser must follow."""
        self.stop_dial("reload")
        self._tail = Tail(VETO_WINDOW_S * stream.sample_rate_hz, round(self.now_s * stream.sample_rate_hz))
        self.format, self.dial = stream, None

    def set_rules(self, rules: Rules) -> None:
        if not rules.dial_gesture:
            self.stop_dial("reload")
        self.dial = (self.dial or Dial(self.format, self.now_s)) if rules.dial_gesture else None
        self._max_delay_s = rules.max_delay_s
        self._policy.set_rules(self.name, rules, self.dial)
        self._policy.set_origin(self.name, self.origin_s)

    def hold(self, reason: Reason | None) -> None:
        """Withhold every motion from the policy, until this is called with None."""
        self._hold = reason
        if reason:
            self.stop_dial(reason)

    def disarm(self) -> None:
        self._policy.disarm(self.name)

    def feed(self, item: Samples | Gap, taken_s: float | None = None) -> None:
        """`taken_s` is the clock's reading at the last sample, where the clock paces the stream."""
        if isinstance(item, Gap):
            if not item.lost_samples:
                # Stream time stood still for nobody knows how long.
                self.disarm()
            self._advance(item)
            return
        self._paced = taken_s is not None
        if taken_s is not None:
            self.origin_s = taken_s - (self.position + len(item)) / self.format.sample_rate_hz
            self._policy.set_origin(self.name, self.origin_s)
        size = math.ceil(DIAL_BLOCK_S * self.format.sample_rate_hz) if self.dial else max(1, len(item))
        for start in range(0, len(item), size):
            self._advance(item[start : start + size])

    def finish(self) -> None:
        """The stream ends here."""
        self._judge(self.recogniser.finish() if self.recogniser else ())
        self.stop_dial("ended")

    def stop_dial(self, reason: str) -> None:
        self._deliver_steps(self.dial.stop(reason) if self.dial else ())

    def stop_dial_if_late(self) -> None:
        if self.dialling and self.delay_s(self.now_s) > self._max_delay_s:
            self.stop_dial(Reason.STALE)

    def _advance(self, item: Samples | Gap) -> None:
        self._tail.add(item)
        if self._hold:
            self._last_hold, self._held_until_s = self._hold, self.now_s
        if not isinstance(item, Gap):
            self.stop_dial_if_late()
        self._deliver_steps(self.dial.feed(item) if self.dial else ())
        if self.recogniser:
            self.recogniser.windows = self.windows
            try:
                findings = self.recogniser.feed(item)
            except Exception as error:
                cause = error if isinstance(error, RadardError) else repr(error)
                raise RecognitionError(f"recognition failed: {cause}") from error
            self._judge(findings)

    def _deliver_steps(self, steps: Iterable[DialStep]) -> None:
        if decisions := [Decision(self.name, step) for step in steps]:
            self._deliver(decisions)

    def _judge(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            # A motion that began during a lesson or a pause may end only after it.
            held_for = self._hold or (self._last_hold if finding.start_s < self._held_until_s else None)
            delay_s = self.delay_s(finding.emitted_s)
            if isinstance(finding, Window):
                if finding.gesture != NO_GESTURE and self._veto(finding):
                    finding = replace(finding, gesture=NO_GESTURE, confidence=0.0)
                if not held_for and delay_s <= self._max_delay_s:
                    self._deliver([Decision(self.name, finding)])
                continue
            if isinstance(finding, Gesture) and (fault := self._veto(finding)):
                finding = reject(finding, fault)
            self._observe(finding, held_for)
            if not held_for:
                self._deliver(self._policy.judge(self.name, finding, time.monotonic(), delay_s))

    def _veto(self, finding: Finding) -> str | None:
        """It does not wait for a fault to last, as the status does: a floating input shows only in motion."""
        rate_hz = self.format.sample_rate_hz
        stop = round(finding.emitted_s * rate_hz)
        if not (parts := self._tail.between(stop - round(VETO_WINDOW_S * rate_hz), stop)):
            return None
        fault = find_fault(np.concatenate(parts), self.format.quadrature)
        return fault.kind if fault and fault.kind in VETOES else None


class LonePipeline(Pipeline):
    """For a sensor that is in no daemon. Its outcomes gather until they are taken."""

    def __init__(self, stream: StreamFormat, recogniser: Recogniser | None, rules: Rules) -> None:
        self._decisions: list[Decision] = []
        super().__init__("", stream, self._decisions.extend)
        self.set_recogniser(recogniser)
        self.set_rules(rules)

    def take(self) -> list[Finding | DialStep]:
        outcomes = [each.outcome for each in self._decisions]
        self._decisions.clear()
        return outcomes
