import json
import os
import re
import socket
import time
import tomllib
from base64 import b64encode
from urllib.parse import parse_qs, unquote, urlsplit

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.daemon.outputs.actions import command
from radard.daemon.outputs.actions.action import MAX_WAITING
from radard.daemon.outputs.actions.events import Trigger
from radard.daemon.outputs.actions.performers import Performers
from radard.daemon.outputs.actions.settings import ActionSettings, KeyboardSettings, check_actions
from radard.daemon.outputs.messages import DialMessage, WithheldMessage
from radard.daemon.outputs.output import SensorInfo
from radard.daemon.settings.tables import convert
from radard.errors import RadardError
from tests.rig.actions import TIMES, append, stamp
from tests.rig.broker import make_certificate
from tests.rig.needs import ROOT
from tests.rig.waiting import free_port, wait_until
from tests.rig.web_server import WebServer

ODD = "$(touch x); `a` \"b\" 'c' ../ä?d=1&e#f {sensor} %41\\"
SECRET = "s3cret"
RELAY = "trap 'echo off >> out; exit' TERM; echo on >> out; sleep {} & wait; echo done >> out"


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"


def test_a_command_runs_for_its_own_gesture_and_sensor_with_names_as_text(start, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    actions = start(
        {"gesture": ODD, "sensor": "desk", "command": append("$RADARD_SENSOR $RADARD_GESTURE$NOTIFY_SOCKET")},
        {"on": "gesture", "command": append("$RADARD_GESTURE", "all")},
    )
    actions.runner.publish(stamp(WithheldMessage, "desk", gesture=ODD, reason="paused", **TIMES))
    for name, sensor in [("other", "desk"), (ODD, "door"), (ODD, "desk")]:
        actions.gesture(name, sensor)
    assert actions.attempt("1") is actions.attempt("2") is None
    assert actions.lines()[:-1] == [f"desk {ODD}"]
    assert actions.lines("all") == ["other", ODD, ODD, "test"]
    assert not (tmp_path / "x").exists()


def test_a_cooldown_skips_repeats(start):
    actions = start({"on": "gesture", "cooldown_s": 600, "command": append("$RADARD_GESTURE")})
    for name in "abc":
        actions.gesture(name)
    actions.attempt()
    assert actions.lines() == ["a", "test"]


@settings(derandomize=True)
@given(st.lists(st.floats(-0.4, 0.4), min_size=1, max_size=20))
def test_the_dials_steps_add_up_to_its_travel(travels_m):
    sums = {}
    for on in ("dial", "dial_toward", "dial_away"):
        trigger = Trigger(ActionSettings(on=on, step_m=0.02, command=("true",)))
        trigger.read(stamp(DialMessage, "desk", phase="stop", travel_m=0.3, emitted_s=0))
        moves = [("start", 0.0), *(("move", each) for each in travels_m)]
        messages = [stamp(DialMessage, "desk", phase=phase, travel_m=m, emitted_s=0) for phase, m in moves]
        sums[on] = sum(facts["steps"] for facts in map(trigger.read, messages) if facts)
    assert sums["dial"] == sums["dial_toward"] + sums["dial_away"]
    assert sums["dial"] == pytest.approx(travels_m[-1] / 0.02, abs=0.61)


@pytest.mark.realtime
def test_a_slow_command_loses_no_step_of_the_dial(start):
    slow = {"command": ["sh", "-c", 'sleep 0.1; echo "$RADARD_STEPS" >> $RADARD_EVENT'], "max_delay_s": 0.8}
    actions = start(*(slow | {"on": on} for on in ("dial", "dial_toward", "dial_away")))
    actions.dial(0, phase="start")
    actions.dial(*range(16), *range(15, 2, -1))
    actions.settle()
    assert (actions.lines("dial_toward"), actions.lines("dial_away")) == (["1"] * 15, ["-1"] * 12)
    assert sum(map(int, actions.lines("dial"))) == 3
    assert len(actions.lines("dial")) < 5


def test_a_reload_in_mid_dial_sends_no_travel_again(start):
    old, new = ({"on": "dial", "command": append("$RADARD_STEPS", name)} for name in ("old", "new"))
    actions = start(old)
    actions.dial(0, phase="start")
    actions.dial(20)
    actions.reload(new, old)
    actions.dial(20, 23)
    actions.settle()
    assert [sum(map(int, actions.lines(name))) for name in ("old", "new")] == [23, 3]


@pytest.mark.parametrize("change", ["reload", "removal", "stop"])
def test_a_relays_pulse_is_left_to_finish(start, change):
    relay, other = {"on": "gesture", "command": ["sh", "-c", RELAY.format(0.6)]}, {"on": "fault", "key": "a"}
    actions = start(relay, gadget="absent")
    actions.gesture()
    wait_until(actions.lines)
    actions.runner.close() if change == "stop" else actions.reload(other, *[relay] * (change == "reload"))
    assert wait_until(lambda: actions.lines()[1:]) == ["done"]


def test_a_command_that_is_stopped_can_clean_up_and_one_that_refuses_is_killed(start, monkeypatch):
    monkeypatch.setattr(command, "CLEAN_UP_S", 0.5)
    stubborn = ["sh", "-c", "trap '' TERM; echo $$ > pid; sleep 600"]
    actions = start(
        *(
            {"on": "gesture", "command": each, "timeout_s": 0.5}
            for each in (["sh", "-c", RELAY.format(600)], stubborn)
        )
    )
    actions.gesture()
    actions.settle()
    assert actions.lines() == ["on", "off"]
    wait_until(lambda: not is_running(int(actions.lines("pid")[0])))


def test_a_program_that_a_gesture_opens_stays_open_up_to_a_limit(start, monkeypatch):
    monkeypatch.setattr("radard.daemon.outputs.actions.settings.DEFAULT_TIMEOUT_S", 0.2)
    monkeypatch.setattr(command, "MAX_RUNNING", 2)
    actions = start({"on": "gesture", "command": ["sh", "-c", "echo $$ >> out; exec sleep 600"]})
    assert actions.attempt() is actions.attempt() is None
    assert "still running" in actions.attempt()
    actions.reload()
    pids = [int(pid) for pid in wait_until(lambda: actions.lines()[1:] and actions.lines())]
    assert all(map(is_running, pids))
    actions.runner.close()
    assert not any(map(is_running, pids))


def test_only_the_start_of_a_commands_errors_is_logged(start, caplog, capfd):
    actions = start({"on": "gesture", "command": ["sh", "-c", "yes no such relay | head -c 5000000 >&2"]})
    assert actions.attempt() is None
    assert caplog.text.count("no such relay") == command.MAX_LOGGED_LINES
    assert not capfd.readouterr().err


def test_a_users_service_gives_a_command_the_desktops_present_display(start, tmp_path, monkeypatch):
    """tests/systemd asks a real systemd."""
    (tmp_path / "systemctl").write_text("""#!/bin/sh\necho '{"DISPLAY": ":7", "PATH": "/none"}'""")
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("MANAGERPID", "1")
    actions = start({"on": "gesture", "command": append("$DISPLAY $PATH")})
    assert actions.attempt() is None
    assert actions.lines() == [f":7 {os.environ['PATH']}"]


def test_a_request_whose_time_ends_as_it_connects_is_still_cut_off(start, server, monkeypatch):
    def slowly(link, timeout_s, settimeout=socket.socket.settimeout):
        time.sleep(0.5 * (timeout_s is None))
        settimeout(link, timeout_s)

    monkeypatch.setattr(socket.socket, "settimeout", slowly)
    assert "within 0.3 s" in start({"on": "gesture", "url": f"{server.url}/hang", "timeout_s": 0.3}).attempt()


def test_a_slow_command_is_ended_with_its_children_and_delays_no_other(start):
    hang = ["sh", "-c", "sleep 600 & echo $! > child; wait"]
    actions = start(
        {"on": "gesture", "command": hang, "timeout_s": 1}, {"on": "gesture", "command": ["true"]}
    )
    actions.gesture()
    assert actions.attempt("2") is None
    child = int(wait_until(lambda: actions.lines("child"))[0])
    assert "within 1 s" in wait_until(lambda: actions.failures)[0][1]
    wait_until(lambda: not is_running(child))


def test_a_backlog_is_bounded_and_goes_stale(start):
    actions = start({"on": "gesture", "command": ["sh", "-c", "echo >> out; sleep 1"], "max_delay_s": 0.9})
    for _ in range(500):
        actions.gesture()
    assert actions.runner.status().dropped >= 499 - MAX_WAITING
    wait_until(lambda: actions.runner.status().dropped == 499)
    assert len(actions.lines()) == 1


def test_closing_leaves_nothing_running(start):
    actions = start({"on": "gesture", "command": ["sh", "-c", "echo $$ > pid; exec sleep 600"]})
    actions.gesture()
    pid = int(wait_until(lambda: actions.lines("pid"))[0])
    actions.runner.close()
    wait_until(lambda: not psutil.pid_exists(pid))
    assert not actions.failures


def test_a_failure_shows_until_the_next_success(start, tmp_path):
    actions = start({"name": "lamp", "on": "gesture", "command": ["test", "-e", SECRET]})
    actions.gesture()
    assert wait_until(lambda: actions.failures) == [("lamp", "test exited with status 1")]
    assert actions.runner.status().problem == "action lamp: test exited with status 1"
    (tmp_path / SECRET).touch()
    assert actions.attempt("lamp") is actions.runner.status().problem is None


def test_a_gesture_that_no_model_has_shows_in_the_status(start):
    runner = start({"gesture": "tap-in", "command": ["true"]}).runner
    runner.announce([SensorInfo("desk", ("tap_in",), ("tap_in",))])
    assert "no gesture 'tap-in'; teach it, or choose from tap_in" in runner.status().problem


def test_names_stay_text_in_a_url_and_in_each_kind_of_body(start, server):
    form = {"content-type": "application/x-www-form-urlencoded"}
    requests = [
        {"url": f"{server.url}/é x/{{gesture}}?g={{gesture}}", "method": "GET"},
        {"url": server.url},
        {"url": server.url, "body": {"say": ["a {gesture}"], "sure": "{confidence}"}, "method": "PUT"},
        {"url": server.url, "body": '{"say": "{gesture}"}'},
        {"url": server.url, "body": "say={gesture}", "headers": form},
        {"url": server.url, "body": "it was {gesture}"},
    ]
    for request in requests:
        assert start({"gesture": ODD} | request).attempt() is None
    get, usual, table, text, posted, plain = server.requests
    target = urlsplit(get.path)
    assert ([unquote(part) for part in target.path.split("/")], get.body) == (["", "é x", ODD], b"")
    assert parse_qs(target.query) == {"g": [ODD]}
    assert (usual.command, json.loads(usual.body)["gesture"]) == ("POST", ODD)
    assert (table.command, json.loads(table.body)) == ("PUT", {"say": [f"a {ODD}"], "sure": 1.0})
    assert (json.loads(text.body), text.headers["Content-Type"]) == ({"say": ODD}, "application/json")
    assert parse_qs(posted.body.decode()) == {"say": [ODD]}
    assert plain.body.decode() == f"it was {ODD}"


def test_logins_come_from_the_url_a_file_or_systemd(start, server, tmp_path, monkeypatch):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfAuthorization: Bearer 123\r\n\r\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    logins = [{"url": server.url.replace("//", "//me:p%40ss@")}, {"headers_file": "token"}]
    for login in [*logins, {"headers_credential": "token"}]:
        assert start({"on": "gesture", "url": server.url} | login).attempt() is None
    expected = [f"Basic {b64encode(b'me:p@ss').decode()}", "Bearer 123", "Bearer 123"]
    assert [request.headers["Authorization"] for request in server.requests] == expected


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/status/500", "answered 500 Internal Server Error"),
        ("/status/302", "redirects"),
        ("/hang", "within 1 s"),
        ("/trickle", "within 1 s"),
        (None, "Connection refused"),
    ],
)
def test_a_failing_server_is_named_without_the_secret(start, server, caplog, path, words):
    url = f"{server.url}{path}" if path else f"http://127.0.0.1:{free_port()}"
    actions = start(
        {"on": "gesture", "url": f"{url}/{SECRET}".replace("//", f"//a:{SECRET}@"), "timeout_s": 1}
    )
    actions.gesture()
    assert words in wait_until(lambda: actions.failures)[0][1]
    assert SECRET not in f"{actions.runner.status()} {caplog.text}"
    assert len(server.requests) == bool(path)


