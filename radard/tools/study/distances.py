"""The envelope paper's four distances, between every two rows of features."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from radard.progress import progress
from radard.stream import Floats

BLOCK_ROWS = 128


def manhattan(features: Floats) -> Floats:
    return _symmetric(features, lambda some, rest: cdist(some, rest, "cityblock"))


def euclidean(features: Floats) -> Floats:
    return _symmetric(features, cdist)


def earth_movers(features: Floats) -> Floats:
    """Each row's magnitudes are a pile of unit mass along its length, so the work is a sum of differences."""
    mass = np.abs(features) + np.float32(1e-9)
    return manhattan(np.cumsum(mass / mass.sum(axis=1, keepdims=True), axis=1))


def modified_hausdorff(features: Floats, hop_s: float, bin_mps: float) -> Floats:
    """Each row is a set of points (time, speed), and a second counts as much as a metre per second.

    The points lie on a grid, so one distance transform of a row serves every row that it is compared with.
    """
    count, length = features.shape
    levels = np.round(features / bin_mps).astype(np.intp)
    levels -= levels.min()
    grid = (length, levels.max() + 1)
    used, columns = np.unique((np.arange(length) * grid[1] + levels).ravel(), return_inverse=True)
    shares = np.full(columns.size, 1 / length, np.float32)
    mean_over_points = csr_array((shares, columns, np.arange(count + 1) * length))

    def distance_to(row: NDArray[np.intp]) -> Floats:
        empty = np.ones(grid, bool)
        empty[np.arange(length), row] = False
        distances: Floats = distance_transform_edt(empty, (hop_s, bin_mps)).ravel()[used].astype(np.float32)
        return distances

    directed = np.empty((count, count), np.float32)
    for first in progress(range(0, count, BLOCK_ROWS), "Distances"):
        maps = np.stack([distance_to(row) for row in levels[first : first + BLOCK_ROWS]], axis=1)
        directed[first : first + BLOCK_ROWS] = (mean_over_points @ maps).T
    larger: Floats = np.maximum(directed, directed.T)
    return larger


def _symmetric(features: Floats, between: Callable[..., NDArray[np.float64]]) -> Floats:
    rows = features.astype(np.float64)
    distances = np.empty((len(rows), len(rows)), np.float32)
    for first in progress(range(0, len(rows), BLOCK_ROWS), "Distances"):
        block = slice(first, first + BLOCK_ROWS)
        distances[block, first:] = between(rows[block], rows[first:])
        distances[first:, block] = distances[block, first:].T
    return distances
