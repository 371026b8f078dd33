"""The choices that a study offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from radard.errors import RadardError

SUMMARIES = {
    "knn-l1": "envelopes, nearest neighbour by L1",
    "knn-l2": "envelopes, nearest neighbour by L2",
    "knn-emd": "envelopes, earth mover's distance",
    "knn-mhd": "envelopes, modified Hausdorff distance",
    "svm": "envelopes, support vector machine",
    "pca": "30 components of the spectrogram",
    "sparse": "10 Gaussian-windowed tones",
    "empirical": "duration, peak ratio and bandwidth",
    "radard-embedding": "radard's default",
    "radard-knn": "radard's nearest neighbours",
    "radard-knn-wavelet": "radard's nearest neighbours on its scalogram",
    "pca-long-stft": "30 components of the 1 s STFT",
    "pca-cwt": "30 components of a Morlet scalogram",
    "radard-cnn": "radard's network",
    "radard-cnn-wavelet": "radard's network on its scalogram",
    "paper-cnn": "the CNN paper's network",
    "paper-cnn-wavelet": "the CNN paper's network on the scalogram",
}
# The accuracy that each paper reports, on its own real radar data.
PAPER_FIGURES = {
    "knn-l1": "95.2%",
    "knn-l2": "93.9%",
    "knn-emd": "81.5%",
    "knn-mhd": "94.0%",
    "svm": "83.1%",
    "pca": "92.7%",
    "sparse": "about 70%",
    "empirical": "68%",
    "paper-cnn": "nearly 98%",
}
DEFAULT_METHODS = tuple(SUMMARIES)[:10]
METHOD_SETS = {"default": DEFAULT_METHODS, "all": tuple(SUMMARIES)}


@dataclass(frozen=True)
class StudyOptions:
    methods: tuple[str, ...] = DEFAULT_METHODS
    # Random splits; by default as many as each method can do in a short time.
    trials: int | None = None
    own_trials: int | None = None
    test_share: float = 0.3
    window_s: float = 1.0
    # Whether to hold out whole people and recordings too.
    groups: bool = True
    # New names for labels.
    merged: Mapping[str, str] = field(default_factory=dict)
    # How many gestures the advice picks.
    keep: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for option, value, least, most in (
            ("--trials", self.trials, 1, 100_000),
            ("--own-trials", self.own_trials, 1, 100_000),
            ("--test-share", self.test_share, 0.05, 0.95),
            ("--window", self.window_s, 0.3, 6),
            ("--keep", self.keep, 2, 200),
            ("--seed", self.seed, 0, 2**32 - 1),
        ):
            if value is not None and not least <= value <= most:
                raise RadardError(f"{option} must be from {least} to {most}, not {value}")
