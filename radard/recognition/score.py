"""The one score that judges every match: a small network, fitted on simulated lessons and their use."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from radard.recognition.arrays import read_arrays
from radard.recognition.encoder import GESTURE, HALF_WIDTH, HAND, LENGTHS, RESTS, STATES, Steps
from radard.recognition.matching import LAST_LOOK, Match
from radard.stream import Floats, StreamFormat

# The steps before a match that show how it began, and how lively the room is.
RUN_UP_STEPS = 12
ROOM_STEPS = 500
# In nepers: a level that noise alone seldom passes.
QUIET = 1.8
INPUTS = (
    *("detail", "context", "expected_detail", "expected_context", "few_examples"),
    *("first_third", "middle_third", "last_third", "last_step", "worst_stretch"),
    *("spread", "excess_in_spreads", "worst_in_spreads"),
    *("length", "stretch", "stretch_size", "warping", "objectness", "lesson_objectness", "other_hand"),
    *("snr", "has_lesson", "under_lesson", "over_lesson", "over_run_up", "over_room", "room_as_loud"),
    *("run_up_objectness", "wavelength", "one_channel", "two_receivers"),
    *("waited", "lead", "contest", "ended_then", "ended", "began_then", "over_after", "goes_on"),
)


def describe_match(match: Match, steps: Steps, stream: StreamFormat) -> list[float]:
    """The first of the INPUTS, from steps that end with the match."""
    template, path = match.template, np.array(match.path)
    count = len(path)
    own = steps[-count:]
    products = (own.embeddings * template.embeddings[path]).reshape(count, 2, HALF_WIDTH)
    similar, expected = products.sum(axis=2), template.expected[path]
    excess = (similar - expected).sum(axis=1).tolist()
    sums, third = [0.0, *accumulate(excess)], max(1, count // 3)
    stretches = [(after - before) / third for before, after in zip(sums, sums[third:], strict=False)]
    stretch = math.log(count / len(template.embeddings))
    means = (np.concatenate((similar, expected, own.states), axis=1).sum(axis=0) / count).tolist()
    states = means[-len(STATES) :]
    snr, level = echo_levels(own)
    # A changed gain moves only the level, and more noise only the ratio, so the two must agree.
    versus = [snr - template.snr_nepers, level - template.level_nepers]
    has_lesson = not math.isnan(versus[0])
    before, calm = steps.levels[:-count, 0][-ROOM_STEPS:], 1 - steps.states[:-count, GESTURE][-ROOM_STEPS:]
    weight = float(calm.sum()) + RUN_UP_STEPS
    return [
        *means[: -len(STATES)],
        1 / template.examples,
        *(stretches[0], stretches[len(stretches) // 2], stretches[-1], excess[-1], min(stretches)),
        math.log(template.spread),
        *(math.asinh(each / template.spread) for each in (sums[-1] / count, min(stretches))),
        *(math.log(len(template.embeddings)), stretch, abs(stretch)),
        sum(after - before != 1 for before, after in pairwise(match.path)) / count,
        *(_logit(states[GESTURE]), _logit(template.objectness), states[HAND]),
        *(min(snr, 7), has_lesson),
        *((_bounded(min(max(versus), 0)), _bounded(max(min(versus), 0))) if has_lesson else (0, 0)),
        _bounded(snr - float(before[-RUN_UP_STEPS:].sum() + QUIET) / (len(before[-RUN_UP_STEPS:]) + 1)),
        _bounded(snr - float(before @ calm + RUN_UP_STEPS * QUIET) / weight),
        math.log(float((before > max(snr - 1, QUIET)) @ calm) / weight + 0.02),
        float((1 - calm[-RUN_UP_STEPS:]).sum()) / RUN_UP_STEPS,
        math.log(min(max(stream.wavelength_m, 0.004), 0.06) / 0.016),
        *(not stream.quadrature, stream.receivers > 1),
    ]


def describe_end(match: Match, steps: Steps, waited: int) -> list[float]:
    """The rest of the INPUTS, from steps that end so many after the match."""
    rests, count = steps.rests[-1].tolist(), len(match.path)
    length = int(LENGTHS.searchsorted(count))
    levels = steps.levels[-count - waited :, 0].tolist()
    return [
        waited / LAST_LOOK,
        min((match.score - match.rival) / (count + 4), 0.3),
        min(match.contender / (match.score + 1), 1.2),
        _logit(sum(rests[max(0, waited - 2) : min(waited + 3, RESTS)])),
        _logit(1 - rests[RESTS]),
        _logit(sum(steps.lengths[-1, max(0, length - 2) : length + 2].tolist())),
        _bounded(sum(levels[:count]) / count - sum(levels[-2:]) / len(levels[-2:])),
        _logit(float(steps.states[-1, GESTURE])),
    ]


def echo_levels(steps: Steps) -> tuple[float, float]:
    """In nepers: over the noise, and in the sensor's own units."""
    snrs, noises = steps.levels.T.tolist()
    snr = math.log(sum(map(math.exp, snrs)) / len(snrs))
    return snr, snr + sum(noises) / len(noises)


def _logit(probability: float) -> float:
    return math.log((probability + 0.003) / (1.003 - probability))


def _bounded(nepers: float) -> float:
    return min(max(nepers, -5), 5)


@dataclass(frozen=True)
class Scorer:
    """One hidden layer. Its log odds are zero at the default sensitivity's rate of false events."""

    weights: Floats
    biases: Floats
    outputs: Floats
    bias: float
    # The log odds that the least sensitive setting asks for. The most sensitive asks for as much less.
    reach: float

    def __call__(self, inputs: ArrayLike) -> Floats:
        """For one row of INPUTS, or for many."""
        hidden = np.tanh(np.asarray(inputs, np.float32) @ self.weights + self.biases)
        log_odds: Floats = hidden @ self.outputs + self.bias
        return log_odds


@lru_cache(maxsize=4)
def read_score(part: bytes) -> Scorer:
    """Raises ValueError or KeyError if it is damaged."""
    stored = read_arrays(part)
    weights, biases, outputs = (stored[name] for name in ("weights", "biases", "outputs"))
    if (weights.shape, outputs.shape) != ((len(INPUTS), len(biases)), biases.shape):
        raise ValueError("its score has the wrong shape")
    return Scorer(weights, biases, outputs, float(stored["bias"]), float(stored["reach"]))
