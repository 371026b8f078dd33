"""How far one signature is from each of many."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from radard.recognition.classify.signature import POINTS, SIZES, Signatures
from radard.stream import Floats

Distance = Literal["dtw", "l1"]


def _by_size(**weights: float) -> Floats:
    return np.array([weights.get(name, 0) for name in SIZES], np.float32)


STEP_PENALTY = 0.2
# What a difference in each of a signature's sizes adds to the distance.
OUTLINE_WEIGHTS = _by_size(duration=0.15, speed=0.05, unison=0.13, rate=0.22, cycles=0.28, steadiness=0.8)
TEXTURE_WEIGHTS = _by_size(speed=0.1, main_speed=0.1)
# People vary their vigour by this factor; beyond it the distance grows quickly.
VIGOUR_RATIO = 1.6
VIGOUR_WEIGHTS = _by_size(speed=0.3, activity=0.4)
# The texture chooses the label, but not against the outline.
OUTLINE_SHARE = 0.3
FAR_OUTLINE = 0.4
# Only the examples that are nearest without warping are warped.
WARPED_CANDIDATES = 40


def warp(costs: Floats) -> Floats:
    """Dynamic time warping through (POINTS, POINTS, examples) costs.

    Each point of the motion advances along the example by one, or at a price by none or two.
    """
    total = np.full((POINTS + 2, costs.shape[2]), np.inf, np.float32)
    total[2] = costs[0, 0]
    stay, advance, skip = total[2:], total[1:-1], total[:-2]
    best = np.empty_like(stay)
    for cost in costs[1:]:
        np.minimum(stay, skip, out=best)
        best += STEP_PENALTY
        np.add(np.minimum(best, advance, out=best), cost, out=stay)
    distances: Floats = total[-1] / POINTS
    return distances


def _point_costs(curves: Floats, known: Floats) -> Floats:
    points = known.transpose(1, 0, 2).reshape(-1, curves.shape[1])
    squared = curves @ (-2 * points.T)
    squared += np.einsum("ij,ij->i", points, points)
    squared += np.einsum("ij,ij->i", curves, curves)[:, None]
    costs: Floats = np.sqrt(np.abs(squared)).reshape(POINTS, POINTS, -1)
    return costs


def _unwarped(curves: Floats, known: Floats) -> Floats:
    apart = (known - curves).reshape(len(known), -1)
    distances: Floats = np.sqrt(np.einsum("ij,ij->i", apart, apart) / POINTS)
    return distances


def warped(seen: Signatures, known: Signatures) -> tuple[Floats, Floats]:
    size_gaps = np.abs(known.sizes - seen.sizes)
    outline = size_gaps @ OUTLINE_WEIGHTS + np.maximum(size_gaps - math.log(VIGOUR_RATIO), 0) @ VIGOUR_WEIGHTS
    texture = size_gaps @ TEXTURE_WEIGHTS
    views = ((seen.outline[0], known.outline), (seen.texture[0], known.texture))
    # An example off the shortlist keeps its unwarped distance, which is never the smaller.
    by_view = np.array([_unwarped(*view) for view in views])
    near = np.argsort(texture + by_view[1] + OUTLINE_SHARE * (outline + by_view[0]))[:WARPED_CANDIDATES]
    costs = np.concatenate([_point_costs(curves, examples[near]) for curves, examples in views], axis=2)
    by_view[:, near] = warp(costs).reshape(2, -1)
    outline += by_view[0]
    return outline, texture + by_view[1] + OUTLINE_SHARE * outline + np.maximum(outline - FAR_OUTLINE, 0)


def city_block(seen: Signatures, known: Signatures) -> tuple[Floats, Floats]:
    """The envelope paper's L1 distance, as a share of the motion's own envelopes."""
    apart = np.abs(known.envelopes - seen.envelopes).sum(axis=(1, 2))
    distances = apart / (np.abs(seen.envelopes).sum() + 1e-3)
    return distances, distances


# Each gives two distances to every example: one to accept or reject by, and one to choose the label by.
DISTANCES: dict[str, Callable[[Signatures, Signatures], tuple[Floats, Floats]]] = {
    "dtw": warped,
    "l1": city_block,
}
