"""What spotting promises: lulls, overlap, holds, and one way to judge every template."""

from dataclasses import replace

import numpy as np
import pytest

from radard.events import NO_GESTURE, Gesture, Reason
from radard.learning.training import train
from radard.recognition.clips import judge_annotations
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Annotation
from radard.stream import Gap
from radard.stream.gaps import Repair
from tests.rig.echoes import FORMAT, STROKES, act, findings, gestures, noise, spaced

LABELS = ["tap_in", "double_tap", "tap_out"]


def lesson(*labels, rest_s=1.0, **options):
    return act(spaced(list(labels) * 5, rest_s), **{"spread": 0.1} | options)


def test_bridging_has_to_be_earned():
    repair = Repair(1000)
    out = [each for _ in range(10) for item in (noise(10), Gap("test", 20)) for each in repair.feed(item)]
    assert 5 <= sum(isinstance(each, Gap) for each in out) < 10


def test_a_gesture_that_began_before_the_signal_settled_is_cut_off(tap_model):
    found = findings(tap_model, act([0.45, "double_tap", 1.0]).samples)
    assert {each.reason for each in found} == {Reason.CUT_OFF}


def test_a_gesture_with_a_lull_gives_one_event_at_its_end(monkeypatch):
    for name, stop_s in (("tap_a", 0.9), ("tap_b", 0.75)):
        monkeypatch.setitem(STROKES, name, [(0.06, 0.25), (0, stop_s), (-0.06, 0.25)])
    take = lesson("tap_b", rest_s=2.5, seed=1)
    found = [
        each for each in findings(train([lesson("tap_a", rest_s=2.5)]), take.samples) if type(each) is Gesture
    ]
    assert [each.end_s for each in found] == pytest.approx(
        [m.stop / 2000 for m in take.annotations], abs=0.12
    )


def test_a_gesture_waits_for_a_longer_one_that_begins_like_it_and_stops(monkeypatch):
    monkeypatch.setitem(STROKES, "tap_twice", [*STROKES["tap_in"], (0, 0.6), *STROKES["tap_in"]])
    model = train([lesson("tap_in", "tap_twice", rest_s=2.0)])
    assert (
        gestures(model, lesson("tap_in", "tap_twice", rest_s=2.0, seed=1).samples)
        == ["tap_in", "tap_twice"] * 5
    )


def test_only_a_gesture_that_begins_another_is_held_back(tap_model):
    found = findings(tap_model, lesson("tap_in", "double_tap", seed=1).samples)
    tap_s, double_s = (np.mean([each.emitted_s - each.end_s for each in found[n::2]]) for n in range(2))
    assert double_s < 0.14
    assert double_s <= tap_s + 0.001


def test_gestures_may_follow_each_other_with_hardly_a_rest(tap_model):
    labels = ["double_tap", "tap_out", "double_tap", "tap_out"]
    assert gestures(tap_model, act([*spaced(labels, 0.25), 1.0]).samples) == labels


@pytest.mark.parametrize("gain", [0.03, 20])
def test_a_changed_gain_does_not_deafen(tap_model, gain):
    samples = act(spaced(LABELS), seed=1, spread=0.1).samples
    assert gestures(tap_model, (samples - samples.mean()) * gain) == LABELS


def test_an_echo_far_under_the_lessons_counts_for_less():
    model = train([lesson("tap_in", strength=0.1)])
    near, far = (findings(model, act(spaced(["tap_in"]), strength=s).samples)[0] for s in (0.1, 0.004))
    assert far.confidence < near.confidence


def test_a_motion_to_ignore_is_matched_as_a_gesture_is_and_no_part_of_it_counts(tap_model):
    found = findings(tap_model.renamed({"double_tap": NO_GESTURE}), act(spaced(LABELS), seed=1).samples)
    assert [getattr(each, "reason", each.gesture) for each in found] == ["tap_in", Reason.IGNORED, "tap_out"]
    assert found[1].gesture != NO_GESTURE


def test_a_sweep_gives_what_a_run_gives_at_each_sensitivity(tap_model):
    take, levels = act(spaced([*LABELS, "reach"] * 5), seed=3, spread=0.6), (0, 0.5, 1)
    swept = Recogniser(tap_model, FORMAT).sweep([take.samples], levels)
    for level, found in zip(levels, swept, strict=True):
        run = findings(tap_model, take.samples, sensitivity=level)
        assert [each for each in found if type(each) is Gesture] == [e for e in run if type(e) is Gesture]


def test_classify_trusts_its_span(tap_model):
    take = act([1.5, "double_tap", 1.0])
    (whole,) = take.annotations
    half = Annotation(whole.start, (whole.start + whole.stop) // 2)
    named = judge_annotations(replace(take, annotations=(half, whole)), tap_model, 0.5)
    assert [each.gesture for each in named] == ["tap_in", "double_tap"]
