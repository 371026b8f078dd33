"""The papers' time-frequency pictures of a clip."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from scipy import fft, signal

from radard.recognition.front_end.stft import max_doppler_hz
from radard.stream import Floats, Samples, StreamFormat
from radard.tools.study.segments import PAPER_FRAME_S, Segment

FRAMES = 100
IMAGE_SIDE = 100
# Any deeper, and the level of the noise decides which images look alike.
IMAGE_RANGE_DB = 25.0
LONG_FRAME_S = 1.0
LONG_HOP_S = 0.1
MORLET = "cmor1.5-1.0"


@dataclass(frozen=True)
class PaperSpectrogram:
    # Shape (receivers, 2, frames, bins): toward, then away, each from the first bin above rest outward.
    power: Floats
    bin_mps: float


Transform = Callable[[Segment], PaperSpectrogram]


def top_doppler_hz(stream: StreamFormat) -> float:
    return min(max_doppler_hz(stream), stream.sample_rate_hz / 2)


def top_speed_mps(stream: StreamFormat) -> float:
    return top_doppler_hz(stream) * stream.wavelength_m / 2


def narrowed(samples: Samples, stream: StreamFormat) -> tuple[Samples, float]:
    """The samples at the lowest rate that holds a hand's Doppler, and that rate."""
    count = min(
        len(samples),
        fft.next_fast_len(round(len(samples) * 2 * top_doppler_hz(stream) / stream.sample_rate_hz)),
    )
    return signal.resample(samples, count), stream.sample_rate_hz * count / len(samples)


def short_stft(clip: Segment) -> PaperSpectrogram:
    """The envelope paper's: rectangular frames of 0.16 s, padded to twice their length."""
    length = round(PAPER_FRAME_S * clip.format.sample_rate_hz)
    return _stft(clip.samples(), clip.format, np.ones(length, np.float32), 2 * length, FRAMES)


def long_stft(clip: Segment) -> PaperSpectrogram:
    """The CNN paper's: frames of 1 s, centred on every 0.1 s of the clip."""
    window = signal.get_window("hann", round(LONG_FRAME_S * clip.format.sample_rate_hz)).astype(np.float32)
    frames = round(clip.window_s / LONG_HOP_S) + 1
    return _stft(clip.samples(LONG_FRAME_S / 2), clip.format, window, len(window), frames)


def scalogram(clip: Segment) -> PaperSpectrogram:
    """The CNN paper's alternative: a Morlet transform, with its scales turned into even steps of speed."""
    samples, rate_hz = narrowed(clip.echo(), clip.format)
    bins = IMAGE_SIDE // 2
    # A sampled wavelet aliases as it nears half the rate, so double the rate.
    samples, rate_hz = signal.resample(samples, 2 * len(samples)), 2 * rate_hz
    frequencies_hz = np.arange(1, bins + 1) * top_doppler_hz(clip.format) / bins
    sides = np.stack((samples.T, samples.T.conj()), axis=1)
    scales = pywt.frequency2scale(MORLET, frequencies_hz / rate_hz)
    power = np.abs(pywt.cwt(sides, scales, MORLET, method="fft")[0]) ** 2
    return PaperSpectrogram(power.transpose(1, 2, 3, 0).astype(np.float32), top_speed_mps(clip.format) / bins)


def image(spectrogram: PaperSpectrogram, top_mps: float) -> NDArray[np.uint8]:
    """Grey levels of shape (receivers, 100 times, 100 speeds from -top to top), in dB below the peak."""
    power = spectrogram.power[..., : round(top_mps / spectrogram.bin_mps)]
    power = np.concatenate((power[:, 1, :, ::-1], power[:, 0]), axis=-1)
    size = (IMAGE_SIDE, IMAGE_SIDE)
    power = np.array([Image.fromarray(plane).resize(size, Image.Resampling.BILINEAR) for plane in power])
    level_db = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-9))
    grey: NDArray[np.uint8] = (255 * np.clip(1 + level_db / IMAGE_RANGE_DB, 0, 1)).round().astype(np.uint8)
    return grey


def _stft(
    samples: Samples, stream: StreamFormat, window: Floats, points: int, count: int
) -> PaperSpectrogram:
    starts = np.linspace(0, len(samples) - len(window), count).round().astype(int)
    frames = sliding_window_view(samples.T, len(window), axis=1)[:, starts]
    # What stands still would leak over everything that moves.
    spectra = fft.fft((frames - frames.mean(axis=-1, keepdims=True)) * window, points)
    bin_hz = stream.sample_rate_hz / points
    bins = min((points - 1) // 2, int(top_doppler_hz(stream) / bin_hz))
    sides = np.stack((spectra[..., 1 : bins + 1], spectra[..., : -bins - 1 : -1]), axis=1)
    return PaperSpectrogram(np.abs(sides) ** 2, bin_hz * stream.wavelength_m / 2)
