"""Loads and saves off the processing loop, and hands the outcome back to it."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from radard.errors import RadardError
from radard.service.loop import Loop
from radard.service.worker import Worker

log = logging.getLogger(__name__)

MAX_WAITING_JOBS = 256

T = TypeVar("T")
# Is told what went wrong, or None.
Done = Callable[[str | None], None]


class Loader:
    def __init__(self, loop: Loop) -> None:
        self.worker = Worker("loader", MAX_WAITING_JOBS)
        self._loop = loop

    def run(self, load: Callable[[], T], use: Callable[[T], None], done: Done) -> None:
        """`load` runs on the worker; `use` and `done` follow on the loop, in the order of the calls."""

        def attempt(step: Callable[[], None]) -> None:
            try:
                step()
            except (RadardError, OSError) as error:
                self._loop.call_soon(partial(done, str(error)))
            except Exception as error:
                log.exception("loading failed")
                self._loop.call_soon(partial(done, repr(error)))

        def finish(loaded: T) -> None:
            use(loaded)
            done(None)

        def start() -> None:
            self._loop.call_soon(partial(attempt, partial(finish, load())))

        if not self.worker.submit(partial(attempt, start)):
            done("the daemon is still busy with earlier requests; is its disk stuck?")
