"""Builds each method from the papers' parts or radard's own, and says how many trials it gets."""

from collections.abc import Callable

import numpy as np

from radard.front_end.stft import Transform
from radard.progress import progress
from radard.study import classifiers, distances, sparse, spectrograms
from radard.study.classifiers import Predict, PrincipalComponents, nearest_neighbour
from radard.study.dataset import Dataset
from radard.study.envelopes import empirical_features
from radard.study.options import StudyOptions
from radard.study.own import Trained
from radard.training import TrainOptions

PAPER_TRIALS = 1000
KNN_TRIALS = 20
CNN_TRIALS = 1
# Beyond this many clips, whatever is fitted gets fewer trials, each of which says more.
FULL_TRIALS_CLIPS = 800
LEAST_TRIALS = 5


def _empirical(data: Dataset) -> Predict:
    features = np.array([empirical_features(each, data.hop_s, data.bin_mps) for each in data.envelopes])
    return classifiers.standardised_neighbour(features, data.classes)


def _sparse(data: Dataset) -> Predict:
    trajectories = np.array([sparse.trajectory(clip) for clip in progress(data.clips, "Matching pursuit")])
    return sparse.central_trajectories(trajectories, data.classes)


def _hausdorff(data: Dataset) -> Predict:
    return nearest_neighbour(
        distances.modified_hausdorff(data.envelope_rows, data.hop_s, data.bin_mps), data.classes
    )


PAPER_METHODS: dict[str, Callable[[Dataset], Predict]] = {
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


def prepare(name: str, data: Dataset, options: StudyOptions) -> Predict:
    if name in PAPER_METHODS:
        return PAPER_METHODS[name](data)
    transform: Transform = "wavelet" if name.endswith("wavelet") else "stft"
    training = TrainOptions(
        transform, architecture="paper" if name.startswith("paper") else "compact", seed=options.seed
    )
    return Trained(data, "cnn" if "cnn" in name else "knn", training)


def trial_count(name: str, clips: int, options: StudyOptions) -> int:
    share = 1.0 if name.startswith("knn") else min(1.0, (FULL_TRIALS_CLIPS / clips) ** 2)
    if name in PAPER_METHODS:
        return options.trials or max(LEAST_TRIALS, round(share * PAPER_TRIALS))
    usual = CNN_TRIALS if "cnn" in name else max(LEAST_TRIALS, round(share * KNN_TRIALS))
    return options.own_trials or min(usual, options.trials or usual)
