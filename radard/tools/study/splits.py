"""Ways to divide the clips into those learned from and those tested."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    train: Indices
    test: Indices


def random_splits(classes: Indices, test_share: float, seed: int) -> Iterator[Split]:
    """Endless, and the same for every method. Each gesture is divided in the same proportion.

    StratifiedShuffleSplit rounds over all gestures at once, and so refuses a set with three clips of each.
    """
    random = np.random.default_rng(seed)
    members = [np.flatnonzero(classes == number) for number in np.unique(classes)]
    while True:
        tested = np.zeros(len(classes), bool)
        for clips in members:
            count = np.clip(round(test_share * len(clips)), 1, len(clips) - 1)
            tested[random.choice(clips, count, replace=False)] = True
        yield Split(random.permutation(np.flatnonzero(~tested)), np.flatnonzero(tested))


def group_splits(classes: Indices, groups: Sequence[str], most_folds: float = math.inf) -> list[Split]:
    """Each group is held out once. A clip is not tested where its gesture could not be learned."""
    if (count := len(set(groups))) < 2:
        return []
    # Where groups must share folds, those of one gesture go to different ones.
    folds = int(min(most_folds, np.bincount(classes).max()))
    splitter = LeaveOneGroupOut() if count <= most_folds else StratifiedGroupKFold(folds)
    random = np.random.default_rng(0)
    # It warns of a gesture with fewer clips than folds, which does no harm.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        parts = list(splitter.split(classes, classes, groups))
    splits = [
        Split(random.permutation(train), test[np.isin(classes[test], classes[train])])
        for train, test in parts
    ]
    return [split for split in splits if len(split.test) and len(set(classes[split.train])) > 1]


def first_of_each(clips: Indices, classes: Indices, count: int) -> Indices:
    return np.concatenate([clips[classes[clips] == number][:count] for number in np.unique(classes)])
