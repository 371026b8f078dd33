"""The classifiers that name a motion, and what each must offer.

A method is a module here with `load(model)`, and one in `learning.training` with `fit(examples, ...)`.
"""

import math
from dataclasses import dataclass
from typing import Protocol

from radard.recognition.motion.motion import Motion

# A classifier scales its confidence so that this is where it would draw the line.
ACCEPT_FROM = 0.5


@dataclass(frozen=True)
class Prediction:
    gesture: str  # the best real gesture, never NO_GESTURE
    confidence: float
    # The Reason to give if the confidence is too low.
    doubt: str
    # In place of the model's own value, from a layer that has another.
    over_room_db: float | None = None


def confidence(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))


def log_odds(confidence: float) -> float:
    """No classifier is trusted beyond odds of about ten thousand to one."""
    bounded = min(max(confidence, 1e-4), 1 - 1e-4)
    return math.log(bounded / (1 - bounded))


class Classifier(Protocol):
    def judge(self, motion: Motion) -> Prediction: ...
