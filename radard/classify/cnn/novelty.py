"""Holds a network to the outlines that it was taught, where it saw little of anything else."""

import math
from dataclasses import replace

import numpy as np

from radard.classify.distances import warped
from radard.classify.knn import LIMIT_SHARPNESS, NearestNeighbour
from radard.classify.signature import Signatures, signatures
from radard.classify.verdict import confidence
from radard.motion.motion import Motion

# About 200 bytes each.
MOST_OUTLINES = 600
# The network has had its say too, so the limit is wider than nearest-neighbour matching's own.
LENIENCY = 1.3


def known_outlines(matcher: NearestNeighbour) -> NearestNeighbour:
    """What `familiarity` needs of a whole nearest-neighbour classifier."""
    every = math.ceil(len(matcher.classes) / MOST_OUTLINES)
    labels = range(len(matcher.labels))
    kept = np.concatenate([np.flatnonzero(matcher.classes == label)[::every] for label in labels])
    examples = _outlines(matcher.examples[kept])
    return replace(
        matcher, examples=examples, classes=matcher.classes[kept], limits=LENIENCY * matcher.limits
    )


def familiarity(motion: Motion, known: NearestNeighbour, label: int) -> float:
    """A confidence, which falls through a half where the motion lies at that label's limit."""
    examples = known.examples[np.flatnonzero(known.classes == label)]
    distance = warped(_outlines(signatures([motion])), examples)[0].min()
    return confidence(LIMIT_SHARPNESS * math.log(known.limits[label] / (distance + 1e-6)))


def _outlines(full: Signatures) -> Signatures:
    """Without the curves that only choose among labels, which the network does better."""
    blank = np.zeros_like(full.outline[..., :1])
    return replace(full, envelopes=blank, texture=blank)
