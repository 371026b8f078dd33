"""Learns from motion that is no gesture: what was shown as such, and what lies outside the annotations."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

from radard.events import NO_GESTURE
from radard.learning.training.examples import Example, cut_example
from radard.learning.training.templates import make_templates
from radard.progress import progress
from radard.recognition.model import ENCODER_PART, Model
from radard.recognition.sections import sections
from radard.recognition.spotter import Spotter
from radard.recognition.templates import Template
from radard.recordings.recording import Recording

# Annotations are loose: a gesture may reach this far outside its own.
SLACK_S = 0.25
# In log odds. Under the first, a match is far from passing. Over the second, it is an unlabelled gesture.
HARMLESS, UNLABELLED = -4.0, 2.0
# Each costs time at every step.
MOST_IGNORED = 40
MOST_NEAR_MISSES = 1500

NearMiss = tuple[float, Example]


def near_misses(model: Model, recordings: Sequence[Recording]) -> list[NearMiss]:
    """The model's best matches outside the annotations, with their log odds, the surest first."""
    found = (
        each
        for number, recording in enumerate(progress(recordings, "Looking for other motion"))
        for each in _near_misses(model, recording, number)
    )
    return heapq.nlargest(MOST_NEAR_MISSES, found, key=lambda each: each[0])


def ignoring(examples: Sequence[Example]) -> list[Template]:
    """Motions to ignore may be of any kinds, so they are averaged only where there are many."""
    steps = [example.steps for example in examples]
    return make_templates(NO_GESTURE, steps, MOST_IGNORED) if steps else []


def _near_misses(model: Model, recording: Recording, number: int) -> Iterator[NearMiss]:
    recording = replace(recording, format=model.view_of(recording.format))
    rate_hz = recording.format.sample_rate_hz
    if sum(m.stop - m.start for m in recording.annotations if m.label != NO_GESTURE) >= len(
        recording.samples
    ):
        return
    among_gestures = any(mark.label not in (None, NO_GESTURE) for mark in recording.annotations)
    for section, marks in sections(recording, model.header.transform, model.parts[ENCODER_PART]):
        taken_s = [
            (m.start / rate_hz - SLACK_S, m.stop / rate_hz + SLACK_S)
            for m in marks.values()
            if m.label != NO_GESTURE
        ]
        candidates = Spotter(model, recording.format, 0.0).feed(section.frames)
        for each in sorted(candidates, key=lambda each: -each.prediction.log_odds):
            log_odds, free = (
                each.prediction.log_odds,
                all(a > each.end_s or b < each.start_s for a, b in taken_s),
            )
            if (
                free
                and log_odds > HARMLESS
                and each.prediction.gesture != NO_GESTURE
                and section.owns(each.start_s)
            ):
                taken_s.append((each.start_s, each.end_s))
                if log_odds < UNLABELLED or not among_gestures:
                    span = section.span(each.start_s, each.end_s)
                    yield log_odds, cut_example(section, span, NO_GESTURE, number, annotated=False)
