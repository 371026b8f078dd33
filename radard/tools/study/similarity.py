"""How alike gestures are, by the canonical correlations of their spectrograms' subspaces."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import svdvals
from scipy.spatial.distance import squareform
from sklearn.decomposition import PCA

from radard.tools.study.splits import Indices

Matrix = NDArray[np.float64]

# With many more, every two gestures share some direction, such as a shift in time.
DIMENSIONS = 3
# The envelope paper marks correlations from here up.
ALIKE = 0.85


def canonical_correlations(
    images: NDArray[np.uint8], classes: Indices, dimensions: int = DIMENSIONS
) -> Matrix:
    """For each two gestures, the cosine of the smallest angle between their subspaces."""
    counts = np.bincount(classes)
    analysis = PCA(min(dimensions, counts.min() - 1), random_state=0)
    bases = []
    for number, count in enumerate(counts):
        # Identical images have no variance to share out.
        with np.errstate(invalid="ignore"):
            bases.append(
                analysis.fit(images[classes == number].reshape(count, -1).astype(np.float32)).components_
            )
    correlations = np.eye(len(counts))
    for one, other in combinations(range(len(counts)), 2):
        correlations[one, other] = correlations[other, one] = min(1, svdvals(bases[one] @ bases[other].T)[0])
    return correlations


def alike_groups(correlations: Matrix) -> list[list[int]]:
    """Groups of two or more gestures, joined while their mean correlation is at least ALIKE."""
    groups = fcluster(linkage(squareform(1 - correlations), "average"), 1 - ALIKE + 1e-9, "distance")
    members = sorted(np.flatnonzero(groups == group).tolist() for group in set(groups))
    return [group for group in members if len(group) > 1]


def easiest_set(similarity: Matrix, size: int) -> list[int]:
    """Gestures whose most alike pair is least alike, by a greedy search from each gesture in turn."""

    def grown(chosen: list[int]) -> list[int]:
        while len(chosen) < size:
            worst = similarity[chosen].max(axis=0)
            worst[chosen] = np.inf
            chosen.append(int(worst.argmin()))
        return sorted(chosen)

    sets = (grown([first]) for first in range(len(similarity)))
    return min(
        sets, key=lambda chosen: sorted((similarity[p] for p in combinations(chosen, 2)), reverse=True)
    )
