"""One sensor on the processing loop: from its samples to its messages."""

import logging
import math
import time

import msgspec

from radard.control import protocol
from radard.control.server import Client
from radard.events import Finding
from radard.publish.messages import State, StatusMessage, utc_now
from radard.service.capture import DeviceState
from radard.service.delivery import Delivery, Outlets
from radard.service.feed import Feed
from radard.service.loop import Loop
from radard.service.recognition import Recognition
from radard.service.ring import OVERRUN, Chunk
from radard.settings import SensorSettings
from radard.settings.models import ModelChoice
from radard.stream import Gap

# After this much work on a backlog, the other sensors get their turn.
TURN_S = 0.02


class Sensor:
    def __init__(
        self, settings: SensorSettings, choice: ModelChoice, max_delay_s: float, loop: Loop, outlets: Outlets
    ) -> None:
        self.settings = settings
        self.max_delay_s = max_delay_s
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), {"sensor": settings.name})
        self.delivery = Delivery(settings, outlets)
        self._loop, self._outlets = loop, outlets
        self._recognition = Recognition(settings, choice, 0.0)
        self._model_warning: str | None = None
        self._windows = self._stopped = False
        # When the newest sample was taken. One that the clock does not pace is never late.
        self._taken_s = math.inf
        self._status_seq = 0
        self._published: tuple[object, ...] = (State.STARTING, None)
        self.feed = Feed(settings, loop, self.process, self._device_changed, None)

    @property
    def choice(self) -> ModelChoice:
        return self._recognition.choice

    def reconfigure(self, settings: SensorSettings, choice: ModelChoice) -> None:
        """Disturb only what has changed."""
        old, self.settings = self.settings, settings
        new_source = (old.driver_settings, old.format) != (settings.driver_settings, settings.format)
        if new_source or (self.feed.device.state == State.FAILED and not self.feed.capture.alive):
            self._take_gap(Gap("the settings changed"))
            self.delivery.loans.recall("the sensor's settings have changed; start again")
            self.feed.capture.stop()
            self.feed = Feed(settings, self._loop, self.process, self._device_changed, self.feed)
        self._model_warning = None
        if choice.taught and choice.problem and self.choice.model and not new_source:
            self._model_warning = f"the previous model stays in use, since {choice.problem}"
            choice = self.choice
        if not self._recognition.suits(settings, choice):
            self._recognition = Recognition(settings, choice, self._recognition.now_s)
        self.delivery.reconfigure(settings)

    def stop(self) -> None:
        self._stopped = True
        self.feed.capture.stop()
        self.delivery.loans.recall("the sensor has been stopped")
        self.delivery.break_off()
        self.publish_status()

    def lend(self, client: Client, request: protocol.Borrow) -> None:
        self.delivery.loans.add(client, request)
        # The report that goes with the status opens the loan, before any samples.
        self.publish_status()
        self.process()

    def process(self, budget_s: float = TURN_S) -> None:
        if self._stopped:
            return
        wanted = self._outlets.publishers.wants_windows(self.settings.name)
        self._windows = wanted and not self.delivery.switches.paused
        deadline_s = time.monotonic() + budget_s
        while time.monotonic() < deadline_s and (item := self.feed.take()):
            if isinstance(item, Gap):
                self._take_gap(item)
            else:
                self._take_chunk(item)
        eager = self._windows or self.delivery.loans
        self.feed.allow_delay(0.0 if eager else self._recognition.patience_s)
        self.publish_status(only_news=True)

    def _device_changed(self, feed: Feed, device: DeviceState) -> None:
        if feed is not self.feed or self._stopped:
            return
        if device.state == State.ENDED:
            self.process(budget_s=math.inf)
            self._deliver(self._recognition.finish())
            self.delivery.break_off()
        feed.note(device)
        self.delivery.counters.reconnects += device.state == State.OK and feed.openings > 1
        self.publish_status(only_news=True)

    def _take_gap(self, gap: Gap) -> None:
        self.delivery.counters.gaps += 1
        self.delivery.counters.lost_samples += int(gap.lost_samples)
        if gap.reason == OVERRUN:
            self.delivery.counters.overruns += 1
            self.log.warning("samples were dropped because processing fell behind; the machine is overloaded")
        if not gap.lost_samples:
            # Stream time stood still for nobody knows how long.
            self.delivery.gate.disarm()
        self._deliver(self._recognition.feed(gap, self._windows))
        self.delivery.pass_gap(gap, self._recognition.position)

    def _take_chunk(self, chunk: Chunk) -> None:
        samples = self.settings.orient(chunk.samples)
        self.delivery.pass_samples(samples, self._recognition.position)
        self._taken_s = chunk.taken_s if self.feed.capture.paced else math.inf
        self._deliver(self._recognition.feed(samples, self._windows))

    def _deliver(self, findings: list[Finding]) -> None:
        for finding in findings:
            age_s = time.monotonic() - self._taken_s + self._recognition.now_s - finding.emitted_s
            self.delivery.deliver(finding, age_s > self.max_delay_s, self.feed.veto, self.choice.source)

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
        armed = self.delivery.gate.armed(self._recognition.now_s)
        news = (state, problem, self.delivery.switches, self.delivery.loans.muted, armed)
        if only_news and news == self._published:
            return
        if (state, problem) != self._published[:2] and not self._stopped:
            self.log.log(logging.WARNING if problem else logging.INFO, "%s", problem or state)
        self._published = news
        self._status_seq = self._outlets.stamper.next_seq(StatusMessage)
        self._outlets.publishers.publish(self._status())
        if self.delivery.loans:
            self.delivery.loans.offer(self.report())

    def _status(self) -> StatusMessage:
        state, problem = self.condition()
        clips_warning = self.delivery.clips.warning if self.delivery.clips else None
        return StatusMessage(
            sensor=self.settings.name,
            time=utc_now(),
            seq=self._status_seq,
            run=self._outlets.stamper.run,
            state=state,
            problem=problem,
            warning=self._model_warning or self.choice.unknown_gesture(self.settings) or clips_warning,
            paused=self.delivery.switches.paused,
            muted=self.delivery.loans.muted,
            armed=self.delivery.gate.armed(self._recognition.now_s),
            model=self.choice.source if self.choice.model else None,
            taught=self.choice.taught,
            keeping_clips=self.delivery.clips is not None,
            stream_s=self._recognition.now_s,
            counters=msgspec.structs.replace(
                self.delivery.counters, rejected=dict(self.delivery.counters.rejected)
            ),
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
            dial_gesture=common.dial_gesture,
            remarks=self.feed._driver.remarks(),
        )
