"""Accepts or rejects one motion."""

import math
from dataclasses import dataclass

from radard.classify.model import Model
from radard.classify.verdict import ACCEPT_FROM
from radard.errors import RadardError
from radard.motion.motion import Motion
from radard.reasons import Reason

# From the least sensitive setting to the most, the odds that a gesture needs fall this many times.
SENSITIVITY_RANGE = 25.0
# No hand holds its speed as exactly as this; a fan that has just started does.
MOST_STEADINESS = 0.45


@dataclass(frozen=True)
class Ruling:
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    reason: str | None  # None when accepted
    strength_db: float


class Judge:
    def __init__(self, model: Model, sensitivity: float) -> None:
        self._model = model
        self.set_sensitivity(sensitivity)

    def set_sensitivity(self, sensitivity: float) -> None:
        if not 0 <= sensitivity <= 1:
            raise RadardError(f"a sensitivity of {sensitivity} is outside 0 to 1")
        self.sensitivity = sensitivity
        odds = ACCEPT_FROM / (1 - ACCEPT_FROM) * math.pow(SENSITIVITY_RANGE, 0.5 - sensitivity)
        self._least_confidence = odds / (1 + odds)

    def rule(self, motion: Motion, flaw: str | None = None) -> Ruling:
        """`flaw` is a reason to reject the motion, whatever it looks like."""
        verdict = self._model.classifier.judge(motion)
        if self._model.quadrature and not motion.has_direction:
            flaw = flaw or Reason.ONE_CHANNEL
        if motion.steadiness > MOST_STEADINESS:
            flaw = flaw or Reason.STEADY
        doubt = None if verdict.confidence >= self._least_confidence else verdict.doubt
        strength_db = 10 * math.log10(float(motion.frames.snr.max(axis=(1, 2)).mean()) + 1e-6)
        span_s = motion.start_s, motion.end_s
        return Ruling(verdict.gesture, verdict.confidence, *span_s, flaw or doubt, strength_db)
