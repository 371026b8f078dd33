"""Averages examples into templates. The encoder has done the learning, so this needs no torch."""

from collections.abc import Sequence

import numpy as np

from radard.recognition.encoder import GESTURE, HALF_WIDTH, Steps
from radard.recognition.matching import LEAD, stretch, trace, warp_whole
from radard.recognition.score import echo_levels
from radard.recognition.templates import LONGEST_STEPS, Template
from radard.stream import Floats

# A gesture may be made in several ways, and gets a template for about every so many examples, up to a limit.
EXAMPLES_PER_TEMPLATE, MOST_TEMPLATES = 8, 8
CLUSTERING_STEPS, CLUSTERING_ROUNDS, AVERAGING_ROUNDS = 12, 8, 3
# The similarity, in each half, that is expected until the examples show otherwise.
USUAL_SIMILARITY = 0.36
# A step counts for a gesture from a share of the expected similarity, and a little more. Any rest matches
# a lull, so there the share is larger. A lull lies so many nepers under the gesture's peak.
MOVING_SHARE, LULL_SHARE, LEAST_SIMILARITY = 0.42, 0.8, 0.1
LULL_NEPERS = (2.5, 4.5)
LEAST_STEPS = 3


def make_templates(label: str, examples: Sequence[Steps], count: int | None = None) -> list[Template]:
    """`count` at most."""
    count = count or min(MOST_TEMPLATES, 1 + len(examples) // EXAMPLES_PER_TEMPLATE)
    clusters = _clusters(examples, min(count, len(examples)))
    members = (np.flatnonzero(clusters == each).tolist() for each in np.unique(clusters))
    return [_average(label, [examples[number] for number in numbers]) for numbers in members]


def _clusters(examples: Sequence[Steps], count: int) -> np.ndarray:
    """K-means, begun from examples of evenly spread lengths."""
    lengths = np.log([len(each) for each in examples])
    points = np.array([stretch(each.embeddings, CLUSTERING_STEPS).ravel() for each in examples])
    points = np.column_stack((points, 3 * lengths))
    centres = points[np.argsort(lengths)[((np.arange(count) + 0.5) * len(points) / count).astype(int)]]
    for _ in range(CLUSTERING_ROUNDS):
        clusters: np.ndarray = (np.vecdot(centres, centres) - 2 * points @ centres.T).argmin(axis=1)
        centres = np.array([points[clusters == each].mean(axis=0) for each in np.unique(clusters)])
    return clusters


def _average(label: str, examples: Sequence[Steps]) -> Template:
    """Barycentre averaging: each example is warped onto the mean, and the mean is taken again."""
    count = len(examples)
    length = int(np.clip(round(np.median([len(each) for each in examples])), LEAST_STEPS, LONGEST_STEPS))
    embeddings = np.array([stretch(each.embeddings, length) for each in examples])
    levels = np.array([stretch(each.levels[:, 0], length) for each in examples])
    paths = np.arange(count)[:, None], np.tile(np.arange(length), (count, 1))
    for _ in range(AVERAGING_ROUNDS * (count > 1)):
        paths = paths[0], _align(embeddings, embeddings[paths].mean(axis=0))
    aligned, dips = embeddings[paths], (levels.max(axis=1, keepdims=True) - levels[paths]).mean(axis=0)
    halves = aligned.reshape(count, length, 2, HALF_WIDTH)
    total = halves.sum(axis=0)
    between_pairs = np.vecdot(total, total) - np.vecdot(halves, halves).sum(axis=0)
    expected = (between_pairs / count + USUAL_SIMILARITY) / count
    costs = np.interp(dips, LULL_NEPERS, (MOVING_SHARE, LULL_SHARE)) * expected.sum(axis=1) + LEAST_SIMILARITY
    objectness = float(np.mean([each.states[:, GESTURE].mean() for each in examples]))
    snr, level = np.median([echo_levels(each) for each in examples], axis=0).tolist()
    return Template(
        label, aligned.mean(axis=0), expected, costs.astype(np.float32), count, objectness, snr, level
    )


def _align(examples: Floats, mean: Floats) -> np.ndarray:
    """For each example, its step for each of the mean's."""
    count, length, _ = examples.shape
    rows = warp_whole((examples @ mean.T).T)
    return np.array([trace(rows[-2::-1, ..., n], LEAD + length - 1, LEAD) for n in range(count)])
