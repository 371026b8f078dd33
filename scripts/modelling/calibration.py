"""Ties the score's log odds, and so the sensitivity, to a measured rate of false events."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radard.recognition.score import Scorer

from .episodes import RIGHT, Run

log = logging.getLogger(__name__)

# False events an hour beside a bystander: at the default sensitivity, and the factor to either end.
PER_HOUR, RANGE = 1.0, 10.0
SHIPPED_PER_HOUR = 2.0
# The surest false events, up to this rate, show how it falls as the limit rises.
FITTED_PER_HOUR = 10.0


def calibrate(score: Scorer, runs: Sequence[Run]) -> Scorer:
    """For taught gestures. The strict half of the range, with too few events to count, mirrors the other."""
    usual, lenient = (limit_for(_beside(runs, "taught"), score, PER_HOUR * each) for each in (1, RANGE))
    score = replace(score, bias=score.bias - usual, reach=max(usual - lenient, 1.0))
    _report(score, runs, "taught", 0.0)
    return score


def offset(score: Scorer, runs: Sequence[Run], model: str) -> float:
    found = -limit_for(_beside(runs, model), score, SHIPPED_PER_HOUR)
    _report(score, runs, model, found)
    return found


def peaks(runs: Sequence[Run], score: Scorer, right: bool) -> np.ndarray:
    """The greatest log odds of each motion that is, or is not, its gesture; the surest first."""
    found = [np.empty(0)]
    for run in runs:
        if (rows := (run.truths == RIGHT) == right).any():
            firsts = np.unique(run.motions[rows], return_index=True)[1]
            found.append(np.maximum.reduceat(score(run.inputs[rows]), firsts))
    return -np.sort(-np.concatenate(found))


def limit_for(runs: Sequence[Run], score: Scorer, per_hour: float) -> float:
    """The log odds that false events pass at this rate, from a line through the logarithm of their rate."""
    hours, wrong = sum(run.hours for run in runs), peaks(runs, score, right=False)
    wrong = wrong[: round(FITTED_PER_HOUR * hours)]
    if len(wrong) < 2:
        return 0.0
    slope, intercept = np.polyfit(np.log((np.arange(len(wrong)) + 0.5) / hours), wrong, 1)
    return float(intercept + slope * np.log(per_hour))


def _beside(runs: Sequence[Run], model: str) -> list[Run]:
    return [run for run in runs if (run.model, run.kind) == (model, "bystanders")]


def _report(score: Scorer, runs: Sequence[Run], model: str, offset: float) -> None:
    own, beside = [run for run in runs if run.model == model], _beside(runs, model)
    right, wrong = peaks(own, score, right=True) + offset, peaks(beside, score, right=False) + offset
    for sensitivity in (0, 0.25, 0.5, 0.75, 1):
        limit = score.reach * (1 - 2 * sensitivity)
        heard = np.count_nonzero(right >= limit) / max(1, sum(run.gestures for run in own))
        per_hour = np.count_nonzero(wrong >= limit) / (sum(run.hours for run in beside) or 1)
        log.info("%s at %.2f: %.0f%% heard, %.2f false an hour", model, sensitivity, 100 * heard, per_hour)
