"""A small causal network that says, at every step, whether a hand has just moved, and since when.

It has learned the hand from the simulator, among other people, machines and noise, so it needs no stillness.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from radard.recognition.arrays import read_arrays
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.picture import ROWS
from radard.stream import Floats

STEP_FRAMES = 2
# The network's answers. For how many frames the hand has rested; one more answer stands for no hand.
RESTS = np.array([0, 1.5, 3.5, 5.5, 7.5, 9.5, 11.5, 13.5, 15.5], np.float32)
# How many frames its last burst of movement took.
LENGTHS = np.geomspace(3, 250, 28, dtype=np.float32)
INPUTS = STEP_FRAMES * ROWS + 2
OUTPUTS = len(RESTS) + 1 + len(LENGTHS)
MAX_LAG_STEPS = 256
# What it was trained on. Beyond them, it takes the nearest.
WAVELENGTHS_M = (0.0037, 0.063)


@dataclass(frozen=True)
class Layer:
    """Reads the layer before at some earlier steps. Where the two are as wide, it adds to that one."""

    lags: tuple[int, ...]
    weights: Floats
    biases: Floats


@cache
def shipped_finder() -> bytes:
    return (files("radard_models") / "finder.npz").read_bytes()


@lru_cache(maxsize=4)
def read_layers(part: bytes) -> list[Layer]:
    """Raises ValueError or KeyError if they do not fit together."""
    stored, layers, width = read_arrays(part), [], INPUTS
    for number in range(len(stored) // 3):
        lags = tuple(stored[f"lags{number}"].astype(int).tolist())
        weights, biases = (stored[f"{name}{number}"].astype(np.float32) for name in ("weights", "biases"))
        if (
            weights.shape != (len(lags) * width, len(biases))
            or not 0 <= min(lags) <= max(lags) <= MAX_LAG_STEPS
        ):
            raise ValueError("the layers of its finder do not fit together")
        layers.append(Layer(lags, weights, biases))
        width = len(biases)
    if width != OUTPUTS:
        raise ValueError("its finder gives the wrong answers")
    return layers


def inputs(picture: Floats, wavelength_m: float, receivers: int) -> Floats:
    """(steps, INPUTS) from a whole number of steps."""
    rows = np.empty((len(picture) // STEP_FRAMES, INPUTS), np.float32)
    rows[:, :-2] = picture.reshape(len(rows), INPUTS - 2)
    rows[:, -2:] = math.log(min(max(wavelength_m, WAVELENGTHS_M[0]), WAVELENGTHS_M[1]) / 0.016), receivers - 1
    return rows


class FinderNetwork:
    """Runs on one unbroken stream, and computes each step once."""

    def __init__(self, part: bytes) -> None:
        self._layers = read_layers(part)
        # What each layer read at its last few steps.
        self._pasts = [
            np.zeros((max(each.lags), len(each.weights) // len(each.lags)), np.float32)
            for each in self._layers
        ]
        self._odd: Floats = np.empty((0, ROWS), np.float32)

    def feed(self, frames: Frames) -> Floats:
        """(steps, OUTPUTS): the logits at the last frame of each step that is now complete."""
        picture = np.concatenate((self._odd, frames.picture))
        count = len(picture) // STEP_FRAMES
        self._odd = picture[count * STEP_FRAMES :]
        rows = inputs(picture[: count * STEP_FRAMES], frames.wavelength_m, frames.spectra.shape[1])
        for number, layer in enumerate(self._layers[:-1]):
            seen = np.concatenate((past := self._pasts[number], rows))
            self._pasts[number] = seen[count:]
            taps = np.concatenate([seen[len(past) - lag : len(seen) - lag] for lag in layer.lags], axis=1)
            output = taps @ layer.weights
            output += layer.biases
            np.maximum(output, 0, out=output)
            rows = np.add(output, rows, out=output) if output.shape == rows.shape else output
        logits: Floats = rows @ self._layers[-1].weights + self._layers[-1].biases
        return logits
