import json
from datetime import UTC, datetime

import numpy as np

from radard.daemon.outputs.messages import Stamper, decode_message
from radard.events import Gesture, Rejection, Window

TIMES = (np.float32(0.5), 1.0, 1.5, 1.75)


def test_a_gesture_has_the_documented_fields():
    stamper = Stamper()
    message = stamper.message("desk", Gesture("tap", *TIMES))
    payload = json.loads(message.to_json())
    assert message.topic == "gesture/desk/tap/"
    assert datetime.fromisoformat(payload.pop("time")).tzinfo == UTC
    assert 0 <= payload.pop("uptime_s") < 60
    times = {"start_s": 1.0, "end_s": 1.5, "emitted_s": 1.75, "strength_db": 0.0, "group": None}
    assert (
        payload
        == {"sensor": "desk", "gesture": "tap", "confidence": 0.5, "seq": 1, "run": stamper.run, "v": 1}
        | times
    )
    assert Stamper().run != stamper.run


def test_each_kind_has_its_own_topic_and_count():
    stamper = Stamper()
    findings = [Gesture("a", *TIMES), Rejection("a", *TIMES, "why"), Window("none", *TIMES)]
    messages = [stamper.message("desk", finding) for finding in findings * 2]
    assert [each.topic for each in messages[:3]] == ["gesture/desk/a/", "rejected/desk/", "window/desk/"]
    assert [each.seq for each in messages] == [1, 1, 1, 2, 2, 2]
    assert [decode_message(each.topic, each.to_json()) for each in messages] == messages


def test_a_slash_in_a_name_does_not_reach_another_gestures_subscribers():
    assert Stamper().message("desk", Gesture("on/off", *TIMES)).topic == "gesture/desk/on%2Foff/"
