import numpy as np
import pytest

from radard.daemon.sensors.stream_clock import StreamClock

BLOCK_S = 0.04
ON_TIME = np.arange(1, 1501) * BLOCK_S


def ages_s(arrivals_s):
    clock = StreamClock(1000)
    return np.array([now_s - clock.arrive(40, now_s) - BLOCK_S for now_s in arrivals_s])


def stalled(taken_s, stall_at_s, speed, stall_s=5):
    backlog_s = np.maximum(taken_s, stall_at_s + stall_s + (taken_s - stall_at_s) / speed)
    return np.where(taken_s < stall_at_s, taken_s, backlog_s)


def jittered(arrivals_s, most_s, seed):
    return np.maximum.accumulate(arrivals_s + np.random.default_rng(seed).uniform(0, most_s, len(arrivals_s)))


@pytest.mark.parametrize("pace", [0.1, 0.97, 1.0, 1.03, 2.0])
def test_a_steady_stream_is_fresh_at_any_pace(pace):
    assert ages_s(ON_TIME * pace).max() < 0.5


@pytest.mark.parametrize("stall_at_s", [10.0, 10.13, 10.3])
@pytest.mark.parametrize("speed", [1.02, 1.04, 1.3, 3, 1000])
def test_a_backlog_shows_its_true_age(stall_at_s, speed):
    arrivals_s = stalled(ON_TIME, stall_at_s, speed)
    np.testing.assert_allclose(ages_s(arrivals_s), arrivals_s - ON_TIME, atol=0.1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pace", [0.97, 1.0, 1.03])
@pytest.mark.parametrize("speed", [1.04, 1.3])
def test_neither_jitter_nor_a_wrong_clock_nor_a_second_stall_hides_a_backlog(seed, pace, speed):
    taken_s = ON_TIME * pace
    arrivals_s = jittered(stalled(stalled(taken_s, 10, speed), 19, speed, stall_s=0.3), 0.04, seed)
    true_s = arrivals_s - taken_s
    assert (ages_s(arrivals_s)[true_s > 1] > 0.7).all()


@pytest.mark.parametrize("pace", [0.97, 1.0, 1.03])
@pytest.mark.parametrize(("jitter_s", "within_s"), [(0, 0.8), (0.01, 1.4), (0.04, 2), (0.2, 11)])
def test_a_sensor_that_paused_is_soon_fresh_again(pace, jitter_s, within_s):
    arrivals_s = jittered(np.where(ON_TIME < 10, 0, 5) + ON_TIME * pace, jitter_s, seed=0)
    assert ages_s(arrivals_s)[10 + within_s < ON_TIME].max() < 0.5


def test_a_large_block_of_a_hurried_stream_is_no_older_than_the_block_before():
    clock = StreamClock(1000)
    ages = [now_s - clock.arrive(5000, now_s) for now_s in ON_TIME[:20]]
    assert ages[1:] == pytest.approx([BLOCK_S] * 19)


def test_a_backlog_that_is_partly_lost_ends_in_the_present():
    arrivals_s = stalled(ON_TIME, 10, 1.3)
    arrivals_s = np.maximum(arrivals_s, np.where(ON_TIME < 10, 0, ON_TIME + 3))
    ages = ages_s(arrivals_s)
    assert ages[(ON_TIME > 10) & (ON_TIME < 18)].min() > 2.9
    assert ages[ON_TIME > 20].max() < 0.1


def test_it_says_how_long_a_backlog_will_last():
    clock = StreamClock(1000)
    for now_s in stalled(ON_TIME[:300], 10, 1.04):
        clock.arrive(40, now_s)
    assert (clock.lag_s, clock.draining_s) == pytest.approx((4.92, 123), rel=0.02)
