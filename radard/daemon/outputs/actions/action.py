"""One action's queue and thread: when each event is carried out, tried again or dropped."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from radard.daemon.outputs.actions.events import Facts, Trigger
from radard.daemon.outputs.actions.performers import Performer
from radard.daemon.outputs.actions.settings import OPPOSITES, STATES, STEP_EVENTS, ActionSettings, Event
from radard.daemon.outputs.messages import Message
from radard.errors import RadardError

MAX_WAITING = 64
MAX_WAITING_STEPS = 500
# The wait grows with the square of the number of tries.
FIRST_RETRY_S = 1.0
LONGEST_RETRY_S = 30.0
BUSY = "it was still busy with earlier events"

# Given the problem, or None after a success.
Done = Callable[[str | None], None]


class Supervisor(Protocol):
    """Its methods are called on an action's thread, or on the caller's."""

    # It guards every action's queue, and is notified of each change.
    changed: threading.Condition

    def succeeded(self, facts: Facts) -> None: ...

    def failed(self, name: str, problem: str) -> None: ...

    def gave_up(self, action: "Action", facts: Facts, problem: str) -> None: ...


@dataclass(eq=False)
class Job:
    facts: Facts
    start_by_s: float
    # Only for `radard trigger`, which gets one try.
    done: Done | None = None
    tries: int = 0
    retry_at_s: float = -math.inf
    retry_until_s: float = -math.inf
    # True while the state that it tells of still holds. Such a job is never too late.
    current: bool = False
    # The opposite event's earlier jobs. It must not overtake them.
    after: list["Job"] = field(default_factory=list)
    ended: bool = False

    @property
    def sensor(self) -> str:
        return str(self.facts["sensor"])


class Action:
    """Call its methods with `supervisor.changed` held."""

    def __init__(self, name: str, trigger: Trigger, performer: Performer, supervisor: Supervisor) -> None:
        self.trigger, self._supervisor, self._changed = trigger, supervisor, supervisor.changed
        # The actions of the opposite event.
        self.opposites: list[Action] = []
        self.dropped = 0
        self._waiting: list[Job] = []
        self._running: Job | None = None
        # When the cooldown ends: by sensor for a state's event, and under None for any other.
        self._ready_at_s: dict[str | None, float] = {}
        self._may_retry = True
        self._has_thread = False
        self.update(name, trigger.action, performer)

    @property
    def settings(self) -> ActionSettings:
        return self.trigger.action

    @property
    def idle(self) -> bool:
        return not self._has_thread

    def update(self, name: str, settings: ActionSettings, performer: Performer) -> None:
        """What is waiting will be done in the new way."""
        if settings.cooldown_s != self.settings.cooldown_s:
            self._ready_at_s.clear()
        self.name, self.trigger.action, self._performer = name, settings, performer
        # The last failure, until the next success or reload.
        self.problem = _attempt(performer.check)
        self._changed.notify_all()

    def read(self, message: Message) -> None:
        facts = self.trigger.read(message)
        if facts and facts["event"] == OPPOSITES.get(self.settings.event):
            for job in self._jobs_of(message.sensor):
                job.current, job.retry_until_s = False, -math.inf
            self._changed.notify_all()
        elif facts:
            self.offer(facts)

    def offer(self, facts: Facts) -> None:
        settings, now_s = self.settings, time.monotonic()
        job = Job(facts, now_s + settings.longest_wait_s)
        if settings.retry_s:
            job.retry_until_s = now_s + settings.retry_s
        if settings.event in OPPOSITES:
            job.current = True
            job.after = [each for other in self.opposites for each in other._jobs_under_way(job.sensor)]
        elif now_s < self._ready_at_s.get(None, -math.inf):
            return
        else:
            self._ready_at_s[None] = now_s + settings.cooldown_s
        if not (settings.event in STEP_EVENTS and self._add_steps(job)):
            self._queue(job)

    def try_once(self, facts: Facts, done: Done) -> None:
        self._queue(Job(facts, time.monotonic() + self.settings.longest_wait_s, done))

    def stop_waiting(self, why: str) -> None:
        """What is due still runs, once. What is waiting for a retry or a cooldown is given up."""
        self._may_retry = False
        for job in [job for job in self._waiting if self._due_s(job) > time.monotonic()]:
            self._drop(job, why)

    def abandon(self, why: str) -> None:
        for job in self._waiting.copy():
            self._drop(job, why)
        if running := self._running:
            self._running = None
            self._end(running, why)

    def _jobs_of(self, sensor: str) -> list[Job]:
        return [
            job for job in (self._running, *self._waiting) if job and job.sensor == sensor and not job.done
        ]

    def _jobs_under_way(self, sensor: str) -> list[Job]:
        now_s = time.monotonic()
        return [job for job in self._jobs_of(sensor) if job is self._running or self._due_s(job) <= now_s]

    def _add_steps(self, new: Job) -> bool:
        """Steps are added up, since the value would end up wrong if a slow command lost any."""
        for job in self._waiting:
            if job.sensor == new.sensor and not job.done:
                steps = min(max(_steps(job) + _steps(new), -MAX_WAITING_STEPS), MAX_WAITING_STEPS)
                job.facts = new.facts | {"steps": steps}
                if not steps:
                    self._waiting.remove(job)
                return True
        return False

    def _queue(self, job: Job) -> None:
        self._waiting.append(job)
        if len(self._waiting) > MAX_WAITING:
            self._drop(min(self._waiting, key=lambda each: each.current), BUSY)
        if not self._has_thread:
            threading.Thread(target=self._work, name="action", daemon=True).start()
            self._has_thread = True
        self._changed.notify_all()

    def _drop(self, job: Job, why: str) -> None:
        self._waiting.remove(job)
        self.dropped += 1
        self._end(job, why)

    def _end(self, job: Job, problem: str | None) -> None:
        job.ended, job.after = True, []
        if job.done:
            job.done(problem)
        elif problem and job.retry_until_s > -math.inf:
            self._supervisor.gave_up(self, job.facts, problem)
        self._changed.notify_all()

    def _due_s(self, job: Job) -> float:
        return job.retry_at_s if job.tries or job.done else self._ready_at_s.get(job.sensor, -math.inf)

    def _work(self) -> None:
        """The thread ends whenever nothing is waiting."""
        while True:
            with self._changed:
                self._running = job = self._next_job()
                if not job:
                    self._has_thread = False
                    self._changed.notify_all()
                    return
                self._begin(job)
            start_by_s = math.inf if job.current or job.retry_until_s > -math.inf else job.start_by_s
            problem = _attempt(self._performer.perform, job.facts, start_by_s)
            if not problem and not job.done:
                self._supervisor.succeeded(job.facts)
            with self._changed:
                if self._running is job:
                    self._running = None
                    self._conclude(job, problem)

    def _next_job(self) -> Job | None:
        while True:
            now_s, wake_s = time.monotonic(), math.inf
            for job in self._waiting.copy():
                due_s = self._due_s(job)
                outdated = self.settings.event in OPPOSITES and not (job.current or job.done)
                if outdated and (job.tries or due_s > now_s):
                    self._waiting.remove(job)
                    self._end(job, None)
                elif now_s > job.start_by_s and not (job.current or job.tries):
                    self._drop(job, BUSY)
                elif due_s > now_s:
                    wake_s = min(wake_s, due_s)
                elif all(earlier.ended for earlier in job.after):
                    self._waiting.remove(job)
                    return job
            if not self._waiting:
                return None
            self._changed.wait(min(wake_s - now_s, threading.TIMEOUT_MAX))

    def _begin(self, job: Job) -> None:
        event = self.settings.event
        if event in (Event.DIAL_TOWARD, Event.DIAL_AWAY) and abs(_steps(job)) > 1:
            one = 1 if event == Event.DIAL_TOWARD else -1
            self._waiting.insert(0, replace(job, facts=job.facts | {"steps": _steps(job) - one}))
            job.facts = job.facts | {"steps": one}
        if event in OPPOSITES and not job.done:
            self._ready_at_s[job.sensor] = time.monotonic() + self.settings.cooldown_s
            if event not in STATES:
                # After "works again", no cooldown may hold back the next fault.
                for other in self.opposites:
                    other._ready_at_s.pop(job.sensor, None)

    def _conclude(self, job: Job, problem: str | None) -> None:
        now_s, self.problem = time.monotonic(), problem
        if problem and not (job.done or job.tries):
            self._supervisor.failed(self.name, problem)
        if problem and self._may_retry and now_s < job.retry_until_s:
            wait_s = min(FIRST_RETRY_S * (job.tries + 1) ** 2, LONGEST_RETRY_S)
            self.problem = f"{problem} (trying again)"
            self._queue(replace(job, tries=job.tries + 1, retry_at_s=min(now_s + wait_s, job.retry_until_s)))
            job.ended = True
            return
        if not problem and self.settings.event in STEP_EVENTS:
            # Steps are late only once the action has stopped making progress.
            for waiting in self._waiting:
                waiting.start_by_s = now_s + self.settings.longest_wait_s
        self._end(job, problem)


def _steps(job: Job) -> int:
    return int(job.facts["steps"] or 0)


def _attempt(step: Callable[..., None], *arguments: object) -> str | None:
    """The problem, if there is one."""
    try:
        step(*arguments)
    except RadardError as error:
        return str(error)
    except Exception as error:  # noqa: BLE001  The thread must live on, and the text may hold a secret.
        return f"it failed with {type(error).__name__}"
    return None
