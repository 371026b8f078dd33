"""Lowers the sample rate to what a hand needs, and takes the short-time transform."""

from collections.abc import Callable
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


def sliding_windows(
    held: Samples, samples: Samples, length: int, hop: int, multiple: int = 1
) -> tuple[Samples, Samples]:
    """A (windows, receivers, length) view of the two end to end, and what to hold for the next ones."""
    joined = np.ascontiguousarray(np.concatenate((held, samples)), np.complex64)
    total, receivers = joined.shape
    count, (sample, receiver) = max(0, (total - length) // hop + 1) // multiple * multiple, joined.strides
    # sliding_window_view takes longer than all the arithmetic on a live block.
    shape, strides = (count, receivers, length), (hop * sample, receiver, sample)
    return np.ndarray(shape, np.complex64, joined, 0, strides), joined[count * hop :].copy()


Transform = Literal["stft", "wavelet"]
Spectra = NDArray[np.complex64]  # (frames, receivers, bins)

HOP_S = 0.02
# Frames are made, and read, in steps of this many.
STEP_FRAMES = 2
MAX_SPEED_MPS = 4.0
# A longer wave needs a longer frame to resolve the same speed, yet a hand keeps accelerating.
FRAME_S_AT_5_MM = 0.064
FRAME_GROWTH = 0.4
WAVELET_CYCLES = 6


def max_doppler_hz(stream: StreamFormat) -> float:
    return 2 * MAX_SPEED_MPS / stream.wavelength_m


def _positions(length: int) -> NDArray[np.float64]:
    """Of a frame's samples, from its middle, in frames."""
    return (np.arange(length) - (length - 1) / 2) / length


class Fourier:
    """Under a Hann window. Each bin is blind to a constant, with unit gain for white noise."""

    def __init__(self, length: int, cycles: NDArray[np.int_]) -> None:
        window = np.cos(np.pi * _positions(length)) ** 2
        self._window, self._side = window.astype(np.complex64), len(cycles) // 2
        # Phases count from the frame's middle.
        phases = np.exp(1j * np.pi * cycles * (length - 1) / length)
        # A constant reaches only the two slowest bins, with half its size. Taking it out lowers their noise.
        self._slowest = slice(self._side - 1, self._side + 1)
        self._leaks = (0.5 / phases[self._slowest]).astype(np.complex64)
        energies = np.full(len(cycles), window @ window)
        energies[self._slowest] *= 7 / 12
        self._gains = (phases * np.sqrt(length / energies)).astype(np.complex64)

    def __call__(self, frames: Spectra) -> Spectra:
        frames *= self._window
        # Only with a norm does numpy keep to single precision, which is several times as quick.
        every = np.fft.fft(frames, norm="ortho").astype(np.complex64, copy=False)
        spectra = np.concatenate((every[..., -self._side :], every[..., 1 : self._side + 1]), axis=-1)
        spectra[..., self._slowest] -= every[..., :1] * self._leaks
        spectra *= self._gains
        return spectra


class Wavelets:
    """Each holds a fixed number of cycles, until it would outgrow the frame."""

    def __init__(self, length: int, cycles: NDArray[np.int_]) -> None:
        positions, widths = _positions(length)[:, None], np.minimum(1, WAVELET_CYCLES / abs(cycles))
        windows = np.cos(np.pi * np.clip(positions / widths, -0.5, 0.5)) ** 2
        bank = windows * np.exp(-2j * np.pi * positions * cycles)
        bank -= windows * bank.sum(axis=0) / windows.sum(axis=0)
        self._bank = (bank / np.linalg.norm(bank, axis=0)).astype(np.complex64)

    def __call__(self, frames: Spectra) -> Spectra:
        return np.tensordot(frames, self._bank, 1)


@lru_cache(maxsize=8)
def filter_bank(length: int, side_bins: int, transform: Transform) -> Callable[[Spectra], Spectra]:
    """From frames of samples, which it may overwrite, to their spectra."""
    return (Fourier if transform == "stft" else Wavelets)(length, np.r_[-side_bins:0, 1 : side_bins + 1])


class Stft:
    """Bins run from the fastest retreat to the fastest approach, mirror-symmetric, with none at rest."""

    def __init__(self, stream: StreamFormat, rate_hz: float, transform: Transform) -> None:
        frame_s = FRAME_S_AT_5_MM * (stream.wavelength_m / 0.005) ** FRAME_GROWTH
        self.length = max(8, round(frame_s * rate_hz))
        self.hop, self.step_frames = round(HOP_S * rate_hz), STEP_FRAMES
        bin_hz = rate_hz / self.length
        side_bins = min((self.length - 1) // 2, int(max_doppler_hz(stream) / bin_hz))
        self._bank = filter_bank(self.length, side_bins, transform)
        speeds_mps = np.arange(1, side_bins + 1) * bin_hz * stream.wavelength_m / 2
        self.velocities_mps: Floats = np.concatenate((-speeds_mps[::-1], speeds_mps)).astype(np.float32)
        self._held: Samples = np.empty((0, stream.receivers), np.complex64)

    def feed(self, samples: Samples) -> tuple[Spectra, list[int]]:
        """The frames of the new steps, and the indices of those that hold nothing but zeros."""
        frames, self._held = sliding_windows(self._held, samples, self.length, self.hop, self.step_frames)
        if not len(frames):
            return np.empty((*frames.shape[:2], len(self.velocities_mps)), np.complex64), []
        # The bank ignores offsets only to rounding; a large one is better gone beforehand.
        spectra = self._bank(np.subtract(frames, frames[..., :1], order="C"))
        if all(spectra[:, 0, 0].tolist()):
            return spectra, []
        return spectra, np.flatnonzero((frames[:, 0, 0].real == 0) & (spectra[:, 0, 0] == 0)).tolist()
