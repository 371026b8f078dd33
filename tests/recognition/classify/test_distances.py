from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.learning.training.examples import collect_examples
from radard.recognition.classify.distances import STEP_PENALTY, city_block, warp, warped
from radard.recognition.classify.signature import POINTS, signatures, stretch
from tests.rig.echoes import act, spaced


@given(st.integers(0, 2**31))
def test_warping_agrees_with_the_plain_recursion(seed):
    costs = np.random.default_rng(seed).random((POINTS, POINTS, 1), np.float32)

    @cache
    def total(point, other):
        if other < 0 or not point:
            return np.inf if other else costs[0, 0, 0]
        steps = (total(point - 1, other - step) + STEP_PENALTY * (step != 1) for step in (0, 1, 2))
        return costs[point, other, 0] + min(steps)

    assert warp(costs)[0] == pytest.approx(total(POINTS - 1, POINTS - 1) / POINTS, rel=1e-5)


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=200))
def test_even_stretching_keeps_the_mean(values):
    stretched = stretch(np.array(values)[:, None], np.ones(len(values)))
    assert stretched.shape == (POINTS, 1)
    assert stretched.mean() == pytest.approx(np.mean(values), abs=1e-4)


@pytest.mark.parametrize("distance", [warped, city_block])
def test_a_gesture_is_nearest_itself_and_then_its_kind(distance):
    known = signatures(
        [
            e.motion
            for e in collect_examples(
                [act(spaced(["tap_in", "tap_in", "tap_out", "double_tap"]), spread=0.1)]
            )
        ]
    )
    for distances in distance(known[:1], known):
        assert distances[0] == pytest.approx(0, abs=0.01)
        assert distances[1] < distances[2:].min() / 2
