"""Nearest-neighbour classification, with a limit on how far the nearest example may be."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radard.classify.distances import DISTANCES
from radard.classify.model import Model
from radard.classify.signature import Signatures, signatures
from radard.classify.verdict import Verdict
from radard.pipeline.motion import Motion
from radard.stream import Floats

PART = "examples.npz"


@dataclass(frozen=True)
class NearestNeighbour:
    labels: tuple[str, ...]
    distance: str
    examples: Signatures
    classes: NDArray[np.intp]  # for each example, an index into `labels`, or one past them for no gesture
    limits: Floats  # for each label

    def judge(self, motion: Motion) -> Verdict:
        seen = signatures([motion])
        distances = DISTANCES[self.distance](seen.curves[0], seen.sizes[0], self.examples)
        nearest = np.full(len(self.labels) + 1, np.inf)
        np.minimum.at(nearest, self.classes, distances + 1e-6)
        best = int(nearest[:-1].argmin())
        bounds = {"unknown": self.limits[best], "no_gesture": nearest[-1]}
        doubt = min(bounds, key=bounds.__getitem__)
        return Verdict(self.labels[best], float(1 / (1 + (nearest[best] / bounds[doubt]) ** 6)), doubt)

    def parts(self) -> dict[str, bytes]:
        file = io.BytesIO()
        np.savez(
            file,
            distance=self.distance,
            curves=self.examples.curves,
            sizes=self.examples.sizes,
            classes=self.classes,
            limits=self.limits,
        )
        return {PART: file.getvalue()}


def load(model: Model) -> NearestNeighbour:
    stored = np.load(io.BytesIO(model.parts[PART]), allow_pickle=False)
    examples = Signatures(stored["curves"], stored["sizes"])
    return NearestNeighbour(
        model.labels, str(stored["distance"]), examples, stored["classes"], stored["limits"]
    )
