"""Ways to divide the clips into those learned from and those tested."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold

Indices = NDArray[np.intp]

MOST_FOLDS = 10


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


def group_splits(classes: Indices, groups: Sequence[str]) -> list[Split]:
    """Each group is held out once. There are no splits if a gesture would be tested without being learned."""
    if (count := len(set(groups))) < 2:
        return []
    # With many groups, those of one gesture go to different folds.
    folds = min(MOST_FOLDS, int(np.bincount(classes).max()))
    splitter = LeaveOneGroupOut() if count <= MOST_FOLDS else StratifiedGroupKFold(folds)
    random = np.random.default_rng(0)
    # It warns of a gesture with fewer clips than folds, which the last line deals with.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        parts = list(splitter.split(classes, classes, groups))
    splits = [Split(random.permutation(train), test) for train, test in parts if len(test)]
    return splits if all(np.isin(classes[s.test], classes[s.train]).all() for s in splits) else []


def first_of_each(clips: Indices, classes: Indices, count: int) -> Indices:
    return np.concatenate([clips[classes[clips] == number][:count] for number in np.unique(classes)])
