"""For a network trained elsewhere: the features that it will see, and a model that runs it."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.training import TrainOptions, train_on_examples
from radard.learning.training.examples import Example
from radard.learning.training.trainer import assemble, find_examples
from radard.recognition.classify import cnn, knn
from radard.recognition.classify.features import SHIPPED_GRID, features
from radard.recognition.classify.runtime import OnnxNetwork
from radard.recognition.model import Model
from radard.recordings.recording import Recording


def export_features(recordings: Sequence[Recording]) -> dict[str, NDArray[Any]]:
    """A row for each example that `train` would learn from. docs/cnn.md describes the arrays."""
    examples = find_examples(recordings, "cnn", TrainOptions())
    names = [*sorted({each.label for each in examples} - {NO_GESTURE}), NO_GESTURE]
    seen, durations_s = zip(*(features(each.motion, SHIPPED_GRID) for each in examples), strict=True)
    sources = [recordings[each.recording] for each in examples]
    return {
        "features": np.stack(seen),
        "duration_s": np.array(durations_s, np.float32),
        "wavelength_m": np.array([each.format.wavelength_m for each in sources], np.float32),
        "classes": np.array([names.index(each.label) for each in examples]),
        "class_names": np.array(names),
        "recording": np.array([each.name for each in sources]),
        "person": np.array([each.tags.get("person", "") for each in sources]),
        "start_s": np.array([each.motion.start_s for each in examples]),
        "end_s": np.array([each.motion.end_s for each in examples]),
    }


def import_network(graph: bytes, recordings: Sequence[Recording], threshold: float) -> tuple[Model, float]:
    """The model, and the share of the recordings' gestures that its network names rightly."""
    if not 0 < threshold < 1:
        raise RadardError(f"a threshold is a probability between 0 and 1, not {threshold:g}")
    network = OnnxNetwork(graph)
    options = TrainOptions(origin=f"An imported network, with the timing of {len(recordings)} recording(s).")
    examples = find_examples(recordings, "cnn", options)
    gestures = [each for each in examples if each.label != NO_GESTURE]

    def fit(_: Sequence[Example], labels: tuple[str, ...], __: TrainOptions) -> dict[str, bytes]:
        seen, duration_s = features(gestures[0].motion, SHIPPED_GRID)
        cnn.check_network(network, seen.shape, labels)
        answer = network.logits(seen, duration_s, gestures[0].motion.frames.wavelength_m)
        probabilities = bool(answer.min() >= 0 and abs(answer.sum() - 1) < 1e-3)
        description = cnn.Description("imported", SHIPPED_GRID, 1.0, threshold, (), probabilities)
        parts = {cnn.NETWORK_PART: graph, cnn.DESCRIPTION_PART: msgspec.json.encode(description)}
        if len(examples) - len(gestures) < cnn.ENOUGH_NEGATIVES:
            parts |= cnn.known_outlines(knn.load(train_on_examples(gestures, "knn", options))).parts()
        return parts

    model = assemble(examples, "cnn", options, fit)
    right = sum(model.classifier.judge(each.motion).gesture == each.label for each in gestures)
    return model, right / len(gestures)
