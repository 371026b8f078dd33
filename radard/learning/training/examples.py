"""Cuts annotated recordings into the examples that every method learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.parallel import parallel_map
from radard.learning.training.repetitions import find_repetitions
from radard.recognition.encoder import Steps
from radard.recognition.front_end.stft import Transform
from radard.recognition.motion.motion import Motion
from radard.recognition.sections import Section, sections
from radard.recordings.recording import Annotation, Recording

# A longer annotation holds several repetitions.
LONGEST_S = 7.0
# In a file of repetitions, motion this much slower than the typical one is the hand getting ready.
REPETITION_SHARE = 0.5


@dataclass(frozen=True)
class Example:
    label: str
    # The motion as the encoder describes it, and as a classifier sees it.
    steps: Steps
    motion: Motion
    recording: int  # which one it came from
    # False for motion outside every annotation, which is only presumed to be no gesture.
    annotated: bool = True


def cut_example(section: Section, span: slice, label: str, recording: int, annotated: bool = True) -> Example:
    return Example(label, section.steps[span].copy(), section.motion(span), recording, annotated)


def collect_examples(
    recordings: Sequence[Recording], transform: Transform = "stft", encoder: bytes | None = None
) -> list[Example]:
    """One for each labelled motion, be it a gesture or NO_GESTURE."""

    def read(number: int) -> list[Example]:
        return list(_examples(_one_mark_each(recordings[number], transform), number, transform, encoder))

    return [*chain.from_iterable(parallel_map(read, range(len(recordings)), "Reading recordings"))]


def require_gestures(examples: Sequence[Example]) -> None:
    if all(example.label == NO_GESTURE for example in examples):
        raise RadardError("the recordings hold no labelled gesture; annotate them, or use `radard teach`")


def _examples(
    recording: Recording, number: int, transform: Transform, encoder: bytes | None
) -> Iterator[Example]:
    rate_hz = recording.format.sample_rate_hz
    for section, marks in sections(recording, transform, encoder) if recording.annotations else ():
        for mark in marks.values():
            if section.owns((mark.start + mark.stop) / 2 / rate_hz):
                span = section.locate(mark.start / rate_hz, mark.stop / rate_hz)
                yield cut_example(section, span, str(mark.label), number)


def _one_mark_each(recording: Recording, transform: Transform) -> Recording:
    """With the labelled marks alone, and one for each repetition where a mark holds several."""
    rate_hz, marks, found = recording.format.sample_rate_hz, [], None
    for mark in recording.annotations:
        if mark.label is None:
            continue
        if not mark.several and mark.stop - mark.start <= LONGEST_S * rate_hz:
            marks.append(mark)
            continue
        found = find_repetitions(recording, transform) if found is None else found
        inside = [
            each for each in found if each.start_s * rate_hz < mark.stop and each.end_s * rate_hz > mark.start
        ]
        typical_mps = sorted(each.top_mps for each in inside)[3 * len(inside) // 4] if inside else 0.0
        marks += [
            Annotation(max(0, round(each.start_s * rate_hz)), round(each.end_s * rate_hz), mark.label)
            for each in inside
            if each.top_mps >= REPETITION_SHARE * typical_mps and each.end_s - each.start_s <= LONGEST_S
        ]
    return replace(recording, annotations=tuple(marks))
