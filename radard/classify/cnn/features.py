"""A motion as the network's input, the same in m/s whatever the carrier and sample rate."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radard.classify.cnn.description import Grid
from radard.front_end.frames import Frames
from radard.motion.envelopes import tracks
from radard.motion.motion import Motion
from radard.stream import Floats

# An echo this far above the noise gives a phase that is half trusted.
TRUSTED_SNR = 20.0


def row_speeds_mps(grid: Grid) -> Floats:
    reach = np.arcsinh(grid.top_mps / grid.knee_mps)
    speeds: Floats = grid.knee_mps * np.sinh(np.linspace(-reach, reach, grid.speeds)).astype(np.float32)
    return speeds


def columns(grid: Grid, receivers: int) -> int:
    return grid.speeds + 2 * receivers - 1


def features(motion: Motion, grid: Grid) -> tuple[Floats, float]:
    """The motion stretched to (times, columns), and the seconds that this covers.

    The columns are the spectrogram's rows, in nepers of power over the noise; the speed of the main
    echo; and for each further receiver, how fast its phase turns against the first's, and its strength.
    """
    frames = motion.frames
    snr = frames.snr
    # The floor of a bin also rises with slow motion, so only half of it is taken out, in decibels.
    # The median over time; np.median would import 2 MB for it.
    ranked = np.sort(frames.noise.min(axis=2), axis=0)
    white = (ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2])[:, None] / 2
    excess = ((snr * np.sqrt(frames.noise / white)).mean(axis=1) - 1) @ _regridding(
        frames.velocities_mps.tobytes(), grid
    )
    picture = np.log(np.maximum(excess + 1, 0.1))
    parts = [picture, tracks(frames).mean(axis=1), *_between_receivers(frames, snr)]
    stretched = _stretching(len(frames), grid.times) @ np.column_stack(parts).astype(np.float32)
    return stretched, len(frames) * frames.hop_s


@lru_cache(maxsize=64)
def _stretching(frames: int, times: int) -> Floats:
    """(times, frames)"""
    return _resampling((np.arange(frames) + 0.5) / frames, (np.arange(times) + 0.5) / times).T


@lru_cache(maxsize=32)
def _regridding(velocities: bytes, grid: Grid) -> Floats:
    """(bins, rows). Rows too fast for the sensor get nothing."""
    return _resampling(np.frombuffer(velocities, np.float32), row_speeds_mps(grid))


def _resampling(old: NDArray[np.floating], new: NDArray[np.floating]) -> Floats:
    """(old, new): interpolates where the new places are the closer, and averages where the old are."""
    widths = np.maximum(np.gradient(old)[:, None] if len(old) > 1 else 1, np.gradient(new))
    weights = np.maximum(1 - np.abs(old[:, None] - new) / widths, 0)
    resampling: Floats = (weights / np.maximum(weights.sum(axis=0), 0.5)).astype(np.float32)
    return resampling


def _between_receivers(frames: Frames, snr: Floats) -> list[Floats]:
    """Only changes of phase and strength count, since cables and gains add a constant to each."""
    if snr.shape[1] == 1:
        return []
    clear = np.maximum(snr - 4, 0)
    strength = clear.sum(axis=-1)
    spectra = frames.spectra * np.sqrt(clear / (snr + 1e-6) / frames.noise)
    cross = (spectra[:, 1:] * spectra[:, :1].conj()).sum(axis=-1)
    trust = np.abs(cross) / (np.abs(cross) + TRUSTED_SNR)
    turn = np.angle(cross[1:] * cross[:-1].conj()) * trust[1:] * trust[:-1]
    # The difference between the two paths grows at this rate as the hand moves sideways.
    across_mps = np.pad(turn * frames.wavelength_m / (2 * np.pi * frames.hop_s), ((1, 1), (0, 0)))
    ratio = np.log((strength[:, 1:] + 1) / (strength[:, :1] + 1))
    usual = (ratio * trust).sum(axis=0) / (trust.sum(axis=0) + 1e-6)
    return [(across_mps[1:] + across_mps[:-1]) / 2, (ratio - usual) * trust]
