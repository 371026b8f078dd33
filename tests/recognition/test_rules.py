"""A test for each rule that the plain takes and the pinned ones do not reach."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from radard.events import Reason
from radard.learning.training import TrainOptions, train, train_on_examples
from radard.learning.training.examples import collect_examples
from radard.recognition.classify import Prediction
from radard.recognition.classify.embedding import encode, shipped_encoder
from radard.recognition.classify.mistakes import Mistakes
from radard.recordings.recording import Annotation
from radard.simulator import Scene, simulate
from radard.stream import Gap, StreamFormat
from radard.stream.gaps import Repair
from tests.rig.echoes import FORMAT, STROKES, act, gestures, noise, spaced

LONG_WAVE = StreamFormat(300, 5.8e9)


def motion(script, stream=FORMAT, **options):
    return collect_examples([act([1.5, script, 1.0], stream, **options)])[0].motion


def lesson(*labels, stream=FORMAT, rest_s=1.0):
    return act(spaced(list(labels) * 5, rest_s), stream, spread=0.05)


def test_the_second_half_of_a_cut_off_double_tap_is_no_tap(tap_model, monkeypatch):
    monkeypatch.setitem(STROKES, "two_taps", [*STROKES["tap_in"], (0, 0.2), *STROKES["tap_in"]])
    samples = act([0.55, "two_taps", 1.0]).samples
    assert gestures(tap_model, samples) == []


def test_bridging_has_to_be_earned():
    repair = Repair(1000)
    out = [each for _ in range(10) for item in (noise(10), Gap("test", 20)) for each in repair.feed(item)]
    assert 5 <= sum(isinstance(each, Gap) for each in out) < 10


def test_a_motion_seen_at_two_paces_gives_one_event(tap_model):
    class Sure:
        def judge(self, _):
            return Prediction("tap_in", 1.0, Reason.UNKNOWN)

    model = replace(tap_model, header=structs.replace(tap_model.header, paces=(1, 3)))
    vars(model)["classifier"] = Sure()
    assert gestures(model, act([4.0, "double_tap", 3.0]).samples) == ["tap_in"]


def test_it_matters_little_how_long_a_hesitant_hand_stops(monkeypatch):
    for name, stop_s in (("tap_a", 1.1), ("tap_b", 0.45)):
        monkeypatch.setitem(STROKES, name, [(0.06, 0.25), (0, stop_s), (-0.06, 0.25)])
    model = train([lesson("tap_a", rest_s=2.5)])
    assert gestures(model, lesson("tap_b", rest_s=2.5).samples) == ["tap_a"] * 5


def test_a_gesture_waits_for_a_longer_one_that_begins_like_it_and_stops(monkeypatch):
    monkeypatch.setitem(STROKES, "tap_twice", [*STROKES["tap_in"], (0, 0.6), *STROKES["tap_in"]])
    take = lesson("tap_in", "tap_twice", rest_s=2.0)
    assert gestures(train([take]), take.samples) == ["tap_in", "tap_twice"] * 5


def test_gestures_of_one_slow_hand_are_all_seen_at_one_pace():
    labels = ("tap_in", "tap_out", "double_tap")
    scene = Scene(
        "taps", StreamFormat(1000, 24e9), 0, gestures=labels, distance_m=0.25, pace=0.25, rest_s=(2, 3)
    )
    assert train([simulate(scene, 15)]).header.paces == (3,)


def test_a_motion_that_takes_far_longer_than_the_examples_needs_more_likeness(tap_model):
    matcher, tap = tap_model.classifier, motion("tap_in")
    brief = replace(matcher, known=replace(matcher.known, durations_s=matcher.known.durations_s / 3))
    assert brief.margin(tap, 1, 0.9) < matcher.margin(tap, 1, 0.9) - 0.2


def test_at_a_long_wave_a_far_weaker_echo_needs_more_likeness():
    matcher, tap = train([lesson("tap_in", stream=LONG_WAVE)]).classifier, motion("tap_in", LONG_WAVE)
    far = replace(
        tap, frames=replace(tap.frames, spectra=tap.frames.spectra / 5, noise=tap.frames.noise / 25)
    )
    assert matcher.margin(far, 0, 0.9) < matcher.margin(tap, 0, 0.9) - 0.15


def test_a_motion_that_is_as_like_two_gestures_is_neither():
    examples = collect_examples([lesson("tap_in")])
    twins = [*examples, *(replace(each, label="twin") for each in examples)]
    prediction = train_on_examples(twins, "embedding", TrainOptions()).classifier.judge(motion("tap_in"))
    assert (prediction.confidence < 0.5, prediction.doubt) == (True, Reason.AMBIGUOUS)


@pytest.mark.parametrize("label", ["tap_in", "tap_out"])
def test_the_envelopes_choose_where_the_encoder_cannot(label):
    matcher, tap = train([lesson("tap_in", "tap_out")]).classifier, motion(label)
    same = np.tile(encode(tap, matcher.encoder)[:-1], (len(matcher.known.points), 1))
    assert replace(matcher, known=replace(matcher.known, points=same)).judge(tap).gesture == label


def test_a_near_miss_in_a_room_raises_the_limit_of_that_gesture_alone():
    take = lesson("tap_in", "tap_out", stream=LONG_WAVE)
    room = act(spaced(["tap_in"]), LONG_WAVE, seed=1, strength=0.004)
    room = replace(room, annotations=(Annotation(0, len(room.samples), "none"),))
    before, after = (train(takes).classifier.known.limits for takes in ([take], [take, room]))
    assert after - before == pytest.approx([0.1, 0], abs=0.01)


def test_a_mistake_spares_a_far_surer_gesture_and_one_nearer_to_a_good_example():
    tap, encoder = motion("tap_in"), shipped_encoder()
    point = encode(tap, encoder)[:-1]
    facts = (np.array([value]) for value in (0.5, 0.0, tap.level_db))
    mistakes = Mistakes(encoder, 0.8 * point[None], *facts, guards=np.empty((0, len(point))))
    unsure, sure = (Prediction("tap_in", confidence, Reason.UNKNOWN) for confidence in (0.7, 0.9999))
    assert mistakes.overrules(tap, unsure, claimed=False)
    assert not mistakes.overrules(tap, sure, claimed=False)
    assert not replace(mistakes, guards=point[None]).overrules(tap, unsure, claimed=False)


def test_no_part_of_a_motion_to_ignore_is_a_gesture(tap_model, monkeypatch):
    class IgnoresTheWhole:
        def judge(self, seen):
            whole = seen.duration_s > 0.8
            return Prediction(
                "tap_in", float(not whole and seen.start_s > 2), Reason.IGNORED if whole else Reason.UNKNOWN
            )

    monkeypatch.setitem(STROKES, "two_taps", [*STROKES["tap_in"], (0, 0.2), *STROKES["tap_in"]])
    model = replace(tap_model)
    vars(model)["classifier"] = IgnoresTheWhole()
    assert gestures(model, act([1.5, "two_taps", 1.0, "tap_in", 1.0]).samples) == ["tap_in"]
