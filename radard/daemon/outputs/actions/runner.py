"""The output that performs actions. Each has a queue and a thread, so a slow one holds up nothing else."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from radard.daemon.outputs.actions.action import Action, Done
from radard.daemon.outputs.actions.alerts import OpenAlerts
from radard.daemon.outputs.actions.events import Facts, Trigger, example_facts
from radard.daemon.outputs.actions.performers import Performers
from radard.daemon.outputs.actions.settings import (
    OPPOSITES,
    ActionSettings,
    Event,
    KeyboardSettings,
    find_action,
    named,
    same_name,
    unknown_gestures,
)
from radard.daemon.outputs.messages import Message, utc_now
from radard.daemon.outputs.output import Output, OutputStatus, SensorInfo
from radard.errors import RadardError

log = logging.getLogger(__name__)

# When the daemon stops, this lets a relay's pulse end by itself.
FINISH_S = 2.0


def _purpose(action: ActionSettings) -> tuple[object, ...]:
    return action.event, action.gesture, action.sensor, bool(action.retry_s)


# How an action is known again after a reload, surest first. An unnamed one's number may have changed.
IDENTITIES: tuple[Callable[[ActionSettings], object], ...] = (
    lambda action: action,
    lambda action: (action.name, *_purpose(action)),
    _purpose,
)


class ActionRunner(Output):
    """It lasts as long as the daemon, so that a reload disturbs no action."""

    def __init__(
        self,
        settings_folder: Path,
        state_folder: Path,
        on_failure: Callable[[str, str], None] = lambda _name, _problem: None,
    ) -> None:
        """`on_failure` is given an action's name and its problem, from any thread."""
        self.changed = threading.Condition()
        self._performers, self._alerts = Performers(settings_folder), OpenAlerts(state_folder)
        self._on_failure = on_failure
        self._actions: list[Action] = []
        # Those that a reload has removed, until they have finished.
        self._removed: list[Action] = []
        self._sensors: Sequence[SensorInfo] = ()

    def configure(self, actions: Sequence[ActionSettings], keyboard: KeyboardSettings) -> None:
        self._performers.use_keyboard(keyboard, actions)
        with self.changed:
            wanted, unmatched, kept = dict(named(actions)), self._actions.copy(), dict[str, Action]()
            for identity in IDENTITIES:
                for name, settings in wanted.items():
                    matches = (old for old in unmatched if identity(old.settings) == identity(settings))
                    if name not in kept and (action := next(matches, None)):
                        unmatched.remove(action)
                        kept[name] = action
                        action.update(name, settings, self._performers.create(settings))
            self._actions = [kept.get(name) or self._create(name, each) for name, each in wanted.items()]
            for action in self._actions:
                action.opposites = self._actions_on(OPPOSITES.get(action.settings.event))
            for action in unmatched:
                action.stop_waiting("a reload removed the action")
            self._removed = [action for action in (*self._removed, *unmatched) if not action.idle]
            self.announce(self._sensors)

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        self._sensors = sensors
        for action in self._actions:
            action.trigger.announce([sensor.name for sensor in sensors])

    def publish(self, message: Message) -> None:
        with self.changed:
            for action in self._actions:
                action.read(message)

    def try_action(self, name: str, done: Done, sensor: str | None = None) -> None:
        """Perform it once, whatever its cooldown. `done` may be called from another thread."""
        try:
            name = find_action(self._settings, name)
        except RadardError as error:
            return done(str(error))
        action = next(each for each in self._actions if each.name == name)
        sensor = sensor or (self._sensors[0].name if self._sensors else "test")
        with self.changed:
            return action.try_once(example_facts(action.settings, sensor), done)

    def status(self) -> OutputStatus:
        problems = [f"action {each.name}: {each.problem}" for each in self._actions if each.problem]
        gestures = {sensor.name: sensor.labels for sensor in self._sensors}
        return OutputStatus(
            name="actions",
            address=f"({len(self._actions)})",
            problem="; ".join(problems) or (unknown_gestures(self._settings, gestures) if gestures else None),
            dropped=sum(action.dropped for action in self._actions),
        )

    def close(self) -> None:
        """It takes a few seconds if a command is still running."""
        actions, why = (*self._actions, *self._removed), "the daemon stopped"
        with self.changed:
            for action in actions:
                action.stop_waiting(why)
            self.changed.wait_for(lambda: all(action.idle for action in actions), FINISH_S)
            self._actions = []
            for action in actions:
                action.abandon(why)
        self._performers.close()

    @property
    def _settings(self) -> list[ActionSettings]:
        return [action.settings for action in self._actions]

    def _actions_on(self, event: Event | None) -> list[Action]:
        return [action for action in self._actions if action.settings.event == event]

    def _create(self, name: str, settings: ActionSettings) -> Action:
        trigger = Trigger(settings, self._alerts.sensors_awaiting(settings.event))
        return Action(name, trigger, self._performers.create(settings), self)

    # What the actions report

    def succeeded(self, facts: Facts) -> None:
        self._alerts.note_sent(facts)

    def failed(self, name: str, problem: str) -> None:
        log.warning("action %s: %s", name, problem)
        self._on_failure(name, problem)

    def gave_up(self, action: Action, facts: Facts, problem: str) -> None:
        self.failed(action.name, f"gave up: {problem}")
        if action.settings.event == Event.GAVE_UP:
            return
        news: Facts = {
            "event": str(Event.GAVE_UP),
            "action": action.name,
            "problem": problem,
            "time": utc_now(),
        }
        for other in self._actions_on(Event.GAVE_UP):
            if same_name(other.settings.sensor, str(facts["sensor"])):
                other.offer(facts | news)
