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
    """A polyphase low-pass filter. Output `n` uses the input up to sample `(n + 1) * factor - 1`."""

    def __init__(self, sample_rate_hz: float, max_doppler_hz: float) -> None:
        self.factor = max(1, int(sample_rate_hz / (RATE_PER_DOPPLER * max_doppler_hz)))
        length = TAPS_PER_PHASE * self.factor
        taps = np.sinc((np.arange(length) - (length - 1) / 2) / self.factor) * np.kaiser(length, KAISER_BETA)
        self._phases = (taps / taps.sum()).reshape(TAPS_PER_PHASE, self.factor).astype(np.complex64)
        self.delay_samples = (length - 1) / 2 if self.factor > 1 else 0.0
        self._held: Samples | None = None

    def feed(self, samples: Samples) -> Samples:
        if self.factor == 1 or not len(samples):
            return samples
        overlap = TAPS_PER_PHASE - 1
        if self._held is None:
            # Starting from zeros would turn the sensor's offset into a click.
            self._held = np.repeat(samples[:1], overlap * self.factor, axis=0)
        joined = np.concatenate((self._held, samples))
        rows = len(joined) // self.factor
        count = rows - overlap
        self._held = joined[count * self.factor :].copy()
        out = np.empty((count, joined.shape[1]), np.complex64)
        for receiver, channel in enumerate(joined[: rows * self.factor].T):
            products = self._phases @ np.ascontiguousarray(channel).reshape(rows, self.factor).T
            # Row k belongs to the output k steps earlier: a skewed view lines them up.
            step = products.itemsize
            skewed = np.ndarray((TAPS_PER_PHASE, count), np.complex64, products, 0, ((rows + 1) * step, step))
            out[:, receiver] = skewed.sum(axis=0)
        return out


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
        self._bank = filter_bank(self.length, side_bins, transform)
        speeds_mps = np.arange(1, side_bins + 1) * bin_hz * stream.wavelength_m / 2
        self.velocities_mps: Floats = np.concatenate((-speeds_mps[::-1], speeds_mps)).astype(np.float32)
        self._held: Floats = np.empty((2, stream.receivers, 0), np.float32)

    def feed(self, samples: Samples) -> tuple[Spectra, NDArray[np.bool_]]:
        """The new frames, and which of them hold nothing but zeros."""
        joined = np.empty((2, samples.shape[1], self._held.shape[2] + len(samples)), np.float32)
        np.concatenate((self._held, (samples.real.T, samples.imag.T)), axis=2, out=joined)
        count = max(0, (joined.shape[2] - self.length) // self.hop + 1)
        self._held = joined[..., count * self.hop :].copy()
        part, receiver, sample = joined.strides
        shape = (2, count, joined.shape[1], self.length)
        frames: Floats = np.ndarray(shape, np.float32, joined, 0, (part, self.hop * sample, receiver, sample))
        # The bank ignores offsets only to rounding; a large one is better gone beforehand.
        rows = np.subtract(frames, frames[..., :1], order="C").reshape(-1, self.length)
        # I and Q go through the bank apart, which gives the bins of retreat at no extra cost.
        half = self._bank.shape[1]
        of_i, of_q = (rows @ self._bank.view(np.float32)).view(np.complex64).reshape(*shape[:3], half)
        of_q *= 1j
        spectra = np.empty((*shape[1:3], 2 * half), np.complex64)
        np.add(of_i, of_q, out=spectra[..., half:])
        np.conjugate((of_i - of_q)[..., ::-1], out=spectra[..., :half])
        return spectra, (frames[0, :, 0, 0] == 0) & (spectra[:, 0, 0] == 0)
