"""Turns the network's answer into a verdict."""

import numpy as np

from radard.classify import knn
from radard.classify.cnn.description import NETWORK_PART, describe
from radard.classify.cnn.features import columns, features, rows
from radard.classify.cnn.novelty import familiarity
from radard.classify.cnn.runtime import Network
from radard.classify.model import Model
from radard.classify.verdict import ACCEPT_FROM, Verdict
from radard.motion.motion import Motion


class NetworkClassifier:
    def __init__(self, model: Model) -> None:
        self.labels, self.description = model.labels, describe(model)
        # Its last output stands for no gesture.
        self.network = Network(model.parts[NETWORK_PART])
        self.known = knn.load(model) if knn.PART in model.parts else None
        grid = self.description.grid
        shapes = ((rows(grid), columns(grid, model.receivers)), len(model.labels) + 1)
        if (self.network.input_shape, self.network.outputs) != shapes:
            raise ValueError("its network does not fit its description")

    def judge(self, motion: Motion) -> Verdict:
        seen = features(motion, self.description.grid)
        logits = self.network.logits(*seen, motion.frames.wavelength_m).astype(np.float64)
        weights = np.exp((logits - logits.max()) / self.description.temperature)
        best = int(logits[:-1].argmax())
        others = weights.sum() - weights[best]
        # The odds are scaled so that the model's own threshold lands on ACCEPT_FROM.
        threshold = self.description.threshold
        favour = weights[best] * (1 - threshold) / threshold * ACCEPT_FROM / (1 - ACCEPT_FROM)
        doubt = "no_gesture" if 2 * weights[-1] > others else "ambiguous"
        confidence = float(favour / (favour + others))
        if self.known and (familiar := familiarity(motion, self.known, best)) < confidence:
            confidence, doubt = familiar, "unknown"
        return Verdict(self.labels[best], confidence, doubt)
