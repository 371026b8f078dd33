"""Scores a model's events against the annotations of recordings."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from radard.classify.model import Model
from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture, Rejection
from radard.motion.spans import SLACK_S
from radard.pipeline.recogniser import Recogniser
from radard.progress import progress
from radard.recordings.recording import Recording


@dataclass
class Score:
    # Counts of (annotated, announced). NO_GESTURE is a missed gesture on the right, and on
    # the left an event where there was no gesture, or a second event for the same one.
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)
    rejections: Counter[str] = field(default_factory=Counter)
    delays_s: list[float] = field(default_factory=list)
    duration_s: float = 0.0

    @property
    def gestures(self) -> int:
        return sum(count for (annotated, _), count in self.confusion.items() if annotated != NO_GESTURE)

    @property
    def right(self) -> int:
        return len(self.delays_s)

    @property
    def false_events(self) -> int:
        return sum(count for (_, found), count in self.confusion.items() if found != NO_GESTURE) - self.right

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
    def median_delay_s(self) -> float | None:
        return statistics.median(self.delays_s) if self.delays_s else None

    def add(self, recording: Recording, findings: Iterable[Finding]) -> None:
        """An event belongs to the annotation that it overlaps most, and is ignored if that has no label."""
        marks = [mark for mark in recording.annotations if mark.label != NO_GESTURE]
        if any(mark.several for mark in marks):
            raise RadardError(
                f"{recording.name} is labelled only by its folder; scoring needs the time of each gesture"
            )
        spans_s = np.reshape([recording.span_s(mark) for mark in marks], (-1, 2))
        waiting = {number: mark.label for number, mark in enumerate(marks) if mark.label}
        for finding in findings:
            if isinstance(finding, Rejection):
                self.rejections[finding.reason] += 1
            elif isinstance(finding, Gesture):
                overlap_s = np.minimum(spans_s[:, 1] + SLACK_S, finding.end_s)
                overlap_s -= np.maximum(spans_s[:, 0] - SLACK_S, finding.start_s)
                number = int(overlap_s.argmax()) if (overlap_s > 0).any() else -1
                if number >= 0 and not marks[number].label:
                    continue
                annotated = waiting.pop(number, NO_GESTURE)
                self.confusion[annotated, finding.gesture] += 1
                if annotated == finding.gesture:
                    self.delays_s.append(finding.emitted_s - float(spans_s[number, 1]))
        self.confusion.update((label, NO_GESTURE) for label in waiting.values())
        self.duration_s += recording.duration_s


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def evaluate(model: Model, recordings: Sequence[Recording], sensitivity: float = 0.5) -> Score:
    score = Score()
    for recording in progress(recordings, "Replaying recordings"):
        score.add(recording, Recogniser(model, recording.format, sensitivity).run(recording.blocks()))
    return score
