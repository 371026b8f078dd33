import json
import logging
import tracemalloc

import psutil
import pytest

from radard.daemon.outputs.mqtt import session
from radard.daemon.outputs.mqtt import topics as claim
from radard.daemon.outputs.mqtt.outbox import MAX_WAITING, Outbox
from radard.daemon.outputs.output import SensorInfo
from tests.rig.waiting import free_port, wait_until

GESTURES = "radard/+/+/gesture/+"
CONFIGS = "homeassistant/+/+/+/config"
AVAILABILITY = "radard/kitchen/availability"


def heard(watcher):
    return [event["event_type"] for event in watcher.objects(GESTURES)]


def triggers(watcher):
    configs = watcher.latest("homeassistant/device_automation/#").values()
    return sorted(json.loads(config)["subtype"] for config in configs)


def test_gestures_arrive_once_in_order_and_are_never_retained(broker, open_room):
    watcher, room = broker.watch(), open_room(broker.port).online()
    for name in ("push", "push", "pull"):
        room.gesture(name)
    wait_until(lambda: len(heard(watcher)) == 3)
    assert heard(watcher) == ["push", "push", "pull"]
    [event] = watcher.objects("radard/kitchen/desk/gesture/pull")
    assert (event["sensor"], event["gesture"], event["confidence"], event["seq"]) == ("desk", "pull", 0.9, 3)
    latecomer = broker.watch()
    assert heard(latecomer) == []
    assert triggers(latecomer) == ["pull", "push"]
    assert latecomer.payloads(AVAILABILITY) == [b"online"]


def test_a_restart_repeats_no_gesture_and_swallows_none(broker, open_room):
    watcher, room = broker.watch(), open_room(broker.port).online()
    room.gesture("push")
    room.publisher.close()
    wait_until(lambda: watcher.payloads(AVAILABILITY) == [b"online", b"offline"])
    open_room(broker.port).gesture("pull")
    wait_until(lambda: "pull" in heard(watcher))
    assert heard(watcher) == ["push", "pull"]
    # Home Assistant would hide a gesture from an entity that is still unavailable.
    assert [each.topic for each in watcher.messages[-2:]] == [
        AVAILABILITY,
        "radard/kitchen/desk/gesture/pull",
    ]
    assert b"" not in watcher.payloads("#")


def test_gestures_in_an_outage_are_dropped_and_all_else_returns(broker, open_room):
    room = open_room(broker.port).online()
    broker.kill()
    room.problem()
    room.gesture("push")
    room.status("zeros", problem="the input is silent")
    wait_until(lambda: room.dropped == 1)
    broker.start()
    watcher = broker.watch()
    room.online().gesture("pull")
    assert wait_until(lambda: heard(watcher)) == ["pull"]
    assert triggers(watcher) == ["pull", "push"]
    assert watcher.objects("radard/kitchen/desk/status")[-1]["problem"] == "the input is silent"
    assert room.dropped == 1


def test_a_frozen_broker_delivers_nothing_late_when_it_thaws(broker, open_room):
    watcher, room = broker.watch(), open_room(broker.port).online()
    wait_until(lambda: watcher.payloads(AVAILABILITY))
    broker.freeze()
    room.gesture("push")
    wait_until(lambda: room.dropped)
    broker.thaw()
    room.online().gesture("pull")
    assert wait_until(lambda: heard(watcher)) == ["pull"]


def test_a_gesture_that_the_broker_never_confirms_is_counted(broker, open_room, monkeypatch):
    room = open_room(broker.port).online()
    take = Outbox.take_events

    def freeze_at_the_worst_moment(outbox):
        if gestures := take(outbox):
            broker.freeze()
        return gestures

    monkeypatch.setattr(Outbox, "take_events", freeze_at_the_worst_moment)
    room.gesture()
    assert room.problem() == "the broker does not answer"
    assert room.dropped == 1


