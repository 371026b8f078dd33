from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.events import Gesture
from radard.recognition.dial import Dial
from radard.stream import Gap, StreamFormat
from tests.rig.dialling import (
    SENSORS,
    as_strong_as_the_hand,
    dial_take,
    pause,
    real_tap_travels,
    real_walker,
    run_dial,
    simulated_walker,
    stroke,
    there_and_half_back,
    withdraw,
)

STREAM = SENSORS["sonar"]
EACH_SENSOR = list(enumerate(SENSORS.values(), 10))


@pytest.fixture(scope="module")
def take():
    return dial_take(STREAM, 0, [stroke(0.1, 0.1)])


def started(take, after_s):
    """A dial that has run for so long, and the samples that are left."""
    dial, cut = Dial(STREAM), round((take.gesture.emitted_s + after_s) * STREAM.sample_rate_hz)
    dial.feed(take.samples[:cut])
    return dial, dial.start(take.gesture), take.samples[cut:]


@pytest.mark.parametrize("speed_mps", [0.02, 0.1, 0.25, 0.5])
def test_it_follows_the_hand_within_a_centimetre_and_100_ms(speed_mps):
    """All but one: an echo that fades out for a while loses travel, as docs/dial.md says."""
    takes = [dial_take(stream, seed, there_and_half_back(speed_mps, seed)) for seed, stream in EACH_SENSOR]
    assert sorted(take.worst_error(take.steps()) for take in takes)[-2] <= 1


def test_a_walker_does_not_add_to_the_speed_of_the_hand():
    take = dial_take(STREAM, 2, there_and_half_back(0.1, 2), other=simulated_walker(STREAM, 2), hum_db=-10)
    assert take.worst_error(take.steps()) <= 1


def test_twenty_moves_a_second_and_then_a_stop_after_a_second_of_rest(take):
    start, *moves, stop = steps = take.steps()
    assert (start.phase, start.travel_m, start.emitted_s) == (
        "start",
        0,
        pytest.approx(take.gesture.emitted_s),
    )
    assert {move.phase for move in moves} == {"move"}
    assert np.diff([move.emitted_s for move in moves[:18]]) == pytest.approx(0.05, abs=0.002)
    assert (stop.phase, stop.reason, stop.travel_m) == ("stop", "rest", moves[-1].travel_m)
    assert stop.emitted_s == pytest.approx(take.times_s[-1] - 1.6 + 1, abs=0.2)
    assert sum(step.step_m for step in steps) == pytest.approx(stop.travel_m)


@settings(derandomize=True, max_examples=6, deadline=None)
@given(block=st.integers(3, 2000))
def test_the_size_of_the_blocks_changes_nothing(take, block):
    assert take.steps(block) == take.steps()


def test_nor_does_the_sensors_gain(take):
    faint = replace(take, samples=take.samples / np.float32(1024))
    assert faint.steps() == take.steps()


@pytest.mark.parametrize(("seed", "stream"), EACH_SENSOR, ids=SENSORS)
def test_a_still_hand_does_not_drift_with_hum_and_a_walker(seed, stream):
    take = dial_take(stream, seed, [pause(1)], other=simulated_walker(stream, seed), hum_db=-10)
    steps = take.steps()
    assert max(abs(step.travel_m) for step in steps) < 0.01
    assert steps[-1].reason == "rest"


@pytest.mark.parametrize(
    "way", [(0.3, 0.15, 0, 0.6), (0.05, 0.4, 0, 0.6), (0, 0, 0.45, 0.6), (0.45, 0, 0, 2)]
)
def test_taking_the_hand_away_keeps_the_value(way):
    take = dial_take(STREAM, 1, [stroke(0.08, 0.15), pause(0.35), withdraw(*way)])
    stop = take.steps()[-1]
    assert (stop.reason, stop.travel_m) == ("left", pytest.approx(0.08, abs=0.01))


@pytest.mark.parametrize(("seed", "stream"), EACH_SENSOR, ids=SENSORS)
@pytest.mark.parametrize("duration_s", [0.8, 2.5])
def test_a_reach_toward_the_sensor_is_undone(seed, stream, duration_s):
    stop = dial_take(stream, seed, [withdraw(-0.6, 0, 0, duration_s)], distance_m=0.8).steps()[-1]
    assert (stop.reason, stop.travel_m) == ("left", pytest.approx(0, abs=0.01))


@pytest.mark.parametrize("way", [(0.05, 0.4, 0, 0.7), (0, 0, 0.45, 0.7), (0.35, 0.2, 0, 1.5)])
def test_a_hand_that_leaves_never_leaves_a_large_value(way):
    for seed, stream in enumerate([*SENSORS.values()] * 3):
        travel_m = (-1) ** seed * 0.08
        stop = dial_take(stream, seed, [stroke(travel_m, 0.15), pause(0.35), withdraw(*way)]).steps()[-1]
        assert stop.travel_m == pytest.approx(travel_m, abs=0.03)


