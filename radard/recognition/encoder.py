"""A small causal network that describes each 40 ms of the spectrogram: what the hand does, and since when.

It has learned from the simulator alone, among other people, machines and noise, so it needs no stillness.
Stored templates depend on the layout here, so a change needs a new model format.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from radard.recognition.arrays import read_arrays
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.log_snr import ROWS, row_speeds_mps
from radard.recognition.front_end.stft import HOP_S, STEP_FRAMES
from radard.stream import Floats

STEP_S = STEP_FRAMES * HOP_S
# For each layer, the steps back at which it reads the one before.
LAGS = ((0, 1), *((0, lag, 2 * lag) for lag in (1, 2, 4, 8, 16, 32)), (0,))
# An embedding has two halves of this width. The detail comes from an early layer, which sees a third of
# a second. The context comes from the last, which sees five seconds.
HALF_WIDTH = 48
DETAIL_LAYER = 2
# The classes of the other outputs: what moves; for how many steps a gesture has been over, or that none
# has just ended; and how many steps it has taken.
NOTHING, HAND, GESTURE = STATES = range(3)
RESTS = 10
LENGTHS = np.geomspace(2, 140, 24, dtype=np.float32)
# The columns that `observe` gives after a step's spectrogram rows.
TURN, STEADY, ACROSS, BALANCE, WAVELENGTH, TWO_RECEIVERS, ONE_CHANNEL, NOISE, OBSERVED = range(96, 105)
OUTPUTS = (HALF_WIDTH, len(STATES), RESTS + 1, len(LENGTHS))
# For each pair of classes, whether they are of one output.
SAME_OUTPUT = np.eye(3, dtype=np.float32).repeat(OUTPUTS[1:], axis=0).repeat(OUTPUTS[1:], axis=1)
# What it was trained on. Beyond them, it takes the nearest.
WAVELENGTHS_M = (0.0037, 0.063)
# Slower echoes count less toward the level, since even a still hand has strong ones.
LEVEL_WEIGHTS = np.minimum(np.square(row_speeds_mps() / 0.15), 1)
# An echo this far above the noise gives a phase that is half trusted.
TRUSTED_SNR = 60.0
# The probability from which a motion has ended.
LEAST_ENDED = 0.25


# Where each part of a step ends, in `Steps.values`.
EMBEDDING_END, STATES_END, RESTS_END, LENGTHS_END, COLUMNS = accumulate((2 * HALF_WIDTH, *OUTPUTS[1:], 2))


@dataclass(slots=True)
class Steps:
    """The encoder's outputs, with a row for each step. The states, rests and lengths are probabilities."""

    values: Floats
    times_s: NDArray[np.float64]

    @property
    def embeddings(self) -> Floats:
        return self.values[:, :EMBEDDING_END]

    @property
    def states(self) -> Floats:
        return self.values[:, EMBEDDING_END:STATES_END]

    @property
    def rests(self) -> Floats:
        return self.values[:, STATES_END:RESTS_END]

    @property
    def lengths(self) -> Floats:
        return self.values[:, RESTS_END:LENGTHS_END]

    @property
    def levels(self) -> Floats:
        """In nepers: the strongest moving echo over the noise, and the noise in the sensor's own units."""
        return self.values[:, LENGTHS_END:]

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, rows: slice) -> "Steps":
        return Steps(self.values[rows], self.times_s[rows])

    def copy(self) -> "Steps":
        """So that a few steps do not keep a whole section in memory."""
        return Steps(self.values.copy(), self.times_s.copy())


def observe(frames: Frames) -> Floats:
    """A row for each step."""
    count, receivers = len(frames) // STEP_FRAMES, frames.spectra.shape[1]
    rows = np.zeros((count, OBSERVED), np.float32)
    rows[:, :TURN] = frames.log_snr.reshape(count, TURN)
    noise = frames.noise[1::STEP_FRAMES]
    first, second = frames.spectra[::STEP_FRAMES], frames.spectra[1::STEP_FRAMES]
    # The echo's phase resolves far slower speeds than a bin does.
    weighed = second * np.reciprocal(noise)
    rows[:, TURN], rows[:, STEADY] = _turn(np.add.reduce(np.vecdot(first, weighed), axis=1), TRUSTED_SNR)
    if receivers > 1:
        first, second = (np.divide(each, np.sqrt(noise), dtype=np.complex64) for each in (first, second))
        # The receivers' phases part as the hand moves across the beam.
        crosses = np.vecdot(first[:, 0], first[:, 1]).conj() * np.vecdot(second[:, 0], second[:, 1])
        rows[:, ACROSS] = _turn(crosses, TRUSTED_SNR**2)[0]
        power = np.vecdot(second, second).real + TRUSTED_SNR
        rows[:, BALANCE] = 0.5 * np.log(power[:, 1] / power[:, 0])
    wavelength_m = min(max(frames.wavelength_m, WAVELENGTHS_M[0]), WAVELENGTHS_M[1])
    rows[:, WAVELENGTH:NOISE] = math.log(wavelength_m / 0.016), receivers - 1, not frames.quadrature
    rows[:, NOISE] = np.log(np.minimum.reduce(noise[:, 0], axis=1) + 1e-30)
    return rows


