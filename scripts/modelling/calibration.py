"""Ties the score's log odds, and so the sensitivity, to a measured rate of false events."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from radard.recognition.score import Scorer
from radard.simulator import VOCABULARIES

from .episodes import RIGHT, STRAY, Run

log = logging.getLogger(__name__)

# False events an hour beside a bystander: at the default sensitivity, and the factor to either end.
PER_HOUR, RANGE = 1.0, 10.0
# A gesture that no bystander makes is still mistaken for others, so its offset has a limit.
SHIPPED_PER_HOUR, MOST_OFFSET = 1.0, 0.3
# Among its own gestures, where a hand near the sensor does something aimless several times a minute.
STRAYS_PER_HOUR = 16.0
# The surest false events, up to this many times the rate, show how it falls as the limit rises.
FITTED_FACTOR, FEWEST_FITTED = 8, 20


def calibrate(score: Scorer, runs: Sequence[Run]) -> Scorer:
    """For taught gestures. The strict half of the range, with too few events to count, mirrors the other."""
    usual, lenient = (limit_for(_beside(runs, "taught"), score, PER_HOUR * each) for each in (1, RANGE))
    score = replace(score, bias=score.bias - usual, reach=max(usual - lenient, 1.0))
    _report(score, runs, "taught", None)
    return score


def offsets(score: Scorer, runs: Sequence[Run], model: str) -> dict[str, float]:
    """A shipped model's gestures share its rate evenly."""
    labels = VOCABULARIES[model].labels
    limits = {
        label: limit_for(_beside(runs, model), score, SHIPPED_PER_HOUR / len(labels), label)
        for label in labels
    }
    idle = [
        replace(r, truths=np.where(r.truths == STRAY, STRAY, RIGHT))
        for r in runs
        if r.model == r.kind == model
    ]
    most = min(MOST_OFFSET, -limit_for(idle, score, STRAYS_PER_HOUR))
    found = {label: min(-limit, most) for label, limit in limits.items()}
    log.info("%s: offsets %s", model, {label: round(each, 2) for label, each in found.items()})
    _report(score, runs, model, found)
    return found


def peaks(
    runs: Sequence[Run], score: Scorer, right: bool, offsets: Mapping[str, float] | None = None
) -> np.ndarray:
    """The greatest log odds of each motion that is, or is not, its gesture; the surest first.

    With `offsets`, only the gestures that have one count.
    """
    found = [np.empty(0)]
    for run in runs:
        added = np.array([offsets.get(label, np.nan) if offsets else 0 for label in run.labels.tolist()])
        if (rows := ((run.truths == RIGHT) == right) & np.isfinite(added)).any():
            firsts = np.unique(run.motions[rows], return_index=True)[1]
            found.append(np.maximum.reduceat(score(run.inputs[rows]) + added[rows], firsts))
    return -np.sort(-np.concatenate(found))


def limit_for(runs: Sequence[Run], score: Scorer, per_hour: float, label: str = "") -> float:
    """The log odds that false events pass at this rate, from a line through the logarithm of their rate."""
    hours, wrong = sum(run.hours for run in runs), peaks(runs, score, False, {label: 0} if label else None)
    wrong = wrong[: max(FEWEST_FITTED, round(FITTED_FACTOR * per_hour * hours))]
    if len(wrong) < 2:
        return 0.0
    slope, intercept = np.polyfit(np.log((np.arange(len(wrong)) + 0.5) / hours), wrong, 1)
    return float(intercept + slope * np.log(per_hour))


def _beside(runs: Sequence[Run], model: str) -> list[Run]:
    return [run for run in runs if (run.model, run.kind) == (model, "bystanders")]


def _report(score: Scorer, runs: Sequence[Run], model: str, offsets: Mapping[str, float] | None) -> None:
    own, beside = [run for run in runs if run.model == model], _beside(runs, model)
    right, wrong = peaks(own, score, True, offsets), peaks(beside, score, False, offsets)
    for sensitivity in (0, 0.25, 0.5, 0.75, 1):
        limit = score.reach * (1 - 2 * sensitivity)
        heard = np.count_nonzero(right >= limit) / max(1, sum(run.gestures for run in own))
        per_hour = np.count_nonzero(wrong >= limit) / (sum(run.hours for run in beside) or 1)
        log.info("%s at %.2f: %.0f%% heard, %.2f false an hour", model, sensitivity, 100 * heard, per_hour)
