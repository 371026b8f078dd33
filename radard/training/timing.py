"""Learns how long to wait after a motion comes to rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from radard.classify.verdict import ACCEPT_FROM, Classifier
from radard.motion.motion import Motion
from radard.motion.segment import Segmenter, threshold
from radard.motion.spans import LONGEST_PAUSE_S
from radard.training.examples import Example

SHORTEST_PAUSE_S = 0.26
SHORTEST_HOLD_S = 0.12
# For a gesture that begins another. In noise, the turn between the two parts looks this long.
CAUTIOUS_HOLD_S = 0.18
# The waits cover this share of each gesture's examples, with a margin for those to come.
COVERED = 0.95
HOLD_MARGIN_S = 0.06
PAUSE_MARGIN_S = 0.14
MOST_PER_LABEL = 200
# A dip to this many times the level of rest would be a rest on a slower or noisier day.
NEAR_REST = 2.0


def _rests(motion: Motion) -> Iterator[tuple[int, int]]:
    """Each dip inside a motion, as the live pipeline meets it: its first frame, and its frames at rest."""
    segmenter = Segmenter()
    dip_start, rested = None, 0
    for frame, activity in list(enumerate(motion.frames.activity.tolist()))[motion.moving]:
        rested = max(rested, segmenter.step(activity))
        if activity <= NEAR_REST * threshold(segmenter.peak) and activity < segmenter.peak:
            dip_start = dip_start or frame
        elif dip_start:
            yield dip_start, rested
            dip_start, rested = None, 0


def shortest_gesture_s(gestures: Sequence[Example]) -> float:
    """That of the briefest kind of gesture, at its quick end."""
    durations_s: dict[str, list[float]] = {}
    for example in gestures:
        durations_s.setdefault(example.label, []).append(example.motion.duration_s)
    brief_s = min(float(np.quantile(each, 1 - COVERED)) for each in durations_s.values())
    return round(min(brief_s, LONGEST_PAUSE_S), 3)


def learn_timing(
    gestures: Sequence[Example], labels: Sequence[str], classifier: Classifier
) -> tuple[float, tuple[float, ...]]:
    """The pause that ends a motion, and the hold of each label.

    Where the first part of a gesture passes for another gesture, as half a double tap does for
    a tap, that one is held back until the longer one would have moved on.
    """
    pause_s, holds_s = SHORTEST_PAUSE_S, np.full(len(labels), SHORTEST_HOLD_S)
    for label in {example.label for example in gestures}:
        motions = [example.motion for example in gestures if example.label == label]
        motions = motions[:: 1 + len(motions) // MOST_PER_LABEL]
        longest_s, needed_s = np.zeros(len(motions)), np.zeros((len(motions), len(labels)))
        for row, motion in enumerate(motions):
            for frame, rested in _rests(motion):
                rest_s = rested * motion.frames.hop_s
                longest_s[row] = max(longest_s[row], rest_s)
                verdict = classifier.judge(Motion.cut(motion.frames, motion.moving.start, frame + 1))
                if verdict.confidence >= ACCEPT_FROM:
                    column = labels.index(verdict.gesture)
                    needed_s[row, column] = max(needed_s[row, column], rest_s + HOLD_MARGIN_S)
        pause_s = max(pause_s, float(np.quantile(longest_s, COVERED, method="higher")) + PAUSE_MARGIN_S)
        holds_s = np.maximum(holds_s, np.quantile(needed_s, COVERED, axis=0, method="higher"))
        begins_it = ((needed_s > 0).mean(axis=0) >= 0.5) & (np.array(labels) != label)
        holds_s = np.maximum(holds_s, CAUTIOUS_HOLD_S * begins_it)
    pause_s = min(pause_s, LONGEST_PAUSE_S)
    return round(pause_s, 3), tuple(np.minimum(holds_s, pause_s).round(3).tolist())
