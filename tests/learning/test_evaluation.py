import numpy as np
import pytest

from radard.events import Gesture, Rejection
from radard.learning.evaluation import Score
from radard.recordings.recording import Annotation, Recording
from radard.stream import Gap, StreamFormat


def test_a_small_case_worked_by_hand():
    spans = tuple(
        Annotation(1000 * s, 1000 * s + 500, label) for s, label in [(1, "a"), (3, "a"), (5, "b"), (7, "b")]
    )
    spans += (Annotation(9000, 9500),)
    score = Score()
    score.add(
        Recording("case", StreamFormat(1000, 24e9), np.zeros((36_000, 1)), spans),
        [
            Gesture("a", 1, 1.0, 1.5, 1.6),
            Gesture("a", 1, 1.5, 1.7, 1.9),  # a second event for the same gesture
            Gesture("b", 1, 3.0, 3.5, 3.6),  # the wrong label
            Gesture("b", 1, 5.0, 5.5, 5.8),
            Rejection("b", 0.2, 7.0, 7.5, 7.8, "unknown"),
            Gesture("a", 1, 9.0, 9.5, 9.6),  # in a span with no label
            Gesture("a", 1, 20.0, 20.5, 20.6),  # nothing there
        ],
    )
    assert (score.precision, score.recall) == (2 / 5, 2 / 4)
    assert score.f1 == pytest.approx(4 / 9)
    assert score.false_events_per_hour == 300
    assert score.median_delay_s == pytest.approx(0.2)
    assert score.confusion == {
        ("a", "a"): 1,
        ("none", "a"): 2,
        ("a", "b"): 1,
        ("b", "b"): 1,
        ("b", "none"): 1,
    }
    assert score.rejections == {"unknown": 1}
    assert [(event.annotated, event.announced, event.start_s) for event in score.events[3:5]] == [
        ("b", "b", 5.0),
        ("b", "none", 7.0),
    ]


def test_annotations_are_matched_across_lost_time():
    recording = Recording("", StreamFormat(1000, 24e9), np.zeros((9000, 1)), (Annotation(5000, 5500, "a"),))
    score = Score()
    score.add(recording.with_gaps([(1000, Gap("overrun", 4000))]), [Gesture("a", 1, 9.0, 9.5, 9.6)])
    assert (score.f1, score.median_delay_s) == (1, pytest.approx(0.1))


def test_a_file_of_repetitions_holds_one_for_each_event_and_at_least_one():
    score = Score()
    for label, events in [("a", "aab"), ("b", ""), ("kitchen", "a")]:
        marks = (Annotation(0, 9000, label, several=True),)
        findings = [Gesture(name, 1, 2 * n, 2 * n + 1, 2 * n + 1) for n, name in enumerate(events)]
        score.add(Recording("", StreamFormat(1000, 24e9), np.zeros((9000, 1)), marks), findings, "ab")
    assert score.confusion == {("a", "a"): 2, ("a", "b"): 1, ("b", "none"): 1, ("none", "a"): 1}
    assert score.median_delay_s is None
