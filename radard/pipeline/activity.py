"""One number a frame for how much is moving."""

import numpy as np

from radard.stream import Floats

# Noise alone passes this in one bin of 3,000.
DETECTION_SNR = 8.0
# Further than this below a frame's peak lie the window's own side lobes.
DYNAMIC_RANGE = 3e3
# What one stray bin of noise can add to a frame's evidence.
STRAY_EVIDENCE = 1.0


def evidence(power: Floats, noise: Floats) -> Floats:
    """How far each bin stands above noise and leakage, in nepers of power; 0 for most."""
    threshold = np.maximum(DETECTION_SNR * noise, power.max(axis=-1, keepdims=True) / DYNAMIC_RANGE)
    ratio: Floats = np.maximum(power / threshold, 1)
    return np.log(ratio, out=ratio)


def activity(power: Floats, noise: Floats, velocities_mps: Floats) -> Floats:
    """Grows with speed and hardly with strength, so a near hand that settles counts for little."""
    found = evidence(power, noise).sum(axis=1) / power.shape[1]
    bin_mps = velocities_mps[-1] * 2 / len(velocities_mps)
    trust = 1 - STRAY_EVIDENCE / np.maximum(found.sum(axis=1), STRAY_EVIDENCE)
    level: Floats = np.sqrt(found @ (np.abs(velocities_mps) * bin_mps) * trust)
    return level
