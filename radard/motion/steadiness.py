"""Tells a machine from a hand, in the seconds before the line canceller has caught up with it."""

import numpy as np

from radard.front_end.frames import Frames
from radard.stream import Floats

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
