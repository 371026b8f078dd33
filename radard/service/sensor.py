"""One sensor on the processing loop: from its samples to its messages."""

import logging
import math
import time
from dataclasses import dataclass, replace

import msgspec

from radard.control import protocol
from radard.control.server import Client
from radard.events import NO_GESTURE, Finding, Gesture, Rejection
from radard.publish.messages import Counters, Stamper, State, StatusMessage, utc_now
from radard.service.capture import DeviceState
from radard.service.clips import ClipKeeper
from radard.service.feed import Feed
from radard.service.gate import Gate, reject
from radard.service.loans import Loans
from radard.service.loop import Loop
from radard.service.publishers import Publishers
from radard.service.recognition import Recognition
from radard.service.ring import OVERRUN, Chunk
from radard.service.switches import Switches, load_switches
from radard.service.worker import Worker
from radard.settings import SensorSettings
from radard.settings.models import ModelChoice
from radard.stream import Gap

# While nothing moves, samples wait this long, which saves most of the idle cost. Even a snap takes
# about as long to begin and be decided; any longer would delay it, and the diagnosis of a fault.
IDLE_BATCH_S = 0.24
# After this much work on a backlog, the other sensors get their turn.
TURN_S = 0.02


@dataclass
class Surroundings:
    """What the sensors of one daemon share."""

    loop: Loop
    publishers: Publishers
    stamper: Stamper
    clip_writer: Worker
    max_delay_s: float