@pytest.mark.parametrize("walker", [simulated_walker, real_walker])
def test_nor_does_a_walker_as_strong_as_a_still_hand(walker):
    stream, strong = SENSORS["24 GHz"], as_strong_as_the_hand(walker)
    for seed in range(11):
        stop = dial_take(stream, seed, [pause(1)], other=strong(stream, seed)).steps()[-1]
        assert (stop.phase, stop.travel_m) == ("stop", pytest.approx(0, abs=0.05))


def test_it_stays_true_through_a_long_use():
    moves = [stroke(0.1, 0.1), pause(0.3), stroke(-0.1, 0.1), pause(0.3)] * 14
    take = dial_take(SENSORS["24 GHz"], 0, moves)
    steps = take.steps()
    assert (steps[-1].reason, steps[-1].emitted_s) == ("rest", pytest.approx(take.times_s[-1] - 0.9, abs=0.3))
    assert np.ptp([step.travel_m for step in steps[-45:]]) == pytest.approx(0.1, abs=0.015)
    assert abs(steps[-1].travel_m) < 0.05


def test_a_sound_cards_rate_gives_the_same_travel():
    take = dial_take(StreamFormat(12_800, 24e9), 0, [stroke(0.1, 0.1)])
    assert take.worst_error(take.steps()) <= 1


def test_it_computes_nothing_while_idle(take):
    with patch("radard.recognition.dial.dial.np", None), patch("radard.recognition.dial.dial._Tracker", None):
        dial = Dial(STREAM)
        assert not any(dial.feed(block) for block in np.array_split(take.samples, 100))


def test_through_a_sound_cards_coupling():
    take = dial_take(SENSORS["24 GHz"], 3, there_and_half_back(0.25, 3), coupling_hz=20)
    assert take.worst_error(take.steps()) <= 1


def test_a_brief_gap_is_bridged_and_a_break_stops_it(take):
    dial, steps, rest = started(take, 0.8)
    steps += dial.feed(Gap("lost", 10)) + dial.feed(rest[10:])
    assert (steps[-1].reason, steps[-1].travel_m) == ("rest", pytest.approx(0.1, abs=0.01))
    for gap in Gap("unplugged"), Gap("lost", 500):
        dial, steps, rest = started(take, 0.8)
        [stop] = dial.feed(gap)
        assert (stop.phase, stop.reason, stop.travel_m) == ("stop", "gap", steps[-1].travel_m)
        assert not dial.feed(rest) + dial.stop("paused")


def test_it_covers_what_moves_from_its_start_until_the_hand_has_gone(take):
    def covers(start_s, end_s):
        return dial.covers(Gesture("tap_out", 1, start_s, end_s, end_s + 0.3))

    dial, steps, _ = started(take, 0.8)
    assert not dial.covers(take.gesture)
    assert covers(steps[0].emitted_s - 0.1, steps[0].emitted_s + 0.5)
    [stop] = dial.stop("paused")
    assert covers(stop.emitted_s + 0.3, stop.emitted_s + 1)
    assert not covers(stop.emitted_s + 1, stop.emitted_s + 2)


def test_a_one_channel_sensor_is_refused():
    with pytest.raises(RadardError, match="both I and Q"):
        Dial(replace(STREAM, quadrature=False))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "stream", [StreamFormat(100, 1e9), StreamFormat(100, 300e9), StreamFormat(8000, 24e9, 2)]
)
@pytest.mark.parametrize("spoil", [0, 1, np.nan, 1e30])
def test_any_signal_ends_in_a_stop_with_a_number(stream, spoil):
    rate = round(stream.sample_rate_hz)
    noise = np.random.default_rng(0).standard_normal((4 * rate, 2 * stream.receivers), np.float32)
    samples = (noise * (spoil != 0)).view(np.complex64)
    samples[3 * rate // 4 :: rate // 2] = spoil
    steps = run_dial(stream, samples, Gesture("tap_in", 1, 0.2, 0.4, 0.7))
    assert np.isfinite([step.travel_m for step in steps]).all()
    assert [step.phase for step in steps].count("start") == 1
    assert spoil == 1 or steps[-1].phase == "stop"


@pytest.mark.parametrize(("name", "sign"), [("test/tap_in_2", 1), ("test/tap_out_2", -1)])
def test_a_real_tap_goes_out_some_centimetres_and_comes_back(name, sign):
    farthest_m, last_m = real_tap_travels(name, sign, 10).T
    assert np.sum(farthest_m > 0.02) >= 8
    assert np.median(np.abs(last_m)) < np.median(farthest_m) / 2
