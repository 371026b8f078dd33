"""Joining gaps, and bridging brief ones."""

from collections.abc import MutableSequence
from typing import TypeVar

import numpy as np

from radard.stream import Gap, Samples

T = TypeVar("T")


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


def bridge(gap: Gap, before: Samples, most_samples: float) -> Samples | Gap:
    """The last sample of `before`, repeated across the gap if that is known to be brief; or else the gap."""
    return np.repeat(before[-1:], gap.lost_samples, axis=0) if 0 < gap.lost_samples <= most_samples else gap
