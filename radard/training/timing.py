"""Learns how long to wait after a motion comes to rest."""

from collections.abc import Iterator, Sequence

import numpy as np

from radard.classify.verdict import ACCEPT_FROM, Classifier
from radard.pipeline.motion import MARGIN_FRAMES, Motion
from radard.pipeline.segment import Segmenter
from radard.pipeline.spans import LONGEST_PAUSE_S
from radard.pipeline.stft import HOP_S

SHORTEST_PAUSE_S = 0.24
SHORTEST_HOLD_S = 0.12
# The waits cover this share of the examples, and a little more for those to come.
COVERED = 0.98
MARGIN_S = 3 * HOP_S
MOST_EXAMPLES = 1000


def rests(motion: Motion) -> Iterator[tuple[Motion, float]]:
    """Each rest inside a motion, as the live pipeline would meet it: the motion so far, and the rest's length."""
    segmenter, rested = Segmenter(), 0
    for frame in range(motion.moving.start, motion.moving.stop):
        quiet = segmenter.step(float(motion.frames.activity[frame]))
        if rested >= MARGIN_FRAMES and not quiet:
            yield Motion.cut(motion.frames, motion.moving.start, frame - rested), rested * motion.frames.hop_s
        rested = quiet


def learn_timing(
    gestures: Sequence[Motion], labels: Sequence[str], classifier: Classifier
) -> tuple[float, tuple[float, ...]]:
    """The pause that ends a motion, and the hold of each label.

    Where the first part of a gesture passes for a whole one, as half a double tap does for a tap,
    that label is held back until such a gesture would have moved on.
    """
    gestures = gestures[:: 1 + len(gestures) // MOST_EXAMPLES]
    pauses_s = np.zeros(len(gestures))
    premature_s = np.zeros((len(gestures), len(labels)))
    for row, motion in enumerate(gestures):
        for beginning, rest_s in rests(motion):
            pauses_s[row] = max(pauses_s[row], rest_s)
            verdict = classifier.judge(beginning)
            if verdict.confidence >= ACCEPT_FROM:
                column = labels.index(verdict.gesture)
                premature_s[row, column] = max(premature_s[row, column], rest_s)
    pause_s = np.quantile(pauses_s, COVERED, method="higher") + MARGIN_S + HOP_S
    pause_s = np.clip(pause_s, SHORTEST_PAUSE_S, LONGEST_PAUSE_S)
    holds_s = np.quantile(premature_s, COVERED, axis=0, method="higher") + MARGIN_S
    return round(float(pause_s), 3), tuple(np.clip(holds_s, SHORTEST_HOLD_S, pause_s).round(3).tolist())
