"""Nearest-neighbour classification, with a limit on how far the nearest example may be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radard.events import Reason
from radard.recognition.arrays import read_arrays, write_arrays
from radard.recognition.classify import Prediction
from radard.recognition.classify.distances import DISTANCES
from radard.recognition.classify.signature import POINTS, SIZES, Signatures, signatures
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

EXAMPLES_PART = "examples.npz"
MOST_NEIGHBOURS = 4
# The second-best label must be this many times as far as the best.
CLEAR_LEAD = 1.02
# How steeply confidence falls as a distance nears the limit, or a rival's distance.
LIMIT_SHARPNESS = 8.0
RIVAL_SHARPNESS = 20.0


@dataclass(frozen=True)
class NearestNeighbour:
    labels: tuple[str, ...]
    distance: str
    examples: Signatures
    classes: NDArray[np.intp]  # for each example, an index into `labels`, or one past them for no gesture
    limits: Floats  # for each label

    @cached_property
    def _members(self) -> list[NDArray[np.intp]]:
        return [np.flatnonzero(self.classes == number) for number in range(len(self.labels) + 1)]

    def judge(self, motion: Motion) -> Prediction:
        outline, texture = DISTANCES[self.distance](signatures([motion]), self.examples)
        (*gestures, no_gesture), nearest = self._members, self._nearest(texture)
        (score, best), (rival, _), *_ = sorted(
            [*((sum(d), n) for n, d in enumerate(nearest)), (math.inf, -1)]
        )
        log_odds = {
            Reason.UNKNOWN: LIMIT_SHARPNESS * _lead(outline[gestures[best]].min(), self.limits[best]),
            Reason.AMBIGUOUS: RIVAL_SHARPNESS * _lead(CLEAR_LEAD * score, rival),
            Reason.NO_GESTURE: RIVAL_SHARPNESS
            * _lead(nearest[best][0], texture[no_gesture].min(initial=np.inf)),
        }
        reason = Reason.UNKNOWN if log_odds[Reason.UNKNOWN] < 0 else min(log_odds, key=log_odds.__getitem__)
        return Prediction(self.labels[best], min(log_odds.values()), reason)

    def distances(self, seen: Signatures) -> list[float]:
        """How far the motion is from each gesture, for choosing among them."""
        texture = DISTANCES[self.distance](seen, self.examples)[1]
        return [sum(each) / len(each) for each in self._nearest(texture)]

    def familiarity(self, seen: Signatures, label: int) -> float:
        """Log odds, which are zero where the outline lies at that label's limit."""
        outline = DISTANCES[self.distance](seen, self.examples[self._members[label]])[0]
        return LIMIT_SHARPNESS * _lead(outline.min(), self.limits[label])

    def _nearest(self, distances: Floats) -> list[list[float]]:
        gestures = self._members[:-1]
        neighbours = min(MOST_NEIGHBOURS, 1 + min(map(len, gestures)) // 4)
        return [sorted(distances[members].tolist())[:neighbours] for members in gestures]

    def parts(self) -> dict[str, bytes]:
        halves = {name: array.astype(np.float16) for name, array in self.examples.arrays().items()}
        facts = {"distance": np.array(self.distance), "classes": self.classes, "limits": self.limits}
        return {EXAMPLES_PART: write_arrays({**facts, **halves})}


def _lead(distance: float, other: float) -> float:
    return math.log((other + 1e-6) / (distance + 1e-6))


def load(parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> NearestNeighbour:
    stored = read_arrays(parts[EXAMPLES_PART])
    examples = Signatures(*(stored[field.name].astype(np.float32) for field in fields(Signatures)))
    classes, limits = stored["classes"], stored["limits"]
    shapes = {name: array.shape[:2] for name, array in examples.arrays().items()}
    if shapes != {**dict.fromkeys(shapes, (len(classes), POINTS)), "sizes": (len(classes), len(SIZES))}:
        raise ValueError("its examples have the wrong shape")
    if (distance := str(stored["distance"])) not in DISTANCES:
        raise ValueError(f"there is no distance {distance!r}")
    if len(limits) != len(labels) or not set(range(len(limits))) <= set(classes.tolist()):
        raise ValueError("its examples do not match its labels")
    return NearestNeighbour(labels, distance, examples, classes, limits)
