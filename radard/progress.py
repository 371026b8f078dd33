"""Progress of long work, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Quick work shows nothing, and a log file gets only a rare line."""
    from tqdm import tqdm

    interval_s = 0.2 if sys.stderr.isatty() else 15.0
    return tqdm(items, what, total, leave=False, delay=max(interval_s, 1.0), mininterval=interval_s)
