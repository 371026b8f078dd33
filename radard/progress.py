"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")

QUIET_S = 1.5


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """Quick work shows nothing and pays for no import; a log file gets only a rare line."""
    rest, began_s = iter(items), time.monotonic()
    total = len(items) if total is None and isinstance(items, Sized) else total
    for done, item in enumerate(rest, 1):
        yield item
        if time.monotonic() - began_s > QUIET_S and done != total:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would keep parallel_map from forking
            interval_s = 0.2 if sys.stderr.isatty() else 15.0
            yield from tqdm(rest, what, total, initial=done, leave=False, mininterval=interval_s)
            return
