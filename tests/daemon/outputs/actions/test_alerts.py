"""States, retries and the heartbeat: what a carer is told."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.outputs.actions import action
from radard.daemon.outputs.actions.events import Trigger
from radard.daemon.outputs.actions.settings import ActionSettings
from radard.daemon.outputs.messages import StatusMessage
from tests.rig.actions import Actions, append
from tests.rig.waiting import wait_until

TELL = append("$RADARD_EVENT")
GAVE_UP = {"on": "gave_up", "command": append("$RADARD_ACTION $RADARD_GESTURE: $RADARD_PROBLEM")}


def alerts(fault=None, recovered=None):
    return {"on": "fault", "command": TELL} | (fault or {}), {"on": "recovered", "command": TELL} | (
        recovered or {}
    )


def events_of(statuses, sensors=("desk",), **keys):
    """With a status each second, the second and the name of each event."""
    trigger = Trigger(ActionSettings(command=("true",), **keys))
    trigger.announce(sensors)
    usual = {"sensor": "desk", "time": "", "seq": 1, "run": "r", "state": "ok"}
    read = [
        trigger.read(StatusMessage(**usual | each, uptime_s=second)) for second, each in enumerate(statuses)
    ]
    return [(second, facts["event"]) for second, facts in enumerate(read) if facts]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(action, "FIRST_RETRY_S", 0.05)


def test_each_change_of_a_state_acts_once_and_in_order(start):
    pairs = ("armed", "disarmed"), ("fault", "recovered"), ("paused", "resumed")
    actions = start(
        *(
            {"on": on, "command": append("$RADARD_EVENT$RADARD_PROBLEM", pair[0])}
            for pair in pairs
            for on in pair
        )
    )
    states = [("starting", False), ("ok", True), ("ok", True), ("ok", False), ("zeros", False)]
    for state, armed in [*states, ("no_data", False), ("starting", False), ("ok", True), ("stopped", True)]:
        actions.status(state, armed=armed, paused=state == "no_data")
    actions.settle()
    assert actions.lines("armed") == ["armed", "disarmed"] * 2
    assert actions.lines("fault") == ["faultzeros", "recovered"]
    assert actions.lines("paused") == ["paused", "resumed"]


def test_no_cooldown_holds_back_a_fault_after_works_again(start):
    actions = start(*alerts({"cooldown_s": 600}))
    for count, state in enumerate(("zeros", "ok", "no_data"), 1):
        actions.status(state)
        wait_until(lambda count=count: len(actions.lines()) == count)
    assert actions.lines() == ["fault", "recovered", "fault"]


def test_a_cooldown_delays_news_and_never_loses_it(start):
    actions = start(*alerts({"cooldown_s": 1})[:1])
    for state in ("zeros", "ok") * 20 + ("zeros",):
        actions.status(state)
        wait_until(actions.lines)
    actions.settle()
    assert actions.lines() == ["fault"] * 2


def test_a_slow_alert_is_not_overtaken(start):
    actions = start(*alerts({"command": ["sh", "-c", "sleep 0.3; echo fault >> out"]}))
    actions.status("zeros")
    actions.status("ok")
    actions.settle()
    assert actions.lines() == ["fault", "recovered"]


@given(
    st.lists(st.tuples(st.sampled_from(["ok", "zeros"]), st.sampled_from([0, 0, 0.02])), max_size=8),
    st.tuples(*[st.sampled_from([0, 0.05])] * 2),
)
def test_the_last_alert_matches_the_state(tmp_path_factory, changes, cooldowns_s):
    actions = Actions(
        tmp_path_factory.mktemp("alerts"), alerts(*({"cooldown_s": each} for each in cooldowns_s))
    )
    for state, wait_s in [("zeros", 0), *changes]:
        actions.status(state)
        time.sleep(wait_s)
    actions.settle()
    assert actions.lines()[-1] == ("recovered" if state == "ok" else "fault")


def test_works_again_follows_a_restart_once(start):
    for state in ("zeros", "ok", "ok"):
        actions = start(*alerts())
        actions.status("starting")
        actions.status(state)
        actions.runner.close()
    assert actions.lines() == ["fault", "recovered"]


def test_a_fault_that_has_ended_is_not_tried_again(start, server):
    actions = start({"on": "fault", "url": f"{server.url}/status/503", "retry_s": 600}, alerts()[1], GAVE_UP)
    actions.status("zeros")
    wait_until(lambda: len(server.requests) > 1)
    actions.status("ok")
    actions.settle()
    assert actions.lines() == ["recovered"]


def test_a_call_is_tried_again_through_a_reload_that_corrects_it(start, server):
    call = {"gesture": "help", "url": f"{server.url}/status/503", "retry_s": 600}
    actions = start(call, GAVE_UP)
    actions.gesture("help")
    wait_until(lambda: len(server.requests) > 2)
    assert "trying again" in actions.runner.status().problem
    actions.reload({"gesture": "help", "command": TELL}, call | {"url": f"{server.url}/call"}, GAVE_UP)
    actions.settle()
    assert (server.served.count("/call"), actions.lines(), len(actions.failures)) == (1, [], 1)
    assert actions.runner.status().problem is None


def test_the_waits_grow_and_the_final_failure_is_an_event(start, server):
    actions = start(
        {"name": "call", "gesture": "help", "url": f"{server.url}/status/503", "retry_s": 1}, GAVE_UP
    )
    actions.gesture("help")
    assert wait_until(actions.lines) == ["call help: 127.0.0.1 answered 503 Service Unavailable"]
    assert 2 <= len(server.requests) <= 5
    assert actions.failures[-1][1].startswith("gave up")


@pytest.mark.parametrize("end", ["the daemon stopped", "a reload removed the action"])
def test_a_call_is_never_lost_in_silence(start, monkeypatch, end):
    monkeypatch.setattr(action, "FIRST_RETRY_S", 30)
    actions = start({"gesture": "help", "command": ["false"], "retry_s": 600}, GAVE_UP)
    actions.gesture("help")
    wait_until(lambda: actions.failures)
    actions.runner.close() if "stopped" in end else actions.reload(GAVE_UP)
    assert wait_until(actions.lines) == [f"1 help: {end}"]


def test_the_heartbeat_needs_every_sensor_to_work():
    spells = [{}] * 4 + [{"state": "no_data"}] * 3 + [{"paused": True}, {"muted": True}] * 2 + [{}] * 2
    assert [second for second, _ in events_of(spells, on="heartbeat", every_s=3)] == [0, 3, 11]
    two = [{}, {"sensor": "door", "state": "zeros"}, {}, {"sensor": "door"}, {}]
    assert events_of(two, ("desk", "door"), on="heartbeat") == [(3, "heartbeat")]
    assert events_of(two, ("desk", "door"), on="heartbeat", sensor="desk") == [(0, "heartbeat")]


def test_only_watched_time_counts_toward_no_motion():
    still, moving = [{}], [{"motion": True}]
    statuses = (
        still * 4 + moving + still * 3 + [{"paused": True}, {"state": "zeros"}] * 5 + still * 9 + moving
    )
    assert events_of(statuses, on="no_motion", quiet_s=5) == [(19, "no_motion"), (27, "motion_resumed")]
