"""Builds a matcher from examples. The encoder has done the learning, so this takes a moment and no torch."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from radard.events import NO_GESTURE
from radard.learning.training.examples import Example
from radard.learning.training.knn import MOST_PER_LABEL, outline_limit, spread_out
from radard.learning.training.options import TrainOptions
from radard.recognition.classify.embedding import Matcher, Points, encode, likeness, shipped_encoder
from radard.recognition.classify.knn import NearestNeighbour
from radard.recognition.classify.signature import signatures
from radard.stream import Floats

# A gesture's limit lies this far under the likeness of its examples to each other, within these bounds.
BELOW_EXAMPLES = 0.43
LIMITS = (0.32, 0.5)
# The encoder doubts some gestures always, such as a single stroke, so each is held to its own examples.
MOST_WHOLENESS, WHOLENESS_SLACK = 1.3, 1.0
WHOLENESS_COST = 0.08
# A gesture may take this many times as long as its examples, or as short, and its end may be found this late.
PACE_SLACK, EDGE_SLACK_S = 1.4, 0.15
# For each unit by which its limit is lower, a gesture that varies gets this much more.
VARIED_SLACK = 4.0
# It may be this many times slower, at a short wave and at a long one, which measures speed coarsely.
SPEED_SLACKS = (1.35, 1.9)
PACE_COST = 0.6
# Between these wavelengths, shape tells a hand from someone across the room ever less well. So the
# limit rises, and the level of the echo comes to count.
SHORT_WAVE_M, LONG_WAVE_M = 0.008, 0.05
LONG_WAVE_LIMIT = 0.59
LONG_WAVE_COST_PER_DB = 0.035
# Motion that is no gesture raises a limit until it falls this far short, but by no more than the second.
CLEARANCE, MOST_RAISED = 0.08, 0.1
# An hour of a room must stand for months, which hold nearer misses than it does.
ROOM_CLEARANCE = 0.24
# Unannotated motion with this margin is a gesture that nobody marked.
UNMARKED_MARGIN = 0.2
MOST_IGNORED = 400

Indices = NDArray[np.intp]


def fit(examples: Sequence[Example], labels: tuple[str, ...], options: TrainOptions) -> dict[str, bytes]:
    return matcher(examples, labels).parts()


def matcher(examples: Sequence[Example], labels: tuple[str, ...]) -> Matcher:
    groups = [spread_out([e for e in examples if e.label == label], MOST_PER_LABEL) for label in labels]
    encoded = [_encoded(group) for group in groups]
    gestures = [example for group in groups for example in group]
    classes = np.repeat(np.arange(len(labels)), [len(group) for group in groups])
    outlines = signatures([example.motion for example in gestures])
    # Only a model for one channel reads these limits, which are slow to work out.
    outline_limits = np.ones(len(labels), np.float32)
    if not gestures[0].motion.frames.quadrature:
        outline_limits[:] = [
            outline_limit(outlines[np.flatnonzero(classes == n)], "dtw") for n in range(len(labels))
        ]
    envelopes = NearestNeighbour(labels, "dtw", outlines, classes, outline_limits)
    stretch = math.log(gestures[0].motion.frames.wavelength_m / SHORT_WAVE_M) / math.log(
        LONG_WAVE_M / SHORT_WAVE_M
    )
    long_wave = min(max(stretch, 0), 1)
    limits = np.clip([_consistency(each[:, :-1]) - BELOW_EXAMPLES for each in encoded], *LIMITS)
    # A gesture that varies has its lower limit only where the encoder is that much surer of a hand.
    most_wholeness = MOST_WHOLENESS + (LIMITS[1] - limits) / WHOLENESS_COST
    slack = PACE_SLACK + VARIED_SLACK * (LIMITS[1] - limits)
    known = Points(
        *_columns(gestures, labels),
        limits=limits + (LONG_WAVE_LIMIT - limits) * long_wave,
        usual_wholeness=np.minimum(
            [each[:, -1].mean() - WHOLENESS_SLACK for each in encoded], most_wholeness
        ),
        usual_levels_db=np.array([np.quantile([e.motion.level_db for e in group], 0.3) for group in groups]),
        durations_s=np.array([np.quantile([e.motion.duration_s for e in g], (0.1, 0.9)) for g in groups])
        * np.column_stack((1 / slack, slack))
        + (0, EDGE_SLACK_S),
        least_speeds_mps=np.array([np.quantile([e.motion.top_speed_mps for e in g], 0.2) for g in groups])
        / np.interp(long_wave, (0, 1), SPEED_SLACKS),
        costs=np.array([WHOLENESS_COST, LONG_WAVE_COST_PER_DB * long_wave, PACE_COST, PACE_COST], np.float32),
    )
    draft = Matcher(labels, shipped_encoder(), known, envelopes)

    with_gestures = {example.recording for example in examples if example.label != NO_GESTURE}
    raises, ignored = np.zeros(len(labels), np.float32), list[tuple[bool, float, int, Example]]()
    for other in (example for example in examples if example.label == NO_GESTURE):
        point, pace = encode(other.motion, draft.encoder)[:-1], other.motion.frames.pace
        scores = [
            likeness(point, known.points[(classes == n) & (known.paces == pace)]) for n in range(len(labels))
        ]
        best = int(np.argmax(scores))
        margin = draft.margin(other.motion, best, scores[best])
        if other.annotated or margin < UNMARKED_MARGIN:
            ignored.append((not other.annotated, -margin, len(ignored), other))
            clearance = CLEARANCE if other.recording in with_gestures else ROOM_CLEARANCE
            raises[best] = max(raises[best], min(margin + clearance, MOST_RAISED))
    kept = [other for *_, other in sorted(ignored)[:MOST_IGNORED]]
    points, classes, paces, levels_db = _columns(gestures + kept, labels)
    raised = known.limits + raises
    known = replace(known, points=points, classes=classes, paces=paces, levels_db=levels_db, limits=raised)
    return replace(draft, known=known)


def _encoded(examples: Sequence[Example]) -> Floats:
    return np.array([encode(example.motion, shipped_encoder()) for example in examples])


def _columns(examples: Sequence[Example], labels: tuple[str, ...]) -> tuple[Floats, Indices, Indices, Floats]:
    return (
        _encoded(examples)[:, :-1],
        np.array([labels.index(e.label) if e.label in labels else len(labels) for e in examples]),
        np.array([example.motion.frames.pace for example in examples]),
        np.array([example.motion.level_db for example in examples], np.float32),
    )


def _consistency(points: Floats) -> float:
    """How like its fellows an example usually is. A lone one shows nothing, and counts as typical."""
    scores = [likeness(point, np.delete(points, row, axis=0)) for row, point in enumerate(points)]
    return float(np.median(scores)) if len(points) > 1 else 0.9
