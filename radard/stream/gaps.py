"""Joining gaps, and bridging brief ones."""

from collections.abc import Iterator, MutableSequence
from typing import TypeVar

import numpy as np

from radard.stream import Gap, Samples

T = TypeVar("T")

# A loss up to this long hides no stroke of a gesture.
BRIDGE_S = 0.04
# At most this many samples are interpolated for each real one, so a stream of holes makes no gesture.
BRIDGED_PER_SAMPLE = 0.5
# No real signal is this large, and its square would overflow.
MAX_MAGNITUDE = 1e12

# In samples. A longer jump is more likely a damaged counter or a restart, and must not move stream time.
MAX_COUNTED_LOSS = 4096


def append_gap(items: MutableSequence[T | Gap], gap: Gap) -> None:
    """Join it to a like one among the gaps at the end, which so stay two at most.

    Joined to a counted loss, a break of unknown length would pass for a brief one, and be bridged.
    """
    for index in reversed(range(len(items))):
        if not isinstance(last := items[index], Gap):
            break
        if bool(last.lost_samples) == bool(gap.lost_samples):
            items[index] = Gap(last.reason, last.lost_samples + gap.lost_samples)
            return
    items.append(gap)


class Repair:
    """The one rule for holes in a stream. The last sample stands in for a brief loss; the rest are breaks."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._most_samples = self._allowance = BRIDGE_S * sample_rate_hz
        self._last: Samples | None = None

    def feed(self, item: Samples | Gap) -> Iterator[Samples | Gap]:
        """Stream time runs on by as much in what comes out as in what went in."""
        if isinstance(item, Gap):
            if self._last is not None and 0 < item.lost_samples <= self._allowance:
                self._allowance -= item.lost_samples
                yield np.repeat(self._last, item.lost_samples, axis=0)
            else:
                self._last = None
                yield item
        elif len(item) and np.vdot(item, item).real < MAX_MAGNITUDE**2:
            self._last = item[-1:].copy()
            self._allowance = min(self._most_samples, self._allowance + BRIDGED_PER_SAMPLE * len(item))
            yield item
        elif len(item):
            sound = (np.abs(item) < MAX_MAGNITUDE).all(axis=1)
            edges = np.flatnonzero(np.diff(sound)) + 1
            for run, flags in zip(np.split(item, edges), np.split(sound, edges), strict=True):
                self._last = self._last if flags[0] else None
                yield from self.feed(run if flags[0] else Gap("samples that are not numbers", len(run)))
