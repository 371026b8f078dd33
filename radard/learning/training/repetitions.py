"""Tells the repetitions of a gesture apart, where no model knows the gesture yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radard.learning.training.templates import make_templates
from radard.recognition.encoder import STEP_S
from radard.recognition.front_end.stft import Transform
from radard.recognition.matching import Matcher
from radard.recognition.sections import Section, sections
from radard.recordings.recording import Recording
from radard.stream import Floats

# What motion counts for when the encoder sees nothing, a hand or a gesture. It may miss an unusual gesture.
STATE_WEIGHTS = np.array([0.15, 0.35, 1.15], np.float32)
# The speed that a gesture is given where its echo is too faint or slow to show any.
FAINT_MPS = 0.03
# For each neper under the strongest echo nearby. The user's hand is nearer than other people.
WEAKER_COST = 0.2
# Salience is judged against the highest within this time, and noise alone stays under the least.
NEARBY_S = 4.0
LEAST_SALIENCE = 0.1
# As shares of that: where a motion ends, and what it must reach. A reach or a return does not.
EDGE_SHARE = 0.3
PEAK_SHARE = 0.5
SMOOTHING_STEPS = 3
# A shorter lull parts nothing. A brief one is enough where the motion would be longer than a gesture.
LULL_S = 0.5
BRIEF_LULL_S = 0.15
LONGEST_GESTURE_S = 5.0
# A longer one is a stop midway if it is under this share of the rests on either side.
LONGEST_STOP_S = 1.25
STOP_SHARE = 0.7

ENOUGH_TO_COMPARE = 4
MOST_COMPARED = 8
# A repetition whose length is off the usual one by this factor was probably cut wrongly.
ODD_LENGTH = 1.35
# Under this share of the median length, it is only a part of the gesture.
FRAGMENT_SHARE = 0.45
SEARCH_STEPS = 12
# Of the usual repetition's score against the others.
ALIKE_SHARE = 0.3


@dataclass(frozen=True)
class FoundMotion:
    start_s: float
    end_s: float
    top_mps: float


def find_repetitions(recording: Recording, transform: Transform = "stft") -> list[FoundMotion]:
    """Every whole motion of a hand, in order, less the reaches and returns between them."""
    return [
        FoundMotion(*section.times_s(span), float(section.activity[span].max()))
        for section, _ in sections(replace(recording, annotations=()), transform)
        for span in motion_spans(section)
    ]


def motion_spans(section: Section) -> list[slice]:
    if not len(section):
        return []
    shares = _salience(section)
    edges = np.flatnonzero(np.diff(shares > EDGE_SHARE, prepend=False, append=False))
    bursts = [slice(*each) for each in edges.reshape(-1, 2).tolist()]
    motions = [
        span
        for span in _across_lulls(bursts)
        if _length(span) >= SMOOTHING_STEPS and shares[span].max() > PEAK_SHARE
    ]
    return [span for span in _across_stops(motions) if section.owns(section.steps.times_s[span.start])]


def like_the_others(found: Sequence[tuple[Section, slice]]) -> list[slice | None]:
    """For each repetition of one gesture, its span as the others suggest it, or None where it is unlike them.

    They stay as they are where they are too few to compare, or where the gesture itself varies.
    """
    spans = [span for _, span in found]
    if len(found) < ENOUGH_TO_COMPARE:
        return [*spans]

    def match(models: Sequence[int], number: int) -> tuple[float, slice]:
        section, span = found[number]
        others = [found[each][0].steps[spans[each]] for each in models if each != number]
        first = max(0, span.start - SEARCH_STEPS)
        around = section.steps.embeddings[first : min(span.stop + SEARCH_STEPS, len(section))]
        [best] = Matcher(make_templates("it", others, 1)).best(around)
        return best.score, slice(first + best.start, first + best.stop)

    # The longest motion that most of them hold scores best, and so tells the gesture's length.
    compared = range(min(len(found), MOST_COMPARED))
    shortest = FRAGMENT_SHARE * np.median([_length(spans[number]) for number in compared])
    wholes = [number for number in compared if _length(spans[number]) >= shortest]
    medoid = max(wholes, key=lambda one: np.median([match([one], n)[0] for n in compared if n != one]))
    usual = [abs(np.log(_length(span) / _length(spans[medoid]))) < np.log(ODD_LENGTH) for span in spans]
    models = [number for number in compared if usual[number]]
    matches = [
        match(models, number) if models != [number] else (np.inf, span) for number, span in enumerate(spans)
    ]
    least = ALIKE_SHARE * max(0.0, float(np.median([score for score, _ in matches])))
    if 2 * sum(score > least for score, _ in matches) <= len(found):
        return [*spans]
    return [
        None if score <= least else span if fits else recut
        for span, fits, (score, recut) in zip(spans, usual, matches, strict=True)
    ]


def _salience(section: Section) -> Floats:
    """For each step, how much a near hand gestures, as a share of the most nearby."""
    steps = section.steps[: len(section)]
    levels = steps.levels[:, 0]
    values = np.sqrt(section.activity + FAINT_MPS * steps.states[:, -1]) * (steps.states @ STATE_WEIGHTS)
    values *= np.exp(WEAKER_COST * (levels - _highest_nearby(levels)))
    smooth = sliding_window_view(np.pad(values, SMOOTHING_STEPS // 2), SMOOTHING_STEPS).mean(axis=1)
    shares: Floats = smooth / np.maximum(_highest_nearby(smooth), LEAST_SALIENCE)
    return shares


def _highest_nearby(values: Floats) -> Floats:
    steps = round(NEARBY_S / STEP_S)
    highest: Floats = sliding_window_view(np.pad(values, steps, "edge"), 2 * steps + 1).max(axis=1)
    return highest


def _across_lulls(bursts: list[slice]) -> list[slice]:
    """Parts them at the longest lull, again and again, until each run could be one gesture."""
    motions, runs = [], [bursts] if bursts else []
    while runs:
        run = runs.pop()
        whole, lulls = slice(run[0].start, run[-1].stop), _rests_s(run)
        if max(lulls, default=0) < (LULL_S if _length(whole) * STEP_S <= LONGEST_GESTURE_S else BRIEF_LULL_S):
            motions.append(whole)
        else:
            cut = lulls.index(max(lulls)) + 1
            runs += [run[cut:], run[:cut]]
    return motions


def _across_stops(motions: list[slice]) -> list[slice]:
    joined, rests_s = motions[:1], [np.inf, *_rests_s(motions), np.inf]
    for number, span in enumerate(motions[1:], 1):
        before_s, stop_s, after_s = rests_s[number - 1 : number + 2]
        whole = slice(joined[-1].start, span.stop)
        midway = stop_s < min(LONGEST_STOP_S, STOP_SHARE * min(before_s, after_s))
        if midway and _length(whole) * STEP_S <= LONGEST_GESTURE_S:
            joined[-1] = whole
        else:
            joined.append(span)
    return joined


def _rests_s(spans: list[slice]) -> list[float]:
    return [(later.start - earlier.stop) * STEP_S for earlier, later in pairwise(spans)]


def _length(span: slice) -> int:
    return int(span.stop - span.start)
