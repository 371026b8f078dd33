"""Learns from motion that is no gesture: what was shown as such, and what lies outside the annotations.

Only the first becomes templates. A room seldom repeats a motion, and a template of one that came near a
gesture would match the gesture too. So a room raises the score that a gesture needs.
"""

import heapq
import math
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from radard.events import NO_GESTURE
from radard.learning.parallel import parallel_map
from radard.learning.training.examples import Example, cut_example
from radard.learning.training.templates import make_templates
from radard.recognition.model import ENCODER_PART, Model
from radard.recognition.sections import sections
from radard.recognition.spotter import Spotter
from radard.recognition.templates import Template
from radard.recordings.recording import Recording

# Annotations are loose: a gesture may reach this far outside its own.
SLACK_S = 0.25
# In log odds. Under the first, a match is far from passing. From the second, it was probably meant.
HARMLESS = -4.0
MEANT = 1.0
# In log odds: how far the room's best match is pushed under the threshold, since an hour under-samples false
# events, and the most that a gesture gives up for that. One taught by other hands has less to spare.
OWN_MARGIN = 1.0
OWN_LIMIT = 2.0
FOREIGN_MARGIN = 0.25
FOREIGN_LIMIT = 1.0
# Each costs time at every step.
MOST_IGNORED = 20
MOST_NEAR_MISSES = 1500


@dataclass(frozen=True, kw_only=True)
class NearMiss(Example):
    """Motion outside the annotations, and what a model made of it."""

    gesture: str
    log_odds: float


def find_near_misses(
    model: Model, recordings: Sequence[Recording], skipped: Container[int] = ()
) -> list[NearMiss]:
    """The model's best matches outside the annotations, the surest first."""

    def find(number: int) -> list[NearMiss]:
        return list(_near_misses(model, recordings[number], number))

    numbers = [number for number in range(len(recordings)) if number not in skipped]
    found = chain.from_iterable(parallel_map(find, numbers, "Looking for other motion"))
    return heapq.nlargest(MOST_NEAR_MISSES, found, key=lambda each: each.log_odds)


def wary_of(examples: Sequence[Example], templates: Sequence[Template]) -> list[Template]:
    """The templates, with offsets that put the near misses among the examples under the threshold."""
    worst: dict[str, float] = {}
    for each in examples:
        if isinstance(each, NearMiss):
            worst[each.gesture] = max(each.log_odds, worst.get(each.gesture, -math.inf))

    def wary(template: Template) -> Template:
        foreign = math.isnan(template.snr_nepers)
        margin, limit = (FOREIGN_MARGIN, FOREIGN_LIMIT) if foreign else (OWN_MARGIN, OWN_LIMIT)
        excess = worst.get(template.label, -math.inf) + margin
        return replace(template, offset=template.offset - min(max(excess, 0.0), limit))

    return [*map(wary, templates)]


def ignoring(examples: Sequence[Example]) -> list[Template]:
    """Motions to ignore may be of any kinds, so they are averaged only where there are many."""
    steps = [each.steps for each in examples if each.label == NO_GESTURE and each.annotated]
    return make_templates(NO_GESTURE, steps, MOST_IGNORED) if steps else []


def _near_misses(model: Model, recording: Recording, number: int) -> Iterator[NearMiss]:
    recording = replace(recording, format=model.view_of(recording.format))
    rate_hz, spoken_for = (
        recording.format.sample_rate_hz,
        [m for m in recording.annotations if m.label != NO_GESTURE],
    )
    if sum(mark.stop - mark.start for mark in spoken_for) >= len(recording.samples):
        return
    # Among labelled gestures, a sure match is one that nobody marked.
    surest = MEANT if any(mark.label for mark in spoken_for) else math.inf
    for section, marks in sections(recording, model.header.transform, model.parts[ENCODER_PART]):
        spans_s = [(mark.start / rate_hz, mark.stop / rate_hz, mark.label) for mark in marks.values()]
        taken_s = [(a - SLACK_S, b + SLACK_S) for a, b, label in spans_s if label not in (None, NO_GESTURE)]
        candidates = Spotter(model, recording.format, 0.0).feed(section.frames)
        full_looks = (each for each in candidates if not each.margin)
        for each in sorted(full_looks, key=lambda each: -each.prediction.log_odds):
            gesture, log_odds = each.prediction.gesture, each.prediction.log_odds
            middle_s = (each.start_s + each.end_s) / 2
            if (
                log_odds > HARMLESS
                and gesture != NO_GESTURE
                and section.owns(each.start_s)
                and all(a > each.end_s or b < each.start_s for a, b in taken_s)
                and not any(a < middle_s < b for a, b, label in spans_s if label is None)
            ):
                taken_s.append((each.start_s, each.end_s))
                if log_odds < surest and not each.flaw:
                    cut = cut_example(
                        section, section.span(each.start_s, each.end_s), NO_GESTURE, number, False
                    )
                    yield NearMiss(**vars(cut), gesture=gesture, log_odds=log_odds)
