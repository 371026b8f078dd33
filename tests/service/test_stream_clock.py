import numpy as np
import pytest

from radard.service.stream_clock import StreamClock

BLOCK_S = 0.04
ON_TIME = np.arange(1, 1001) * BLOCK_S


def ages_s(arrivals_s):
    clock = StreamClock(1000)
    return np.array([now_s - clock.arrive(40, now_s) - BLOCK_S for now_s in arrivals_s])


@pytest.mark.parametrize("pace", [0.1, 0.97, 1.0, 1.03, 2.0])
def test_a_steady_stream_is_fresh_at_any_pace(pace):
    assert ages_s(ON_TIME * pace).max() < 0.5


@pytest.mark.parametrize("frozen_s", np.arange(10, 10.5, 0.04).round(2))
@pytest.mark.parametrize("catch_up_speed", [3, 1000])
def test_a_backlog_shows_its_true_age(frozen_s, catch_up_speed):
    backlog = np.maximum(ON_TIME, frozen_s + 5 + (ON_TIME - frozen_s) / catch_up_speed)
    arrivals_s = np.where(frozen_s > ON_TIME, ON_TIME, backlog)
    np.testing.assert_allclose(ages_s(arrivals_s)[1:], (arrivals_s - ON_TIME)[1:], atol=0.05)


def test_a_sensor_that_paused_is_soon_fresh_again():
    ages = ages_s(np.where(ON_TIME < 10, ON_TIME, ON_TIME + 5))
    assert ages[ON_TIME > 10.6].max() < 0.05