def test_https_is_verified(start, tmp_path):
    certificate = make_certificate(tmp_path, "hook")
    with WebServer(certificate) as server:
        assert "not trusted" in start({"on": "gesture", "url": server.url}).attempt()
        assert start({"on": "gesture", "url": server.url, "ca_file": str(certificate[0])}).attempt() is None
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"command": f"curl {SECRET}"}, "a [list]"),
        ({"command": [f"curl {SECRET}"]}, "its own quotes"),
        ({"command": []}, "a program and its arguments"),
        ({"command": ["no-such-program"]}, "there is no program 'no-such-program'"),
        ({"command": ["./plain"]}, "chmod +x"),
        ({"command": ["true"], "sensor": "dsk"}, "choose from desk"),
        ({"command": ["true"], "body": "x"}, "goes with url"),
        ({"command": ["true"], "on": "arm"}, "did you mean 'armed'"),
        ({"command": ["true"], "on": "dial", "gesture": "a"}, "remove one"),
        ({}, "give one of command, url, key"),
        ({"key": "spcae"}, "did you mean 'space'"),
        ({"key": "ctrl++"}, "joined by +"),
        ({"key": "space", "retry_s": 5}, "retry_s goes with command or url"),
        ({"key": "space", "on": "dial"}, "dial_toward"),
        ({"key": "playpause"}, "no media keys"),
        ({"click": "left"}, "mouse_gadget"),
        ({"command": ["true"], "every_s": 5}, "needs on to be heartbeat"),
        ({"command": ["true"], "on": "heartbeat", "retry_s": 5}, "remove retry_s"),
        ({"url": "http://127.0.0.1", "headers_credential": SECRET}, "no credential"),
        ({"url": f"file:///{SECRET}"}, "http://"),
        ({"url": f"http://{{sensor}}/{SECRET}"}, "fixed host"),
        ({"url": f"http://127.0.0.1:{SECRET}/"}, "port"),
        ({"url": "http://127.0.0.1/{name}"}, "choose from event"),
        ({"url": "http://127.0.0.1", "headers": {"A": f"{SECRET}\r\nB: c"}}, "one line"),
        ({"url": "http://127.0.0.1", "headers_file": SECRET}, "cannot read"),
        ({"url": "http://127.0.0.1", "headers_file": "plain"}, "Authorization: Bearer"),
    ],
)
def test_mistakes_are_explained_without_the_secret(tmp_path, table, words):
    (tmp_path / "plain").write_text(SECRET)

    def check():
        actions = [convert({"on": "gesture"} | table, ActionSettings, tmp_path)]
        check_actions(actions, ["desk"], KeyboardSettings(gadget="hid"))
        Performers(tmp_path).check(actions[0], for_service=False)

    with pytest.raises(RadardError, match=re.escape(words)) as refusal:
        check()
    assert SECRET not in str(refusal.value)


def test_the_manuals_recipes_are_valid_and_leave_the_speakers_volume_alone(tmp_path):
    text = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    blocks = [each for each in re.findall(r"```toml\n(.*?)```", text, re.DOTALL) if "[[action]]" in each]
    actions = [
        convert(table, ActionSettings, tmp_path) for each in blocks for table in tomllib.loads(each)["action"]
    ]
    assert len(actions) >= 8
    # Or a sonar's tone could be turned down until no gesture can raise it again.
    assert not {"wpctl", "pactl", "amixer"} & {word for action in actions for word in action.command or ()}
