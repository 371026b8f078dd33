"""The processing loop's waiting room. It sleeps until a thread, a signal or a socket has work for it."""

import os
import selectors
import signal
from collections import deque
from collections.abc import Callable
from contextlib import suppress

Task = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        # Each registration's data is the Task to run when its file is ready.
        self.selector = selectors.DefaultSelector()
        self._tasks: deque[Task] = deque()
        self._bell, self._ringer = os.pipe()
        os.set_blocking(self._ringer, False)
        self.selector.register(self._bell, selectors.EVENT_READ, lambda: os.read(self._bell, 4096))

    def call_soon(self, task: Task) -> None:
        """Safe from any thread, and from a signal handler."""
        self._tasks.append(task)
        with suppress(BlockingIOError):
            os.write(self._ringer, b"\0")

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
