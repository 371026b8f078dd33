"""A small causal network that describes each 40 ms of the spectrogram: what the hand does, and since when.

It has learned from the simulator alone, among other people, machines and noise, so it needs no stillness.
Stored templates depend on the layout here, so a change needs a new model format.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radard.recognition.arrays import read_arrays
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.log_snr import ROWS, row_speeds_mps
from radard.stream import Floats

STEP_FRAMES = 2
STEP_S = 0.04
# For each layer, the steps back at which it reads the one before.
LAGS = ((0, 1), *((0, lag, 2 * lag) for lag in (1, 2, 4, 8, 16, 32)), (0,))
# An embedding has two halves of this width. The detail comes from an early layer, which sees a third of
# a second. The context comes from the last, which sees five seconds.
HALF_WIDTH, DETAIL_LAYER = 48, 2
# The classes of the other outputs: what moves; for how many steps a gesture has been over, or that none
# has just ended; and how many steps it has taken.
NOTHING, HAND, GESTURE = STATES = range(3)
RESTS = 10
LENGTHS = np.geomspace(2, 140, 24, dtype=np.float32)
# The columns that `observe` gives after a step's spectrogram rows.
TURN, STEADY, ACROSS, BALANCE, WAVELENGTH, TWO_RECEIVERS, ONE_CHANNEL, NOISE, OBSERVED = range(96, 105)
OUTPUTS = (HALF_WIDTH, len(STATES), RESTS + 1, len(LENGTHS))
# What it was trained on. Beyond them, it takes the nearest.
WAVELENGTHS_M = (0.0037, 0.063)
# Slower echoes count less toward the level, since even a still hand has strong ones.
LEVEL_WEIGHTS = np.minimum(np.square(row_speeds_mps() / 0.15), 1)
# An echo this far above the noise gives a phase that is half trusted.
TRUSTED_SNR = 60.0
# The probability from which a motion has ended.
LEAST_ENDED = 0.25


@dataclass(frozen=True)
class Steps:
    """The encoder's outputs, with a row for each step."""

    embeddings: Floats
    # Probabilities.
    states: Floats
    rests: Floats
    lengths: Floats
    # In nepers: the strongest moving echo over the noise, and the noise in the sensor's own units.
    levels: Floats
    times_s: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def observe(frames: Frames) -> Floats:
    """A row for each step, of frames that make whole steps or have one over."""
    count, receivers = len(frames) // STEP_FRAMES, frames.spectra.shape[1]
    rows = np.zeros((count, OBSERVED), np.float32)
    rows[:, :TURN] = frames.log_snr[: count * STEP_FRAMES].reshape(count, TURN)
    noise = frames.noise[1::STEP_FRAMES]
    first, second = frames.spectra[: count * STEP_FRAMES : STEP_FRAMES], frames.spectra[1::STEP_FRAMES]
    first, second = (np.divide(each, np.sqrt(noise), dtype=np.complex64) for each in (first, second))
    # The echo's phase resolves far slower speeds than a bin does.
    rows[:, TURN], rows[:, STEADY] = _turn(np.vecdot(first, second).sum(axis=1), TRUSTED_SNR)
    if receivers > 1:
        # The receivers' phases part as the hand moves across the beam.
        crosses = np.vecdot(first[:, 0], first[:, 1]).conj() * np.vecdot(second[:, 0], second[:, 1])
        rows[:, ACROSS] = _turn(crosses, TRUSTED_SNR**2)[0]
        power = np.vecdot(second, second).real + TRUSTED_SNR
        rows[:, BALANCE] = 0.5 * np.log(power[:, 1] / power[:, 0])
    wavelength_m = min(max(frames.wavelength_m, WAVELENGTHS_M[0]), WAVELENGTHS_M[1])
    rows[:, WAVELENGTH:NOISE] = math.log(wavelength_m / 0.016), receivers - 1, not frames.quadrature
    rows[:, NOISE] = np.log(noise[:, 0].min(axis=1) + 1e-30)
    return rows


def _turn(products: NDArray[np.complex64], trusted: float) -> tuple[Floats, Floats]:
    """Their angles, with the small ones spread out, and their cosines. Both fade to zero in noise."""
    size = np.abs(products)
    angles: Floats = np.arcsinh(5 * np.angle(products)) * size / (2 * (size + trusted))
    return angles, np.divide(products.real, size + trusted, dtype=np.float32)


def inputs(observed: Floats) -> tuple[Floats, Floats]:
    """The network's input, with the spectrum's shape apart from its strength, and `Steps.levels`."""
    log_snr = observed[:, :TURN]
    amplitudes = np.exp((log_snr[:, :ROWS] + log_snr[:, ROWS:]) / 4)
    shape = 2 * amplitudes / (amplitudes.max(axis=1, keepdims=True) + 4)
    levels = np.column_stack(
        (np.log((np.square(amplitudes) * LEVEL_WEIGHTS).max(axis=1)), observed[:, NOISE])
    )
    return np.concatenate((log_snr / 4, shape, observed[:, TURN:NOISE]), axis=1), levels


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
        outputs = np.empty((count, HALF_WIDTH + sum(OUTPUTS)), np.float32)
        hidden = np.zeros((count, len(self._detail[0])), np.float32)
        for number, (lags, (weights, biases)) in enumerate(zip(LAGS, self._layers, strict=True)):
            seen = np.concatenate((self._pasts[number], read))
            self._pasts[number] = seen[count:]
            hidden += (
                np.concatenate([seen[lags[-1] - lag : len(seen) - lag] for lag in lags], axis=1) @ weights
            )
            hidden += biases
            read = np.maximum(hidden, 0)
            if number == DETAIL_LAYER:
                outputs[:, :HALF_WIDTH] = hidden @ self._detail[0] + self._detail[1]
        outputs[:, HALF_WIDTH:] = hidden @ self._outputs[0] + self._outputs[1]
        halves = outputs[:, : 2 * HALF_WIDTH].reshape(count, 2, HALF_WIDTH)
        halves = halves / np.sqrt(2 * np.vecdot(halves, halves) + 1e-12)[..., None]
        odds = np.exp(outputs[:, 2 * HALF_WIDTH :].clip(-40, 40))
        edges = (0, OUTPUTS[1], OUTPUTS[1] + OUTPUTS[2])
        odds /= np.add.reduceat(odds, edges, axis=1).repeat(OUTPUTS[1:], axis=1)
        states, rests, lengths = odds[:, : edges[1]], odds[:, edges[1] : edges[2]], odds[:, edges[2] :]
        return Steps(halves.reshape(count, 2 * HALF_WIDTH), states, rests, lengths, levels, times_s)


def ended(steps: Steps, row: int, now: int, least_rest: int) -> slice | None:
    """The span of any gesture, known or not, that is over by so many steps at `row`, which is step `now`."""
    rests = steps.rests[row, least_rest:RESTS].tolist()
    if sum(rests) < LEAST_ENDED:
        return None
    stop = now - least_rest - round(sum(rest * share for rest, share in enumerate(rests)) / sum(rests))
    length = round(float(LENGTHS[np.convolve(steps.lengths[row], (1, 1.5, 1), "same").argmax()]))
    return slice(max(0, stop - length), stop) if stop > 0 else None
