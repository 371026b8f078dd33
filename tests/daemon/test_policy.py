import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.policy import GROUP_WAIT_S, Policy, Rules, apply_rules
from radard.events import Gesture
from radard.recognition.dial import Dial
from tests.rig.toy_gestures import FORMAT, perform


def made(name, at_s, strength_db=20.0):
    return Gesture(name, 1.0, at_s, at_s + 0.5, at_s + 0.7, strength_db=strength_db)


def reasons(rules, *gestures):
    return [getattr(each, "reason", None) for each in apply_rules([made(*each) for each in gestures], rules)]


def told(decisions):
    return [(sensor, getattr(outcome, "reason", None)) for sensor, outcome in decisions]


def room(names="ab", **rules):
    policy = Policy()
    for name in names:
        policy.set_rules(name, Rules(group="room", **rules))
    return policy


def test_only_enabled_gestures_count():
    assert reasons(Rules(frozenset({"pull"})), ("push", 1), ("pull", 2)) == [None, "disabled"]


def test_each_accepted_gesture_extends_the_arming_and_no_other_does():
    rules = Rules(frozenset({"pull"}), "wave", armed_s=3)
    gestures = ("push", 1), ("wave", 2), ("push", 5.4), ("push", 8.8), ("pull", 11), ("push", 12.4)
    assert reasons(rules, *gestures) == ["not_armed", None, None, None, "disabled", "not_armed"]


def test_an_urgent_gesture_needs_no_arming_and_gives_none():
    rules = Rules(arming_gesture="wave", urgent_gestures=frozenset({"pull"}))
    assert reasons(rules, ("pull", 1), ("push", 2), ("wave", 3), ("pull", 4)) == [
        None,
        "not_armed",
        None,
        None,
    ]


def test_a_repeat_counts_from_the_last_accepted_one_of_that_gesture():
    gestures = ("push", 1), ("pull", 2), ("push", 2.9), ("push", 3.6), ("push", 4.5)
    assert reasons(Rules(repeat_s=2), *gestures) == [None, None, "repeat", None, "repeat"]


def test_a_repeat_is_known_to_the_whole_group_until_a_break():
    policy = room(repeat_s=5)
    policy.set_origin("b", 100.0)
    decisions = policy.judge("a", made("push", 101), 101.7) + policy.release()
    decisions += policy.judge("b", made("push", 1), 102) + policy.judge("b", made("push", 3), 103.7)
    decisions += policy.release()
    policy.disarm("b")
    decisions += policy.judge("b", made("push", 4), 104.7) + policy.release()
    assert told(decisions) == [("a", None), ("b", "duplicate"), ("b", "repeat"), ("b", None)]


@pytest.mark.parametrize(
    ("end_s", "emitted_s", "delay_s", "reason"),
    [
        (2.96, 8.21, 0.0, "stale"),
        (2.96, 3.7, 0.9, None),
        (2.96, 3.0, 1.1, "stale"),
        (2.96, 4.4, 0.2, None),
        (2.96, 4.4, 0.5, "stale"),
    ],
)
def test_age_counts_from_the_gestures_end_and_allows_for_the_hold(end_s, emitted_s, delay_s, reason):
    policy = Policy()
    policy.set_rules("a", Rules(hold_s=0.8))
    assert told(policy.judge("a", Gesture("tap", 1.0, 2.5, end_s, emitted_s), 9, delay_s)) == [("a", reason)]


def test_the_strongest_of_a_group_wins_as_soon_as_all_have_spoken():
    policy = room()
    policy.set_origin("b", 100.0)
    assert policy.judge("a", made("push", 101, 20), 101.7) == []
    assert (policy.awaits("a"), policy.awaits("b")) == (False, True)
    assert told(policy.judge("b", made("pull", 1.05, 30), 101.71)) == [("b", None), ("a", "duplicate")]
    assert policy.due_s == math.inf


def test_a_lone_gesture_waits_briefly_and_a_latecomer_is_a_duplicate():
    policy = room()
    policy.judge("a", made("push", 1), 1.7)
    assert policy.release(1.75) == []
    assert told(policy.release(1.7 + GROUP_WAIT_S)) == [("a", None)]
    assert told(policy.judge("b", made("push", 1.1, 40), 2.2)) == [("b", "duplicate")]


def test_other_moments_and_other_groups_count_by_themselves():
    policy = room()
    policy.set_rules("c", Rules(group="hall"))
    policy.judge("a", made("push", 1), 1.7)
    assert told(policy.judge("c", made("push", 1), 1.7)) == [("c", None)]
    policy.judge("b", made("push", 1.4), 1.75)
    assert told(policy.release()) == [("a", None), ("b", None)]


def test_a_gesture_that_is_off_at_the_strongest_sensor_counts_at_another():
    policy = room()
    policy.set_rules("a", Rules(frozenset({"push"}), group="room"))
    assert told(policy.judge("a", made("push", 1, 40), 1.7)) == [("a", "disabled")]
    policy.judge("b", made("push", 1), 1.7)
    assert told(policy.release()) == [("b", None)]


def test_a_group_is_armed_as_one():
    policy = room(arming_gesture="wave")
    policy.set_origin("b", 50.0)
    policy.judge("a", made("wave", 60), 60.7)
    policy.release()
    assert (policy.armed("b", 15), policy.armed("b", 16)) == (True, False)


def test_no_sensor_of_a_group_fires_while_one_dials():
    policy, dial = room(), Dial(FORMAT)
    policy.set_rules("a", Rules(group="room", dial_gesture="wave"), dial)
    dial.feed(perform(["wave"]).samples[:2200])
    policy.judge("a", made("wave", 1.5), 2.2)
    assert [type(outcome).__name__ for _, outcome in policy.release()] == ["Gesture", "DialStep"]
    assert told(policy.judge("b", made("push", 2.4), 3.1)) == [("b", "dial")]


@given(
    st.lists(st.lists(st.tuples(st.floats(0, 0.15), st.floats(0, 60)), min_size=1, max_size=3), max_size=9)
)
def test_each_motion_gives_one_gesture_in_time_whoever_hears_it(motions):
    policy = room("abc")
    for number, hearings in enumerate(motions):
        decisions = []
        for sensor, (late_s, strength_db) in zip("abc", sorted(hearings), strict=False):
            gesture = made("push", number + late_s, strength_db)
            decisions += policy.release(gesture.emitted_s) + policy.judge(sensor, gesture, gesture.emitted_s)
        decisions += policy.release(number + 0.7 + min(hearings)[0] + 0.15)
        assert [reason for _, reason in told(decisions)] == [None] + ["duplicate"] * (len(hearings) - 1)
