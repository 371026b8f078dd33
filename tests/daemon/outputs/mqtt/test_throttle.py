import json

from radard.daemon.outputs.messages import Counters, StatusMessage
from radard.daemon.outputs.mqtt.throttle import MotionThrottle, StatusThrottle


def seconds_told(fields_at):
    """Of ten minutes in which the daemon gives its status each second."""
    throttle = StatusThrottle()

    def status(second):
        fields = {"state": "ok", "counters": Counters(samples=1000 * second)} | fields_at(second)
        return StatusMessage(sensor="desk", time="", seq=second, run="r", **fields)

    return [second for second in range(600) if throttle.admits(status(second), 1000.0 + second)]


def test_ten_idle_minutes_take_two_messages():
    assert seconds_told(lambda _: {}) == [0, 300]


def test_a_fault_and_its_cure_are_told_at_once():
    assert seconds_told(lambda second: {"state": "zeros"} if second in (3, 4) else {}) == [0, 3, 5, 305]


def test_a_flapping_sensor_is_throttled_and_its_last_word_is_told():
    told = seconds_told(lambda second: {"problem": f"{second}% clipped"} if second < 500 else {})
    assert len(told) <= 25
    assert 500 <= told[-1] <= 531


def test_a_pause_is_never_held_back():
    told = seconds_told(lambda second: {"problem": str(second), "paused": second == 100})
    assert {100, 101} <= set(told)


def test_nor_is_the_slider():
    assert seconds_told(lambda second: {"sensitivity": min(second, 20) / 20})[:21] == list(range(21))


def test_flickering_motion_is_told_at_once_then_each_minute_then_as_over():
    throttle, told, last = MotionThrottle(), [], None
    for second in range(600):
        moving = 100 <= second <= 200 and second % 4 == 0
        last = str(second) if moving else last
        status = StatusMessage(sensor="", time="", seq=1, run="", state="ok", motion=moving, last_motion=last)
        if payload := throttle.payload(status, second):
            told.append((second, *json.loads(payload).values()))
    assert told == [
        (0, False, None),
        (100, True, "100"),
        (160, True, "160"),
        (220, True, "200"),
        (230, False, "200"),
    ]
