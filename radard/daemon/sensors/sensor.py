"""One sensor on the processing loop: from its source, through recognition and the policy, to the outputs."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec

from radard.daemon.control import protocol
from radard.daemon.control.server import Client
from radard.daemon.loop import Done, Loop, Worker
from radard.daemon.output_list import Outputs
from radard.daemon.outputs.messages import ChangeMessage, Counters, DialMessage, State, StatusMessage, utc_now
from radard.daemon.outputs.output import SensorInfo
from radard.daemon.policy import Decision, Policy
from radard.daemon.sensors.clip_keeper import ClipKeeper
from radard.daemon.sensors.recent import RecentSamples
from radard.daemon.sensors.ring import OVERRUN, Chunk
from radard.daemon.sensors.room_keeper import RoomKeeper, add_span
from radard.daemon.sensors.source import Condition, Source
from radard.daemon.sensors.switches import Switches, SwitchFile
from radard.daemon.sensors.viewers import Viewers
from radard.daemon.settings import SensorSettings
from radard.daemon.settings.models import ModelChoice
from radard.daemon.settings.stand_in import StandIn
from radard.events import NO_GESTURE, Finding, Gesture, Reason, Rejection, Window, reject
from radard.recognition.dial import Dial, DialStep
from radard.stream import Gap, Samples

# After this much work on a backlog, the other sensors get their turn.
TURN_S = 0.02
# Any longer would slow the diagnosis of a faulty signal.
LONGEST_PATIENCE_S = 0.44
RECENT_S = 120.0
# The status goes on showing motion for this long, so that it does not flicker.
MOTION_S = 3.0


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
        self.name, self.settings, self.choice = settings.name, settings, choice
        self.log = logging.LoggerAdapter(logging.getLogger(__name__), {"sensor": self.name})
        self.rebuilding = self.rebuild_failed = False
        # Troubles that do not stop gestures, by their subject.
        self.warnings: dict[str, str | None] = {}
        self._shared, self._policy, self._outputs = shared, shared.policy, shared.outputs
        self._counters, self._viewers = Counters(), Viewers()
        self._position = 0
        # The clock's reading at stream time zero.
        self._origin_s = time.monotonic()
        self._heard_s = self._moved_s = self._held_until_s = -math.inf
        self._held_for = Reason.MUTED
        self._motion_seen_s: float | None = None
        self._last_motion: str | None = None
        self._windows = self._finished = self._stopped = False
        # Set from a failure of the recogniser until it next takes samples without one.
        self._failure: str | None = None
        self._dial: Dial | None = None
        self._clips: ClipKeeper | None = None
        self._status_seq = 0
        self._published: tuple[object, ...] = (Condition(State.STARTING),)
        self._switch_file = SwitchFile(settings.folder, shared.switch_writer)
        self._switches = self._switch_file.load()
        self._restart_recogniser()
        self._restart_memory()
        self._follow_settings()
        self._source = self._open_source(None)

    @property
    def now_s(self) -> float:
        """Stream time, which runs on when the model or the device is replaced."""
        return self._position / self.settings.format.sample_rate_hz

    @property
    def paused(self) -> bool:
        return self._switches.paused

    # Samples

    def process(self, budget_s: float = TURN_S, report: bool = True) -> None:
        if self._stopped:
            return
        held_for = self._hold()
        self._source.set_needed(not self.paused or self._viewers.muted)
        if held_for:
            self._stop_dial(held_for)
        self._windows = self._outputs.wants_windows(self.name) and not self.paused
        deadline_s = time.monotonic() + budget_s
        while time.monotonic() < deadline_s and (item := self._source.take()):
            if isinstance(item, Gap):
                self._take_gap(item)
            else:
                self._take_chunk(item)
            if held_for:
                self._held_until_s, self._held_for = self.now_s, held_for
        self._stop_dial_if_late()
        self._source.allow_delay(self._patience_s())
        if report:
            self.publish_status(only_news=True)

    def _patience_s(self) -> float:
        """How long samples may wait without delaying anything. That saves most of the daemon's cost."""
        if self._windows or self._viewers or self._dialling or self._policy.awaits(self.name):
            return 0.0
        return min(self._recogniser.patience_s if self._recogniser else math.inf, LONGEST_PATIENCE_S)

    def _take_chunk(self, chunk: Chunk) -> None:
        samples = self.settings.orient(chunk.samples)
        self._counters.samples += len(samples)
        self._viewers.send_samples(samples, self._position)
        self._position += len(samples)
        self._heard_s = chunk.taken_s
        if self._source.paced:
            self._origin_s = chunk.taken_s - self.now_s
        self._policy.set_origin(self.name, self._origin_s)
        self._stop_dial_if_late()
        self._recognise(samples)
        duration_s = len(samples) / self.settings.format.sample_rate_hz
        if self._viewers.muted:
            add_span(self._muted_s, self.now_s - duration_s, self.now_s)
        else:
            self._room.watch(duration_s, self.now_s, self._origin_s + self.now_s)

    def _take_gap(self, gap: Gap) -> None:
        self._counters.gaps += 1
        self._counters.lost_samples += int(gap.lost_samples)
        if gap.reason == OVERRUN:
            self._counters.overruns += 1
            self.log.warning("samples were dropped because processing fell behind; the machine is overloaded")
        if not gap.lost_samples:
            # Stream time stood still for nobody knows how long.
            self._policy.disarm(self.name)
        self._position += gap.lost_samples
        self._recognise(gap)
        self._viewers.offer(protocol.GapLine(self._position, gap.reason))

    def _recognise(self, item: Samples | Gap) -> None:
        self._recent.add(item)
        if self._clips:
            self._clips.add(item, self.now_s)
        for step in self._dial.feed(item) if self._dial else ():
            self.deliver(step)
        if not self._recogniser:
            return
        self._recogniser.windows = self._windows
        try:
            findings = self._recogniser.feed(item)
        except Exception as error:
            self.log.exception("recognition failed, and starts afresh")
            self._failure = f"recognition failed: {error!r}"
            self._restart_recogniser()
            return
        self._failure = None
        self._note_motion(self._recogniser.last_motion_s)
        for finding in findings:
            self._judge(finding)

    def _note_motion(self, stream_s: float | None) -> None:
        if stream_s != self._motion_seen_s and stream_s is not None:
            self._motion_seen_s = stream_s
            if not self.paused:
                ago_s = self._delay_s(stream_s)
                self._moved_s, self._last_motion = time.monotonic() - ago_s, utc_now(ago_s)

    def _delay_s(self, stream_s: float) -> float:
        """The age of the sample at this time. One that the clock does not pace is never late."""
        return max(0.0, time.monotonic() - self._origin_s - stream_s) if self._source.paced else 0.0

    # Findings

    def _hold(self) -> Reason | None:
        return Reason.MUTED if self._viewers.muted else Reason.PAUSED if self.paused else None

    def _judge(self, finding: Finding) -> None:
        # A motion that began during a lesson or a pause may end only after it.
        held_for = self._hold() or (self._held_for if finding.start_s < self._held_until_s else None)
        delay_s = self._delay_s(finding.emitted_s)
        if isinstance(finding, Window):
            if finding.gesture != NO_GESTURE and self._source.veto():
                finding = replace(finding, gesture=NO_GESTURE, confidence=0.0)
            if not held_for and delay_s <= self.settings.max_delay_s:
                self._publish(finding)
            return
        if isinstance(finding, Gesture) and (fault := self._source.veto()):
            finding = reject(finding, fault)
        if held_for != Reason.MUTED:
            self._room.note(finding, self._origin_s + finding.end_s)
        if not held_for:
            self._shared.dispatch(self._policy.judge(self.name, finding, time.monotonic(), delay_s))
            return
        withheld = reject(finding, held_for) if isinstance(finding, Gesture) else finding
        self._count(withheld)
        self._viewers.send_finding(withheld, to_muting=finding)
        if isinstance(finding, Gesture):
            self._publish(withheld)

    def deliver(self, outcome: Finding | DialStep) -> None:
        """What the policy has decided, or the dial has measured."""
        if isinstance(outcome, DialStep):
            message = self._outputs.stamper.stamp(DialMessage, self.name, **asdict(outcome))
            self._outputs.publish(message)
            self._viewers.send_dial(message)
            return
        self._publish(outcome)
        self._count(outcome)
        self._viewers.send_finding(outcome, to_muting=outcome)
        if self._clips:
            self._clips.keep(outcome, self.choice.source)

    def _publish(self, finding: Finding) -> None:
        self._outputs.publish(self._outputs.stamper.message(self.name, finding, self.settings.common.group))

    def _count(self, finding: Finding) -> None:
        reason = finding.reason if isinstance(finding, Rejection) else None
        if reason:
            self._counters.rejected[reason] = self._counters.rejected.get(reason, 0) + 1
        else:
            self._counters.gestures += 1
        if reason == Reason.STALE:
            self._counters.stale += 1
            self.log.warning("dropped a gesture that would have arrived late")
        self.log.debug("%s (%.2f): %s", finding.gesture, finding.confidence, reason or "published")

    @property
    def _dialling(self) -> bool:
        return bool(self._dial and self._dial.active)

    def _stop_dial(self, reason: str) -> None:
        for step in self._dial.stop(reason) if self._dial else ():
            self.deliver(step)

    def _stop_dial_if_late(self) -> None:
        if self._dialling and self._delay_s(self.now_s) > self.settings.max_delay_s:
            self._stop_dial(Reason.STALE)

    # Changes of the device, the settings and the model

    def _open_source(self, previous: Source | None) -> Source:
        self._finished = False
        on_change = self._source_changed
        return Source(self.settings, self._shared.loop, self.process, on_change, previous, not self.paused)

    def _source_changed(self) -> None:
        if self._source.ended and not self._finished:
            self._finished = True
            self.process(budget_s=math.inf, report=False)
            for finding in self._recogniser.finish() if self._recogniser else ():
                self._judge(finding)
            self._break_off("ended")
        self.publish_status(only_news=True)

    def reconfigure(self, settings: SensorSettings, choice: ModelChoice) -> None:
        """Disturb only what has changed."""
        old, old_choice = self.settings, self.choice
        new_device = (old.driver_settings, old.format) != (settings.driver_settings, settings.format)
        if reopen := new_device or self._source.given_up:
            self._take_gap(Gap("the settings changed"))
            self._viewers.disconnect("the sensor's settings have changed; start again")
            self._source.stop()
        self._position = round(self.now_s * settings.format.sample_rate_hz)
        new_signal = _signal(old) != _signal(settings)
        self.warnings["model"] = None
        if choice.taught and choice.problem and old_choice.model and not (choice.outdated or new_signal):
            self.warnings["model"] = f"the previous model stays in use, since {choice.problem}"
            choice = old_choice
        if choice.outdated and not choice.model and choice.meaning == old_choice.meaning and not new_signal:
            # Only its file is lost.
            kept = StandIn(old_choice.model) if old_choice.model else old_choice.stand_in
            choice = replace(choice, stand_in=kept or choice.stand_in)
        self.settings, self.choice = settings, choice
        if new_signal:
            self._break_off("reload")
            self._dial = None
            self._restart_memory()
        if new_signal or choice.active_model is not old_choice.active_model:
            self._restart_recogniser()
        if choice.model and choice.model is not old_choice.model:
            what = "the gestures as last taught or changed" if choice.taught else f"the model {choice.source}"
            self.note_change(f"now using {what}")
        self._switch_file.folder = settings.folder
        self._follow_settings()
        if reopen:
            self._source = self._open_source(self._source)

    def _restart_recogniser(self) -> None:
        sensitivity = self._switches.sensitivity_beside(self.settings.common)
        self._recogniser = self.choice.recogniser(self.settings, sensitivity)
        self._motion_seen_s = None
        if self._recogniser and self._position:
            self._recogniser.feed(Gap("a new model", self._position))

    def _restart_memory(self) -> None:
        self._recent = RecentSamples(self.settings.format, self.now_s, RECENT_S, reduced=True)
        self._room = RoomKeeper(self._recent)
        self._muted_s: deque[tuple[float, float]] = deque(maxlen=64)

    def _follow_settings(self) -> None:
        """Bring the recogniser, the dial, the clips and the policy into line with settings and switches."""
        common, model = self.settings.common, self.choice.active_model
        if (switches := self._in_force(self._switches)) != self._switches:
            self._switches = switches
            self._switch_file.save(switches)
        if self._recogniser:
            self._recogniser.sensitivity = switches.sensitivity_beside(common)
        if not common.dial_gesture:
            self._stop_dial("reload")
        self._dial = (self._dial or Dial(self.settings.format, self.now_s)) if common.dial_gesture else None
        keep_clips = common.keep_clips if switches.keep_clips is None else switches.keep_clips
        if self._clips and not (keep_clips and self._clips.settings == self.settings):
            self._clips.flush()
            self._clips = None
        if keep_clips and not self._clips:
            self._clips = ClipKeeper(self.settings, self.now_s, self._shared.clip_writer)
        unusable = model.off_at(self.settings.format) if model else ()
        self._unusable = tuple(name for name in unusable if name in self.choice.gestures)
        self._labels = tuple(label for label in self.choice.gestures if label not in self._unusable)
        self._gestures_off = switches.gestures_off(common, self._labels)
        self._configured_off = Switches().gestures_off(common, self._labels)
        rules = self.settings.rules(self._gestures_off, model.longest_hold_s if model else 0.0)
        self._policy.set_rules(self.name, rules, self._dial)
        self._policy.set_origin(self.name, self._origin_s)

    def _in_force(self, switches: Switches) -> Switches:
        return switches.following(self.choice.gesture_ids).beside(self.settings.common)

    def _break_off(self, reason: str) -> None:
        self._stop_dial(reason)
        if self._clips:
            self._clips.flush()

    def stop(self) -> None:
        self._stopped = True
        self._source.stop()
        self._break_off("stopped")
        self._viewers.disconnect("the sensor has been stopped")
        self._policy.disarm(self.name)
        self.publish_status()
        self._policy.remove(self.name)

    def join(self, timeout_s: float) -> None:
        self._source.join(timeout_s)

    # Commands

    def switched(self, request: protocol.Switch) -> Switches:
        """What the switches would be after this. Raises RadardError if it cannot be done."""
        return self._in_force(
            self._switches.after(request, self.settings.common, self._labels, self._unusable)
        )

    def set_switches(self, switches: Switches, done: Done) -> None:
        """They are in force at once. `done` follows when they are on the disk."""
        if switches.paused != self.paused:
            self.log.info("paused" if switches.paused else "resumed")
        self._switches = switches
        self._follow_settings()
        if switches.paused:
            self._policy.disarm(self.name)
            self._moved_s = -math.inf
        self.process()
        self._switch_file.save(switches, done)

    def add_viewer(self, client: Client, request: protocol.Borrow) -> None:
        self._viewers.add(client, request)
        # The report that goes with the status comes first, before any samples.
        self.publish_status()
        self.process()

    def recent(self, seconds: float) -> protocol.RecentReply:
        self.process()
        start_s, items = self._recent.since(self.now_s - seconds)
        ago_s = time.monotonic() - self._heard_s if items else 0.0
        excerpt = protocol.pack(self._recent.format, items)
        return protocol.RecentReply(excerpt, start_s, utc_now(ago_s), tuple(self._muted_s))

    def room_moments(self, seconds: float) -> protocol.RoomReply:
        self.process()
        recordings, watched_s = self._room.hardest(
            seconds, self._origin_s + self.now_s + self._delay_s(self.now_s)
        )
        excerpts = [protocol.pack(each.format, each.blocks(), each.annotations) for each in recordings]
        return protocol.RoomReply(excerpts, watched_s)

    # Status

    def tick(self) -> None:
        self.process(report=False)
        self.publish_status()
        if self._clips:
            self._clips.cut_due(self.now_s + self._delay_s(self.now_s))
        self._switch_file.retry(self._switches)

    def note_change(self, words: str) -> None:
        self.log.info("%s", words)
        self._outputs.publish(self._outputs.stamper.stamp(ChangeMessage, self.name, words=words))

    def condition(self) -> Condition:
        if self._stopped:
            return Condition(State.STOPPED, "the sensor has been stopped")
        condition = self._source.condition()
        if condition.state == State.OK and self._failure:
            return Condition(State.FAILED, self._failure)
        if condition.state != State.OK or not self.choice.problem:
            return condition
        if self.choice.outdated and not self.rebuild_failed:
            return condition if self.choice.stand_in else Condition(State.STARTING)
        return Condition(State.NO_MODEL, self.choice.problem)

    @property
    def _armed(self) -> bool | None:
        return self._policy.armed(self.name, self.now_s + self._delay_s(self.now_s))

    @property
    def _moving(self) -> bool:
        return time.monotonic() - self._moved_s < MOTION_S and not self._stopped

    def publish_status(self, only_news: bool = False) -> None:
        condition, armed = self.condition(), self._armed
        news = (condition, self._switches, self._viewers.muted, armed, self._moving, self._dialling)
        if only_news and news == self._published:
            return
        if condition != self._published[0] and not self._stopped:
            level = logging.WARNING if condition.problem else logging.INFO
            self.log.log(level, "%s", condition.problem or condition.state)
        self._published = news
        status = self._outputs.stamper.stamp(StatusMessage, self.name, **self._status_fields(condition))
        self._status_seq = status.seq
        self._outputs.publish(status)
        if self._viewers:
            self._viewers.offer(self.report())

    def _status_fields(self, condition: Condition) -> dict[str, Any]:
        common, choice, counters = self.settings.common, self.choice, self._counters
        warnings = (
            *self.warnings.values(),
            self._switch_file.warning,
            choice.warning,
            choice.unknown_gesture(self.settings),
            self._clips.warning if self._clips else None,
        )
        return condition._asdict() | {
            "warning": ". ".join(filter(None, warnings)) or None,
            "paused": self.paused,
            "muted": self._viewers.muted,
            "armed": self._armed,
            "model": choice.source if choice.model else None,
            "taught": choice.taught,
            "rebuilding": self.rebuilding or bool(choice.outdated and not self.rebuild_failed),
            "learning_room_until": choice.room_learning and choice.room_learning.until,
            "sensitivity": self._switches.sensitivity_beside(common),
            "configured_sensitivity": common.sensitivity,
            "gestures_off": self._gestures_off,
            "configured_off": self._configured_off,
            "unusable_gestures": self._unusable,
            "motion": self._moving,
            "last_motion": self._last_motion,
            "has_dial": self._dial is not None,
            "dialling": self._dialling,
            "group": common.group,
            "keeping_clips": self._clips is not None,
            "stream_s": self.now_s,
            "counters": msgspec.structs.replace(
                counters, rejected=dict(counters.rejected), reconnects=self._source.reconnects
            ),
        }

    def info(self) -> SensorInfo:
        common = self.settings.common
        enabled = tuple(label for label in self._labels if label not in self._gestures_off)
        return SensorInfo(
            name=self.name,
            labels=self._labels,
            enabled=enabled,
            arming_gesture=common.arming_gesture,
            urgent_gestures=common.urgent_gestures,
            dial_gesture=common.dial_gesture,
            group=common.group,
            configured_off=self._configured_off,
        )

    def report(self) -> protocol.SensorReport:
        common, run = self.settings.common, self._outputs.stamper.run
        fields = self._status_fields(self.condition())
        status = StatusMessage(sensor=self.name, time=utc_now(), seq=self._status_seq, run=run, **fields)
        return protocol.SensorReport(
            name=self.name,
            driver=common.driver,
            format=self.settings.format,
            folder=str(self.settings.folder),
            model=status.model,
            configured_model=common.model,
            sensitivity=status.sensitivity,
            swap_iq=common.swap_iq,
            swap_receivers=common.swap_receivers,
            gestures=common.gestures,
            arming_gesture=common.arming_gesture,
            labels=self.choice.gestures,
            enabled=self.info().enabled,
            status=status,
            dial_gesture=common.dial_gesture,
            remarks=self._source.remarks,
            urgent_gestures=common.urgent_gestures,
            action_gestures=self.settings.action_gestures,
        )


def _signal(settings: SensorSettings) -> tuple[object, ...]:
    return settings.format, settings.common.swap_iq, settings.common.swap_receivers
