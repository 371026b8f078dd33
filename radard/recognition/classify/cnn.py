"""Classification by a convolutional network, on onnxruntime alone."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np

from radard.errors import RadardError
from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import ACCEPT_FROM, Classifier, Prediction, confidence, knn
from radard.recognition.classify.features import Grid, Positive, columns, features, rows
from radard.recognition.classify.knn import NearestNeighbour
from radard.recognition.classify.signature import Signatures, signatures
from radard.recognition.model import Model, NetworkError, as_model
from radard.recognition.motion.motion import Motion

if TYPE_CHECKING:
    from radard.recognition.classify.runtime import OnnxNetwork

DESCRIPTION_PART = "network.json"
NETWORK_PART = "network.onnx"
# A network that has seen fewer motions of no gesture than this takes almost anything for a gesture.
ENOUGH_NEGATIVES = 1500
# Between these, a wave comes to count as long.
LONG_WAVES_M = (0.02, 0.05)
# About 200 bytes each.
MOST_OUTLINES = 600
# The network has had its say too, so the limit is wider than nearest-neighbour matching's own.
LENIENCY = 1.3

Architecture = Literal["compact", "paper"]


class Epoch(msgspec.Struct, frozen=True):
    """One point of the learning curves. Accuracies are from 0 to 1."""

    learning_rate: float
    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float


class Description(msgspec.Struct, frozen=True):
    architecture: Architecture | Literal["imported"]
    grid: Grid
    # The logits over this give probabilities that were as often right as they claimed on validation.
    temperature: Positive
    # The probability from which a gesture is accepted.
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    epochs: tuple[Epoch, ...]
    # Whether the network gives probabilities in place of logits.
    probabilities: bool = False
    # The log odds that a gesture needs beyond the threshold at a long wave, which sees more of the room.
    long_wave_doubt: Annotated[float, msgspec.Meta(ge=0, le=20)] = 0.0


def describe_network(model: Model | str | Path) -> Description:
    model = as_model(model)
    if model.header.method != "cnn":
        raise RadardError(
            f"only a cnn model has a network to describe, and this one is {model.header.method}"
        )
    return msgspec.json.decode(model.parts[DESCRIPTION_PART], type=Description)


def known_outlines(matcher: NearestNeighbour) -> NearestNeighbour:
    """What `familiarity` needs of a whole nearest-neighbour classifier."""
    every = math.ceil(len(matcher.classes) / MOST_OUTLINES)
    labels = range(len(matcher.labels))
    kept = np.concatenate([np.flatnonzero(matcher.classes == label)[::every] for label in labels])
    examples = _outlines(matcher.examples[kept])
    return replace(
        matcher, examples=examples, classes=matcher.classes[kept], limits=LENIENCY * matcher.limits
    )


def familiarity(motion: Motion, known: NearestNeighbour, label: int) -> float:
    """Holds a network that saw little else to the outlines that it knows. It is a half at the limit."""
    return confidence(known.familiarity(_outlines(signatures([motion])), label))


def _outlines(full: Signatures) -> Signatures:
    """Without the curves that only choose among labels, which the network does better."""
    blank = np.zeros_like(full.outline[..., :1])
    return replace(full, envelopes=blank, texture=blank)


def check_network(network: "OnnxNetwork", shape: tuple[int, ...], labels: tuple[str, ...]) -> None:
    if (count := network.count_outputs(shape)) != len(labels) + 1:
        raise NetworkError(
            f"the network has {count} outputs; radard expects {len(labels) + 1}, in the order"
            f" {', '.join(labels)}, {NO_GESTURE}"
        )


class NetworkClassifier:
    def __init__(self, model: Model) -> None:
        # Imported here, so that reading a description or an option does not load onnxruntime.
        from radard.recognition.classify.runtime import OnnxNetwork

        self.labels, self.description = model.labels, describe_network(model)
        self.network = OnnxNetwork(model.parts[NETWORK_PART])
        self.known = knn.load(model) if knn.PART in model.parts else None
        grid = self.description.grid
        check_network(self.network, (rows(grid), columns(grid, model.receivers)), model.labels)

    def judge(self, motion: Motion) -> Prediction:
        seen, wavelength_m = features(motion, self.description.grid), motion.frames.wavelength_m
        logits = self.network.logits(*seen, wavelength_m).astype(np.float64)
        if not np.isfinite(logits).all():
            return Prediction(self.labels[0], 0.0, Reason.UNKNOWN)
        logits = np.log(logits + 1e-12) if self.description.probabilities else logits
        weights = np.exp((logits - logits.max()) / self.description.temperature)
        best = int(logits[:-1].argmax())
        others = weights.sum() - weights[best]
        # The odds are scaled so that the model's own threshold lands on ACCEPT_FROM.
        threshold = self.description.threshold
        favour = weights[best] * (1 - threshold) / threshold * ACCEPT_FROM / (1 - ACCEPT_FROM)
        favour *= math.exp(-self.description.long_wave_doubt * np.interp(wavelength_m, LONG_WAVES_M, (0, 1)))
        doubt = Reason.NO_GESTURE if 2 * weights[-1] > others else Reason.AMBIGUOUS
        confidence = float(favour / (favour + others))
        if self.known and (familiar := familiarity(motion, self.known, best)) < confidence:
            confidence, doubt = familiar, Reason.UNKNOWN
        return Prediction(self.labels[best], confidence, doubt)


def load(model: Model) -> Classifier:
    return NetworkClassifier(model)
