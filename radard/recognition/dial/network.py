"""A small recurrent network that says which of the measured speeds is the hand's, and whether it is lost."""

from functools import cache
from importlib.resources import files

import numpy as np

from radard.recognition.arrays import read_arrays
from radard.recognition.dial.features import DialFeatures
from radard.stream import Floats

# Attention starts from each candidate's own level, so the network need only learn the exceptions.
LEVEL_WEIGHT = 3.0
# The chosen speed is scaled by up to this, since a forearm is slower than its hand.
MOST_GAIN = 1.4
# The unit of the correction that is added to it.
OFFSET_MPS = 0.02


@cache
def shipped_weights() -> dict[str, Floats]:
    stored = read_arrays((files("radard_models") / "dial.npz").read_bytes())
    return {name: values.astype(np.float32) for name, values in stored.items() if values.ndim}


def _sigmoid(values: Floats) -> Floats:
    shares: Floats = (1 + np.tanh(values / 2)) / 2
    return shares


class DialNetwork:
    """A dense layer, an LSTM, and two dense layers. scripts/modelling/dial.py trains its weights."""

    def __init__(self) -> None:
        self._weights = shipped_weights()
        self._hidden, self._cell = np.zeros((2, len(self._weights["memory.bias"]) // 4), np.float32)

    def feed(self, features: DialFeatures) -> list[tuple[float, float]]:
        """For each hop: the hand's speed in m/s, and the probability that the hand is lost.

        A hand is lost when it leaves, or when the speeds that were chosen were someone else's.
        """
        return [self._step(*hop) for hop in zip(*features, strict=True)]

    def _step(self, inputs: Floats, candidates_mps: Floats) -> tuple[float, float]:
        seen = np.maximum(self._dense("reader", inputs), 0)
        gates = self._dense("memory", np.concatenate((seen, self._hidden))).reshape(4, -1)
        admit, keep, _, show = _sigmoid(gates)
        self._cell = keep * self._cell + admit * np.tanh(gates[2])
        self._hidden = show * np.tanh(self._cell)
        outputs = self._dense(
            "head", np.maximum(self._dense("mixer", np.concatenate((seen, self._hidden))), 0)
        )
        logits = outputs[:-3] + LEVEL_WEIGHT * inputs[: len(candidates_mps)]
        attention = np.exp(logits - logits.max())
        gain, lost = _sigmoid(outputs[-2:])
        speed_mps = (
            MOST_GAIN * gain * (attention @ candidates_mps) / attention.sum() + OFFSET_MPS * outputs[-3]
        )
        return float(speed_mps), float(lost)

    def _dense(self, layer: str, values: Floats) -> Floats:
        return self._weights[f"{layer}.weight"] @ values + self._weights[f"{layer}.bias"]
