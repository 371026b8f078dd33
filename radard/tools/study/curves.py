"""How accuracy grows with components, with examples and with epochs."""

from collections.abc import Sequence

import numpy as np

from radard.learning.parallel import parallel_map
from radard.recognition.classify.cnn import Epoch
from radard.tools.study.classifiers import Predict, PrincipalComponents
from radard.tools.study.dataset import StudyData
from radard.tools.study.methods import Trained, epochs_of
from radard.tools.study.results import EVERY_CLIP, Tally
from radard.tools.study.segments import LEAST_OF_A_GESTURE
from radard.tools.study.splits import Indices, Split, first_of_each

COMPONENT_COUNTS = (1, 2, 3, 5, 10, 15, 20, 25, 30, 40, 50)
EXAMPLE_COUNTS = (1, 2, 3, 5, 10, 20, 50, 100)
MOST_TESTED = 600


def by_components(method: PrincipalComponents, data: StudyData, splits: Sequence[Split]) -> dict[int, float]:
    counts = [count for count in COMPONENT_COUNTS if count < len(splits[0].train)]
    right = list(
        parallel_map(
            lambda s: np.mean(method.sweep(s, counts) == data.classes[s.test], axis=1), splits, "Components"
        )
    )
    return dict(zip(counts, np.mean(right, axis=0).tolist(), strict=True))


def by_examples(predict: Predict, data: StudyData, splits: Sequence[Split]) -> dict[str, dict[int, float]]:
    """The examples come from all clips; the accuracy is given for each set of them too."""
    sets = {EVERY_CLIP: np.arange(len(data.clips))} | _placements(data)
    most = np.bincount(data.classes[splits[0].train]).min()
    curves: dict[str, dict[int, float]] = {name: {} for name in sets}
    counts = [count for count in EXAMPLE_COUNTS if count <= most]
    tested = [split.test[:: 1 + len(split.test) // MOST_TESTED] for split in splits]
    smaller = [
        Split(first_of_each(split.train, data.classes, count), clips)
        for count in counts
        for split, clips in zip(splits, tested, strict=True)
    ]
    predictions = iter(list(parallel_map(predict, smaller, "Learning curve")))
    for count in counts:
        tally = Tally(data)
        for clips in tested:
            tally.add(clips, next(predictions))
        for name, clips in sets.items():
            if (accuracy := tally.accuracy(clips)) is not None:
                curves[name][count] = accuracy
    return curves


def by_epoch(method: Trained, data: StudyData, each_set: bool) -> dict[str, tuple[Epoch, ...]]:
    """With `each_set`, one more network learns each distance and size alone, as in the CNN paper."""
    curves = {EVERY_CLIP: method.first_epochs}
    sets = {
        name: clips
        for name, clips in _placements(data).items()
        if each_set
        and np.bincount(data.classes[clips], minlength=len(data.labels)).min() >= LEAST_OF_A_GESTURE
    }
    learned = parallel_map(lambda name: epochs_of(method.classifier(sets[name])), list(sets), "Networks")
    return curves | dict(zip(sets, learned, strict=True))


def _placements(data: StudyData) -> dict[str, Indices]:
    return {
        f"{tag} {value}": clips
        for tag, sets in data.conditions.items()
        for value, clips in sets.items()
        if tag != "person"
    }
