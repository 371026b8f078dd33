"""Measures the pure tones in a stretch of signal, precisely enough to continue them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Samples

Turns = NDArray[np.float64]  # frequencies, in turns a sample

# A tone stands this far above its band's median, and above the bins just outside its main lobe.
LEAST_PROMINENCE = 16.0
SHOULDER_BINS = np.arange(3, 7)
# In most parts of the stretch, a tone is off its fitted course by less than this share of its power.
STEADY_ERROR = 0.6
MAX_TONES = 32
# Lengths are multiples of this, so that `waves` needs few exponentials.
GRAIN = 32


def quick_length(most: float) -> int:
    """The greatest length up to `most` that has no large prime factor to slow the FFT."""
    lengths = (GRAIN * odd << shift for odd in (1, 3, 5, 7, 9, 15) for shift in range(12))
    return max((length for length in lengths if length <= most), default=GRAIN)


def find_tones(past: Samples, part_length: int, lowest_turns: float) -> tuple[Turns, Samples]:
    """The tones that ran through `past` and still do, and their (tones, receivers) amplitudes after it."""
    length = len(past)
    spectrum: Samples = np.fft.fft(past * _hann(length)[:, None], axis=0, norm="ortho").astype(
        np.complex64, copy=False
    )
    power = _power(spectrum)
    bins = _peaks(power, lowest_turns * length)
    if not len(bins):
        return np.empty(0), spectrum[:0]
    # Under a Hann window, a tone's three strongest bins give its frequency and amplitude exactly.
    below, middle, above = np.sqrt(power[(bins + np.array([[-1], [0], [1]])) % length])
    offset = 2 * (above - below) / (below + 2 * middle + above)
    gain = np.sinc(offset) / (1 - offset**2) * (1 - 2 * (bins % 2))
    at_centre = (spectrum[bins] / gain[:, None]).astype(np.complex64)
    turns = (bins + offset.astype(np.float64)) / length

    # A repeated gesture makes peaks too, but is not there all the time; and a fan may have stopped.
    starts = np.arange(0, length + 1, part_length) - length // 2
    course = at_centre * _phasors(np.outer(starts, turns))[..., None]
    measured = waves(turns, part_length).conj().T @ past.reshape(-1, part_length, past.shape[1]) / part_length
    errors = _power(measured - course[:-1])
    steady = np.sort(errors, axis=0)[len(errors) // 2] < STEADY_ERROR * _power(at_centre)
    present = steady & (errors[-1] < _power(measured[-1]))
    return turns[present], course[-1, present]


def waves(turns: Turns, length: int) -> Samples:
    """(length, tones) of unit amplitude, starting at phase zero."""
    coarse, fine = (_phasors(np.outer(at, turns)) for at in (np.arange(0, length, GRAIN), np.arange(GRAIN)))
    return (coarse[:, None] * fine).reshape(length, len(turns))


def _peaks(power: Floats, lowest_bin: float) -> NDArray[np.intp]:
    length = len(power)
    bands = power.reshape(-1, GRAIN)
    bins = np.flatnonzero(bands > LEAST_PROMINENCE * np.sort(bands)[:, GRAIN // 2, None])
    bins = bins[np.minimum(bins, length - bins) > lowest_bin]
    if not len(bins):
        return bins
    bins = bins[(power[bins] > power[bins - 1]) & (power[bins] >= power[(bins + 1) % length])]
    # The quieter shoulder counts, since another tone may stand on the other.
    left, right = (power[(bins + side * SHOULDER_BINS[:, None]) % length].mean(axis=0) for side in (-1, 1))
    bins = bins[power[bins] > LEAST_PROMINENCE * np.minimum(left, right)]
    strongest: NDArray[np.intp] = bins[np.argsort(-power[bins])[:MAX_TONES]]
    return strongest


def _power(values: Samples) -> Floats:
    """Summed over the receivers."""
    power: Floats = np.abs(values[..., 0]) ** 2
    return power if values.shape[-1] == 1 else power + np.abs(values[..., 1]) ** 2


@lru_cache(maxsize=32)
def _hann(length: int) -> Floats:
    """Scaled so that a tone's bin of an orthonormal FFT holds its amplitude."""
    window: Floats = (2 * np.sin(np.pi * np.arange(length) / length) ** 2 / length**0.5).astype(np.float32)
    return window


def _phasors(turns: Turns) -> Samples:
    phasors: Samples = np.exp(2j * np.pi * turns).astype(np.complex64)
    return phasors
