"""The incremental short-time transform, as one matrix product a block."""

from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Samples, StreamFormat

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
