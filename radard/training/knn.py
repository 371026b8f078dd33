"""Builds a nearest-neighbour classifier from examples."""

from collections.abc import Sequence

import numpy as np

from radard.classify.distances import DISTANCES
from radard.classify.knn import NearestNeighbour
from radard.classify.signature import signatures
from radard.training.examples import Example
from radard.training.options import TrainOptions


def fit(examples: Sequence[Example], labels: tuple[str, ...], options: TrainOptions) -> dict[str, bytes]:
    classes = np.array([labels.index(e.label) if e.label in labels else len(labels) for e in examples])
    keep = np.concatenate([np.flatnonzero(classes == c)[:100] for c in range(len(labels) + 1)])
    classes = classes[keep]
    known = signatures([examples[k].motion for k in keep])
    between = np.array(
        [DISTANCES[options.distance](*one, known) for one in zip(known.curves, known.sizes, strict=True)]
    )
    np.fill_diagonal(between, np.inf)
    own = np.where(classes[:, None] == classes, between, np.inf).min(axis=1)
    limits = [
        np.clip(1.4 * np.quantile(np.minimum(own[classes == c], 9), 0.8), 0.5, 0.8)
        for c in range(len(labels))
    ]
    return NearestNeighbour(labels, options.distance, known, classes, np.array(limits, np.float32)).parts()
