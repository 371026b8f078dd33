"""Averages examples into templates. The encoder has done the learning, so this needs no torch."""

import math
from collections.abc import Sequence

import numpy as np

from radard.recognition.encoder import GESTURE, HALF_WIDTH, Steps
from radard.recognition.front_end.log_snr import stretch
from radard.recognition.matching import LEAD, trace, warp_whole
from radard.recognition.score import QUIET, echo_levels
from radard.recognition.templates import LONGEST_STEPS, Template
from radard.stream import Floats

# A gesture may be made in several ways, each with a template. Clusters that are this alike are one way.
MOST_TEMPLATES = 8
SAME_WAY = 0.6
LEAST_SHARE = 0.12
CLUSTERING_STEPS = 12
CLUSTERING_ROUNDS = 8
AVERAGING_ROUNDS = 3
# The similarity in each half, and its spread, that are expected until the examples show otherwise.
USUAL_SIMILARITY = 0.36
USUAL_SPREAD = 0.1
# A step counts for a gesture from a share of the expected similarity, and a little more. Any rest matches
# a lull, so there the share is larger. A lull lies most of the way from the peak down to the noise.
MOVING_SHARE = 0.42
LULL_SHARE = 0.8
LEAST_SIMILARITY = 0.1
LULL_DEPTHS = (0.65, 0.95)
LEAST_RANGE_NEPERS = 3.0
LEAST_STEPS = 3


def make_templates(label: str, examples: Sequence[Steps], count: int | None = None) -> list[Template]:
    """As many as there are ways of making the gesture, or else `count` at most."""
    points = np.array([stretch(each.embeddings, CLUSTERING_STEPS).ravel() for each in examples])
    lengths = np.log([len(each) for each in examples])
    clusters = _clusters(
        points, lengths, min(count or min(MOST_TEMPLATES, 1 + len(points) // 4), len(points))
    )
    clusters = clusters if count else _merged(points, lengths, clusters)
    members = (np.flatnonzero(clusters == each).tolist() for each in np.unique(clusters))
    return [_average(label, [examples[number] for number in numbers]) for numbers in members]


def _clusters(points: Floats, lengths: Floats, count: int) -> np.ndarray:
    """K-means, begun from examples of evenly spread lengths."""
    points = np.column_stack((points, 3 * lengths))
    centres = points[np.argsort(lengths)[((np.arange(count) + 0.5) * len(points) / count).astype(int)]]
    for _ in range(CLUSTERING_ROUNDS):
        clusters: np.ndarray = (np.vecdot(centres, centres) - 2 * points @ centres.T).argmin(axis=1)
        centres = np.array([points[clusters == each].mean(axis=0) for each in np.unique(clusters)])
    return clusters


def _merged(points: Floats, lengths: Floats, clusters: np.ndarray) -> np.ndarray:
    """An average of more examples holds less of one day's habits, so clusters merge if they can."""
    while len(names := np.unique(clusters)) > 1:
        members = (clusters == names[:, None]).astype(np.float32)
        counts, sums = members.sum(axis=1), members @ points
        across = sums @ sums.T / np.outer(counts, counts)
        within = (np.vecdot(sums, sums) - members @ np.vecdot(points, points)) / counts
        within = (within + USUAL_SIMILARITY * CLUSTERING_STEPS) / (counts - 0.5)
        typical = members @ lengths / counts
        alike = across / np.sqrt(np.outer(within, within).clip(1e-6)) - 0.3 * np.abs(
            typical[:, None] - typical
        )
        # A few odd examples among many are slips, and would make a template that matches other gestures.
        alike[counts < LEAST_SHARE * len(points)] += 1
        np.fill_diagonal(alike, -np.inf)
        if alike.max() < SAME_WAY:
            break
        kept, joined = names[[*divmod(alike.argmax(), len(names))]]
        clusters = np.where(clusters == joined, kept, clusters)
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
    aligned, peaks = embeddings[paths], levels.max(axis=1, keepdims=True)
    dips = ((peaks - levels[paths]) / np.maximum(peaks - QUIET, LEAST_RANGE_NEPERS)).mean(axis=0)
    halves = aligned.reshape(count, length, 2, HALF_WIDTH)
    total = halves.sum(axis=0)
    between_pairs = np.vecdot(total, total) - np.vecdot(halves, halves).sum(axis=0)
    expected = (between_pairs / count + USUAL_SIMILARITY) / count
    costs = np.interp(dips, LULL_DEPTHS, (MOVING_SHARE, LULL_SHARE)) * expected.sum(axis=1) + LEAST_SIMILARITY
    # How far an example's similarity to the others strays from the usual, over a third of the gesture.
    similar = (np.vecdot(aligned, aligned.sum(axis=0)) - np.vecdot(aligned, aligned)) / max(1, count - 1)
    strays = stretch((similar - similar.mean(axis=0)).T, 3)
    spread = math.sqrt((4 * float(np.square(strays).mean()) * count + USUAL_SPREAD**2) / count)
    objectness = float(np.mean([each.states[:, GESTURE].mean() for each in examples]))
    snr, level = np.median([echo_levels(each) for each in examples], axis=0).tolist()
    return Template(
        label, aligned.mean(axis=0), expected, costs.astype(np.float32), count, spread, objectness, snr, level
    )


def _align(examples: Floats, mean: Floats) -> np.ndarray:
    """For each example, its step for each of the mean's."""
    count, length, _ = examples.shape
    rows = warp_whole((examples @ mean.T).T)
    return np.array([trace(rows[-2::-1, ..., n], LEAD + length - 1, LEAD) for n in range(count)])
