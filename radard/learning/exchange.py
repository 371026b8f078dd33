"""For a classifier from elsewhere: the features that it will see, and a model that runs it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import msgspec
import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.provenance import with_provenance
from radard.learning.training import TrainOptions
from radard.learning.training.examples import Example
from radard.learning.training.knn import spread_out
from radard.learning.training.trainer import assemble, find_examples
from radard.recognition.classify import Classifier, Prediction, cnn
from radard.recognition.classify.features import EXCHANGE_GRID, features
from radard.recognition.front_end.log_snr import row_speeds_mps
from radard.recognition.model import Model
from radard.recognition.motion.motion import Motion
from radard.recordings.recording import Recording

TRIED_FOR_PROBABILITIES = 20


def export_features(recordings: Sequence[Recording]) -> dict[str, NDArray[Any]]:
    """A row for each example that `train` would learn from. docs/cnn.md describes the arrays."""
    examples = find_examples(recordings, TrainOptions())
    names = [*sorted({each.label for each in examples} - {NO_GESTURE}), NO_GESTURE]
    seen, durations_s = zip(*(features(each.motion, EXCHANGE_GRID) for each in examples), strict=True)
    sources = [recordings[each.recording] for each in examples]
    return {
        "features": np.stack(seen),
        "duration_s": np.array(durations_s, np.float32),
        "wavelength_m": np.array([each.format.wavelength_m for each in sources], np.float32),
        "speeds_mps": row_speeds_mps(),
        "classes": np.array([names.index(each.label) for each in examples]),
        "class_names": np.array(names),
        "recording": np.array([each.name for each in sources]),
        "person": np.array([each.tags.get("person", "") for each in sources]),
        "start_s": np.array([each.motion.start_s for each in examples]),
        "end_s": np.array([each.motion.end_s for each in examples]),
    }


def import_network(graph: bytes, recordings: Sequence[Recording], threshold: float) -> tuple[Model, float]:
    """The model, and the share of the recordings' gestures that it accepts under the right name."""
    # Imported here, so that the other Python calls do not load onnxruntime.
    from radard.recognition.classify.runtime import OnnxNetwork

    _check_threshold(threshold)
    network = OnnxNetwork(graph)
    options = TrainOptions(origin=f"An imported network, with templates from {len(recordings)} recording(s).")
    examples = find_examples(recordings, options)
    gestures = [each for each in examples if each.label != NO_GESTURE]

    def fit(_: Sequence[Example], labels: tuple[str, ...], __: TrainOptions) -> dict[str, bytes]:
        cnn.check_network(network, features(gestures[0].motion, EXCHANGE_GRID)[0].shape, labels)
        motions = [each.motion for each in spread_out(gestures, TRIED_FOR_PROBABILITIES)]
        answers = [network.logits(*features(m, EXCHANGE_GRID), m.frames.wavelength_m) for m in motions]
        probabilities = bool(np.min(answers) >= 0 and np.max(answers) <= 1 + 1e-6)
        description = cnn.Description("imported", EXCHANGE_GRID, 1.0, threshold, (), probabilities)
        return {cnn.NETWORK_PART: graph, cnn.DESCRIPTION_PART: msgspec.json.encode(description)}

    model = assemble(examples, "cnn", options, fit)
    assert model.classifier
    judged = [(model.classifier.judge(each.motion), each.label) for each in gestures]
    right = sum(each.gesture == label and each.log_odds >= 0 for each, label in judged)
    return with_provenance(model, recordings), right / len(gestures)


@runtime_checkable
class Estimator(Protocol):
    """As in scikit-learn."""

    def fit(self, rows: NDArray[Any], labels: NDArray[Any], /) -> Any: ...

    def predict_proba(self, rows: NDArray[Any], /) -> Any: ...


def train_estimator(
    recordings: Sequence[Recording], estimator: Estimator, options: TrainOptions, threshold: float
) -> Model:
    """A model in which a copy of the estimator names what the templates spot. It cannot be saved."""
    _check_threshold(threshold)
    examples, estimator = find_examples(recordings, options), deepcopy(estimator)
    labels = np.array([each.label for each in examples])
    estimator.fit(np.stack([_flat_features(each.motion) for each in examples]), labels)
    model = assemble(examples, "cnn", options, lambda *_: {})
    columns = np.asarray(getattr(estimator, "classes_", np.unique(labels)))
    return _EstimatorModel(model.header, model.parts, estimator, columns, threshold)


@dataclass(frozen=True)
class _EstimatorModel(Model):
    estimator: Estimator
    # The label of each column of its probabilities.
    columns: NDArray[np.str_]
    threshold: float

    @cached_property
    def classifier(self) -> Classifier:
        return self

    def judge(self, motion: Motion) -> Prediction:
        answer = np.asarray(self.estimator.predict_proba(_flat_features(motion)[None]), float)
        if answer.shape != (1, len(self.columns)):
            raise RadardError(
                f"predict_proba gave shape {answer.shape} for one row; radard expects a column for each of"
                f" {', '.join(self.columns)}"
            )
        shares = np.array([answer[0, self.columns == name].sum() for name in (*self.labels, NO_GESTURE)])
        return cnn.predict(cnn.as_logits(shares), self.labels, self.threshold)


def _flat_features(motion: Motion) -> NDArray[np.float32]:
    return features(motion, EXCHANGE_GRID)[0].ravel()


def _check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise RadardError(f"a threshold is a probability between 0 and 1, not {threshold:g}")
