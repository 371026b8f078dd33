"""Counts what a method gets right over many splits."""

import numpy as np

from radard.study.dataset import Dataset
from radard.study.results import Accuracy
from radard.study.splits import Indices


class Tally:
    def __init__(self, data: Dataset) -> None:
        self._data = data
        # How often each clip was given each class.
        self._votes = np.zeros((len(data.classes), len(data.labels)), int)
        self._accuracies: list[float] = []

    def add(self, tested: Indices, predicted: Indices) -> None:
        self._votes[tested, predicted] += 1
        self._accuracies.append(float(np.mean(predicted == self._data.classes[tested])))

    def accuracy(self, clips: Indices) -> float | None:
        tests = self._votes[clips].sum()
        return float(self._votes[clips, self._data.classes[clips]].sum() / tests) if tests else None

    def score(self) -> Accuracy:
        classes = self._data.classes
        confusion = np.array(
            [self._votes[classes == row].sum(axis=0) for row in range(len(self._data.labels))]
        )
        by_tag = {
            tag: {
                value: share for value, clips in sets.items() if (share := self.accuracy(clips)) is not None
            }
            for tag, sets in self._data.conditions.items()
        }
        accuracy = float(confusion.trace() / confusion.sum())
        return Accuracy(
            accuracy, float(np.std(self._accuracies)), len(self._accuracies), confusion.tolist(), by_tag
        )
