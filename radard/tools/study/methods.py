"""Builds each method from the papers' parts or radard's own, and says how many trials it gets."""

from collections import defaultdict
from collections.abc import Callable
from typing import get_args

import numpy as np

from radard.learning.training import TrainOptions, train_on_examples
from radard.learning.training.examples import Example
from radard.progress import progress
from radard.recognition.front_end.stft import Transform
from radard.recognition.matching import Matcher
from radard.recognition.model import Method, Model
from radard.tools.study import classifiers, distances, sparse, spectrograms
from radard.tools.study.classifiers import Predict, PrincipalComponents, nearest_neighbour
from radard.tools.study.dataset import StudyData
from radard.tools.study.envelopes import empirical_features
from radard.tools.study.options import StudyOptions
from radard.tools.study.splits import Indices, Split


class Trained:
    """Each clip gets its best label, as `radard classify` gives it: the papers reject nothing."""

    def __init__(self, data: StudyData, method: Method, options: TrainOptions) -> None:
        self._labels, self.method, self._options = data.labels, method, options
        self._examples = _counterparts(data.examples("stft"), data.examples(options.transform))
        self.first_model: Model | None = None

    def train(self, clips: Indices) -> Model:
        return train_on_examples([self._examples[clip] for clip in clips], self.method, self._options)

    def __call__(self, split: Split) -> Indices:
        model = self.train(split.train)
        self.first_model = self.first_model or model
        examples = [self._examples[clip] for clip in split.test]
        if model.classifier:
            names = [model.classifier.judge(each.motion).gesture for each in examples]
        else:
            matcher = Matcher(model.templates)
            names = [matcher.best(each.steps.embeddings)[0].template.label for each in examples]
        return np.array([self._labels.index(name) for name in names])


def _counterparts(examples: list[Example], others: list[Example]) -> list[Example]:
    """The same gestures through another front end, which may count a file's repetitions differently."""
    if [(e.recording, e.label) for e in examples] == [(e.recording, e.label) for e in others]:
        return others
    alike = defaultdict(list)
    for other in others:
        alike[other.recording, other.label].append(other)

    def nearest(example: Example) -> Example:
        candidates = alike[example.recording, example.label]
        return min(candidates, key=lambda e: abs(e.motion.start_s - example.motion.start_s), default=example)

    return list(map(nearest, examples))


PAPER_TRIALS = 1000
KNN_TRIALS = 20
CNN_TRIALS = 1
# Beyond this many clips, whatever is fitted gets fewer trials, each of which says more.
FULL_TRIALS_CLIPS = 800
LEAST_TRIALS = 5


def _empirical(data: StudyData) -> Predict:
    features = np.array([empirical_features(each, data.hop_s, data.bin_mps) for each in data.envelopes])
    return classifiers.standardised_neighbour(features, data.classes)


def _sparse(data: StudyData) -> Predict:
    trajectories = np.array([sparse.trajectory(clip) for clip in progress(data.clips, "Matching pursuit")])
    return sparse.central_trajectories(trajectories, data.classes)


def _hausdorff(data: StudyData) -> Predict:
    return nearest_neighbour(
        distances.modified_hausdorff(data.envelope_rows, data.hop_s, data.bin_mps), data.classes
    )


PAPER_METHODS: dict[str, Callable[[StudyData], Predict]] = {
    "knn-l1": lambda data: nearest_neighbour(distances.manhattan(data.envelope_rows), data.classes),
    "knn-l2": lambda data: nearest_neighbour(distances.euclidean(data.envelope_rows), data.classes),
    "knn-emd": lambda data: nearest_neighbour(distances.earth_movers(data.envelope_rows), data.classes),
    "knn-mhd": _hausdorff,
    "svm": lambda data: classifiers.support_vector_machine(data.envelope_rows, data.classes),
    "pca": lambda data: data.components,
    "sparse": _sparse,
    "empirical": _empirical,
    "pca-long-stft": lambda data: PrincipalComponents(data.images_by(spectrograms.long_stft), data.classes),
    "pca-cwt": lambda data: PrincipalComponents(data.images_by(spectrograms.scalogram), data.classes),
}


def prepare(name: str, data: StudyData, options: StudyOptions) -> Predict:
    if name in PAPER_METHODS:
        return PAPER_METHODS[name](data)
    transform: Transform = "wavelet" if name.endswith("wavelet") else "stft"
    training = TrainOptions(
        transform, architecture="paper" if name.startswith("paper") else "compact", seed=options.seed
    )
    (method,) = (each for each in get_args(Method) if each in name)
    return Trained(data, method, training)


def trial_count(name: str, clips: int, options: StudyOptions) -> int:
    share = 1.0 if name.startswith("knn") else min(1.0, (FULL_TRIALS_CLIPS / clips) ** 2)
    if name in PAPER_METHODS:
        return options.trials or max(LEAST_TRIALS, round(share * PAPER_TRIALS))
    usual = CNN_TRIALS if "cnn" in name else max(LEAST_TRIALS, round(share * KNN_TRIALS))
    return options.own_trials or min(usual, options.trials or usual)
