"""Builds a nearest-neighbour classifier from examples."""

from collections.abc import Sequence

import numpy as np

from radard.events import NO_GESTURE
from radard.learning.training.examples import Example
from radard.learning.training.options import TrainOptions
from radard.recognition.classify.distances import DISTANCES
from radard.recognition.classify.knn import NearestNeighbour
from radard.recognition.classify.signature import Signatures, signatures

# More would cost time at every gesture, and add little.
MOST_PER_LABEL = 120
# Repetitions in one sitting understate how much a gesture varies, so the limit has a floor. It is
# lower with more examples, among which any motion finds a nearer one.
LEAST_LIMIT_BY_COUNT = {3: 0.57, 10: 0.54, 40: 0.5}
# Keeps a careless set from accepting anything.
GREATEST_LIMIT = 0.8
LIMIT_PER_SPREAD = 1.3
# The spread is measured on so many examples.
FEWEST_FOR_SPREAD = 8
MOST_FOR_SPREAD = 50
# Unannotated motion this near a gesture, as a share of its limit, is one that nobody marked.
UNMARKED_SHARE = 0.6


def fit(examples: Sequence[Example], labels: tuple[str, ...], options: TrainOptions) -> dict[str, bytes]:
    groups = [spread_out([e for e in examples if e.label == label], MOST_PER_LABEL) for label in labels]
    by_label = [signatures([example.motion for example in group]) for group in groups]
    limits = np.array([outline_limit(group, options.distance) for group in by_label], np.float32)

    def unlike_any(example: Example) -> bool:
        seen, measure = signatures([example.motion]), DISTANCES[options.distance]
        pairs = zip(by_label, limits, strict=True)
        return all(measure(seen, group)[0].min() > UNMARKED_SHARE * limit for group, limit in pairs)

    others = [example for example in examples if example.label == NO_GESTURE]
    marked = spread_out([example for example in others if example.annotated], 4 * MOST_PER_LABEL)
    presumed = spread_out([example for example in others if not example.annotated], MOST_PER_LABEL)
    groups.append([*marked, *filter(unlike_any, presumed)])
    known = signatures([example.motion for group in groups for example in group])
    classes = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return NearestNeighbour(labels, options.distance, known, classes, limits).parts()


def spread_out(examples: list[Example], most: int) -> list[Example]:
    picks = np.linspace(0, len(examples) - 1, min(most, len(examples))).round().astype(int)
    return [examples[pick] for pick in picks]


def outline_limit(group: Signatures, distance: str) -> float:
    """From how far the examples of one gesture lie from their nearest fellows."""
    count = len(group.sizes)
    least = float(np.interp(count, list(LEAST_LIMIT_BY_COUNT), list(LEAST_LIMIT_BY_COUNT.values())))
    if count < FEWEST_FOR_SPREAD:
        return least
    rows = range(0, count, 1 + count // MOST_FOR_SPREAD)
    nearest = [np.sort(DISTANCES[distance](group[row : row + 1], group)[0])[1] for row in rows]
    return float(np.clip(LIMIT_PER_SPREAD * np.quantile(nearest, 0.9), least, GREATEST_LIMIT))
