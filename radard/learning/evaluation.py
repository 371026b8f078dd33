"""Scores a model's events against the annotations of recordings."""

import statistics
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture, Rejection
from radard.learning.parallel import parallel_map
from radard.learning.provenance import count_trained_on
from radard.recognition.clips import judge_annotations
from radard.recognition.model import Model
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Annotation, Recording

# Annotations are loose, so an event may lie this far outside its own.
COLLAR_S = 0.25
CURVE_SENSITIVITIES = tuple(step / 10 for step in range(11))
UNTAGGED = "(none)"

# Such as the daemon's policy: one recording's findings, as a subscriber would get them.
FindingFilter = Callable[[Iterable[Finding]], Iterator[Finding]]


@dataclass(frozen=True)
class ScoredEvent:
    """An event, or an annotated gesture that had none.

    `announced` is NO_GESTURE for a miss. `annotated` is so where there was no gesture, or it had an event.
    """

    recording: str
    annotated: str
    announced: str
    start_s: float
    end_s: float
    confidence: float | None = None
    # Of a right event whose gesture was marked in time.
    delay_s: float | None = None


@dataclass
class Score:
    events: list[ScoredEvent] = field(default_factory=list)
    rejections: Counter[str] = field(default_factory=Counter)
    duration_s: float = 0.0
    # The labelled spans that the model has learned from, which make the score too high.
    trained_on: int = 0
    # Where they were asked for: the score at each sensitivity, and that of each group that was held out.
    curve: dict[float, "Score"] = field(default_factory=dict, repr=False)
    folds: dict[str, "Score"] = field(default_factory=dict, repr=False)

    @classmethod
    def total(cls, scores: Sequence["Score"]) -> "Score":
        total = cls()
        for score in scores:
            total.events += score.events
            total.rejections += score.rejections
            total.duration_s += score.duration_s
            total.trained_on += score.trained_on
        steps = scores[0].curve if scores else ()
        total.curve = {step: cls.total([score.curve[step] for score in scores]) for step in steps}
        return total

    @property
    def confusion(self) -> Counter[tuple[str, str]]:
        """Counts of (annotated, announced)."""
        return Counter((event.annotated, event.announced) for event in self.events)

    @property
    def matrix(self) -> dict[str, dict[str, int]]:
        """The confusion, with a row for what was annotated and a column for what was announced."""
        counts = self.confusion
        labels = [*sorted({label for pair in counts for label in pair} - {NO_GESTURE}), NO_GESTURE]
        return {row: {column: counts[row, column] for column in labels} for row in labels}

    @property
    def gestures(self) -> int:
        return sum(event.annotated != NO_GESTURE for event in self.events)

    @property
    def right(self) -> int:
        return sum(event.annotated == event.announced for event in self.events)

    @property
    def false_events(self) -> int:
        return sum(event.announced not in (NO_GESTURE, event.annotated) for event in self.events)

    @property
    def precision(self) -> float | None:
        return _share(self.right, self.right + self.false_events)

    @property
    def recall(self) -> float | None:
        return _share(self.right, self.gestures)

    @property
    def f1(self) -> float | None:
        return _share(2 * self.right, self.gestures + self.right + self.false_events)

    @property
    def false_events_per_hour(self) -> float | None:
        return _share(3600 * self.false_events, self.duration_s)

    @property
    def delays_s(self) -> list[float]:
        return [event.delay_s for event in self.events if event.delay_s is not None]

    @property
    def median_delay_s(self) -> float | None:
        return statistics.median(delays_s) if (delays_s := self.delays_s) else None

    def add(self, recording: Recording, findings: Iterable[Finding], known: Collection[str] = ()) -> None:
        """An event belongs to the annotation that it overlaps most, and is ignored if that has no label.

        A span of several repetitions, such as a file named by its folder, holds as many as it has events,
        and at least one. If its name is not among the `known` gestures, it holds none.
        """
        marks = [mark for mark in recording.annotations if _may_be_gesture(mark, known)]
        spans_s = np.reshape([recording.span_s(mark) for mark in marks], (-1, 2))
        waiting = {number: mark.label for number, mark in enumerate(marks) if mark.label}
        events = []
        for finding in findings:
            if isinstance(finding, Rejection):
                self.rejections[finding.reason] += 1
            elif isinstance(finding, Gesture):
                overlap_s = np.minimum(spans_s[:, 1] + COLLAR_S, finding.end_s)
                overlap_s -= np.maximum(spans_s[:, 0] - COLLAR_S, finding.start_s)
                number = int(overlap_s.argmax()) if (overlap_s > 0).any() else -1
                if number >= 0 and not marks[number].label:
                    continue
                annotated, delay_s = waiting.pop(number, NO_GESTURE), None
                if number >= 0 and marks[number].several:
                    annotated = str(marks[number].label)
                elif annotated == finding.gesture:
                    delay_s = finding.emitted_s - float(spans_s[number, 1])
                facts = (finding.gesture, finding.start_s, finding.end_s, finding.confidence, delay_s)
                events.append(ScoredEvent(recording.name, annotated, *facts))
        for number, label in waiting.items():
            events.append(ScoredEvent(recording.name, label, NO_GESTURE, *recording.span_s(marks[number])))
        self.events += sorted(events, key=lambda event: event.start_s)
        self.duration_s += recording.duration_s


