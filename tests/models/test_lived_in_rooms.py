"""Hearing and false events together, on seeded simulated rooms that need no outside data.

The targets are 3 false events an hour for a shipped model and 1 for a taught one. They are not reached
yet (docs/figures.md), so the bounds are looser. The least F1 keeps silence from being bought with deafness.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pytest

from radard.learning.evaluation import evaluate
from radard.learning.teaching.build import build_model
from radard.learning.teaching.listener import motions_in_file
from radard.learning.training import train
from radard.recognition.model import load_model
from radard.recordings.recording import Annotation
from radard.simulator import VOCABULARIES, Scene, simulate
from radard.simulator.stream import bystander
from radard.stream import StreamFormat
from tests.rig.echoes import STROKES, act, gestures, spaced

SENSOR = StreamFormat(1000, 24e9)
LONG_WAVE = StreamFormat(300, 5.8e9)
SHIPPED_PER_HOUR, TAUGHT_PER_HOUR = 6, 4


@lru_cache(maxsize=1)
def room(stream):
    return [bystander(stream, seed, 60) for seed in range(60)]


def false_per_hour(model, stream):
    return sum(len(gestures(model, take.samples, stream)) for take in room(stream))


def taught(stream, seed, **manner):
    """From five examples of each tap, and the same person on another day."""
    scene = Scene(
        "taps", stream, seed, gestures=("tap_in", "tap_out", "double_tap"), distance_m=0.25, **manner
    )
    later = replace(scene, seed=seed + 100, person=seed, company=manner.get("company", 0))
    return train([simulate(replace(scene, company=0), 15)]), simulate(later, 15)


@pytest.mark.parametrize(
    ("name", "stream", "least_f1"),
    [
        ("taps", SENSOR, 0.9),
        ("taps", replace(SENSOR, carrier_hz=60e9), 0.9),
        ("hand", SENSOR, 0.6),
        ("shapes", replace(LONG_WAVE, receivers=2), 0.4),
    ],
)
def test_a_shipped_model_hears_in_company_and_is_silent_beside_it(name, stream, least_f1):
    model, labels = load_model(name), VOCABULARIES[name].labels
    takes = [simulate(Scene(name, stream, seed, gestures=labels, company=2), 10) for seed in range(6)]
    f1, false = evaluate(model, takes).f1, false_per_hour(model, stream)
    print(name, stream.carrier_hz, f1, false)
    assert (f1 >= least_f1, false <= SHIPPED_PER_HOUR) == (True, True)


@pytest.mark.parametrize("stream", [SENSOR, LONG_WAVE])
def test_a_taught_model_hears_in_company_and_is_silent_beside_it(stream):
    lessons = [taught(stream, seed, company=2) for seed in range(3)]
    f1 = np.mean([evaluate(model, [later]).f1 for model, later in lessons])
    false = false_per_hour(lessons[0][0], stream)
    print(stream.carrier_hz, f1, false)
    assert (f1 >= 0.9, false <= TAUGHT_PER_HOUR) == (True, True)


@pytest.mark.parametrize(
    "manner", [{"pace": 0.25, "rest_s": (2, 3)}, {"hesitation_s": 1.0, "rest_s": (2, 3)}, {"tremor_m": 0.003}]
)
def test_a_slow_hesitant_or_shaky_hand_can_be_taught(manner):
    f1 = np.mean(
        [evaluate(model, [later]).f1 for model, later in (taught(SENSOR, s, **manner) for s in range(2))]
    )
    print(manner, f1)
    assert f1 >= 0.8


@pytest.mark.parametrize(
    "strokes",
    [
        pytest.param([(0.04, 0.1)], id="a snap of 0.1 s"),
        pytest.param([(0.2, 5.0)], id="a push of 5 s"),
        pytest.param([(0.005, 0.25), (-0.005, 0.25)], id="5 mm of travel"),
        pytest.param([(0.06, 0.25), (0, 1.0), (-0.06, 0.25)], id="a stop of a second"),
        pytest.param([(0.08, 0.3), (0, 0.9), (0.08, 0.3)], id="a push with a stop midway"),
    ],
)
def test_a_lesson_takes_its_pace_size_and_pauses_from_five_repetitions(monkeypatch, strokes):
    monkeypatch.setitem(STROKES, "mine", strokes)
    excerpts = motions_in_file(act([1.5, *spaced(["mine"] * 5, 2.5)], spread=0.1), "mine", 10)
    assert len(excerpts) == 5
    model = build_model([each.labelled("mine").recording for each in excerpts], None, {})
    later = act([1.5, *spaced(["mine", "double_tap", "mine", "mine", "mine"], 2.5)], seed=1, spread=0.15)
    assert gestures(model, later.samples) == ["mine"] * 4


@pytest.mark.parametrize("unwanted", ["double_tap", "tap_out"])
def test_five_examples_of_no_gesture_silence_it_and_nothing_else(unwanted):
    base, wanted = load_model("taps"), tuple({"tap_in", "tap_out", "double_tap", "wiggle"} - {unwanted})
    scene = Scene("taps", SENSOR, 3, gestures=(unwanted,), distance_m=0.25)
    shown = simulate(scene, 5)
    marks = tuple(Annotation(mark.start, mark.stop, "none") for mark in shown.annotations)
    model = build_model([replace(shown, annotations=marks)], base, {label: label for label in base.labels})
    again = simulate(scene, 35).samples[len(shown.samples) - 500 :]
    others = simulate(replace(scene, gestures=tuple(sorted(wanted))), 18).samples
    before, after = (gestures(each, again, SENSOR) for each in (base, model))
    assert before.count(unwanted) >= 25
    assert len(after) <= len(before) - 0.9 * before.count(unwanted)
    kept, had = (gestures(each, others, SENSOR) for each in (model, base))
    assert kept == had
