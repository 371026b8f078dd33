"""The spectrogram as networks see it: the same rows of speed, whatever the carrier and the sample rate."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats

# Stored models depend on these, so a change needs a new model format.
ROWS = 48
TOP_MPS = 3.5
KNEE_MPS = 0.25


def row_speeds_mps(rows: int = ROWS, top_mps: float = TOP_MPS, knee_mps: float = KNEE_MPS) -> Floats:
    """Evenly spaced below the knee, and in even ratios above it."""
    reach = np.arcsinh(top_mps / knee_mps)
    speeds: Floats = knee_mps * np.sinh(np.linspace(-reach, reach, rows)).astype(np.float32)
    return speeds


@lru_cache(maxsize=32)
def regridding(velocities: bytes, *grid: float) -> Floats:
    """(bins, rows) for `row_speeds_mps(*grid)`. Rows too fast for the sensor get nothing."""
    return resampling(np.frombuffer(velocities, np.float32), row_speeds_mps(*grid))  # type: ignore[arg-type]


def resampling(old: NDArray[np.floating], new: NDArray[np.floating]) -> Floats:
    """(old, new): interpolates where the new places are the closer, and averages where the old are."""
    widths = np.maximum(np.gradient(old)[:, None] if len(old) > 1 else 1, np.gradient(new))
    weights = np.maximum(1 - np.abs(old[:, None] - new) / widths, 0)
    matrix: Floats = (weights / np.maximum(weights.sum(axis=0), 0.5)).astype(np.float32)
    return matrix


@lru_cache(maxsize=256)
def _stretching(old: int, new: int) -> Floats:
    return resampling((np.arange(old) + 0.5) / old, (np.arange(new) + 0.5) / new).T


def stretch(values: Floats, length: int) -> Floats:
    """Evenly, along the first axis."""
    return _stretching(len(values), length) @ values


def log_snr(power: Floats, noise: Floats, white: Floats, regrid: Floats) -> Floats:
    """(frames, rows), in nepers of power over the noise.

    The floor of a bin also rises with slow motion, so it counts only half, in decibels, and `white` the rest.
    """
    snr = np.sqrt(noise)
    snr *= np.sqrt(white)
    np.divide(power, snr, out=snr)
    excess = snr[:, 0] if snr.shape[1] == 1 else snr.mean(axis=1)
    excess -= 1
    levels: Floats = np.log(np.maximum(excess.dot(regrid) + 1, 0.1))
    return levels
