"""The processing loop, which sleeps until it has work, and the threads that wait on a disk in its place.

asyncio would serve too, but it adds 5 MB to a daemon whose limit is 90.
"""

import logging
import os
import queue
import selectors
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from radard.errors import RadardError

log = logging.getLogger(__name__)

MAX_OFFERED_TASKS = 256
MAX_JOBS = 256

T = TypeVar("T")
Task = Callable[[], object]
# Is told what went wrong, or None.
Done = Callable[[str | None], None]


class Loop:
    def __init__(self) -> None:
        # Each registration's data is the Task to run when its file is ready.
        self.selector = selectors.DefaultSelector()
        self._tasks: deque[Task] = deque()
        self._bell, self._ringer = os.pipe()
        os.set_blocking(self._ringer, False)
        self.selector.register(self._bell, selectors.EVENT_READ, lambda: os.read(self._bell, 4096))

    def call_soon(self, task: Task) -> None:
        """Safe from any thread, and from a signal handler. The caller must bound how many it has waiting."""
        self._tasks.append(task)
        with suppress(BlockingIOError):
            os.write(self._ringer, b"\0")

    def offer(self, task: Task) -> bool:
        """For what outsiders set off, at any rate that they like. False if too much is waiting."""
        if accepted := len(self._tasks) < MAX_OFFERED_TASKS:
            self.call_soon(task)
        return accepted

    def on_signal(self, number: signal.Signals, task: Task) -> None:
        # The signal may land on any thread; this wakes the main one, where Python runs handlers.
        signal.set_wakeup_fd(self._ringer, warn_on_full_buffer=False)
        signal.signal(number, lambda *_: self.call_soon(task))

    def turn(self, timeout_s: float) -> None:
        for key, _ in self.selector.select(timeout_s):
            key.data()
        # Tasks added meanwhile wait for the next turn, so that none can starve the sockets.
        for _ in range(len(self._tasks)):
            self._tasks.popleft()()


class Worker:
    """Unlike an executor's, its queue is bounded, and a job that hangs cannot hold up the exit."""

    def __init__(self, name: str, loop: Loop, max_jobs: int = MAX_JOBS) -> None:
        self._loop = loop
        self._jobs: queue.Queue[Task] = queue.Queue(max_jobs)
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def run(self, work: Callable[[], T], use: Callable[[T], None], done: Done) -> None:
        """`work` runs on this thread; `use` and `done` follow on the loop, in the order of the calls."""

        def attempt(step: Task) -> None:
            try:
                step()
            except (RadardError, OSError) as error:
                self._loop.call_soon(partial(done, describe_error(error)))
            except Exception as error:
                log.exception("a job of the %s failed", self._thread.name)
                self._loop.call_soon(partial(done, repr(error)))

        def finish(result: T) -> None:
            use(result)
            done(None)

        def start() -> None:
            self._loop.call_soon(partial(attempt, partial(finish, work())))

        if not self._submit(partial(attempt, start)):
            done("the disk is too slow, or stuck")

    def finish(self, timeout_s: float) -> None:
        done = threading.Event()
        if self._thread.is_alive() and self._submit(done.set):
            done.wait(timeout_s)

    def _submit(self, job: Task) -> bool:
        if not self._thread.is_alive():
            self._thread.start()
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            return False
        return True

    def _work(self) -> None:
        while True:
            self._jobs.get()()


def describe_error(error: RadardError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
