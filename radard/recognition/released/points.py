"""Format 2's embedding method: an ONNX encoder turns a whole motion into one point."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from radard.events import Reason
from radard.recognition.arrays import read_arrays
from radard.recognition.classify import Classifier, Prediction, knn
from radard.recognition.classify.features import EXCHANGE_GRID, features
from radard.recognition.classify.runtime import OnnxNetwork
from radard.recognition.classify.signature import signatures
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

ENCODER_PART = "encoder.onnx"
# As that format defines them. SHARPNESS is in log odds for each unit of cosine similarity.
NEIGHBOURS, SHARPNESS, ENVELOPE_WEIGHT, SURER_COST = 5, 20.0, 1.5, 0.08

_network = lru_cache(maxsize=2)(OnnxNetwork)


def _encode(graph: bytes, motion: Motion) -> tuple[Floats, float]:
    """The point, and its objectness."""
    outputs = _network(graph).logits(*features(motion, EXCHANGE_GRID), motion.frames.wavelength_m)
    return outputs[:-1], float(outputs[-1])


class Points:
    def __init__(self, parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> None:
        self._labels, self._graph, self._known = labels, parts[ENCODER_PART], read_arrays(parts["points.npz"])
        self._envelopes = knn.load(parts, labels, receivers)

    def judge(self, motion: Motion) -> Prediction:
        known, (point, objectness) = self._known, _encode(self._graph, motion)
        classes = np.where(known["paces"] == motion.frames.pace, known["classes"], -1)
        scores = np.array(
            [_similarity(point, known["points"][classes == n]) for n in range(len(self._labels))]
        )
        best = int(
            (scores - ENVELOPE_WEIGHT * np.array(self._envelopes.distances(signatures([motion])))).argmax()
        )
        shortfalls = [
            known["usual_wholeness"][best] - objectness,
            min(known["usual_levels_db"][best] - motion.level_db - 5, 6),
            (np.log(known["durations_s"][best] / motion.duration_s) * (1, -1)).max(),
        ]
        limit = known["limits"][best] + known["costs"][:3] @ np.maximum(shortfalls, 0)
        ignored = (known["points"][classes == len(self._labels)] @ point).max(initial=-1)
        reason = Reason.UNKNOWN if scores[best] < limit else Reason.NO_GESTURE
        return Prediction(self._labels[best], SHARPNESS * float(scores[best] - max(limit, ignored)), reason)


class Corrected:
    """A classifier, and motions that it got wrong, which overrule it on others like them."""

    def __init__(self, base: Classifier, parts: Mapping[str, bytes]) -> None:
        self._base, self._graph, self._known = base, parts[ENCODER_PART], read_arrays(parts["mistakes.npz"])

    def judge(self, motion: Motion) -> Prediction:
        known, prediction, point = self._known, self._base.judge(motion), _encode(self._graph, motion)[0]
        needed = known["limits"] + SURER_COST * np.maximum(
            min(prediction.log_odds, 9) - known["odds"] - 1.5, 0
        )
        needed = np.maximum(np.minimum(needed, 0.95), (known["guards"] @ point).max(initial=-1))
        overruled = (known["points"] @ point > needed).any()
        return Prediction(prediction.gesture, -np.inf, Reason.IGNORED) if overruled else prediction


def _similarity(point: Floats, members: Floats) -> float:
    """To the middle of the nearest few."""
    middle = members[np.argsort(members @ point)[-NEIGHBOURS:]].sum(axis=0)
    return float(middle @ point / (np.linalg.norm(middle) + 1e-9)) if len(members) else -1.0
