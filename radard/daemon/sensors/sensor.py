"""One sensor on the processing loop. It joins its parts up, and keeps them in line with the settings."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from radard.daemon.control import protocol
from radard.daemon.control.server import Client
from radard.daemon.loop import Done, Loop, Worker
from radard.daemon.output_list import Outputs
from radard.daemon.outputs.messages import State
from radard.daemon.pipeline import Pipeline, RecognitionError
from radard.daemon.policy import Decision, Policy
from radard.daemon.sensors.memory import SensorMemory
from radard.daemon.sensors.model_state import ModelState
from radard.daemon.sensors.reporter import Reporter
from radard.daemon.sensors.ring import Chunk
from radard.daemon.sensors.source import Condition, Source
from radard.daemon.sensors.status import StatusPublisher
from radard.daemon.sensors.switchboard import Switchboard
from radard.daemon.sensors.switches import Switches
from radard.daemon.settings import SensorSettings
from radard.daemon.settings.models import ModelChoice
from radard.events import Finding, Gesture, Reason, Rejection
from radard.recognition.dial import DialStep
from radard.stream import Gap, Samples

# After this much work on a backlog, the other sensors get their turn.
TURN_S = 0.02


@dataclass(frozen=True)
class Shared:
    """What the sensors of one daemon have in common."""

    loop: Loop
    policy: Policy
    outputs: Outputs
    switch_writer: Worker
    clip_writer: Worker
    # Hands each decision to its sensor's `deliver`. One sensor's gesture can decide another's.
    dispatch: Callable[[list[Decision]], None]


class Sensor:
    def __init__(self, settings: SensorSettings, choice: ModelChoice, shared: Shared) -> None:
        self.name, self.settings, self._shared = settings.name, settings, shared
        self.model = ModelState(choice)
        self.switchboard = Switchboard(settings, choice, shared.switch_writer)
        self.pipeline = Pipeline(self.name, settings.format, shared.dispatch, shared.policy, self._observe)
        self.memory = SensorMemory(self.pipeline)
        self.reporter = Reporter(self.name, shared.outputs)
        self.status = StatusPublisher(self, shared.outputs)
        self._finished = self._stopped = False
        # Set from a failure of the recogniser until it next takes samples without one.
        self._failure: str | None = None
        self._restart_recogniser()
        self._apply_switches()
        self.source = self._open_source(None)

    @property
    def paused(self) -> bool:
        return self.switchboard.switches.paused

    def condition(self) -> Condition:
        if self._stopped:
            return Condition(State.STOPPED, "the sensor has been stopped")
        if (condition := self.source.condition()).state != State.OK:
            return condition
        return Condition(State.FAILED, self._failure) if self._failure else self.model.condition()

    # Samples and decisions

    def tick(self) -> None:
        if self.switchboard.switches.pause_is_over:
            self.set_switches(self.switchboard.after(protocol.Resume()))
        self.process(report=False)
        self.status.publish()
        self.memory.cut_clips(self.pipeline.present_s)
        self.switchboard.retry_saving()

    def process(self, budget_s: float = TURN_S, report: bool = True) -> None:
        if self._stopped:
            return
        pipeline, viewers = self.pipeline, self.reporter.viewers
        muted = viewers.muted
        self.source.set_needed(not self.paused or muted)
        pipeline.hold(Reason.MUTED if muted else Reason.PAUSED if self.paused else None)
        pipeline.windows = self._shared.outputs.wants_windows(self.name) and not self.paused
        deadline_s = time.monotonic() + budget_s
        while time.monotonic() < deadline_s and (item := self.source.take()):
            self._take(item, muted)
        pipeline.stop_dial_if_late()
        # Waking up less often saves most of the daemon's cost.
        self.source.allow_delay(0.0 if viewers else pipeline.batching_delay_s)
        if report:
            self.status.publish(only_news=True)

    def _take(self, item: Chunk | Gap, muted: bool) -> None:
        if isinstance(item, Gap):
            self._feed(item, None)
            self.reporter.gap(item, self.pipeline.position)
            return
        samples = self.settings.orient(item.samples)
        self.reporter.samples(samples, self.pipeline.position)
        self._feed(samples, item.taken_s if self.source.paced else None)
        self.memory.watched(item, muted)

    def _feed(self, item: Samples | Gap, taken_s: float | None) -> None:
        recogniser = self.pipeline.recogniser
        moved_before_s = recogniser.last_motion_s if recogniser else None
        self.memory.add(item)
        try:
            self.pipeline.feed(item, taken_s)
        except RecognitionError as error:
            self.reporter.log.exception("recognition failed, and starts afresh")
            self._failure = str(error)
            self._restart_recogniser()
            return
        self._failure = None
        moved_s = recogniser.last_motion_s if recogniser else None
        if moved_s is not None and moved_s != moved_before_s and not self.paused:
            self.reporter.motion(self.pipeline.delay_s(moved_s))

    def _observe(self, finding: Finding, held_for: Reason | None) -> None:
        if held_for != Reason.MUTED:
            self.memory.note_for_room(finding)
        if held_for:
            self.reporter.withheld(finding, held_for, self.settings.common.group)

    def deliver(self, outcome: Finding | DialStep) -> None:
        self.reporter.decision(outcome, self.settings.common.group)
        if self.memory.clips and isinstance(outcome, Gesture | Rejection):
            self.memory.clips.keep(outcome, self.model.choice.source)

    # Changes of the device, the settings, the model and the switches

    def _open_source(self, previous: Source | None) -> Source:
        self._finished = False
        on_change = self._source_changed
        return Source(self.settings, self._shared.loop, self.process, on_change, previous, not self.paused)

    def _source_changed(self) -> None:
        if self.source.ended and not self._finished:
            self._finished = True
            self.process(budget_s=math.inf, report=False)
            self.pipeline.finish()
            self.memory.flush()
        self.status.publish(only_news=True)

    def reconfigure(self, settings: SensorSettings, choice: ModelChoice) -> None:
        """Disturb only what has changed."""
        old, old_choice = self.settings, self.model.choice
        new_device = (old.driver_settings, old.format) != (settings.driver_settings, settings.format)
        if reopen := new_device or self.source.given_up:
            self._take(Gap("the settings changed"), muted=False)
            self.reporter.viewers.disconnect("the sensor's settings have changed; start again")
            self.source.stop()
        new_signal = _signal(old) != _signal(settings)
        self.model.take_up(choice, same_signal=not new_signal)
        self.settings, choice = settings, self.model.choice
        self.switchboard.follow(settings, choice)
        if new_signal:
            self.memory.flush()
            self.pipeline.set_format(settings.format)
            self.memory = SensorMemory(self.pipeline)
        if new_signal or choice.active_model is not old_choice.active_model:
            self._restart_recogniser()
        if choice.model and choice.model is not old_choice.model:
            what = "the gestures as last taught or changed" if choice.taught else f"the model {choice.source}"
            self.reporter.change(f"now using {what}")
        self._apply_switches()
        if reopen:
            self.source = self._open_source(self.source)

    def set_switches(self, switches: Switches, done: Done | None = None) -> None:
        """They are in force at once. `done` follows when they are on the disk."""
        if switches.paused != self.paused:
            self.reporter.log.info("paused" if switches.paused else "resumed")
        self.switchboard.set(switches, done)
        self._apply_switches()
        if switches.paused:
            self.pipeline.disarm()
            self.reporter.end_motion()
        self.process()

    def _restart_recogniser(self) -> None:
        self.pipeline.set_recogniser(
            self.model.choice.recogniser(self.settings, self.switchboard.sensitivity)
        )

    def _apply_switches(self) -> None:
        if self.pipeline.recogniser:
            self.pipeline.recogniser.sensitivity = self.switchboard.sensitivity
        self.pipeline.set_rules(self.switchboard.rules())
        self.memory.keep_clips(self.switchboard.keep_clips, self.settings, self._shared.clip_writer)

    def add_viewer(self, client: Client, request: protocol.StreamRequest) -> None:
        self.reporter.viewers.add(client, request)
        # The report that goes with the status comes first, before any samples.
        self.status.publish()
        self.process()

    def stop(self) -> None:
        self._stopped = True
        self.source.stop()
        self.pipeline.stop_dial("stopped")
        self.pipeline.disarm()
        self.memory.flush()
        self.reporter.end_motion()
        self.reporter.viewers.disconnect("the sensor has been stopped")
        self.status.publish()
        self._shared.policy.remove(self.name)


def _signal(settings: SensorSettings) -> tuple[object, ...]:
    return settings.format, settings.common.swap_iq, settings.common.swap_receivers
