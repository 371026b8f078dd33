"""The papers' classifiers, which name a motion that has been spotted.

A method is a module here with `load(parts, labels, receivers)`, and one in `learning.training` with `fit`.
"""

import math
from dataclasses import dataclass
from typing import Protocol

from radard.recognition.motion.motion import Motion


@dataclass(frozen=True)
class Prediction:
    gesture: str  # the best of the classifier's labels
    # Zero where the classifier would draw the line.
    log_odds: float
    # The Reason to give if they are too low.
    reason: str


class Classifier(Protocol):
    def judge(self, motion: Motion) -> Prediction: ...


def confidence(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))
