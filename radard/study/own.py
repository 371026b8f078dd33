"""The methods that `radard train` offers, trained afresh on each split."""

from collections import defaultdict

import numpy as np

from radard.classify.model import Method, Model
from radard.study.dataset import Dataset
from radard.study.splits import Indices, Split
from radard.training import TrainOptions, train_on_examples
from radard.training.examples import Example


class Trained:
    """Each clip gets its best label, as `radard classify` gives it: the papers reject nothing."""

    def __init__(self, data: Dataset, method: Method, options: TrainOptions) -> None:
        self._labels, self.method, self._options = data.labels, method, options
        self._examples = _counterparts(data.examples("stft"), data.examples(options.transform))
        self.first_model: Model | None = None

    def train(self, clips: Indices) -> Model:
        return train_on_examples([self._examples[clip] for clip in clips], self.method, self._options)

    def __call__(self, split: Split) -> Indices:
        model = self.train(split.train)
        self.first_model = self.first_model or model
        verdicts = (model.classifier.judge(self._examples[clip].motion) for clip in split.test)
        return np.array([self._labels.index(verdict.gesture) for verdict in verdicts])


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
