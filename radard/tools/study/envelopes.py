"""The envelope paper's features: energy-threshold envelopes, and the three empirical ones."""

import numpy as np

from radard.stream import Floats
from radard.tools.study.spectrograms import PaperSpectrogram

# A bin counts as signal when it is this many times the spectrogram's median, which is noise.
NOISE_GATE = 30.0
# The effective bandwidth ends this far below the peak, where a rectangular frame's leakage takes over.
BANDWIDTH_DB = 30.0


def paper_envelopes(spectrogram: PaperSpectrogram) -> Floats:
    """Shape (receivers, 2, frames): the upper envelope, then the lower one, in m/s."""
    found = np.zeros(spectrogram.power.shape[:3], np.float32)
    for receiver, sides in enumerate(spectrogram.power):
        noise, peak = NOISE_GATE * float(np.median(sides)), float(sides.max())
        for side, sign in enumerate((1, -1)):
            bins = side_envelope(sides[side], noise, peak * 10 ** (-BANDWIDTH_DB / 10))
            found[receiver, side] = sign * bins * spectrogram.bin_mps
    return found


def side_envelope(power: Floats, noise: float, band_edge: float) -> Floats:
    """For each frame, the number from 1 of the highest bin that reaches its threshold, or 0."""
    band = np.flatnonzero(power.max(axis=0) > max(noise, band_edge))
    if not len(band):
        return np.zeros(len(power), np.float32)
    power = power[:, : band[-1] + 1]
    # Equation 2 sums the squares of a power, so squares are what meet the threshold.
    squares = power.astype(np.float64) ** 2
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    # Equation 3, with the scale factor taken where the maximum Doppler frequency occurs.
    scale_factor = shares[power[:, -1].argmax(), -1]
    reached = (shares >= scale_factor) & (power > noise)
    highest: Floats = (reached * np.arange(1, power.shape[1] + 1, dtype=np.float32)).max(axis=1)
    return highest


def empirical_features(envelopes: Floats, hop_s: float, bin_mps: float) -> Floats:
    """Duration, the ratio of the peak speeds toward and away, and their sum, for each receiver."""
    features = []
    for upper, lower in envelopes:
        moving = np.flatnonzero(upper - lower)
        duration_s = (moving[-1] - moving[0]) * hop_s if len(moving) else 0.0
        # A side that never moves counts as one bin, which keeps the ratio finite.
        toward_mps, away_mps = max(upper.max(), bin_mps), max(-lower.min(), bin_mps)
        features += [duration_s, toward_mps / away_mps, toward_mps + away_mps]
    return np.array(features, np.float32)
