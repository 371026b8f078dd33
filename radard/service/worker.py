"""A thread for work that may wait on a disk, so that the processing loop never does."""

import logging
import queue
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)


class Worker:
    """Unlike an executor's, its queue is bounded, and a job that hangs cannot hold up the exit."""

    def __init__(self, name: str, max_jobs: int) -> None:
        self._jobs: queue.Queue[Callable[[], object]] = queue.Queue(max_jobs)
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)

    def submit(self, job: Callable[[], object]) -> bool:
        """False if too many jobs are waiting."""
        if not self._thread.is_alive():
            self._thread.start()
        try:
            self._jobs.put_nowait(job)
        except queue.Full:
            return False
        return True

    def finish(self, timeout_s: float) -> None:
        done = threading.Event()
        if self._thread.is_alive() and self.submit(done.set):
            done.wait(timeout_s)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get()()
            except Exception:
                log.exception("a background job failed")
