"""Motions that a finished model got wrong, which overrule it on others like them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from radard.recognition.arrays import read_arrays, write_arrays
from radard.recognition.classify import Prediction, log_odds
from radard.recognition.classify.embedding import apart_db, encode, point_length
from radard.recognition.model import ENCODER_PART, Model
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

PART = "mistakes.npz"
# Stored models depend on these, so a change needs a new model format. A likeness is a cosine.
# A false event resembles the true gesture by its nature. So the likeness needed rises, for each unit of
# log odds by which the model is surer than it was of the mistake, and for each decibel between the two.
SURER_COST, COST_PER_DB = 0.08, 0.02
SURER_SLACK = 1.5
NEAR_COPY = 0.95


@dataclass(frozen=True)
class Mistakes:
    encoder: bytes
    points: Floats
    # For each: the likeness from which it counts, the model's log odds for it, and its echo's level.
    limits: Floats
    odds: Floats
    levels_db: Floats
    # Examples that the model got right, which keep a veto away from motions that are more like them.
    guards: Floats

    def overrules(self, motion: Motion, prediction: Prediction, claimed: bool) -> bool:
        """`claimed` says that the user's own examples give the motion another meaning."""
        point = encode(motion, self.encoder)[:-1]
        likeness = self.points @ point
        surer = np.maximum(log_odds(prediction.confidence) - self.odds - SURER_SLACK, 0) * (not claimed)
        unlike = COST_PER_DB * apart_db(self.levels_db, motion)
        needed = np.minimum(self.limits + SURER_COST * surer + unlike, NEAR_COPY)
        return bool((likeness > np.maximum(needed, (self.guards @ point).max(initial=-1))).any())

    def parts(self) -> dict[str, bytes]:
        arrays = {name: value for name, value in vars(self).items() if name != "encoder"}
        return {PART: write_arrays(arrays), ENCODER_PART: self.encoder}

    @classmethod
    def load(cls, model: Model) -> Self:
        found = cls(model.parts[ENCODER_PART], **read_arrays(model.parts[PART]))
        count, width = len(found.points), point_length(found.encoder)
        shapes = [each.shape for each in (found.limits, found.odds, found.levels_db, found.points)]
        if shapes != [*[(count,)] * 3, (count, width)] or found.guards.shape[1:] != (width,):
            raise ValueError("its mistakes have the wrong shape")
        return found
