"""Ways to divide the clips into those learned from and those tested."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

MOST_FOLDS = 10


@dataclass(frozen=True)
class Split:
    train: Indices
    test: Indices


def random_splits(classes: Indices, test_share: float, seed: int) -> Iterator[Split]:
    """Endless, and the same for every method. Each gesture is divided in the same proportion."""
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
    members = np.unique(groups, return_inverse=True)[1]
    commonest = [np.bincount(classes[members == group]).argmax() for group in range(members.max() + 1)]
    # Dealing groups out in the order of their gestures keeps those of one gesture in different folds.
    folds = np.argsort(np.argsort(commonest, kind="stable"))[members] % MOST_FOLDS
    random = np.random.default_rng(0)
    splits = [
        Split(random.permutation(np.flatnonzero(folds != fold)), np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    ]
    return splits if all(np.isin(classes[s.test], classes[s.train]).all() for s in splits) else []


def first_of_each(clips: Indices, classes: Indices, count: int) -> Indices:
    return np.concatenate([clips[classes[clips] == number][:count] for number in np.unique(classes)])
