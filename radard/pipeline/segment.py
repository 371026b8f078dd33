"""Finds where motion starts and stops, from the activity of each frame."""

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats

STILL = 0.08
# A frame belongs to a motion while it has this share of the motion's peak; settling has less.
ACTIVE_SHARE = 0.25
# Anything fainter or briefer is not worth a verdict.
LEAST_PEAK = 0.2
SHORTEST_S = 0.1
LONGEST_S = 5.5
# A twitch has less than this share of a motion's activity, and stands this far apart from it.
TWITCH_SHARE = 0.04
APART_FRAMES = 3


def threshold(peak: float) -> float:
    return max(STILL, ACTIVE_SHARE * peak)


def bursts(activity: Floats, level: float, pause_frames: int) -> NDArray[np.intp]:
    """Rows of start and stop: the runs above `level`, joined across pauses shorter than `pause_frames`."""
    active = np.flatnonzero(activity > level)
    if not len(active):
        return np.empty((0, 2), np.intp)
    cuts = np.flatnonzero(np.diff(active) > pause_frames)
    return np.column_stack((active[np.append(0, cuts + 1)], active[np.append(cuts, -1)] + 1))


def without_twitches(activity: Floats, start: int, stop: int) -> tuple[int, int]:
    """The motion from `start` to `stop`, less any flicker before or after it."""
    motion = activity[start:stop]
    runs = bursts(motion, threshold(float(motion.max())), APART_FRAMES).tolist()
    amounts = [float(motion[first:last].sum()) for first, last in runs]
    kept = [run for run, amount in zip(runs, amounts, strict=True) if amount >= TWITCH_SHARE * sum(amounts)]
    return (start + kept[0][0], start + kept[-1][1]) if kept else (start, stop)


def strongest(activity: Floats, pause_frames: int, within: slice = slice(None)) -> tuple[int, int]:
    """The start and stop of the main motion that `within` touches; all of `within` if nothing moves."""
    first, last, _ = within.indices(len(activity))
    found = bursts(activity, threshold(float(activity[within].max())), pause_frames).tolist()
    weights = [activity[max(start, first) : min(stop, last)].sum() for start, stop in found]
    start, stop = found[int(np.argmax(weights))] if any(weights) else (first, last)
    return without_twitches(activity, start, stop)


class Segmenter:
    """Follows one motion at a time, frame by frame, in constant memory."""

    def __init__(self) -> None:
        self.close()

    def close(self) -> None:
        self.peak = 0.0
        self._threshold = STILL
        self._quiet_frames = 0

    def step(self, activity: float) -> int:
        """For how many frames the open motion has been at rest; 0 while it moves, or with none open."""
        if activity > self._threshold:
            self._quiet_frames = 0
            if activity > self.peak:
                self.peak, self._threshold = activity, threshold(activity)
        elif self.peak:
            self._quiet_frames += 1
        return self._quiet_frames
