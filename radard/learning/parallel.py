"""Shares independent work, such as recordings or folds, among the processor's cores."""

import math
import os
import signal
import threading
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
    threads = len(list(Path("/proc/self/task").glob("*")))
    workers = min(len(items), len(os.sched_getaffinity(0)), MAX_WORKERS) if threads == 1 else 1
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


def _start(task: Callable[[int], Any]) -> None:
    global _task
    _task, radard.progress.QUIET_S = task, math.inf
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # As a second thread, it also keeps a worker from forking again.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(1)


def _run(number: int) -> Any:
    return _task(number)
