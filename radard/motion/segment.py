"""Finds where motion starts and stops, from the activity of each frame."""

import numpy as np

from radard.stream import Floats

STILL = 0.08
# A frame belongs to a motion while it has this share of the motion's peak; settling has less.
ACTIVE_SHARE = 0.25
# Once at rest, a hand that settles a little above that share only delays the count of its rest.
RESUME_FACTOR = 1.5
# Anything fainter is not worth a verdict, nor anything briefer unless it is as sharp as a snap.
LEAST_PEAK = 0.2
SHORTEST_S = 0.1
SHARP_PEAK = 0.8
# A still hand flickers over the least peak for fewer frames than this.
FLICKER_FRAMES = 5
LONGEST_S = 5.5
# A twitch stands apart, stays well under the peak, and adds up to only a few frames of it.
APART_FRAMES = 3
TWITCH_SHARE = 0.45
TWITCH_FRAMES = 2.0
# Frames overlap, so only noise comes and goes as quickly as this. Later in a motion, a faint stroke may.
BLIP_FRAMES = 2


def threshold(peak: float) -> float:
    return max(STILL, ACTIVE_SHARE * peak)


def worth_a_verdict(activity: Floats, hop_s: float) -> bool:
    duration_s = len(activity) * hop_s
    least = LEAST_PEAK if duration_s >= SHORTEST_S else SHARP_PEAK
    return duration_s >= SHORTEST_S / 2 and bool(activity.max() >= least)


def bursts(activity: Floats, peak: float, pause_frames: int) -> list[tuple[int, int]]:
    """The start and stop of each motion on the scale of `peak`. A shorter rest than the pause joins two."""
    active = np.flatnonzero(activity > threshold(peak))
    cuts = np.flatnonzero(active[1:] - active[:-1] > APART_FRAMES)
    starts, lasts = (
        active[:1].tolist() + active[cuts + 1].tolist(),
        active[cuts].tolist() + active[-1:].tolist(),
    )
    found: list[tuple[int, int]] = []
    for start, last in zip(starts, lasts, strict=True):
        run = activity[start : last + 1].tolist()
        leading = not found or start - found[-1][1] >= pause_frames
        share = 1 if len(run) <= (BLIP_FRAMES if leading else 1) else TWITCH_SHARE
        if max(run) < share * peak and sum(run) < TWITCH_FRAMES * peak:
            continue
        found.append((start if leading else found.pop()[0], last + 1))
    return found


def strongest(activity: Floats, pause_frames: int, within: slice = slice(None)) -> tuple[int, int]:
    """The start and stop of the main motion that `within` touches; all of `within` if nothing moves."""
    first, last, _ = within.indices(len(activity))
    found = bursts(activity, float(activity[within].max()), pause_frames)
    weights = [activity[max(start, first) : min(stop, last)].sum() for start, stop in found]
    return found[int(np.argmax(weights))] if any(weights) else (first, last)


class Segmenter:
    """Follows one motion at a time, frame by frame, in constant memory."""

    def __init__(self) -> None:
        self.close()

    def close(self) -> None:
        self.peak = 0.0
        self._threshold = STILL
        self.quiet_frames = self._strong_frames = 0

    @property
    def moving(self) -> bool:
        """Whether the open motion is more than a flicker."""
        return self._strong_frames >= FLICKER_FRAMES or self.peak >= SHARP_PEAK

    def step(self, activity: float) -> int:
        """For how many frames the open motion has been at rest; 0 while it moves, or with none open."""
        if activity > self._threshold * (RESUME_FACTOR if self.quiet_frames else 1):
            self.quiet_frames = 0
            self._strong_frames += activity >= LEAST_PEAK
            if activity > self.peak:
                self.peak, self._threshold = activity, threshold(activity)
        elif self.peak and activity <= self._threshold:
            self.quiet_frames += 1
        return self.quiet_frames
