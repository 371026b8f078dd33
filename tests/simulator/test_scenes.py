from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from radard.errors import RadardError
from radard.simulator import VOCABULARIES, Scene, Stream, simulate
from radard.simulator.actor import Actor, Person
from radard.simulator.pose import FRAME_RATE_HZ, WRIST
from radard.simulator.vocabularies import CHORES
from radard.stream import StreamFormat

QUICK = StreamFormat(1600, 25e9)


def actor(seed, size_m=None):
    rng = np.random.default_rng(seed)
    return Actor(rng, Person.draw(rng), np.array([0, -0.2, 0]), 1.0, size_m)


def approaches_first(recording, annotation):
    steps = np.diff(recording.samples[annotation.start : annotation.stop : 3, 0])
    turning = np.convolve((steps[1:] * steps[:-1].conj()).imag, np.hanning(70))
    return turning.argmax() < turning.argmin()


def test_a_seed_fixes_the_samples_at_any_block_size():
    scene = Scene("shapes", seed=3, distractions=0.5, harshness=1)
    whole, annotations = Stream(scene).read(20000)
    stream = Stream(scene)
    parts = [stream.read(count) for count in (1, 0, 7000, 13, 12986)]
    assert np.array_equal(np.concatenate([samples for samples, _ in parts]), whole)
    assert [each for _, ended in parts for each in ended] == annotations
    assert annotations
    assert not np.array_equal(Stream(replace(scene, seed=4)).read(20000)[0], whole)


def test_the_performance_is_the_same_for_any_sensor():
    recordings = [simulate(Scene("hand", sensor), 5) for sensor in (QUICK, StreamFormat(733, 5.8e9, 2))]
    first, second = (
        [annotation.stop / recording.format.sample_rate_hz for annotation in recording.annotations]
        for recording in recordings
    )
    assert first == pytest.approx(second, abs=0.002)
    assert recordings[1].samples.shape[1] == 2


def test_the_fifteen_gestures_come_in_rounds_and_fall_into_five_classes():
    named = simulate(Scene("hand", QUICK, variant_labels=True), 30)
    assert Counter(each.label for each in named.annotations) == dict.fromkeys(
        VOCABULARIES["hand"].variants, 2
    )
    classes = Counter(each.label for each in simulate(Scene("hand", QUICK), 15).annotations)
    assert classes == {"swipe": 4, "rotate": 4, "flip": 2, "call": 3, "snap": 2}


@pytest.mark.parametrize(
    ("vocabulary", "gesture", "toward"),
    [("taps", "tap_in", True), ("taps", "tap_out", False), ("hand", "swipe_left", True)],
)
def test_an_approach_is_a_positive_frequency(vocabulary, gesture, toward):
    recording = simulate(
        Scene(vocabulary, QUICK, seed=1, gestures=(gesture,), distance_m=0.2, harshness=0), 9
    )
    assert [approaches_first(recording, each) for each in recording.annotations] == [toward] * 9


def test_circles_have_their_size_and_distance_and_go_both_ways_from_anywhere():
    directions, quadrants = set(), set()
    for seed in range(40):
        performer = actor(seed, size_m=0.5)
        motion = VOCABULARIES["shapes"].variants["circle"].perform(performer)
        x, y, _ = (motion.poses[:, WRIST] - performer.home[WRIST]).T
        assert max(np.ptp(x), np.ptp(y)) == pytest.approx(0.5, abs=0.15)
        assert y.max() == pytest.approx(0, abs=0.1)
        assert 0.4 < np.diff(motion.span)[0] / FRAME_RATE_HZ < 4.5
        path = x - x.mean() + 1j * (y - y.mean())
        directions.add(round(np.diff(np.unwrap(np.angle(path))).sum() / (2 * np.pi)))
        quadrants.add((path[0].real > 0, path[0].imag > 0))
    assert (directions, len(quadrants)) == ({-1, 1}, 4)


@pytest.mark.parametrize("name", VOCABULARIES)
def test_every_motion_is_finite_and_humanly_fast(name):
    vocabulary = VOCABULARIES[name]
    gestures = [variant.perform for variant in vocabulary.variants.values()]
    for seed, perform in enumerate([*gestures, *vocabulary.distractions, *CHORES] * 3):
        motion = perform(actor(seed))
        assert 0 <= motion.span[0] < motion.span[1] <= len(motion.poses)
        assert np.linalg.norm(np.diff(motion.poses[:, WRIST], axis=0), axis=1).max() * FRAME_RATE_HZ < 9
        assert motion.visitor is None or np.isfinite(motion.visitor.positions_m).all()


def test_chores_stay_out_of_training():
    assert not any(set(CHORES) & set(vocabulary.distractions) for vocabulary in VOCABULARIES.values())
    recording = simulate(Scene("taps", distractions=1, chores=True), duration_s=30)
    assert (recording.duration_s, recording.annotations) == (30, ())


def test_a_one_channel_sensor_has_no_q():
    samples = simulate(Scene("taps", replace(QUICK, quadrature=False)), 1).samples
    assert samples.real.any()
    assert not samples.imag.any()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"vocabulary": "feet"}, "choose from taps, hand, shapes"),
        ({"gestures": ("circle",)}, "taps has no gesture 'circle'"),
        ({"size_m": 0.2}, "only shapes"),
        ({"distance_m": 20}, "distance in metres"),
        ({"harshness": float("nan")}, "harshness"),
        ({"seed": -1}, "from 0 up"),
        ({"distractions": 1}, "no gesture"),
    ],
)
def test_a_wrong_scene_is_refused(settings, words):
    with pytest.raises(RadardError, match=words):
        simulate(Scene(**{"vocabulary": "taps"} | settings), 1)
