"""Format 2's embedding method: an ONNX encoder turns a whole motion into one embedding.

That format fixes the numbers here. Similarities are cosines, and a margin of 0.05 is one unit of log odds.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from radard.events import Reason
from radard.recognition.arrays import read_arrays
from radard.recognition.classify import Classifier, Prediction, knn
from radard.recognition.classify.features import EXCHANGE_GRID, columns, features, rows
from radard.recognition.classify.signature import signatures
from radard.recognition.motion.envelopes import envelopes
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

if TYPE_CHECKING:
    from radard.recognition.classify.runtime import OnnxNetwork

GRAPH_PART = "encoder.onnx"
MISTAKES_PART = "mistakes.npz"


@lru_cache(maxsize=2)
def _network(graph: bytes) -> "OnnxNetwork":
    # Imported here, so that a nearest-neighbour model does not load onnxruntime.
    from radard.recognition.classify.runtime import OnnxNetwork

    network = OnnxNetwork(graph)
    network.count_outputs((rows(EXCHANGE_GRID), columns(EXCHANGE_GRID, 1)))
    return network


def _encode(graph: bytes, motion: Motion) -> tuple[Floats, float]:
    """The embedding, and its objectness."""
    outputs = _network(graph).logits(*features(motion, EXCHANGE_GRID), motion.frames.wavelength_m)
    return outputs[:-1], float(outputs[-1])


class Points:
    def __init__(self, parts: Mapping[str, bytes], labels: tuple[str, ...], receivers: int) -> None:
        self._labels, self._graph, self._known = labels, parts[GRAPH_PART], read_arrays(parts["points.npz"])
        self._envelopes = knn.load(parts, labels, receivers)

    def judge(self, motion: Motion) -> Prediction:
        known, (point, objectness) = self._known, _encode(self._graph, motion)
        classes = np.where(known["paces"] == motion.frames.time_scale, known["classes"], -1)
        scores = np.array(
            [_similarity(point, known["points"][classes == n]) for n in range(len(self._labels))]
        )
        seen = signatures([motion])
        choices = scores - 1.5 * np.array(self._envelopes.distances(seen))
        best = int(choices.argmax())
        shortfalls = [
            known["usual_wholeness"][best] - objectness,
            min(known["usual_levels_db"][best] - _level_db(motion) - 5, 6),
            (np.log(known["durations_s"][best] / motion.duration_s) * (1, -1)).max(),
            _slowness(motion, known["least_speeds_mps"][best]),
        ]
        margin = scores[best] - known["limits"][best] - known["costs"] @ np.maximum(shortfalls, 0)
        if not motion.frames.quadrature:
            margin = margin / 2 + 0.1 * self._envelopes.familiarity(seen, best)
        ignored = (known["points"][classes == len(self._labels)] @ point).max(initial=-1)
        leads = {
            Reason.UNKNOWN: margin,
            Reason.AMBIGUOUS: 3 * (choices[best] - np.delete(choices, best).max(initial=-np.inf) - 0.01),
            Reason.NO_GESTURE: 3 * (scores[best] - ignored),
        }
        reason = Reason.UNKNOWN if margin < 0 else min(leads, key=leads.__getitem__)
        return Prediction(self._labels[best], float(min(leads.values())) / 0.05, reason)


def _level_db(motion: Motion) -> float:
    """The power of the echo in the sensor's own units, whatever the noise."""
    power = np.square(np.abs(motion.frames.spectra[motion.moving]), dtype=np.float64).sum(axis=2).mean()
    return float(10 * np.log10(power / motion.frames.frame_samples + 1e-30))


def _slowness(motion: Motion, least_mps: float) -> float:
    """In nepers. It counts less for a faint echo, whose fastest part is hidden by noise."""
    frames, (upper, lower) = motion.frames, envelopes(motion.frames, motion.evidence)
    edges_mps = np.sort(np.maximum(upper, -lower)[motion.moving])
    blur_mps = 2 * frames.velocities_mps[len(frames.velocities_mps) // 2]
    top_mps = max(edges_mps[int(0.9 * len(edges_mps))] - blur_mps, np.abs(motion.speeds_mps).max(), 1e-3)
    clarity = np.interp(frames[motion.moving].strength_db, (14, 21), (0, 1))
    return float(clarity * np.log(least_mps * frames.time_scale / top_mps))


class Corrected:
    """A classifier, and motions that it got wrong, which overrule it on others like them."""

    def __init__(self, base: Classifier, parts: Mapping[str, bytes]) -> None:
        self._base, self._graph, self._known = base, parts[GRAPH_PART], read_arrays(parts[MISTAKES_PART])

    def judge(self, motion: Motion) -> Prediction:
        known, prediction, point = self._known, self._base.judge(motion), _encode(self._graph, motion)[0]
        needed = known["limits"] + 0.08 * np.maximum(min(prediction.log_odds, 9) - known["odds"] - 1.5, 0)
        needed = np.maximum(np.minimum(needed, 0.95), (known["guards"] @ point).max(initial=-1))
        overruled = (known["points"] @ point > needed).any()
        return Prediction(prediction.gesture, -np.inf, Reason.IGNORED) if overruled else prediction


def _similarity(point: Floats, members: Floats) -> float:
    """To the middle of the nearest few."""
    middle = members[np.argsort(members @ point)[-5:]].sum(axis=0)
    return float(middle @ point / (np.linalg.norm(middle) + 1e-9)) if len(members) else -1.0
