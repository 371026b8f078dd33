from dataclasses import replace

import pytest

from radard.errors import RadardError
from radard.learning.training import TrainOptions, train
from radard.learning.training.examples import collect_examples
from radard.recognition import sections
from radard.recordings.recording import Annotation
from tests.rig.echoes import FORMAT, STROKES, act, gestures, spaced

LABELS = ["tap_in", "tap_out", "double_tap"]


@pytest.mark.parametrize("options", [TrainOptions(distance="l1"), TrainOptions(transform="wavelet")])
def test_the_other_distance_and_front_end_recognise_too(options):
    model = train([act(spaced(LABELS * 6), spread=0.15)], "knn", options)
    assert gestures(model, act(spaced(LABELS), seed=5, spread=0.1).samples) == LABELS


def test_an_hour_is_read_in_sections_with_the_same_examples(monkeypatch):
    take = act(spaced(LABELS * 8), spread=0.1)
    whole = [(each.label, each.motion.end_s) for each in collect_examples([take])]
    monkeypatch.setattr(sections, "SECTION_S", 9.0)
    monkeypatch.setattr(sections, "OVERLAP_S", 4.0)
    parts = [(each.label, each.motion.end_s) for each in collect_examples([take])]
    assert parts == [(label, pytest.approx(end_s, abs=0.05)) for label, end_s in whole]


def test_a_gesture_that_nobody_marked_does_not_veto_its_kind():
    take = act(spaced(["tap_in"] * 8), spread=0.1)
    model = train([replace(take, annotations=take.annotations[:3])])
    assert gestures(model, take.samples) == ["tap_in"] * 8


def test_a_marked_example_of_no_gesture_removes_its_event(monkeypatch):
    monkeypatch.setitem(STROKES, "tap_far", [(0.1, 0.28), (-0.1, 0.33)])
    taught, large = act(spaced(["tap_in"] * 4), spread=0.1), act(spaced(["tap_far"]), seed=4)
    assert gestures(train([taught]), large.samples, sensitivity=1) == ["tap_in"]
    corrected = train([taught, replace(large, annotations=(replace(large.annotations[0], label="none"),))])
    assert gestures(corrected, large.samples, sensitivity=1) == []
    assert gestures(corrected, taught.samples) == ["tap_in"] * 4


def test_each_repetition_under_one_label_is_found():
    take = act(spaced(["tap_out"] * 5))
    whole = replace(take, annotations=(Annotation(0, len(take.samples), "away", several=True),))
    assert [each.label for each in collect_examples([whole])] == ["away"] * 5


def test_recordings_without_labels_are_refused():
    with pytest.raises(RadardError, match="no labelled gesture"):
        train([act([2.0, "reach", 1.0])])


def test_recordings_of_unlike_sensors_are_refused():
    with pytest.raises(RadardError, match="different channels"):
        train([act(spaced(LABELS)), act(spaced(LABELS), replace(FORMAT, receivers=2))])


def test_a_gesture_with_no_motion_is_not_dropped_in_silence():
    still = replace(act([8.0]), annotations=(Annotation(0, 16_000, "push", several=True),))
    with pytest.raises(RadardError, match="no motion was found for 'push'"):
        train([act(spaced(LABELS)), still])
