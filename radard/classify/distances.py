"""How far one signature is from each of many."""

from typing import Literal

import numpy as np

from radard.classify.signature import POINTS, Signatures
from radard.stream import Floats

Distance = Literal["dtw", "l1"]

WARP_COST = 0.1
SIZE_WEIGHTS = np.array([0.3, 0.2], np.float32)


def warped(curves: Floats, sizes: Floats, known: Signatures) -> Floats:
    """Dynamic time warping, in which each point advances along the example by none, one or two."""
    examples = known.curves.transpose(2, 1, 0).reshape(curves.shape[1], -1)
    squared = (examples**2).sum(axis=0) + (curves**2).sum(axis=1)[:, None] - 2 * curves @ examples
    costs = np.sqrt(np.maximum(squared, 0)).reshape(POINTS, POINTS, -1)
    total = np.full((POINTS + 2, costs.shape[2]), np.inf, np.float32)
    total[1] = 0
    for cost in costs:
        total[2:] = cost + np.minimum(total[1:-1], np.minimum(total[2:], total[:-2]) + WARP_COST)
        total[1] = np.inf
    distances: Floats = total[-1] / POINTS + np.abs(known.sizes - sizes) @ SIZE_WEIGHTS
    return distances


def city_block(curves: Floats, sizes: Floats, known: Signatures) -> Floats:
    """The envelope paper's L1 distance between the two envelopes in m/s, over the motion's own speed."""
    scale = np.exp(known.sizes[:, 1] - sizes[1])[:, None, None]
    distances: Floats = np.abs(known.curves[..., :2] * scale - curves[:, :2]).sum(axis=(1, 2)) / POINTS
    return distances


DISTANCES = {"dtw": warped, "l1": city_block}
