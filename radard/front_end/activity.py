"""One number a frame for how much is moving."""

import numpy as np

from radard.stream import Floats

# Noise alone passes this in about one bin of 500.
DETECTION_SNR = 4.0
# Further than this below a frame's peak lie the window's own side lobes.
DYNAMIC_RANGE = 2e3
# What stray bins of noise can add to a frame's evidence.
STRAY_EVIDENCE = 1.5


def evidence(power: Floats, noise: Floats) -> Floats:
    """(frames, bins): how far each bin stands above noise and leakage, as a natural logarithm; mostly 0."""
    snr = power / noise
    snr = snr[:, 0] if snr.shape[1] == 1 else snr.mean(axis=1)
    # A hand spreads over neighbouring bins, so their sum finds fainter echoes than one bin can.
    summed = snr.copy()
    summed[:, 1:] += snr[:, :-1]
    summed[:, :-1] += snr[:, 1:]
    summed /= np.maximum(summed.max(axis=1, keepdims=True) / DYNAMIC_RANGE, 3 * DETECTION_SNR)
    found: Floats = np.log(np.maximum(summed, 1, out=summed), out=summed)
    return found


def activity(power: Floats, noise: Floats, velocities_mps: Floats) -> Floats:
    """Grows with speed and hardly with strength, so a near hand that settles counts for little."""
    found = evidence(power, noise)
    bin_mps = velocities_mps[-1] * 2 / len(velocities_mps)
    trust = 1 - STRAY_EVIDENCE / np.maximum(found.sum(axis=1), STRAY_EVIDENCE)
    level: Floats = np.sqrt(np.minimum(found, 1, out=found) @ (np.abs(velocities_mps) * bin_mps) * trust)
    return level
