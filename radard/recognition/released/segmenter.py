"""Format 2's segmenter: a small causal network that says whether a hand has come to rest, and since when."""

import math
from functools import lru_cache

import numpy as np

from radard.recognition.arrays import read_arrays
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.log_snr import ROWS
from radard.recognition.front_end.stft import STEP_FRAMES
from radard.stream import Floats

SEGMENTER_PART = "finder.npz"
# Its classes, in frames: how long the hand has rested, or that there is none; and how long it had moved.
REST_FRAMES = np.array([0, 1.5, 3.5, 5.5, 7.5, 9.5, 11.5, 13.5, 15.5], np.float32)
BURST_FRAMES = np.geomspace(3, 250, 28, dtype=np.float32)


@lru_cache(maxsize=4)
def read_layers(part: bytes) -> list[tuple[list[int], Floats, Floats]]:
    """Each one's lags, weights and biases. Raises ValueError or KeyError if they do not fit together."""
    stored, layers, width = read_arrays(part), [], STEP_FRAMES * ROWS + 2
    for number in range(len(stored) // 3):
        lags = stored[f"lags{number}"].astype(np.uint8).tolist()
        weights, biases = (stored[f"{name}{number}"].astype(np.float32) for name in ("weights", "biases"))
        if weights.shape != (len(lags) * width, width := len(biases)):
            raise ValueError("the layers of its segmenter do not fit together")
        layers.append((lags, weights, biases))
    if width != len(REST_FRAMES) + 1 + len(BURST_FRAMES):
        raise ValueError("its segmenter has the wrong outputs")
    return layers


class Segmenter:
    """Runs on one unbroken stream."""

    def __init__(self, part: bytes) -> None:
        *self._layers, self._last = read_layers(part)
        self._pasts = [np.zeros((max(lags), len(w) // len(lags)), np.float32) for lags, w, _ in self._layers]

    def feed(self, frames: Frames) -> tuple[Floats, Floats]:
        """For each step of these frames, the probabilities of REST_FRAMES and of BURST_FRAMES."""
        rows = frames.log_snr.reshape(-1, STEP_FRAMES * ROWS)
        sensor = math.log(min(max(frames.wavelength_m, 0.0037), 0.063) / 0.016), frames.spectra.shape[1] - 1
        rows = np.hstack((rows, np.full((len(rows), 2), sensor, np.float32)))
        for number, (lags, weights, biases) in enumerate(self._layers):
            seen = np.concatenate((past := self._pasts[number], rows))
            self._pasts[number] = seen[len(rows) :]
            read = np.hstack([seen[len(past) - lag : len(seen) - lag] for lag in lags])
            output = np.maximum(read @ weights + biases, 0)
            rows = output + rows if output.shape == rows.shape else output
        odds = np.exp((rows @ self._last[1] + self._last[2]).clip(-40, 40))
        rests, lengths = (
            each / each.sum(axis=1, keepdims=True) for each in np.hsplit(odds, [len(REST_FRAMES) + 1])
        )
        return rests[:, :-1], lengths
