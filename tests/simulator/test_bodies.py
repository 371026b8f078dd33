"""Whole bodies against motion capture of everyday activities, and the manners of a hand."""

from dataclasses import replace

import numpy as np
import pytest

from radard import spectrogram
from radard.recordings.reader import open_recordings
from radard.simulator import Scene, simulate
from radard.simulator.motions.bodies import live
from radard.simulator.motions.invented import invent
from radard.simulator.people import User
from radard.simulator.pose import FRAME_RATE_HZ
from radard.stream import StreamFormat
from tests.rig.needs import data

SCENE = Scene("taps", seed=1, gestures=("tap_in",), harshness=0)


def actor(seed):
    return User(replace(SCENE, seed=seed), *np.random.default_rng(seed).spawn(2)).actor


def test_a_lively_body_moves_as_people_do_in_motion_capture():
    bodies = [live(actor(seed), 60, 1.0) for seed in range(20)]
    tracks = np.concatenate([[*body.wrists_m, body.chest_m, body.head_m] for body in bodies], axis=1)
    speeds = (
        np.linalg.norm(np.diff(tracks.reshape(4, 20, -1, 3), axis=2), axis=3).reshape(4, -1) * FRAME_RATE_HZ
    )
    left, right, chest, head = speeds
    assert np.percentile(left, [50, 90, 99]) == pytest.approx([0.26, 0.93, 1.8], rel=0.33)
    assert np.percentile(head, [50, 90, 99]) == pytest.approx([0.17, 0.65, 1.0], rel=0.4)
    assert np.percentile(chest, [90, 99]) == pytest.approx([0.65, 1.0], rel=0.2)
    shares = [
        (np.maximum(left, right) > 0.3).mean(),
        (right[left > 0.3] > 0.3).mean(),
        (chest[left > 0.3] > 0.1).mean(),
    ]
    assert shares == pytest.approx([0.57, 0.64, 0.78], abs=0.1)


def test_company_moves_while_the_user_does():
    alone, together = (simulate(replace(SCENE, company=people), 5) for people in (0, 3))
    assert together.annotations == alone.annotations
    others = np.diff((together.samples - alone.samples)[:, 0])
    assert all(others[mark.start : mark.stop].std() > 0 for mark in alone.annotations)


def test_a_slow_hand_takes_longer_and_a_hesitant_one_stops():
    def length_s(**manner):
        (mark,) = simulate(replace(SCENE, **manner), 1).annotations
        return (mark.stop - mark.start) / 2000

    assert length_s(pace=0.25) == pytest.approx(4 * length_s(), abs=0.02)
    assert length_s(hesitation_s=0.8) == pytest.approx(length_s() + 0.8, abs=0.02)


def test_a_tremor_shakes_the_resting_hand_five_times_a_second():
    steady, shaky = (simulate(replace(SCENE, tremor_m=m), duration_s=1.4).samples[:, 0] for m in (0, 1e-4))
    spectrum = np.abs(np.fft.fft(shaky - steady))
    assert abs(np.fft.fftfreq(len(spectrum), 1 / 2000)[spectrum.argmax()]) == pytest.approx(5, abs=1)


@pytest.mark.parametrize("number", range(0, 60, 7))
def test_an_invented_gesture_takes_about_as_long_whoever_makes_it(number):
    lengths = [np.ptp(invent(number)(actor(seed)).span) for seed in range(3)]
    assert 0 < max(lengths) < 4 * min(lengths)


def test_simulated_company_is_as_fast_as_a_real_classroom_and_far_busier():
    def motion_in(recordings):
        pictures = [spectrogram(each, end_s=1800) for each in recordings]
        power_db = np.concatenate([each.power_db for each in pictures])
        moving = power_db.max(axis=1) > 15
        return moving.mean(), np.percentile(
            np.abs(pictures[0].speeds_mps[power_db[moving].argmax(axis=1)]), [50, 90]
        )

    scene = Scene("taps", StreamFormat(300, 5.8e9), company=3, distractions=1, rest_s=(59, 60))
    real_share, real_mps = motion_in(open_recordings([data("rooms/train")]))
    share, speeds_mps = motion_in([simulate(replace(scene, seed=seed), duration_s=60) for seed in range(10)])
    assert speeds_mps == pytest.approx(real_mps, rel=0.25)
    assert share > 5 * real_share
