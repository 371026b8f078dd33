from radard.events import Gesture
from radard.service.gate import Gate
from radard.settings.sensor import CommonSettings


def reasons(gate, *gestures):
    outcomes = [gate.judge(Gesture(name, 1.0, at_s, at_s + 0.5, at_s + 0.7)) for name, at_s in gestures]
    return [getattr(outcome, "reason", None) for outcome in outcomes]


def test_only_enabled_gestures_count():
    gate = Gate(CommonSettings(name="a", driver="b", gestures=("push",)))
    assert reasons(gate, ("push", 1), ("pull", 2)) == [None, "disabled"]
    assert gate.armed(2) is None


def test_gestures_count_if_they_begin_while_armed():
    gate = Gate(CommonSettings(name="a", driver="b", gestures=("push",), arming_gesture="wave", armed_s=3))
    gestures = ("push", 1), ("wave", 2), ("push", 3), ("pull", 4), ("push", 5.4), ("push", 6)
    assert reasons(gate, *gestures) == ["not_armed", None, None, "disabled", None, "not_armed"]
    reasons(gate, ("wave", 10))
    gate.disarm()
    assert reasons(gate, ("push", 11)) == ["not_armed"]
