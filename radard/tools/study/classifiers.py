"""The papers' classifiers. Each works out what it can once, and fits on a split's training clips only."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.decomposition import KernelPCA
from sklearn.svm import SVC

from radard.progress import progress
from radard.stream import Floats
from radard.tools.study.distances import euclidean
from radard.tools.study.splits import Indices, Split

# The classes given to a split's test clips.
Predict = Callable[[Split], Indices]

SHORTLIST = 32
COMPONENTS = 30
BLOCK_IMAGES = 1024


def nearest_neighbour(distances: Floats, classes: Indices) -> Predict:
    shortlists = np.array([np.argsort(row, kind="stable")[:SHORTLIST].copy() for row in distances])

    def predict(split: Split) -> Indices:
        learned = np.zeros(len(classes), bool)
        learned[split.train] = True
        near = shortlists[split.test]
        nearest = near[np.arange(len(near)), learned[near].argmax(axis=1)]
        if (missed := ~learned[nearest]).any():
            nearest[missed] = split.train[distances[np.ix_(split.test[missed], split.train)].argmin(axis=1)]
        predicted: Indices = classes[nearest]
        return predicted

    return predict


def standardised_neighbour(features: Floats, classes: Indices) -> Predict:
    """1-NN by the L1 distance, for features whose units differ."""

    def predict(split: Split) -> Indices:
        scaled = features / (features[split.train].std(axis=0) + 1e-9)
        nearest: Indices = KDTree(scaled[split.train]).query(scaled[split.test], p=1)[1]
        return classes[split.train[nearest]]

    return predict


def support_vector_machine(features: Floats, classes: Indices) -> Predict:
    """The same as scikit-learn's default SVC, whose Gaussian kernel here comes from distances found once."""
    squared = euclidean(features) ** 2

    def predict(split: Split) -> Indices:
        gamma = 1 / (features.shape[1] * features[split.train].var() or 1)
        train, test = (np.exp(-gamma * squared[rows][:, split.train]) for rows in (split.train, split.test))
        predicted: Indices = SVC(kernel="precomputed").fit(train, classes[split.train]).predict(test)
        return predicted

    return predict


class PrincipalComponents:
    """1-NN on the leading components. Inner products stand in for the images, which are far larger."""

    def __init__(self, images: NDArray[np.uint8], classes: Indices) -> None:
        self._classes = classes
        self._products = np.empty((len(images), len(images)), np.float32)
        pixels = images.reshape(len(images), -1)
        # Any common offset cancels out in PCA; taking one off now only spares precision.
        offset = pixels.mean(axis=0, dtype=np.float32)
        blocks = [slice(first, first + BLOCK_IMAGES) for first in range(0, len(pixels), BLOCK_IMAGES)]
        for index, rows in enumerate(progress(blocks, "Images")):
            some = pixels[rows] - offset
            for columns in blocks[index:]:
                self._products[rows, columns] = some @ (pixels[columns] - offset).T
                self._products[columns, rows] = self._products[rows, columns].T

    def __call__(self, split: Split) -> Indices:
        return self.sweep(split, [COMPONENTS])[0]

    def sweep(self, split: Split, counts: Sequence[int]) -> list[Indices]:
        """The predictions with each of these numbers of components."""
        analysis = KernelPCA(min(max(counts), len(split.train) - 1), kernel="precomputed", random_state=0)
        if len(split.train) > 20 * max(counts):
            analysis.set_params(eigen_solver="arpack")
        train = analysis.fit_transform(self._products[split.train][:, split.train])
        test = analysis.transform(self._products[split.test][:, split.train])
        nearest = (cdist(test[:, :count], train[:, :count]).argmin(axis=1) for count in counts)
        return [self._classes[split.train[rows]] for rows in nearest]