def test_a_broker_that_stops_answering_is_left_and_sends_the_will(broker, open_room, monkeypatch):
    watcher, room = broker.watch(), open_room(broker.port).online()
    wait_until(lambda: watcher.payloads(AVAILABILITY))
    monkeypatch.setattr(session, "ANSWER_S", 0.2)
    broker.freeze()
    room.status()
    assert room.problem() == "the broker does not answer"
    monkeypatch.undo()
    broker.thaw()
    wait_until(lambda: watcher.payloads(AVAILABILITY)[-2:] == [b"offline", b"online"])


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_a_bad_broker_costs_no_memory_and_blocks_no_call(broker, open_room, fault):
    room = open_room(broker.port).online()
    getattr(broker, fault)()
    tracemalloc.start()
    for number in range(3000):
        room.gesture()
        room.status(paused=bool(number % 2))
    kept_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept_bytes < 300_000
    assert 3000 - MAX_WAITING <= room.dropped <= 3000


def test_an_absent_broker_is_logged_once_and_leaks_nothing(open_room, caplog):
    process = psutil.Process()
    before = process.num_fds(), process.num_threads()
    room = open_room(free_port())
    assert "Connection refused" in room.problem()
    for _ in range(50):
        room.gesture()
    wait_until(lambda: room.dropped == 50)
    room.publisher.close()
    wait_until(lambda: process.num_fds() <= before[0] and process.num_threads() <= before[1])
    assert [record.levelno for record in caplog.records] == [logging.WARNING]


def test_the_pause_switch_obeys_only_new_commands_for_its_own_sensors(broker, open_room):
    watcher = broker.watch()
    watcher.send("radard/kitchen/desk/pause", "ON", retain=True)
    room = open_room(broker.port).online()
    watcher.send("radard/hall/desk/pause", "ON")
    watcher.send("radard/kitchen/shelf/pause", "ON")
    for command in (b"\xff", "", "perhaps", "off\n", "ON"):
        watcher.send("radard/kitchen/desk/pause", command)
    wait_until(lambda: len(room.commands) >= 2)
    assert room.commands == [("desk", False), ("desk", True)]


def test_discovery_follows_the_gestures_and_clears_what_an_earlier_run_left(broker, open_room):
    watcher = broker.watch()
    open_room(broker.port, {"door": ["wave"]}, node="hall").online()
    earlier = open_room(broker.port, {"desk": ["push", "old"], "shelf": ["gone"]}).online()
    earlier.status()
    earlier.publisher.close()
    wait_until(lambda: b"offline" in watcher.payloads(AVAILABILITY))

    room = open_room(broker.port, {"table": ["push"]})
    wait_until(lambda: triggers(watcher) == ["push", "wave"] and not watcher.latest("radard/+/desk/status"))
    room.announce({"table": ["push", "new"]})
    wait_until(lambda: triggers(watcher) == ["new", "push", "wave"])
    kept = broker.watch().objects(CONFIGS)
    assert {config["device"]["name"] for config in kept} == {"kitchen table", "hall door"}
    assert sorted(config["event_types"] for config in kept if "event_types" in config) == [
        ["push", "new"],
        ["wave"],
    ]


def test_discovery_is_sent_again_when_home_assistant_starts(broker, open_room):
    watcher = broker.watch()
    open_room(broker.port, discovery_prefix="my/ha").online().announce({"desk": ["push"]})
    wait_until(lambda: len(watcher.payloads("my/ha/event/#")) == 2)
    watcher.send("my/ha/status", "online")
    wait_until(lambda: len(watcher.payloads("my/ha/event/#")) == 3)
    assert watcher.payloads("my/ha/device_automation/#").count(b"") == 2


def test_discovery_can_be_turned_off(broker, open_room):
    watcher = broker.watch()
    open_room(broker.port, discovery=False).online().gesture()
    wait_until(lambda: heard(watcher))
    assert not watcher.latest(CONFIGS)


