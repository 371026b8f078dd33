"""Which actions a message sets off, and what each is told."""

from collections.abc import Iterator
from math import copysign

from radard.daemon.outputs.actions.settings import FACTS, STEP_EVENTS, ActionSettings, Event, same_name
from radard.daemon.outputs.messages import DialMessage, GestureMessage, Message, State, StatusMessage, utc_now

Facts = dict[str, str | float | None]

USUAL_STEP_M = 0.01
# More than half a step, so that a hand on the border between two does not flicker.
STEP_AT = 0.6


def facts_of(event: Event, sensor: str, **more: str | float | None) -> Facts:
    return {**dict.fromkeys(FACTS), "event": str(event), "sensor": sensor, "time": utc_now(), **more}


def example_facts(action: ActionSettings, sensor: str) -> Facts:
    """For trying an action."""
    steps = -1 if action.event == Event.DIAL_AWAY else 1
    more: Facts = {}
    if action.event == Event.GESTURE:
        more = {"gesture": action.gesture or "test", "confidence": 1.0}
    elif action.event.startswith("dial"):
        more = {"travel_m": steps * (action.step_m or USUAL_STEP_M), "steps": steps}
    elif action.event == Event.FAULT:
        more = {"problem": "this is a test"}
    return facts_of(action.event, action.sensor or sensor, **more)


class StatusEvents:
    """A status repeats itself; an event is a change in it."""

    def __init__(self) -> None:
        self._armed: set[str] = set()
        self._faulty: set[str] = set()

    def read(self, status: StatusMessage) -> Iterator[Facts]:
        sensor = status.sensor
        armed = bool(status.armed) and status.state != State.STOPPED
        if armed != (sensor in self._armed):
            self._armed ^= {sensor}
            yield facts_of(Event.ARMED if armed else Event.DISARMED, sensor)
        if status.state not in (State.OK, State.STARTING, State.STOPPED) and sensor not in self._faulty:
            self._faulty.add(sensor)
            yield facts_of(Event.FAULT, sensor, problem=status.problem or status.state)
        elif status.state == State.OK and sensor in self._faulty:
            self._faulty.remove(sensor)
            yield facts_of(Event.RECOVERED, sensor)


class Trigger:
    """One action's view of the messages."""

    def __init__(self, action: ActionSettings) -> None:
        self._action = action
        self._position_by_sensor: dict[str, int] = {}

    def read(self, message: Message, status_events: list[Facts]) -> list[Facts]:
        """One item for each time that the action is to run."""
        action, event = self._action, self._action.event
        if not same_name(action.sensor, message.sensor):
            return []
        if isinstance(message, GestureMessage):
            if event == Event.GESTURE and same_name(action.gesture, message.gesture):
                return [
                    facts_of(event, message.sensor, gesture=message.gesture, confidence=message.confidence)
                ]
        elif isinstance(message, DialMessage):
            if event in STEP_EVENTS:
                return self._steps(message)
            if event == f"dial_{message.phase}":
                return [facts_of(event, message.sensor, travel_m=message.travel_m)]
        return [facts for facts in status_events if facts["event"] == event]

    def _steps(self, dial: DialMessage) -> list[Facts]:
        event = self._action.event
        position = 0 if dial.phase == "start" else self._position_by_sensor.get(dial.sensor, 0)
        ahead = dial.travel_m / (self._action.step_m or USUAL_STEP_M) - position
        steps = int(ahead + copysign(1 - STEP_AT, ahead))
        self._position_by_sensor[dial.sensor] = position + steps
        if event == Event.DIAL:
            return [facts_of(event, dial.sensor, travel_m=dial.travel_m, steps=steps)] * bool(steps)
        direction = 1 if event == Event.DIAL_TOWARD else -1
        return [facts_of(event, dial.sensor, travel_m=dial.travel_m, steps=direction)] * (direction * steps)
