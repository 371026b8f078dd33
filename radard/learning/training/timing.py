"""Learns how long to wait after a motion comes to rest. Times are at each example's own pace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from radard.learning.training.examples import SEEMING_STOP_S, Example
from radard.recognition.classify import Classifier
from radard.recognition.motion.motion import Motion
from radard.recognition.motion.spans import USUAL_PAUSE_S

SHORTEST_PAUSE_S = 0.32
LONGEST_PAUSE_S = 1.5
SHORTEST_HOLD_S = 0.08
# A gesture as brief as the first may be the start of a motion that goes to and fro, and waits for the second.
BRIEF_S, BRIEF_HOLD_S = 0.6, 0.14
# For a gesture that begins another. In noise, the turn between the two parts looks this long.
CAUTIOUS_HOLD_S = 0.22
# Where a gesture might seem to end, as shares of its length.
TURNS = (0.35, 0.43, 0.5, 0.6, 0.7)
# The waits cover this share of each gesture's examples, and stops to come may be this much longer.
COVERED = 0.95
LONGER, MARGIN_S = 1.25, 0.1
MOST_PER_LABEL, TURNED_PER_LABEL = 60, 8
# The hand does not stop at a turn, so it takes more than this share of examples to make another wait.
TURNED_SHARE = 0.3
# From these confidences a beginning passes for another gesture: where the hand did stop, and elsewhere.
NEARLY, SURELY = 0.2, 0.9


def shortest_gesture_s(gestures: Sequence[Example]) -> float:
    """That of the briefest kind of gesture, at its quick end."""
    durations_s: dict[str, list[float]] = {}
    for example in gestures:
        durations_s.setdefault(example.label, []).append(example.motion.duration_s)
    brief_s = min(float(np.quantile(each, 1 - COVERED)) for each in durations_s.values())
    return round(min(brief_s, USUAL_PAUSE_S), 3)


def learn_pause_s(gestures: Sequence[Example]) -> float:
    """The rest that ends a motion: longer than any gesture's stops."""
    longest_s: dict[str, list[float]] = {}
    for example in gestures:
        longest_s.setdefault(example.label, []).append(max((s for _, s in example.stops), default=0.0))
    stop_s = max(float(np.quantile(each, COVERED, method="higher")) for each in longest_s.values())
    return round(float(np.clip(LONGER * stop_s + MARGIN_S, SHORTEST_PAUSE_S, LONGEST_PAUSE_S)), 3)


def learn_holds_s(
    gestures: Sequence[Example], labels: Sequence[str], classifier: Classifier
) -> tuple[float, ...]:
    """The rest after which each label is announced.

    Where the first part of a gesture passes for another gesture, as half a double tap does for
    a tap, that one is held back until the longer one would have moved on.
    """
    holds_s = np.full(len(labels), SHORTEST_HOLD_S)
    for label in {example.label for example in gestures}:
        examples = [example for example in gestures if example.label == label]
        if np.median([example.motion.duration_s for example in examples]) < BRIEF_S:
            holds_s[labels.index(label)] = max(holds_s[labels.index(label)], BRIEF_HOLD_S)
        stops_s = np.zeros((len(examples[:MOST_PER_LABEL]), len(labels)))
        turns = np.zeros((len(examples[:TURNED_PER_LABEL]), len(labels)), bool)
        for row, example in enumerate(examples[:MOST_PER_LABEL]):
            for beginning, stop_s in _beginnings(example, with_turns=row < TURNED_PER_LABEL):
                prediction = classifier.judge(beginning)
                if prediction.confidence >= (NEARLY if stop_s else SURELY) and prediction.gesture != label:
                    column = labels.index(prediction.gesture)
                    if stop_s > SEEMING_STOP_S:
                        stops_s[row, column] = max(stops_s[row, column], LONGER * stop_s + MARGIN_S)
                    elif row < TURNED_PER_LABEL:
                        turns[row, column] = True
        for_stops_s = np.quantile(stops_s, COVERED, axis=0, method="higher")
        for_turns_s = CAUTIOUS_HOLD_S * (turns.mean(axis=0) > TURNED_SHARE)
        holds_s = np.max([holds_s, for_stops_s, for_turns_s], axis=0)
    return tuple(np.minimum(holds_s, LONGEST_PAUSE_S).round(3).tolist())


def _beginnings(example: Example, with_turns: bool) -> Iterator[tuple[Motion, float]]:
    """The motion up to each place where it stops or might seem to, and how long it stops there."""
    motion, turns = example.motion, TURNS if with_turns else ()
    start, length = motion.moving.start, motion.moving.stop - motion.moving.start
    for frame, stop_s in (*example.stops, *((start + max(1, round(share * length)), 0.0) for share in turns)):
        yield replace(Motion.cut(motion.frames, start, frame), surroundings=motion.surroundings), stop_s