def _may_be_gesture(mark: Annotation, known: Collection[str]) -> bool:
    return mark.label != NO_GESTURE and (not mark.several or mark.label in known)


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def score_each(
    model: Model,
    recordings: Sequence[Recording],
    sensitivity: float = 0.5,
    curve: bool = False,
    policy: FindingFilter = iter,
    known: Collection[str] = (),
) -> list[Score]:
    """The score of each recording. `known` names gestures that count even if the model lacks them."""
    steps = CURVE_SENSITIVITIES if curve else ()

    def replay(recording: Recording) -> Score:
        recogniser = Recogniser(model, recording.format, sensitivity)
        score = Score(trained_on=count_trained_on(model, recording), curve={step: Score() for step in steps})
        runs = recogniser.sweep(recording.blocks(), [sensitivity, *steps])
        for part, findings in zip([score, *score.curve.values()], runs, strict=True):
            part.add(recording, policy(findings), {*model.labels, *known})
        return score

    return list(parallel_map(replay, recordings, "Replaying recordings"))


def score_clips(model: Model, recordings: Sequence[Recording], sensitivity: float = 0.5) -> list[Score]:
    """For each recording, the best label of each labelled span. Nothing is missed, and nothing rejected."""

    def name_clips(recording: Recording) -> Score:
        marks = tuple(mark for mark in recording.annotations if mark.label not in (None, NO_GESTURE))
        named = judge_annotations(replace(recording, annotations=marks), model, sensitivity) if marks else []
        events = [
            ScoredEvent(
                recording.name, str(mark.label), each.gesture, *recording.span_s(mark), each.confidence
            )
            for mark, each in zip(marks, named, strict=True)
        ]
        return Score(events, trained_on=count_trained_on(model, recording))

    return list(parallel_map(name_clips, recordings, "Naming clips"))


def evaluate(model: Model, recordings: Sequence[Recording], sensitivity: float = 0.5) -> Score:
    return Score.total(score_each(model, recordings, sensitivity))


def labels_in(recordings: Sequence[Recording]) -> set[str]:
    return {mark.label for each in recordings for mark in each.annotations if mark.label} - {NO_GESTURE}


def groups_by(recordings: Sequence[Recording], tag: str) -> dict[str, list[int]]:
    """The recordings' numbers for each value of a tag. Their names and their folders count as tags."""
    tags = [{"recording": r.name, "folder": str(Path(r.name).parent), **r.tags} for r in recordings]
    if not any(tag in each for each in tags):
        known = ", ".join(sorted({name for each in tags for name in each}))
        cure = ", or name the people by a folder for each, or with --person-pattern" * (tag == "person")
        raise RadardError(f"no recording has the tag {tag!r}; choose from {known}{cure}")
    groups: dict[str, list[int]] = {}
    for number, each in enumerate(tags):
        groups.setdefault(each.get(tag, UNTAGGED), []).append(number)
    return dict(sorted(groups.items()))


def totals_by(scores: Sequence[Score], groups: Mapping[str, Sequence[int]]) -> dict[str, Score]:
    return {value: Score.total([scores[number] for number in numbers]) for value, numbers in groups.items()}
