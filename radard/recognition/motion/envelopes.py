"""Curves and numbers that sum up a spectrogram, in metres per second."""

import numpy as np

from radard.recognition.front_end.frames import Frames, evidence
from radard.stream import Floats

# An envelope leaves this share of its side's evidence outside, and any stray bin of noise.
# The further out a stray bin lies, the more harm it would do.
OUTSIDE_SHARE = 0.1
LEAST_OUTSIDE = 0.8
OUTSIDE_PER_MPS = 1.0
# A track follows the bins above this, and sinks to zero as their sum falls under the second.
TRACK_SNR = 4.0
TRACK_PRIOR_SNR = 10.0


def frame_evidence(frames: Frames) -> Floats:
    """(frames, bins): the evidence of motion, averaged over the receivers."""
    found: Floats = evidence(np.abs(frames.spectra) ** 2, frames.noise)
    return found


def envelopes(frames: Frames, found: Floats | None = None) -> tuple[Floats, Floats]:
    """The upper (toward, positive) and lower (away, negative) envelopes, from the frames' evidence."""
    found = frame_evidence(frames) if found is None else found
    half = len(frames.velocities_mps) // 2
    inward = np.stack((found[:, : half - 1 : -1], found[:, :half])).cumsum(axis=-1)
    total = inward[..., -1:]
    stray = LEAST_OUTSIDE - OUTSIDE_PER_MPS * frames.velocities_mps[:half]
    bins = np.count_nonzero(inward > np.maximum(OUTSIDE_SHARE * total, stray), axis=-1)
    # A side with next to no evidence fades to zero, where a threshold would make it jump.
    upper, lower = (bins * frames.velocities_mps[half] * (1 - np.exp(-((total[..., 0] / 2) ** 2)))).astype(
        np.float32
    )
    return upper, -lower


def tracks(frames: Frames) -> Floats:
    """(frames, receivers): the speed of the main echo, from how fast its phase turns.

    This resolves far less than a bin, which slow hands at long wavelengths need. Two receivers'
    mean is the speed toward the sensor, and their difference follows the speed across it.
    """
    radians_per_mps = np.float32(4 * np.pi * frames.hop_s / frames.wavelength_m)
    turn = frames.spectra[1:] * frames.spectra[:-1].conj()
    weight = np.maximum(np.abs(turn) / frames.noise[1:] - TRACK_SNR, 0)
    # Most bins hold nothing, and angles are slow to take.
    frame, receiver, line = np.nonzero(weight)
    turned = turn[frame, receiver, line] * np.exp(-1j * radians_per_mps * frames.velocities_mps)[line]
    speeds = np.zeros_like(weight)
    speeds[frame, receiver, line] = frames.velocities_mps[line] + np.angle(turned) / radians_per_mps
    between = np.vecdot(weight, speeds) / (weight.sum(axis=-1) + TRACK_PRIOR_SNR)
    padded = np.concatenate((np.zeros((1, turn.shape[1]), np.float32), between))
    padded[:-1] += between
    padded[1:-1] /= 2
    return padded


# Frames this far apart share no samples.
LAG_FRAMES = 10
FEWEST_PAIRS = 6
# A line fills its bin for at least this share of the time.
LINE_SHARE = 0.4


def steadiness(frames: Frames, found: Floats) -> float:
    """From 0 to 1: the share of the evidence that lies in bins whose phase turns at a constant rate."""
    if len(frames) < LAG_FRAMES + FEWEST_PAIRS:
        return 0.0
    later = found[LAG_FRAMES:] > 0
    both = later & (found[:-LAG_FRAMES] > 0)
    lines = np.flatnonzero(both.sum(axis=0) > LINE_SHARE * len(both))
    spectra = frames.spectra[..., lines]
    turns = (spectra[LAG_FRAMES:] * spectra[:-LAG_FRAMES].conj()).sum(axis=1)
    coherent = np.abs((turns * (both[:, lines] / (np.abs(turns) + 1e-30))).sum(axis=0)).sum()
    return float(coherent) / max(1, int(later.sum()))
