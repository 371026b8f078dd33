"""Matches a motion to a few examples, in the space of an encoder that has seen many other gestures."""

from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from radard.events import Reason
from radard.recognition.arrays import read_arrays, write_arrays
from radard.recognition.classify import Prediction, confidence, knn
from radard.recognition.classify.features import SHIPPED_GRID, columns, features, rows
from radard.recognition.classify.signature import signatures
from radard.recognition.model import ENCODER_PART, Model
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

if TYPE_CHECKING:
    from radard.recognition.classify.runtime import OnnxNetwork

PART = "points.npz"
# Stored models depend on these, so a change needs a new model format. A likeness is a cosine.
NEIGHBOURS = 5
# The log odds for each unit of likeness over the limit, and how many times as steeply a rival counts.
SHARPNESS = 20.0
RIVALRY = 3.0
CLEAR_LEAD = 0.01
CLOSE = 0.3
ENVELOPE_WEIGHT = 1.5
# With one channel the encoder sees far less, so the outline has half of the say.
OUTLINE_WEIGHT = 0.1
# A hand's echo varies by the first. No more than the second counts, since the gain may have been changed.
LEVEL_SLACK_DB = 5.0
MOST_SHORT_DB = 6.0
CLEAR_DB = (14.0, 21.0)


@cache
def shipped_encoder() -> bytes:
    return (files("radard_models") / ENCODER_PART).read_bytes()


@lru_cache(maxsize=2)
def _network(graph: bytes) -> "OnnxNetwork":
    from radard.recognition.classify.runtime import OnnxNetwork

    return OnnxNetwork(graph)


def point_length(graph: bytes) -> int:
    return _network(graph).count_outputs((rows(SHIPPED_GRID), columns(SHIPPED_GRID, 1))) - 1


def encode(motion: Motion, graph: bytes) -> Floats:
    """A point on a sphere, then its wholeness: the log odds that a near hand made it, and all of it."""
    if (key := hash(graph)) not in motion.encoded:
        seen = features(motion, SHIPPED_GRID)
        motion.encoded[key] = _network(graph).logits(*seen, motion.frames.wavelength_m)
    return motion.encoded[key]


@dataclass(frozen=True)
class Points:
    """What a model keeps of its examples."""

    points: Floats
    # For each: an index into the labels, or one past them for no gesture; its pace; and its echo's level.
    classes: NDArray[np.intp]
    paces: NDArray[np.intp]
    levels_db: Floats
    # For each label: the likeness that a match needs, and the wholeness and level under which it needs more.
    limits: Floats
    usual_wholeness: Floats
    usual_levels_db: Floats
    # For each label, the shortest and the longest that it takes, and the least that its top speed is.
    durations_s: Floats
    least_speeds_mps: Floats
    # The likeness needed rises by these, for each unit that a motion is out: in log odds of wholeness,
    # in decibels, and in the logarithms of its duration and its speed.
    costs: Floats

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True)
class Matcher:
    labels: tuple[str, ...]
    encoder: bytes
    known: Points
    # The encoder is blind to fine detail, so the envelopes choose among gestures that it finds alike.
    envelopes: knn.NearestNeighbour

    @cached_property
    def _members(self) -> dict[int, list[NDArray[np.intp]]]:
        """By pace, the examples of each class."""
        classes, paces = self.known.classes, self.known.paces
        return {
            pace: [np.flatnonzero((classes == n) & (paces == pace)) for n in range(len(self.labels) + 1)]
            for pace in set(paces.tolist())
        }

    def judge(self, motion: Motion) -> Prediction:
        if motion.frames.pace not in self._members:
            return Prediction(self.labels[0], 0.0, Reason.UNKNOWN)
        point, known = encode(motion, self.encoder)[:-1], self.known
        *gestures, others = self._members[motion.frames.pace]
        scores = np.array([likeness(point, known.points[members]) for members in gestures])
        choice = np.where(scores > scores.max() - CLOSE, scores, -np.inf)
        seen = None
        if np.isfinite(choice).sum() > 1 and scores.max() > 0:
            choice -= ENVELOPE_WEIGHT * np.array(self.envelopes.distances(seen := signatures([motion])))
        best = int(choice.argmax())
        ignored = known.points[others] @ point - known.costs[1] * apart_db(known.levels_db[others], motion)
        margin = self.margin(motion, best, scores[best])
        if not motion.frames.quadrature:
            familiarity = self.envelopes.familiarity(seen or signatures([motion]), best)
            margin = margin / 2 + OUTLINE_WEIGHT * familiarity
        leads = {
            Reason.UNKNOWN: margin,
            Reason.AMBIGUOUS: RIVALRY
            * (choice[best] - np.delete(choice, best).max(initial=-np.inf) - CLEAR_LEAD),
            Reason.NO_GESTURE: RIVALRY * (scores[best] - ignored.max(initial=-np.inf)),
        }
        doubt = Reason.UNKNOWN if leads[Reason.UNKNOWN] < 0 else min(leads, key=leads.__getitem__)
        return Prediction(self.labels[best], confidence(SHARPNESS * float(min(leads.values()))), doubt)

    def margin(self, motion: Motion, label: int, score: float) -> float:
        """By how much a likeness of `score` exceeds what this motion needs."""
        known, wholeness = self.known, encode(motion, self.encoder)[-1]
        short_db = min(known.usual_levels_db[label] - LEVEL_SLACK_DB - motion.level_db, MOST_SHORT_DB)
        untimely = (np.log(known.durations_s[label] / motion.duration_s) * (1, -1)).max()
        # Noise hides the fastest part of a faint echo.
        clear = np.interp(motion.strength_db, CLEAR_DB, (0, 1))
        sluggish = clear * np.log(known.least_speeds_mps[label] / motion.top_speed_mps)
        shortfalls = np.maximum([known.usual_wholeness[label] - wholeness, short_db, untimely, sluggish], 0)
        return float(score - known.limits[label] - known.costs @ shortfalls)

    def parts(self) -> dict[str, bytes]:
        return {PART: write_arrays(self.known.arrays()), ENCODER_PART: self.encoder, **self.envelopes.parts()}


def apart_db(levels_db: Floats, motion: Motion) -> Floats:
    """A motion to ignore that is far fainter or louder than this one is another motion."""
    apart: Floats = np.clip(np.abs(levels_db - motion.level_db) - LEVEL_SLACK_DB, 0, MOST_SHORT_DB)
    return apart


def likeness(point: Floats, members: Floats) -> float:
    """The cosine to the middle of the nearest few examples, since a gesture may be made in several ways."""
    if not len(members):
        return -1.0
    middle = members[np.argsort(members @ point)[-NEIGHBOURS:]].sum(axis=0)
    return float(middle @ point / (np.linalg.norm(middle) + 1e-9))


def load(model: Model) -> Matcher:
    known, encoder = Points(**read_arrays(model.parts[PART])), model.parts[ENCODER_PART]
    count, labels = len(known.points), len(model.labels)
    shapes = [
        (count, point_length(encoder)),
        *[(count,)] * 3,
        *[(labels,)] * 3,
        (labels, 2),
        (labels,),
        (4,),
    ]
    if [array.shape for array in known.arrays().values()] != shapes:
        raise ValueError("its examples have the wrong shape")
    return Matcher(model.labels, encoder, known, knn.load(model))
