"""Finds the gesture inside a motion that begins with the hand reaching in, or ends with it withdrawing."""

import numpy as np

from radard.motion import segment
from radard.motion.envelopes import envelopes
from radard.motion.motion import Motion
from radard.stream import Floats

LEAST_TRAVEL_M = 0.15
# A reach goes much further than the gesture does, which sets it apart from one of the gesture's strokes.
TRAVEL_PER_GESTURE = 1.6
# The share of a reach's movement that may go the other way.
STRAY_SHARE = 0.2


def without_reach(motion: Motion) -> Motion | None:
    """The motion less a long approach before it and a long retreat after it; None if it has neither."""
    activity = motion.frames.activity[motion.moving]
    parts = segment.bursts(activity, float(activity.max()), segment.APART_FRAMES)
    if len(parts) < 2 or not motion.has_direction:
        return None
    upper, lower = envelopes(motion.frames, motion.evidence)
    steps_m = ((upper + lower) * motion.frames.hop_s)[motion.moving]
    reach_m, retreat_m = _one_way_m(steps_m[slice(*parts[0])]), _one_way_m(-steps_m[slice(*parts[-1])])
    inner = parts[bool(reach_m) : len(parts) - bool(retreat_m)]
    if not inner or len(inner) == len(parts):
        return None
    start, stop = inner[0][0], inner[-1][1]
    if min(filter(None, (reach_m, retreat_m))) < TRAVEL_PER_GESTURE * np.ptp(steps_m[start:stop].cumsum()):
        return None
    return Motion.cut(motion.frames, motion.moving.start + start, motion.moving.start + stop)


def _one_way_m(steps_m: Floats) -> float:
    travel_m = float(steps_m.sum())
    one_way = travel_m >= max(LEAST_TRAVEL_M, (1 - 2 * STRAY_SHARE) * float(np.abs(steps_m).sum()))
    return travel_m if one_way else 0.0
