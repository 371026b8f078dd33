"""Which messages set an action off, and what it is told."""

import math
from collections.abc import Collection, Iterable

from radard.daemon.outputs.actions.settings import (
    FACTS,
    OPPOSITES,
    STATES,
    STEP_EVENTS,
    ActionSettings,
    Event,
    same_name,
)
from radard.daemon.outputs.messages import (
    Cue,
    DialMessage,
    FeedbackMessage,
    GestureMessage,
    Message,
    State,
    StatusMessage,
    utc_now,
)

Facts = dict[str, str | float | None]

DEFAULT_STEP_M = 0.01
DEFAULT_HEARTBEAT_S = 60.0
DEFAULT_QUIET_S = 12 * 3600.0
# More than half a step, so that a hand on the border between two does not flicker.
STEP_AT = 0.6
# Statuses that are further apart mean that the machine slept, and so saw nothing.
LONGEST_STATUS_GAP_S = 5.0


def facts_of(event: str, sensor: str, **more: str | float | None) -> Facts:
    return {**dict.fromkeys(FACTS), "event": str(event), "sensor": sensor, "time": utc_now(), **more}


def example_facts(action: ActionSettings, sensor: str) -> Facts:
    """For trying an action."""
    steps = -1 if action.event == Event.DIAL_AWAY else 1
    more: Facts = {}
    if action.event == Event.GESTURE:
        more = {"gesture": action.gesture or "test", "confidence": 1.0}
    elif action.event.startswith("dial"):
        more = {"travel_m": steps * (action.step_m or DEFAULT_STEP_M), "steps": steps}
    elif action.event in (Event.FAULT, Event.GAVE_UP):
        more = {"problem": "this is a test"}
    return facts_of(action.event, action.sensor or sensor, **more)


class Trigger:
    """One action's view of the messages. Each dict and set is by sensor."""

    def __init__(self, action: ActionSettings, alerted: Iterable[str] = ()) -> None:
        """`alerted` are the sensors for which an earlier run told of the state that this action ends."""
        self.action = action
        self._sent_travel_m: dict[str, float] = {}
        self._in_state = set(alerted)
        self._quiet_s: dict[str, float] = {}
        self._status_s: dict[str, float] = {}
        self._working: dict[str, bool] = {}
        self._beat_s = -math.inf

    def announce(self, sensors: Collection[str]) -> None:
        own = [name for name in sensors if same_name(self.action.sensor, name)]
        self._working = {name: self._working.get(name, False) for name in own}

    def read(self, message: Message) -> Facts | None:
        """The action's event, or its opposite. A step event's `steps` may be any number."""
        action, event, sensor = self.action, self.action.event, message.sensor
        if not same_name(action.sensor, sensor):
            return None
        match message:
            case GestureMessage() if event == Event.GESTURE and same_name(action.gesture, message.gesture):
                return facts_of(event, sensor, gesture=message.gesture, confidence=message.confidence)
            # The event `armed` follows the status, as `disarmed` does.
            case FeedbackMessage(cue=cue) if event == Event.FEEDBACK or (cue == event.value != Cue.ARMED):
                return facts_of(cue, sensor, gesture=message.gesture)
            case DialMessage() if event in STEP_EVENTS:
                return self._steps(message)
            case DialMessage() if event == f"dial_{message.phase}":
                return facts_of(event, sensor, travel_m=message.travel_m)
            case StatusMessage() if event == Event.HEARTBEAT:
                return self._heartbeat(message)
            case StatusMessage() if event in OPPOSITES:
                return self._change(message)
        return None

    def _steps(self, dial: DialMessage) -> Facts | None:
        event, step_m = self.action.event, self.action.step_m or DEFAULT_STEP_M
        # An action that a reload adds in mid-dial starts from where the hand is.
        sent_m = 0.0 if dial.phase == "start" else self._sent_travel_m.get(dial.sensor, dial.travel_m)
        ahead = (dial.travel_m - sent_m) / step_m
        steps = int(ahead + math.copysign(1 - STEP_AT, ahead))
        self._sent_travel_m[dial.sensor] = sent_m + steps * step_m
        wanted = event in (Event.DIAL, Event.DIAL_TOWARD if steps > 0 else Event.DIAL_AWAY)
        return facts_of(event, dial.sensor, travel_m=dial.travel_m, steps=steps) if steps and wanted else None

    def _heartbeat(self, status: StatusMessage) -> Facts | None:
        """One for all of the action's sensors, so that a working one cannot hide a dead one."""
        if status.sensor not in self._working:
            return None
        self._working[status.sensor] = _is_watching(status) and not (status.muted or status.rebuilding)
        now_s = status.uptime_s or 0.0
        if not all(self._working.values()) or now_s < self._beat_s + (
            self.action.every_s or DEFAULT_HEARTBEAT_S
        ):
            return None
        self._beat_s = now_s
        return facts_of(Event.HEARTBEAT, status.sensor)

    def _change(self, status: StatusMessage) -> Facts | None:
        """A status repeats itself; an event is a change in it."""
        event, sensor = self.action.event, status.sensor
        beginning = event if event in STATES else OPPOSITES[event]
        holds = self._holds(beginning, status)
        if holds is None or holds == (sensor in self._in_state):
            return None
        self._in_state ^= {sensor}
        if not holds:
            return facts_of(STATES[beginning], sensor)
        problem = (status.problem or status.state) if beginning == Event.FAULT else None
        return facts_of(beginning, sensor, problem=problem)

    def _holds(self, state: Event, status: StatusMessage) -> bool | None:
        """None where this status does not say."""
        if state == Event.ARMED:
            return bool(status.armed) and status.state != State.STOPPED
        if state == Event.PAUSED:
            return status.paused
        if state == Event.FAULT:
            return None if status.state in (State.STARTING, State.STOPPED) else status.state != State.OK
        return self._is_quiet(status)

    def _is_quiet(self, status: StatusMessage) -> bool | None:
        sensor, now_s = status.sensor, status.uptime_s or 0.0
        elapsed_s = min(now_s - self._status_s.get(sensor, now_s), LONGEST_STATUS_GAP_S)
        self._status_s[sensor] = now_s
        if status.motion:
            self._quiet_s[sensor] = 0.0
            return False
        self._quiet_s[sensor] = self._quiet_s.get(sensor, 0.0) + elapsed_s * _is_watching(status)
        return self._quiet_s[sensor] >= (self.action.quiet_s or DEFAULT_QUIET_S) or None


def _is_watching(status: StatusMessage) -> bool:
    return status.state == State.OK and not status.paused
