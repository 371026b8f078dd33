"""Builds each method from the papers' parts or radard's own, and says how many trials it gets."""

from collections import defaultdict
from collections.abc import Callable
from importlib import import_module
from typing import get_args

import numpy as np

from radard.learning.parallel import parallel_map
from radard.learning.training import TrainOptions
from radard.learning.training.examples import Example
from radard.learning.training.trainer import learn_templates
from radard.recognition.classify import Classifier, cnn, knn
from radard.recognition.classify.cnn import Epoch
from radard.recognition.clips import WholeMatcher
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import Method
from radard.tools.study import classifiers, distances, sparse, spectrograms
from radard.tools.study.classifiers import Predict, PrincipalComponents, nearest_neighbour
from radard.tools.study.dataset import StudyData
from radard.tools.study.envelopes import empirical_features
from radard.tools.study.options import StudyOptions
from radard.tools.study.splits import Indices, Split


class Trained:
    """Each clip gets its best label, since the papers reject nothing."""

    def __init__(self, data: StudyData, method: Method, options: TrainOptions) -> None:
        self._labels, self.method, self._options = data.labels, method, options
        self._examples = _counterparts(data.examples("stft"), data.examples(options.transform))
        # How the network of the first split learned, if it is one.
        self.first_epochs: tuple[Epoch, ...] = ()

    def __call__(self, split: Split) -> Indices:
        examples = [self._examples[clip] for clip in split.test]
        if self.method == "embedding":
            matcher = WholeMatcher(learn_templates([self._examples[clip] for clip in split.train]))
            names = [matcher.matches(each.steps.embeddings)[0].template.label for each in examples]
        else:
            classifier = self.classifier(split.train)
            self.first_epochs = self.first_epochs or epochs_of(classifier)
            names = [classifier.judge(each.motion).gesture for each in examples]
        return np.array([self._labels.index(name) for name in names])

    def classifier(self, clips: Indices) -> Classifier:
        """Clips need no spotting, so no templates are made."""
        examples = [self._examples[clip] for clip in clips]
        labels = tuple(sorted({each.label for each in examples}))
        parts = import_module(f"radard.learning.training.{self.method}").fit(examples, labels, self._options)
        load = knn.load if self.method == "knn" else cnn.load
        return load(parts, labels, examples[0].motion.frames.spectra.shape[1])


def epochs_of(classifier: Classifier) -> tuple[Epoch, ...]:
    return classifier.description.epochs if isinstance(classifier, cnn.NetworkClassifier) else ()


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
OWN_TRIALS = 20
CNN_TRIALS = 1
# Beyond this many clips, a method gets fewer trials, each of which says more.
FULL_TRIALS_CLIPS = 800
LEAST_TRIALS = 5


def _empirical(data: StudyData) -> Predict:
    features = np.array([empirical_features(each, data.hop_s, data.bin_mps) for each in data.envelopes])
    return classifiers.standardised_neighbour(features, data.classes)


def _sparse(data: StudyData) -> Predict:
    trajectories = np.array(list(parallel_map(sparse.trajectory, data.clips, "Matching pursuit")))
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
    # The distances of the papers' nearest neighbours are found once, so their trials cost less.
    share = min(1.0, (FULL_TRIALS_CLIPS / clips) ** (1 if name.startswith("knn") else 2))
    if name in PAPER_METHODS:
        return options.trials or max(LEAST_TRIALS, round(share * PAPER_TRIALS))
    usual = CNN_TRIALS if "cnn" in name else max(LEAST_TRIALS, round(share * OWN_TRIALS))
    return options.own_trials or min(usual, options.trials or usual)
