"""Shares independent work, such as recordings or folds, among the processor's cores."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import radard.progress
from radard.errors import RadardError
from radard.progress import progress

T = TypeVar("T")
R = TypeVar("R")

# Each takes memory of its own.
MAX_WORKERS = 8
CHUNKS_PER_WORKER = 16

_task: Callable[[int], Any]


def parallel_map(function: Callable[[T], R], items: Sequence[T], what: str) -> Iterator[R]:
    """The results in order, with progress. Workers are forked, so only the results need to be picklable.

    Forking is safe only with one thread, so a daemon or a notebook does the work itself.
    """
    workers = min(len(items), len(os.sched_getaffinity(0)), MAX_WORKERS) if _has_one_thread() else 1
    if workers < 2:
        yield from map(function, progress(items, what))
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (lambda at: function(items[at]),))
    try:
        chunk = 1 + len(items) // (CHUNKS_PER_WORKER * workers)
        yield from progress(pool.map(_run, range(len(items)), chunksize=chunk), what, len(items))
    except BrokenProcessPool:
        raise RadardError("a worker was killed, perhaps for lack of memory; try `taskset -c 0`") from None
    finally:
        pool.shutdown(cancel_futures=True)
        # The pool's threads linger for a moment after they are joined, and would stop the next fork.
        deadline_s = time.monotonic() + 0.2
        while not _has_one_thread() and time.monotonic() < deadline_s:
            time.sleep(0.001)


def _has_one_thread() -> bool:
    """Counts those of native libraries too."""
    return len(list(Path("/proc/self/task").glob("*"))) == 1


def _start(task: Callable[[int], Any]) -> None:
    global _task
    _task, radard.progress.QUIET_S = task, math.inf
    signal.signal(signal.SIGINT, lambda *_: sys.exit(1))
    # As a second thread, it also keeps a worker from forking again.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(1)


def _run(number: int) -> Any:
    try:
        return _task(number)
    except SystemExit:
        # After Ctrl-C, the task has closed its files. The pool would go on to the next.
        os._exit(1)
