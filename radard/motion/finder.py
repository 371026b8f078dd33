"""A small causal network that says, at every step, whether a hand has just moved, and since when.

It has learned the hand from the simulator, among other people, machines and noise, so it needs no stillness.
"""

import io
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from radard.front_end.frames import Frames
from radard.front_end.picture import ROWS
from radard.stream import Floats

STEP_FRAMES = 2
# The network's answers. For how many frames the hand has rested; one more answer stands for no hand.
RESTS = np.array([0, 1.5, 3.5, 5.5, 7.5, 9.5, 11.5, 13.5, 15.5], np.float32)
# How many frames its last burst of movement took.
LENGTHS = np.geomspace(3, 250, 28, dtype=np.float32)
INPUTS = STEP_FRAMES * ROWS + 2
OUTPUTS = len(RESTS) + 1 + len(LENGTHS)
MAX_LAG_STEPS = 256


@dataclass(frozen=True)
class Layer:
    """Reads the layer before at some earlier steps. Where the two are as wide, it adds to that one."""

    lags: tuple[int, ...]
    weights: Floats
    biases: Floats


@cache
def shipped_finder() -> bytes:
    return (files("radard_models") / "finder.npz").read_bytes()


def read_layers(stored: dict[str, np.ndarray]) -> list[Layer]:
    """Raises ValueError or KeyError if they do not fit together."""
    layers, width = [], INPUTS
    for number in range(len(stored) // 3):
        lags = tuple(stored[f"lags{number}"].astype(int).tolist())
        weights, biases = (stored[f"{name}{number}"].astype(np.float32) for name in ("weights", "biases"))
        if weights.shape != (len(lags) * width, len(biases)) or not 0 <= min(lags) <= max(lags) <= MAX_LAG_STEPS:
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
    rows[:, -2:] = np.log(wavelength_m / 0.016), receivers - 1
    return rows
