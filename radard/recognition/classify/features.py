"""A motion as the network's input, the same in m/s whatever the carrier and sample rate."""

from typing import Annotated

import msgspec
import numpy as np

from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.log_snr import KNEE_MPS, ROWS, TOP_MPS, log_snr, regridding, stretch
from radard.recognition.motion.motion import STRETCHES_AFTER, STRETCHES_BEFORE, Motion
from radard.stream import MAX_RECEIVERS, Floats

SMALLEST_SIDE = 16
LARGEST_SIDE = 1024
# An echo this far above the noise gives a phase that is half trusted.
HALF_TRUSTED_SNR = 20.0

Side = Annotated[int, msgspec.Meta(ge=SMALLEST_SIDE, le=LARGEST_SIDE)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Grid(msgspec.Struct, frozen=True):
    """The network's input: `speeds` rows either way up to `top_mps`, at `times` points of a motion."""

    speeds: Side
    times: Side
    top_mps: Positive
    # Rows are evenly spaced below this speed, and in even ratios above it.
    knee_mps: Positive
    # Whether it also sees what moved before the motion and after it.
    surroundings: bool = False


# The input of an imported network, and of format 2's encoder.
EXCHANGE_GRID = Grid(ROWS, 32, TOP_MPS, KNEE_MPS, surroundings=True)


def columns(grid: Grid, receivers: int) -> int:
    return grid.speeds + 2 * (MAX_RECEIVERS if grid.surroundings else receivers) - 1


def rows(grid: Grid) -> int:
    return grid.times + grid.surroundings * len(STRETCHES_BEFORE + STRETCHES_AFTER)


def features(motion: Motion, grid: Grid) -> tuple[Floats, float]:
    """The motion stretched to (times, columns), and the seconds that this covers.

    The columns are the spectrogram's rows, in nepers of power over the noise; the speed of the main
    echo; and for each further receiver, how fast its phase turns against the first's, and its strength.
    Where the grid asks for the motion's surroundings, they follow as further rows.
    """
    frames = motion.frames
    power = np.abs(frames.spectra) ** 2
    # The median over time; np.median would import 2 MB for it.
    ranked = np.sort(frames.noise.min(axis=2), axis=0)
    white = (ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2])[:, None] / 2
    regrid = regridding(frames.velocities_mps.tobytes(), grid.speeds, grid.top_mps, grid.knee_mps)
    parts = [log_snr(power, frames.noise, white, regrid), motion.tracks.mean(axis=1)]
    stacked = np.column_stack(parts + _between_receivers(frames, power / frames.noise)).astype(np.float32)
    seen = np.zeros((rows(grid), columns(grid, power.shape[1])), np.float32)
    seen[: grid.times, : stacked.shape[1]] = stretch(stacked, grid.times)
    if grid.surroundings:
        seen[grid.times :, : grid.speeds] = motion.surroundings
    return seen, len(frames) * frames.hop_s


def _between_receivers(frames: Frames, snr: Floats) -> list[Floats]:
    """Only changes of phase and strength count, since cables and gains add a constant to each."""
    if snr.shape[1] == 1:
        return []
    clear = np.maximum(snr - 4, 0)
    strength = clear.sum(axis=-1)
    spectra = frames.spectra * np.sqrt(clear / (snr + 1e-6) / frames.noise)
    cross = (spectra[:, 1:] * spectra[:, :1].conj()).sum(axis=-1)
    trust = np.abs(cross) / (np.abs(cross) + HALF_TRUSTED_SNR)
    turn = np.angle(cross[1:] * cross[:-1].conj()) * trust[1:] * trust[:-1]
    # The difference between the two paths grows at this rate as the hand moves sideways.
    across_mps = np.pad(turn * frames.wavelength_m / (2 * np.pi * frames.hop_s), ((1, 1), (0, 0)))
    ratio = np.log((strength[:, 1:] + 1) / (strength[:, :1] + 1))
    usual = (ratio * trust).sum(axis=0) / (trust.sum(axis=0) + 1e-6)
    return [(across_mps[1:] + across_mps[:-1]) / 2, (ratio - usual) * trust]
