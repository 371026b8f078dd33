"""What a study finds, and how it is counted. `radard study --json` prints a Study as it stands here."""

from collections.abc import Mapping

import numpy as np
from msgspec import Struct, field

from radard.recognition.classify.cnn import Epoch
from radard.tools.study.advice import Advice
from radard.tools.study.dataset import StudyData
from radard.tools.study.splits import Indices, Split

# The set of all clips, beside sets such as "distance 20 cm".
EVERY_CLIP = "all"


class StudiedClip(Struct):
    recording: str
    label: str
    start_s: float
    end_s: float
    tags: Mapping[str, str]


class Accuracy(Struct):
    accuracy: float
    # The standard deviation of the trials' accuracies.
    spread: float
    trials: int
    # Counts over all trials; a row is the gesture made, and a column the one named.
    confusion: list[list[int]]
    # For each tag, such as distance, the accuracy on the clips with each of its values.
    by_tag: dict[str, dict[str, float]]
    # For each split, the index of the label that each of its test clips was given.
    predictions: list[Indices]


class MethodResult(Accuracy, omit_defaults=True):
    """The score on random splits, and more."""

    # By "person" and by "recording".
    held_out: dict[str, Accuracy] = field(default_factory=dict)
    by_components: dict[int, float] = field(default_factory=dict)
    # For each set of clips, the accuracy after each number of examples of a gesture.
    by_examples: dict[str, dict[int, float]] = field(default_factory=dict)
    # For each set of clips, how a network learned it.
    by_epoch: dict[str, tuple[Epoch, ...]] = field(default_factory=dict)


class Study(Struct):
    clips: int
    recordings: int
    # What the recordings say of themselves.
    origin: list[str]
    labels: list[str]
    counts: list[int]
    test_share: float
    window_s: float
    segments: list[StudiedClip]
    # "random", "person" and "recording". A method with fewer trials takes the first of the random ones.
    splits: dict[str, list[Split]]
    methods: dict[str, MethodResult]
    correlations: list[list[float]]
    advice: Advice


class Tally:
    def __init__(self, data: StudyData) -> None:
        self._data = data
        # How often each clip was given each class.
        self._votes = np.zeros((len(data.classes), len(data.labels)), int)
        self._accuracies: list[float] = []
        self._predictions: list[Indices] = []

    def add(self, tested: Indices, predicted: Indices) -> None:
        self._votes[tested, predicted] += 1
        self._predictions.append(predicted)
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
        spread = float(np.std(self._accuracies))
        return Accuracy(
            accuracy, spread, len(self._accuracies), confusion.tolist(), by_tag, self._predictions
        )
