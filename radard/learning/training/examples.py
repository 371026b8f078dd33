"""Cuts annotated recordings into the examples that every method learns from."""

import heapq
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.progress import progress
from radard.recognition.front_end.stft import Transform
from radard.recognition.motion.finder import LONGEST_STOP_FRAMES, SAME_FRAMES, Span
from radard.recognition.motion.motion import Motion
from radard.recognition.motion.repetitions import (
    LONGEST_STOP_S,
    SLOW_FROM_S,
    SLOW_PACE,
    find_repetitions,
    is_slow,
)
from radard.recognition.motion.spans import SLACK_S, Section, sections
from radard.recordings.recording import Annotation, Recording

# A longer annotation holds several repetitions.
LONGEST_S = 7.0
# In a file of repetitions, motion this much slower than the typical one is the hand getting ready.
REPETITION_SHARE = 0.5
# Any gesture may hold a stop as brief as this. It takes most of its examples to show a longer one.
BRIEF_STOP_S = 0.4
SEEMING_STOP_S = 0.1
NEARLY_AS_SLOW = 1.6


@dataclass(frozen=True)
class Example:
    label: str
    motion: Motion
    recording: int  # which one it came from
    # False for motion outside every annotation, which is only presumed to be no gesture.
    annotated: bool = True
    # Each stop within it: the frame of the motion at which it begins, and its length at the motion's pace.
    stops: tuple[tuple[int, float], ...] = ()


def collect_examples(
    recordings: Sequence[Recording], transform: Transform = "stft", *, slow: bool = False
) -> list[Example]:
    """The labelled gestures. With `slow`, one that most of its examples show to be slow is seen sped up."""
    marked = [
        _one_mark_each(recording, transform) for recording in progress(recordings, "Reading recordings")
    ]
    examples = _gestures(marked, transform, 1)
    if slow:
        long = [replace(each, annotations=tuple(_long_marks(each))) for each in marked]
        sped_up = _gestures(long, transform, SLOW_PACE)
        slow_ones = _mostly(examples, [each for each in sped_up if is_slow(each.motion)])
        if slow_ones:
            # One that is hardly faster may be the beginning of a slow one, which only the same pace shows.
            speeds_mps = [each.motion.top_speed_mps for each in sped_up if each.label in slow_ones]
            near_mps = NEARLY_AS_SLOW * statistics.median(speeds_mps)
            slow_ones |= _mostly(examples, [e for e in sped_up if e.motion.top_speed_mps < near_mps])
        examples = [each for each in examples if each.label not in slow_ones]
        examples += [each for each in sped_up if each.label in slow_ones]
    return examples


def _mostly(examples: Sequence[Example], chosen: Sequence[Example]) -> set[str]:
    """The labels that have more than half of their examples among the chosen."""
    counts = Counter(each.label for each in examples)
    return {label for label, count in Counter(e.label for e in chosen).items() if 2 * count > counts[label]}


def other_motions(
    recordings: Sequence[Recording], transform: Transform, paces: Sequence[int], pause_s: float
) -> Iterator[Example]:
    """All that a classifier would be asked about, where the mark is NO_GESTURE or there is no mark."""
    for number, recording in enumerate(progress(recordings, "Looking for other motion")):
        rate_hz = recording.format.sample_rate_hz
        silent = sum(mark.stop - mark.start for mark in recording.annotations if mark.label != NO_GESTURE)
        for pace in paces if silent < len(recording.samples) else ():
            for section, marks in sections(recording, transform, pace):
                for span in section.offered(pause_s):
                    start, stop = (time_s * rate_hz for time_s in section.times_s(span))
                    slack = SLACK_S * pace * rate_hz
                    near = [m for m in marks.values() if m.start - slack < stop and m.stop + slack > start]
                    marked = any(m.label == NO_GESTURE and m.start < stop and m.stop > start for m in near)
                    wanted = marked and all(m.label in (None, NO_GESTURE) for m in near)
                    if section.owns(start / rate_hz) and (wanted or not near):
                        yield Example(NO_GESTURE, section.motion(span), number, marked)


def hardest(examples: Iterable[Example], likeness: Callable[[Motion], float], most: int) -> list[Example]:
    """Those that were marked, then those most like a gesture. Only so many are held at a time."""
    return heapq.nlargest(most, examples, key=lambda example: (example.annotated, likeness(example.motion)))


def require_gestures(examples: Sequence[Example]) -> None:
    if not examples:
        raise RadardError("the recordings hold no labelled gesture; annotate them, or use `radard teach`")


def _one_mark_each(recording: Recording, transform: Transform) -> Recording:
    """With the gestures' marks alone, and one for each repetition where a mark holds several."""
    rate_hz, marks, found = recording.format.sample_rate_hz, [], None
    for mark in recording.annotations:
        if mark.label in (None, NO_GESTURE):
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


def _long_marks(recording: Recording) -> Iterator[Annotation]:
    least = 0.7 * SLOW_FROM_S * recording.format.sample_rate_hz
    return (mark for mark in recording.annotations if mark.stop - mark.start >= least)


def _gestures(recordings: Sequence[Recording], transform: Transform, pace: int) -> list[Example]:
    """Each is cut both with and without long stops, and its fellows decide between the two."""
    pairs: list[tuple[Example, Example]] = []
    for number, recording in enumerate(recordings):
        rate_hz = recording.format.sample_rate_hz
        for section, marks in sections(recording, transform, pace) if recording.annotations else ():
            for mark in marks.values():
                if section.owns((mark.start + mark.stop) / 2 / rate_hz):
                    brief, long = (
                        section.locate(mark.start / rate_hz, mark.stop / rate_hz, stop_s)
                        for stop_s in (BRIEF_STOP_S, max(BRIEF_STOP_S, LONGEST_STOP_S / pace))
                    )
                    first = _example(section, brief, str(mark.label), number)
                    pairs.append(
                        (first, first if brief == long else _example(section, long, first.label, number))
                    )
    votes = dict.fromkeys((brief.label for brief, _ in pairs), 0)
    for without, with_stops in pairs:
        votes[without.label] += -1 if without is with_stops else 1
    return [pair[votes[pair[0].label] > 0] for pair in pairs]


def _example(section: Section, span: Span, label: str, recording: int) -> Example:
    motion, stops = section.motion(span), []
    frame = motion.moving.start
    for (start, stop), (resumed, _) in pairwise(span):
        stops.append((frame + stop - start, (resumed - stop) * motion.frames.hop_s))
        frame += stop - start + min(resumed - stop, LONGEST_STOP_FRAMES)
    # Where the finder thought for a moment that the first burst was over.
    start, stop = span[0]
    ends = {each[-1][1] for each in section.offered(BRIEF_STOP_S) if start < each[-1][1] < stop - SAME_FRAMES}
    stops += [(motion.moving.start + end - start, SEEMING_STOP_S) for end in sorted(ends)]
    return Example(label, motion, recording, stops=tuple(stops))
