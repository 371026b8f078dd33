from dataclasses import replace

import numpy as np
import pytest

from radard.learning.training.repetitions import find_repetitions, like_the_others, motion_spans
from radard.recognition.sections import Section, sections, take_frames
from radard.recordings.reader import open_recording, open_recordings
from radard.simulator import Scene, simulate
from radard.stream import StreamFormat
from tests.rig.echoes import STROKES, act, spaced
from tests.rig.needs import data


def f1(takes):
    """A motion is right if it and a label share half of the time that they cover."""
    right = total = 0
    for take in takes:
        found = np.reshape([(each.start_s, each.end_s) for each in find_repetitions(take)], (-1, 2))
        marks = np.array([(mark.start, mark.stop) for mark in take.annotations]) / take.format.sample_rate_hz
        shared = np.minimum(marks[:, 1:], found[:, 1]) - np.maximum(marks[:, :1], found[:, 0])
        covered = np.maximum(marks[:, 1:], found[:, 1]) - np.minimum(marks[:, :1], found[:, 0])
        right += (shared > covered / 2).any(axis=1).sum()
        total += len(found) + len(marks)
    return 2 * right / total


@pytest.mark.parametrize(
    "folder", ["train", "slow-train", "hesitant-train", "leaving-train", "long-wave-train"]
)
def test_real_taps_are_found_where_they_are_labelled(folder):
    assert f1(take for take in open_recordings([data(f"taps/{folder}")]) if take.annotations) >= 0.7


def test_real_digits_are_told_apart_with_hardly_a_rest():
    names = ("01_one", "04_four", "06_eight", "08_five")
    assert f1(open_recording(data(f"digits/train/sitting{name}.sigmf-meta")) for name in names) >= 0.8


@pytest.mark.parametrize(("quadrature", "company"), [(True, 2), (False, 0)])
def test_a_simulated_user_is_found_in_company_and_on_one_channel(quadrature, company):
    stream = StreamFormat(1000, 24e9, quadrature=quadrature)
    scene = Scene("taps", stream, distance_m=0.25, company=company, rest_s=(2, 3))
    assert f1(simulate(replace(scene, seed=seed), 6) for seed in range(3)) >= 0.75


@pytest.mark.parametrize(
    "strokes",
    [
        pytest.param([(0.01, 0.2), (-0.01, 0.25)], id="1 cm"),
        pytest.param([(0.04, 0.1)], id="a snap"),
        pytest.param([(0.2, 4.5)], id="a long push"),
        pytest.param([(0.06, 0.25), (0, 0.9), (-0.06, 0.25)], id="a stop midway"),
    ],
)
def test_a_motion_of_any_size_and_pace_is_one_repetition(monkeypatch, strokes):
    monkeypatch.setitem(STROKES, "tap", strokes)
    assert f1([act(spaced(["tap"] * 5, 2.5), spread=0.1)]) == 1


def test_noise_holds_no_repetition():
    assert find_repetitions(act([60.0])) == []


def test_a_repetition_that_was_cut_too_long_is_cut_like_the_others():
    [(section, _)] = sections(act(spaced(["tap_in"] * 5, 2.5), spread=0.1))
    spans = motion_spans(section)
    wrong = [*spans[:4], slice(spans[4].start - 25, spans[4].stop)]
    *same, mended = like_the_others([(section, span) for span in wrong])
    assert same == spans[:4]
    assert (mended.start, mended.stop) == pytest.approx((spans[4].start, spans[4].stop), abs=4)


def test_a_take_too_short_for_one_step_holds_no_motion():
    frames = take_frames(take := act([1.0]), 0, len(take.samples))
    assert motion_spans(Section(frames[:1])) == []