class Sensor:
    def __init__(self, settings: SensorSettings, choice: ModelChoice, shared: Surroundings) -> None:
        self.settings = settings
        self.loans = Loans()
        self.switches = load_switches(settings.folder)
        self.model_warning: str | None = None
        self._shared = shared
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), {"sensor": settings.name})
        self._counters = Counters()
        self._recognition = Recognition(settings, choice, 0.0)
        self._gate = Gate(settings.common)
        self._clips: ClipKeeper | None = None
        self._windows = self._stopped = False
        self._status_seq = 0
        self._published: tuple[object, ...] = (State.STARTING, None)
        self.feed = Feed(settings, shared.loop, self.process, self._device_changed, None)
        self.set_switches(self.switches)

    @property
    def choice(self) -> ModelChoice:
        return self._recognition.choice

    def reconfigure(self, settings: SensorSettings, choice: ModelChoice) -> None:
        """Disturb only what has changed."""
        old, self.settings = self.settings, settings
        new_source = (old.driver_settings, old.format) != (settings.driver_settings, settings.format)
        if new_source or (self.feed.device.state == State.FAILED and not self.feed.capture.alive):
            self._take_gap(Gap("the settings changed"))
            self.loans.recall("the sensor's settings have changed; start again")
            self.feed.capture.stop()
            self.feed = Feed(settings, self._shared.loop, self.process, self._device_changed, self.feed)
        if old.common != settings.common:
            self._gate = Gate(settings.common)
        self.model_warning = None
        if choice.taught and choice.problem and self.choice.model and not new_source:
            self.model_warning = f"the previous model stays in use, since {choice.problem}"
            choice = self.choice
        if not self._recognition.suits(settings, choice):
            self._recognition = Recognition(settings, choice, self._recognition.now_s)
        self.set_switches(self.switches)

    def set_switches(self, switches: Switches) -> None:
        self.switches = switches
        keep = self.settings.common.keep_clips if switches.keep_clips is None else switches.keep_clips
        if self._clips and (not keep or self._clips.settings != self.settings):
            self._clips.break_off()
            self._clips = None
        if keep and not self._clips:
            self._clips = ClipKeeper(self.settings, self._shared.clip_writer)
        if switches.paused:
            self._gate.disarm()

    def stop(self) -> None:
        self._stopped = True
        self.feed.capture.stop()
        self.loans.recall("the sensor has been stopped")
        if self._clips:
            self._clips.break_off()
        self.publish_status()

    def lend(self, client: Client, request: protocol.Borrow) -> None:
        self.loans.add(client, request)
        # The report that goes with the status opens the loan, before any samples.
        self.publish_status()
        self.process()

    def process(self, budget_s: float = TURN_S) -> None:
        if self._stopped:
            return
        self._windows = self._shared.publishers.wants_windows(self.settings.name)
        deadline_s = time.monotonic() + budget_s
        while time.monotonic() < deadline_s and (item := self.feed.take()):
            if isinstance(item, Gap):
                self._take_gap(item)
            else:
                self._take_chunk(item)
        eager = self._recognition.moving or self._windows or self.loans
        self.feed.allow_delay(0.0 if eager else IDLE_BATCH_S)
        self.publish_status(only_news=True)

    def _device_changed(self, feed: Feed, device: DeviceState) -> None:
        if feed is not self.feed or self._stopped:
            return
        if device.state == State.ENDED:
            self.process(budget_s=math.inf)
            self._deliver(self._recognition.finish(), late_before_s=-math.inf)
            if self._clips:
                self._clips.break_off()
        feed.note(device)
        self._counters.reconnects += device.state == State.OK and feed.openings > 1
        self.publish_status(only_news=True)

    def _take_gap(self, gap: Gap) -> None:
        self._counters.gaps += 1
        self._counters.lost_samples += int(gap.lost_samples)
        if gap.reason == OVERRUN:
            self._counters.overruns += 1
            self.log.warning("samples were dropped because processing fell behind; the machine is overloaded")
        if not gap.lost_samples:
            # Stream time stood still for nobody knows how long.
            self._gate.disarm()
        self._deliver(self._recognition.feed(gap, self._windows), late_before_s=math.inf)
        self.loans.offer(protocol.LentGap(self._recognition.position, gap.reason))
        if self._clips:
            self._clips.break_off()

    def _take_chunk(self, chunk: Chunk) -> None:
        samples = self.settings.orient(chunk.samples)
        self._counters.samples += len(samples)
        self.loans.lend_samples(samples, self._recognition.position)
        if self._clips:
            self._clips.remember(samples, self._recognition.position)
        if findings := self._recognition.feed(samples, self._windows):
            age_s = time.monotonic() - chunk.taken_s if self.feed.capture.paced else -math.inf
            self._deliver(findings, self._recognition.now_s + age_s - self._shared.max_delay_s)

    def _deliver(self, findings: list[Finding], late_before_s: float) -> None:
        """What was decided before `late_before_s`, in stream time, is too old to publish."""
        held = self.switches.paused or self.loans.muted
        for finding in findings:
            late = finding.emitted_s < late_before_s
            if isinstance(finding, Gesture):
                finding = self._judge(finding, late, held)
            if isinstance(finding, Gesture | Rejection):
                self._record(finding, held)
            elif late:
                continue
            elif finding.gesture != NO_GESTURE and self.feed.veto():
                finding = replace(finding, gesture=NO_GESTURE, confidence=0.0)
            if not held:
                self._shared.publishers.publish(self._shared.stamper.message(self.settings.name, finding))

    def _judge(self, gesture: Gesture, late: bool, held: bool) -> Gesture | Rejection:
        if fault := self.feed.veto():
            return reject(gesture, fault)
        if late:
            self._counters.stale += 1
            self.log.warning("dropped a gesture that would have arrived late")
            return reject(gesture, "stale")
        return gesture if held else self._gate.judge(gesture)

    def _record(self, finding: Gesture | Rejection, held: bool) -> None:
        self.loans.lend_finding(finding)
        reason = finding.reason if isinstance(finding, Rejection) else "paused" if held else None
        if reason:
            self._counters.rejected[reason] = self._counters.rejected.get(reason, 0) + 1
        else:
            self._counters.gestures += 1
        self.log.debug("%s (%.2f): %s", finding.gesture, finding.confidence, reason or "published")
        if self._clips and not held:
            self._clips.keep(finding, self.choice.source)

    def condition(self) -> tuple[str, str | None]:
        if self._stopped:
            return State.STOPPED, "the sensor has been stopped"
        state, problem = self.feed.condition(time.monotonic())
        if state == State.OK and self._recognition.failure:
            return State.FAILED, self._recognition.failure
        if state == State.OK and self.choice.problem:
            return State.NO_MODEL, self.choice.problem
        return state, problem

    def publish_status(self, only_news: bool = False) -> None:
        state, problem = self.condition()
        armed = self._gate.armed(self._recognition.now_s)
        news = (state, problem, self.switches, self.loans.muted, armed)
        if only_news and news == self._published:
            return
        if (state, problem) != self._published[:2] and not self._stopped:
            self.log.log(logging.WARNING if problem else logging.INFO, "%s", problem or state)
        self._published = news
        self._status_seq = self._shared.stamper.next_seq(StatusMessage)
        self._shared.publishers.publish(self._status())
        if self.loans:
            self.loans.offer(self.report())

    def _status(self) -> StatusMessage:
        state, problem = self.condition()
        clips_warning = self._clips.warning if self._clips else None
        return StatusMessage(
            sensor=self.settings.name,
            time=utc_now(),
            seq=self._status_seq,
            run=self._shared.stamper.run,
            state=state,
            problem=problem,
            warning=self.model_warning or self.choice.unknown_gesture(self.settings) or clips_warning,
            paused=self.switches.paused,
            muted=self.loans.muted,
            armed=self._gate.armed(self._recognition.now_s),
            model=self.choice.source if self.choice.model else None,
            taught=self.choice.taught,
            keeping_clips=self._clips is not None,
            stream_s=self._recognition.now_s,
            counters=msgspec.structs.replace(self._counters, rejected=dict(self._counters.rejected)),
        )

    def report(self) -> protocol.SensorReport:
        common = self.settings.common
        return protocol.SensorReport(
            name=common.name,
            driver=common.driver,
            format=self.settings.format,
            folder=str(self.settings.folder),
            model=self.choice.source if self.choice.model else None,
            configured_model=common.model,
            sensitivity=common.sensitivity,
            swap_iq=common.swap_iq,
            swap_receivers=common.swap_receivers,
            gestures=common.gestures,
            arming_gesture=common.arming_gesture,
            labels=self.choice.labels,
            enabled=self.choice.enabled(self.settings),
            status=self._status(),
        )
