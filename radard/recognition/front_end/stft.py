"""Lowers the sample rate to what a hand needs, and takes the short-time transform."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Samples, StreamFormat

# The filter passes 0.4 of the new rate and stops 0.6, about 50 dB down.
RATE_PER_DOPPLER = 2.5
TAPS_PER_PHASE = 16
KAISER_BETA = 4.8


class Decimator:
    """A low-pass filter. Output `n` uses the input up to sample `(n + 1) * factor - 1`."""

    def __init__(self, sample_rate_hz: float, max_doppler_hz: float) -> None:
        self.factor = max(1, int(sample_rate_hz / (RATE_PER_DOPPLER * max_doppler_hz)))
        length = TAPS_PER_PHASE * self.factor
        taps = np.sinc((np.arange(length) - (length - 1) / 2) / self.factor) * np.kaiser(length, KAISER_BETA)
        self._taps = (taps / taps.sum()).astype(np.complex64)
        self.delay_samples = (length - 1) / 2 if self.factor > 1 else 0.0
        self._held: Samples | None = None

    def feed(self, samples: Samples) -> Samples:
        if self.factor == 1 or not len(samples):
            return samples
        if self._held is None:
            # Starting from zeros would turn the sensor's offset into a click.
            self._held = np.repeat(samples[:1], len(self._taps) - self.factor, axis=0)
        windows, self._held = sliding_windows(self._held, samples, len(self._taps), self.factor)
        filtered: Samples = np.vecdot(self._taps, windows)
        return filtered


def sliding_windows(held: Samples, samples: Samples, length: int, hop: int) -> tuple[Samples, Samples]:
    """A (windows, receivers, length) view of the two end to end, and what to hold for the next ones."""
    joined = np.ascontiguousarray(np.concatenate((held, samples)), np.complex64)
    total, receivers = joined.shape
    count, (sample, receiver) = max(0, (total - length) // hop + 1), joined.strides
    # sliding_window_view takes longer than all the arithmetic on a live block.
    shape, strides = (count, receivers, length), (hop * sample, receiver, sample)
    return np.ndarray(shape, np.complex64, joined, 0, strides), joined[count * hop :].copy()


Transform = Literal["stft", "wavelet"]
Spectra = NDArray[np.complex64]  # (frames, receivers, bins)

HOP_S = 0.02
MAX_SPEED_MPS = 4.0
# A longer wave needs a longer frame to resolve the same speed, yet a hand keeps accelerating.
FRAME_S_AT_5_MM = 0.064
FRAME_GROWTH = 0.4
WAVELET_CYCLES = 6


def max_doppler_hz(stream: StreamFormat) -> float:
    return 2 * MAX_SPEED_MPS / stream.wavelength_m


@lru_cache(maxsize=8)
def filter_bank(length: int, side_bins: int, transform: Transform) -> NDArray[np.complex64]:
    """A column for each bin of approach, blind to a constant and with unit gain for white noise."""
    position = (np.arange(length)[:, None] - (length - 1) / 2) / length
    cycles = np.arange(1, side_bins + 1)
    # A wavelet holds a fixed number of cycles, until it would outgrow the frame.
    width = np.minimum(1, WAVELET_CYCLES / cycles) if transform == "wavelet" else 1
    window = np.cos(np.pi * np.clip(position / width, -0.5, 0.5)) ** 2
    bank = window * np.exp(-2j * np.pi * position * cycles)
    bank -= window * bank.sum(axis=0) / window.sum(axis=0)
    unit_bank: NDArray[np.complex64] = (bank / np.linalg.norm(bank, axis=0)).astype(np.complex64)
    return unit_bank


class Stft:
    """Bins run from the fastest retreat to the fastest approach, mirror-symmetric, with none at rest."""

    def __init__(self, stream: StreamFormat, rate_hz: float, transform: Transform) -> None:
        frame_s = FRAME_S_AT_5_MM * (stream.wavelength_m / 0.005) ** FRAME_GROWTH
        self.length = max(8, round(frame_s * rate_hz))
        self.hop = round(HOP_S * rate_hz)
        bin_hz = rate_hz / self.length
        side_bins = min((self.length - 1) // 2, int(max_doppler_hz(stream) / bin_hz))
        self._bank = filter_bank(self.length, side_bins, transform).view(np.float32)
        speeds_mps = np.arange(1, side_bins + 1) * bin_hz * stream.wavelength_m / 2
        self.velocities_mps: Floats = np.concatenate((-speeds_mps[::-1], speeds_mps)).astype(np.float32)
        self._held: Samples = np.empty((0, stream.receivers), np.complex64)

    def feed(self, samples: Samples) -> tuple[Spectra, list[int]]:
        """The new frames, and the indices of those that hold nothing but zeros."""
        frames, self._held = sliding_windows(self._held, samples, self.length, self.hop)
        count, receivers, half = *frames.shape[:2], self._bank.shape[1] // 2
        spectra = np.empty((count, receivers, 2 * half), np.complex64)
        if not count:
            return spectra, []
        # I and Q go through the bank apart, which gives the bins of retreat at no extra cost.
        parts = frames[..., None].view(np.float32).transpose(3, 0, 1, 2)
        # The bank ignores offsets only to rounding; a large one is better gone beforehand.
        rows = np.subtract(parts, parts[..., :1], order="C").reshape(-1, self.length)
        products = rows.dot(self._bank).view(np.complex64).reshape(2, count, receivers, half)
        of_i, of_q = products[0], products[1] * 1j
        np.add(of_i, of_q, out=spectra[..., half:])
        np.conjugate(of_i - of_q, out=spectra[..., half - 1 :: -1])
        if np.count_nonzero(spectra[:, 0, 0]) == count:
            return spectra, []
        return spectra, np.flatnonzero((parts[0, :, 0, 0] == 0) & (spectra[:, 0, 0] == 0)).tolist()
