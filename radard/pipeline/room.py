"""How much the room has moved lately, which a gesture has to stand out from."""

import math

import numpy as np

from radard.front_end.frames import Frames

MEMORY_FRAMES = 1500
# Slower echoes count less, since even a still hand has strong ones.
BRISK_MPS = 0.3


class Room:
    """Frames are numbered from the last gap."""

    def __init__(self) -> None:
        self._powers = np.empty(0)
        self._count = 0

    def add(self, frames: Frames) -> None:
        weights = np.minimum(np.square(frames.velocities_mps / BRISK_MPS), 1)
        powers = (np.square(np.abs(frames.spectra)) @ weights).sum(axis=1) * frames.settled
        self._powers = np.concatenate((self._powers[-2 * MEMORY_FRAMES :], powers))
        self._count += len(frames)

    def over_db(self, start: int, stop: int) -> float:
        """A motion's echo over the mean of the half minute before it."""
        start, stop = self._rows(start, stop)
        before = self._powers[max(0, start - MEMORY_FRAMES) : start]
        return 10 * math.log10(
            (self._powers[start:stop].mean() + 1e-30) / (before.sum() / MEMORY_FRAMES + 1e-30)
        )

    def forget(self, start: int, stop: int) -> None:
        """A gesture is no part of the room, or a small one could not follow a large one."""
        self._powers[slice(*self._rows(start, stop))] = 0

    def _rows(self, start: int, stop: int) -> tuple[int, int]:
        first = self._count - len(self._powers)
        return max(0, start - first), stop - first
