"""The output that performs actions. Each has a queue and a thread, so a slow one holds up nothing else."""

import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from radard.daemon.outputs.actions.command import Command
from radard.daemon.outputs.actions.events import Facts, StatusEvents, Trigger, example_facts
from radard.daemon.outputs.actions.settings import (
    ActionSettings,
    check_files,
    find_action,
    named,
    unknown_gestures,
)
from radard.daemon.outputs.messages import Message, StatusMessage
from radard.daemon.outputs.output import Output, OutputStatus, SensorInfo
from radard.errors import RadardError

log = logging.getLogger(__name__)

MAX_WAITING = 64
CLOSE_S = 0.3

# Given the problem, or None after a success.
Done = Callable[[str | None], None]


class Performer(Protocol):
    def perform(self, facts: Facts, start_by_s: float) -> None: ...

    def interrupt(self) -> None: ...


class Job(NamedTuple):
    facts: Facts
    start_by_s: float
    done: Done | None = None


class Action:
    def __init__(self, settings: ActionSettings, folder: Path, on_failure: Callable[[str], None]) -> None:
        self.settings = settings
        self.trigger = Trigger(settings)
        # The last failure, until the next success.
        self.problem: str | None = None
        self.dropped = 0
        self._on_failure = on_failure
        self._performer = _performer(settings, folder)
        self._ready_at_s = -math.inf
        self._jobs: queue.Queue[Job | None] = queue.Queue(MAX_WAITING)
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="action", daemon=True)
        try:
            check_files(settings, folder)
        except RadardError as error:
            self.problem = str(error)

    def offer(self, facts: Facts) -> None:
        now_s = time.monotonic()
        if now_s >= self._ready_at_s:
            self._ready_at_s = now_s + self.settings.cooldown_s
            self.submit(facts)

    def submit(self, facts: Facts, done: Done | None = None) -> None:
        if self._thread.ident is None:
            self._thread.start()
        job = Job(facts, time.monotonic() + self.settings.longest_wait_s, done)
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            self._drop(job)

    def finish(self) -> None:
        with suppress(queue.Full):
            self._jobs.put_nowait(None)

    def close(self, by_s: float) -> None:
        """After `finish`. Nothing is left running, since nobody would enforce its time limit."""
        if self._thread.is_alive():
            self._thread.join(max(0.0, by_s - time.monotonic()))
        self._closed = True
        self._performer.interrupt()

    def _work(self) -> None:
        while job := self._jobs.get():
            if self._closed or time.monotonic() > job.start_by_s:
                self._drop(job)
            else:
                self.problem = self._perform(job)
                if job.done:
                    job.done(self.problem)
                elif self.problem and not self._closed:
                    self._on_failure(self.problem)
            if self._closed and self._jobs.empty():
                return

    def _perform(self, job: Job) -> str | None:
        began_s = time.monotonic()
        limit = threading.Timer(self.settings.timeout_s, self._performer.interrupt)
        limit.daemon = True
        try:
            limit.start()
            self._performer.perform(job.facts, job.start_by_s)
            problem = None
        except RadardError as error:
            problem = str(error)
        except Exception as error:  # noqa: BLE001  The thread must live on, and the text may hold a secret.
            problem = f"it failed with {type(error).__name__}"
        limit.cancel()
        if time.monotonic() - began_s >= self.settings.timeout_s:
            return f"it did not finish within {self.settings.timeout_s:g} s, and was stopped; see timeout_s"
        return problem

    def _drop(self, job: Job) -> None:
        self.dropped += 1
        if job.done:
            job.done("it is still busy with earlier events")


class ActionRunner(Output):
    def __init__(
        self,
        actions: Sequence[ActionSettings],
        settings_folder: Path,
        on_failure: Callable[[str, str], None] = lambda _name, _problem: None,
    ) -> None:
        """`on_failure` is given an action's name and its problem, on that action's thread."""
        self.settings = tuple(actions)
        self._on_failure = on_failure
        self._actions = {
            name: Action(each, settings_folder, partial(self._failed, name)) for name, each in named(actions)
        }
        self._status_events = StatusEvents()
        self._first_sensor = "test"
        self._unknown_gesture: str | None = None

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        self._first_sensor = sensors[0].name if sensors else self._first_sensor
        self._unknown_gesture = unknown_gestures(self.settings, {each.name: each.labels for each in sensors})

    def publish(self, message: Message) -> None:
        changes = list(self._status_events.read(message)) if isinstance(message, StatusMessage) else []
        for action in self._actions.values():
            for facts in action.trigger.read(message, changes):
                action.offer(facts)

    def try_action(self, name: str, done: Done, sensor: str | None = None) -> None:
        """Perform it once, whatever its cooldown. `done` may be called from another thread."""
        try:
            action = self._actions[find_action(self.settings, name)]
        except RadardError as error:
            return done(str(error))
        return action.submit(example_facts(action.settings, sensor or self._first_sensor), done)

    def status(self) -> OutputStatus:
        problems = [f"action {name}: {each.problem}" for name, each in self._actions.items() if each.problem]
        return OutputStatus(
            name="actions",
            address=f"({len(self._actions)})",
            problem="; ".join(problems) or self._unknown_gesture,
            dropped=sum(action.dropped for action in self._actions.values()),
        )

    def close(self) -> None:
        by_s = time.monotonic() + CLOSE_S
        for action in self._actions.values():
            action.finish()
        for action in self._actions.values():
            action.close(by_s)

    def _failed(self, name: str, problem: str) -> None:
        log.warning("action %s: %s", name, problem)
        self._on_failure(name, problem)


def _performer(settings: ActionSettings, folder: Path) -> Performer:
    if settings.command:
        return Command(settings, folder)
    # Only now, as http.client and ssl would add megabytes to every daemon.
    from radard.daemon.outputs.actions.web import WebRequest

    return WebRequest(settings)