def _turn(products: NDArray[np.complex64], trusted: float) -> tuple[Floats, Floats]:
    """Their angles, with the small ones spread out, and their cosines. Both fade to zero in noise."""
    size = np.abs(products)
    scale = size + trusted
    angles: Floats = np.arcsinh(5 * np.arctan2(products.imag, products.real)) * size / (2 * scale)
    return angles, np.divide(products.real, scale, dtype=np.float32)


def inputs(observed: Floats) -> tuple[Floats, Floats]:
    """The network's input, with the spectrum's shape apart from its strength; and the moving echo's level."""
    quarters = observed[:, :TURN] / 4
    amplitudes = np.exp(quarters[:, :ROWS] + quarters[:, ROWS:])
    shape = amplitudes / (np.maximum.reduce(amplitudes, axis=1, keepdims=True) / 2 + 2)
    levels = np.log(np.maximum.reduce(amplitudes * amplitudes * LEVEL_WEIGHTS, axis=1))
    return np.concatenate((quarters, shape, observed[:, TURN:NOISE]), axis=1), levels


@lru_cache(maxsize=4)
def read_layers(part: bytes) -> list[tuple[Floats, Floats]]:
    """Weights and biases, with the detail's and the other outputs' last. Raises ValueError or KeyError."""
    stored = {name: array.astype(np.float32) for name, array in read_arrays(part).items()}
    layers = [(stored[f"weights{number}"], stored[f"biases{number}"]) for number in range(len(LAGS) + 2)]
    width = len(layers[0][1])
    reads = [len(LAGS[0]) * (NOISE + ROWS), *(len(lags) * width for lags in LAGS[1:])]
    shapes = zip([*reads, width, width], [*[width] * len(LAGS), HALF_WIDTH, sum(OUTPUTS)], strict=True)
    if [(weights.shape, biases.shape) for weights, biases in layers] != [(s, s[1:]) for s in shapes]:
        raise ValueError("the layers of its encoder do not fit together")
    return layers


class Encoder:
    """Runs on one unbroken stream, and computes each step once."""

    def __init__(self, part: bytes) -> None:
        *self._layers, self._detail, self._outputs = read_layers(part)
        # What each layer read at its last few steps.
        self._pasts = [
            np.zeros((max(lags), len(weights) // len(lags)), np.float32)
            for lags, (weights, _) in zip(LAGS, self._layers, strict=True)
        ]

    def feed(self, observed: Floats, times_s: NDArray[np.float64]) -> Steps:
        (read, levels), count = inputs(observed), len(observed)
        hidden = np.zeros((count, len(self._detail[0])), np.float32)
        for number, (lags, (weights, biases)) in enumerate(zip(LAGS, self._layers, strict=True)):
            seen = np.concatenate((self._pasts[number], read))
            self._pasts[number] = seen[count:]
            hidden += np.concatenate([seen[lags[-1] - lag : len(seen) - lag] for lag in lags], 1).dot(weights)
            hidden += biases
            read = np.maximum(hidden, 0)
            if number == DETAIL_LAYER:
                detail = hidden.dot(self._detail[0]) + self._detail[1]
        outputs = hidden.dot(self._outputs[0]) + self._outputs[1]
        halves = np.concatenate((detail, outputs[:, :HALF_WIDTH]), 1).reshape(count, 2, HALF_WIDTH)
        halves /= np.sqrt(2 * np.vecdot(halves, halves) + 1e-12)[..., None]
        odds = np.exp(np.minimum(np.maximum(outputs[:, HALF_WIDTH:], -40), 40))
        odds /= odds.dot(SAME_OUTPUT)
        parts = halves.reshape(count, EMBEDDING_END), odds, levels[:, None], observed[:, NOISE:]
        return Steps(np.concatenate(parts, 1), times_s)


def rested(steps: Steps, least_rest: int) -> list[bool]:
    """For each step, whether any gesture, known or not, has been over for so many steps."""
    return [sum(rests) >= LEAST_ENDED for rests in steps.rests[:, least_rest:RESTS].tolist()]


def rested_span(steps: Steps, row: int, now: int, least_rest: int) -> slice | None:
    """Of the gesture that is over at `row`, which is step `now`."""
    rests = steps.rests[row, least_rest:RESTS].tolist()
    stop = now - least_rest - round(sum(rest * share for rest, share in enumerate(rests)) / sum(rests))
    length = round(float(LENGTHS[np.convolve(steps.lengths[row], (1, 1.5, 1), "same").argmax()]))
    return slice(max(0, stop - length), stop) if stop > 0 else None
