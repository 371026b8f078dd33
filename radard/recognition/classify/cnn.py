"""Classification by a convolutional network, on onnxruntime alone."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import Prediction
from radard.recognition.classify.features import Grid, Positive, columns, features, rows
from radard.recognition.model import Model, NetworkError, as_model
from radard.recognition.motion.motion import Motion

if TYPE_CHECKING:
    from radard.recognition.classify.runtime import OnnxNetwork

DESCRIPTION_PART = "network.json"
NETWORK_PART = "network.onnx"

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


def describe_network(model: Model | str | Path) -> Description:
    model = as_model(model)
    if DESCRIPTION_PART not in model.parts:
        raise RadardError(
            f"only a cnn model has a network to describe, and this one is {model.header.method}"
        )
    return msgspec.json.decode(model.parts[DESCRIPTION_PART], type=Description)


def check_network(network: "OnnxNetwork", shape: tuple[int, ...], labels: tuple[str, ...]) -> None:
    if (count := network.count_outputs(shape)) != len(labels) + 1:
        raise NetworkError(
            f"the network has {count} outputs; radard expects {len(labels) + 1}, in the order"
            f" {', '.join(labels)}, {NO_GESTURE}"
        )


class NetworkClassifier:
    def __init__(self, parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> None:
        # Imported here, so that reading a description or an option does not load onnxruntime.
        from radard.recognition.classify.runtime import OnnxNetwork

        self.labels = labels
        self.description = msgspec.json.decode(parts[DESCRIPTION_PART], type=Description)
        self.network = OnnxNetwork(parts[NETWORK_PART])
        grid = self.description.grid
        check_network(self.network, (rows(grid), columns(grid, receivers)), labels)

    def judge(self, motion: Motion) -> Prediction:
        seen, wavelength_m = features(motion, self.description.grid), motion.frames.wavelength_m
        logits = self.network.logits(*seen, wavelength_m).astype(np.float64)
        logits = as_logits(logits) if self.description.probabilities else logits
        return predict(logits / self.description.temperature, self.labels, self.description.threshold)


def as_logits(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log(probabilities + 1e-12)


def predict(logits: NDArray[np.float64], labels: tuple[str, ...], threshold: float) -> Prediction:
    """From a logit for each label, and a last one for no gesture."""
    if not np.isfinite(logits).all():
        return Prediction(labels[0], -math.inf, Reason.UNKNOWN)
    best = int(logits[:-1].argmax())
    others = np.logaddexp.reduce(np.delete(logits, best))
    reason = Reason.NO_GESTURE if logits[-1] > others - math.log(2) else Reason.AMBIGUOUS
    log_odds = logits[best] - others - math.log(threshold / (1 - threshold))
    return Prediction(labels[best], float(log_odds), reason)


load = NetworkClassifier
