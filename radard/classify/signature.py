"""A motion boiled down to a few curves of fixed length, for nearest-neighbour matching."""

from dataclasses import dataclass

import numpy as np

from radard.pipeline.envelopes import envelopes, tracks
from radard.pipeline.motion import Motion
from radard.stream import Floats

POINTS = 24


@dataclass(frozen=True)
class Signatures:
    curves: Floats  # (motions, POINTS, channels), in units of each motion's own speed
    sizes: Floats  # (motions, 2): the logarithms of duration and speed


def stretch(values: Floats, points: int) -> Floats:
    """`values` averaged over `points` equal parts of their first axis."""
    edges = np.linspace(0, len(values), points + 1, dtype=np.float32)
    covered = np.clip(edges[:, None] - np.arange(len(values), dtype=np.float32), 0, 1)
    stretched: Floats = np.diff(covered, axis=0) @ values * (points / len(values))
    return stretched


def signatures(motions: list[Motion]) -> Signatures:
    curves, sizes = [], []
    for motion in motions:
        upper, lower = envelopes(motion.frames)
        speeds = tracks(motion.frames)
        speed_mps = np.sqrt(np.mean((upper**2 + lower**2)[motion.moving])) + 0.01
        channels = [upper / speed_mps, lower / speed_mps, speeds.mean(axis=1) / speed_mps]
        curves.append(stretch(np.column_stack(channels), POINTS))
        sizes.append(np.log([motion.duration_s, speed_mps]))
    return Signatures(np.array(curves, np.float32), np.array(sizes, np.float32))