def test_awkward_names_each_keep_a_topic_of_their_own(broker, open_room):
    names = ["a/b", "a%2Fb", "#", "+", "{{ 1 }}", "größer", "\0", "\uffff", "a b", "a_b"]
    watcher = broker.watch()
    room = open_room(broker.port, {"desk #1": names}, node="pi.local/+").online()
    for name in names:
        room.gesture(name, "desk #1")
    wait_until(lambda: heard(watcher) == names)
    for config in watcher.objects("homeassistant/device_automation/+/+/config"):
        assert [event["event_type"] for event in watcher.objects(config["topic"])] == [config["subtype"]]
    assert triggers(watcher) == sorted(names)


def test_a_second_daemon_with_the_same_node_stays_off_and_deletes_nothing(broker, open_room, monkeypatch):
    watcher = broker.watch()
    first = open_room(broker.port).online()
    twin = open_room(broker.port, {"desk": ["wave"], "door": ["wave"]})
    assert "same [mqtt] node" in twin.problem()
    twin.gesture("wave")
    first.gesture()
    assert wait_until(lambda: heard(watcher)) == ["push"]
    assert watcher.payloads(AVAILABILITY) == [b"online"]

    first.publisher.close()
    again = open_room(broker.port).online()
    assert (triggers(watcher), b"" in watcher.payloads(CONFIGS)) == (["pull", "push"], False)

    monkeypatch.setattr(claim, "VACANT_S", 0.1)
    again.publisher.close()
    twin.online()
    assert b"" not in watcher.payloads(CONFIGS)


def test_of_two_daemons_that_start_at_once_one_keeps_the_node(broker, open_room):
    broker.freeze()
    rooms = [open_room(broker.port), open_room(broker.port)]
    broker.thaw()
    wait_until(
        lambda: sorted((room.publisher.status().problem or "")[:7] for room in rooms) == ["", "another"]
    )
    assert broker.watch().payloads(AVAILABILITY) == [b"online"]


def test_what_a_run_that_lost_its_power_left_at_the_broker_does_not_keep_us_off(broker, open_room):
    watcher = broker.watch()
    watcher.send(AVAILABILITY, "online", retain=True)
    open_room(broker.port).online()
    watcher.send(AVAILABILITY, "offline", retain=True)
    wait_until(lambda: watcher.payloads(AVAILABILITY)[-2:] == [b"offline", b"online"])


def test_the_slider_and_the_gestures_switches(broker, open_room):
    watcher = broker.watch()
    room = open_room(broker.port, {"desk": ["a/b"]}).online()
    for payload in ("nan", "1.5", b"\xff", "", "0.75", "reset"):
        watcher.send("radard/kitchen/desk/sensitivity", payload)
    for gesture in ("unknown", "a%2Fb"):
        watcher.send(f"radard/kitchen/desk/switch/{gesture}/set", "OFF")
    wait_until(lambda: len(room.commands) >= 3)
    assert room.commands == [("desk", 0.75), ("desk", None), ("desk", "a/b", False)]
    room.publisher.announce([SensorInfo("desk", ("a/b",), ())])
    wait_until(lambda: watcher.payloads("radard/kitchen/desk/switch/a%2Fb") == [b"ON", b"OFF"])


def test_the_dial_is_thinned_and_its_last_value_arrives(broker, open_room):
    watcher = broker.watch()
    room = open_room(broker.port).online()
    room.dial("start", 0.0)
    for millimetres in range(1, 101):
        room.dial("move", millimetres / 1000)
    wait_until(lambda: [told["travel_m"] for told in watcher.objects("radard/+/+/dial")][-1:] == [0.1])
    room.dial("move", 0.02)
    room.dial("stop", 0.1)
    wait_until(lambda: watcher.objects("radard/+/+/dial")[-1]["phase"] == "stop")
    told = watcher.objects("radard/+/+/dial")
    assert len(told) < 10
    assert {each["started"] for each in told} == {told[0]["time"]}
    assert not broker.watch().payloads("radard/+/+/dial")
