"""The recognition targets, scored from outside on other people's recordings."""

from dataclasses import replace

import numpy as np
import pytest

from radard.learning.evaluation import evaluate
from radard.learning.teaching.build import build_model
from radard.learning.training import train
from radard.recognition.model import load_model
from radard.recordings.reader import open_recordings
from radard.stream import Gap
from tests.rig.echoes import gestures
from tests.rig.needs import data, meets_targets

# These miss their targets (docs/figures.md). Each has a least F1 and a most of false events.
SHORT = {"taps": (98, 0), "taps-3-shots": (94, 0), "taps-delay": (98, 0), "taught-crowded": (78, 0)}


@pytest.mark.parametrize(
    "suites",
    [
        "taps taps-delay taps-mixed taps-harsh taps-passers-by",
        "taps-3-shots taps-untaught taps-untaught-3-shots",
        "sonar15 sonar21 shapes",
        "taught-walker taught-crowded taught-faint",
        "taught-slow taught-hesitant taught-sonar6",
        "taught-leaving taught-digits taught-digits-untaught",
        "digits digits-clips",
    ],
)
def test_taught_models_meet_their_targets(suites):
    assert meets_targets(suites, SHORT)


def test_one_channel_of_real_taps_is_enough_for_three_gestures():
    def in_phase(folder):
        return [
            replace(
                take,
                format=replace(take.format, quadrature=False),
                samples=take.samples[:].real.astype(np.complex64),
            )
            for take in open_recordings([data(folder)])
            if all(span.label != "tap_out" for span in take.annotations)
        ]

    assert evaluate(train(in_phase("taps/train")), in_phase("taps/test")).f1 >= 0.95


@pytest.mark.parametrize("taught", [False, True])
def test_double_taps_survive_a_brief_loss_each_second(taught):
    model = train(open_recordings([data("taps/train")])) if taught else load_model("taps")
    (take,) = (each for each in open_recordings([data("taps/test")]) if "double" in each.name)
    rng, samples, items, at = np.random.default_rng(0), take.samples[:], [], 0
    while at < len(samples):
        kept, lost = rng.integers((700, 5), (1300, 31)).tolist()
        items += [samples[at : at + kept], Gap("test", lost)]
        at += kept + lost
    found = gestures(model, items, take.format)
    print(f"{len(found)} of {len(take.annotations)}")
    assert set(found) == {"double_tap"}
    assert 0.95 * len(take.annotations) <= len(found) <= len(take.annotations)


@pytest.mark.parametrize("unwanted", ["wiggle", "tap_out"])
def test_five_examples_silence_a_real_motion_in_another_take_and_nothing_else(unwanted):
    base = load_model("taps")
    shown = next(each for each in open_recordings([data("taps/train")]) if unwanted in each.name)
    marks = tuple(replace(mark, label="none") for mark in shown.annotations[:5])
    lesson = replace(shown, annotations=marks, samples=shown.samples[: shown.annotations[5].start])
    model = build_model([lesson], base, {label: label for label in base.labels})
    for take in open_recordings([data("taps/test")]):
        before, after = (gestures(each, take.samples[:], take.format) for each in (base, model))
        others = [name for name in before if name != unwanted]
        assert [name for name in after if name != unwanted] == others
        assert after.count(unwanted) <= 0.1 * before.count(unwanted)


@pytest.mark.parametrize("name", ["taps", "hand", "taught"])
def test_an_hour_of_a_real_classroom_sets_nothing_off_while_taps_are_heard_there(name):
    model = train(open_recordings([data("taps/long-wave-train")])) if name == "taught" else load_model(name)
    assert evaluate(model, open_recordings([data("rooms/train")])).false_events == 0
    assert name == "hand" or evaluate(model, open_recordings([data("taps/long-wave-test")])).f1 >= 0.9
