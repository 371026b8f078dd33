"""Gestures as a model keeps them: runs of embeddings, each the average of some like examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radard.recognition.arrays import read_arrays, write_arrays
from radard.recognition.encoder import HALF_WIDTH
from radard.stream import Floats

PART = "templates.npz"
# No template has more steps, and no match is longer: 6.4 s.
LONGEST_STEPS = 160
MAX_TEMPLATES = 4000


@dataclass(frozen=True)
class Template:
    # A gesture, or NO_GESTURE for a motion to ignore.
    label: str
    # For each step: the examples' mean embedding, and the similarity that a new one may expect in each half.
    embeddings: Floats
    expected: Floats
    # The similarity from which a step speaks for the gesture.
    costs: Floats
    examples: int
    # How much their similarity varies.
    spread: float
    # The examples' mean probability that a gesture is under way.
    objectness: float
    # Their echo over the noise, and in the sensor's own units. NaN where they come from other sensors.
    snr_nepers: float
    level_nepers: float
    # Added to the score's log odds, to hold a measured rate of false events.
    offset: float = 0.0
    # A factor on what its paths earn, which decides between overlapping matches.
    weight: float = 1.0
    # Whether the model's classifier has the last word on its matches.
    classified: bool = False


_PER_STEP = ("embeddings", "expected", "costs")


def write_templates(templates: Sequence[Template]) -> bytes:
    columns = {name: [vars(each)[name] for each in templates] for name in vars(templates[0])}
    joined = {name: np.concatenate(columns[name]).astype(np.float16) for name in _PER_STEP}
    return write_arrays(columns | joined | {"steps": [len(each.embeddings) for each in templates]})


def read_templates(parts: Mapping[str, bytes]) -> list[Template]:
    """Raises ValueError, TypeError or KeyError if they are damaged."""
    if PART not in parts:
        return []
    stored = read_arrays(parts[PART])
    steps = stored.pop("steps")
    shapes = [stored[name].shape for name in _PER_STEP]
    if (
        shapes != [(steps.sum(), 2 * HALF_WIDTH), (steps.sum(), 2), (steps.sum(),)]
        or not 0 < len(steps) <= MAX_TEMPLATES
    ):
        raise ValueError("its templates have the wrong shape")
    if not 2 <= steps.min() <= steps.max() <= LONGEST_STEPS:
        raise ValueError("its templates have impossible lengths")
    columns = [
        np.split(column.astype(np.float32), steps.cumsum()[:-1]) if name in _PER_STEP else column.tolist()
        for name, column in stored.items()
    ]
    return [Template(**dict(zip(stored, row, strict=True))) for row in zip(*columns, strict=True)]
