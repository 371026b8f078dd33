import json
import queue
import re
import tomllib
from base64 import b64encode
from contextlib import ExitStack
from urllib.parse import parse_qs, unquote, urlsplit

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.daemon.outputs.actions.events import Trigger
from radard.daemon.outputs.actions.runner import MAX_WAITING, ActionRunner
from radard.daemon.outputs.actions.settings import ActionSettings, check_actions, check_programs
from radard.daemon.outputs.messages import (
    DialMessage,
    GestureMessage,
    Stamper,
    StatusMessage,
    WithheldMessage,
)
from radard.daemon.outputs.output import SensorInfo
from radard.daemon.settings.tables import convert
from radard.errors import RadardError
from tests.rig.broker import make_certificate
from tests.rig.needs import ROOT
from tests.rig.waiting import free_port, wait_until
from tests.rig.web_server import WebServer

TIMES = {"confidence": 0.9, "start_s": 1.0, "end_s": 1.5, "emitted_s": 1.7}
ODD = "$(touch x); `a` \"b\" 'c' ../ä?d=1&e#f {sensor} %41\\"
SECRET = "s3cret"
stamp = Stamper().stamp


def append(words, name="out"):
    return ["sh", "-c", f'printf "%s\\n" "{words}" >> {name}']


class Actions:
    def __init__(self, folder, tables):
        self.folder, self.failures = folder, []
        actions = [convert(table, ActionSettings, folder) for table in tables]
        self.runner = ActionRunner(actions, folder, lambda *failure: self.failures.append(failure))

    def gesture(self, name="tap_in", sensor="desk"):
        self.runner.publish(stamp(GestureMessage, sensor, gesture=name, **TIMES))

    def attempt(self, name="1"):
        """The problem, if any. By then, all that the action was given before is done."""
        outcome = queue.SimpleQueue()
        self.runner.try_action(name, outcome.put)
        return outcome.get(timeout=30)

    def lines(self, name="out"):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*tables):
            # So that a loaded machine drops nothing.
            actions = Actions(tmp_path, [{"max_delay_s": 30} | table for table in tables])
            stack.callback(actions.runner.close)
            return actions

        yield start


@pytest.fixture
def server():
    with WebServer() as running:
        yield running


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


def test_arming_and_faults_act_once_for_each_change(start):
    events = ("armed", "disarmed", "fault", "recovered")
    actions = start(*({"on": on, "command": append("$RADARD_SENSOR:$RADARD_PROBLEM", on)} for on in events))
    states = [("starting", False), ("ok", True), ("ok", True), ("ok", False), ("zeros", False)]
    for state, armed in [*states, ("no_data", False), ("starting", False), ("ok", True), ("stopped", True)]:
        actions.runner.publish(stamp(StatusMessage, "desk", state=state, armed=armed))
    assert not any(actions.attempt(number) for number in "1234")
    assert [actions.lines(on)[:-1] for on in events] == [
        ["desk:"] * 2,
        ["desk:"] * 2,
        ["desk:zeros"],
        ["desk:"],
    ]


@settings(derandomize=True)
@given(st.lists(st.floats(-0.4, 0.4), min_size=1, max_size=20))
def test_the_dials_steps_add_up_to_its_travel(travels_m):
    sums = {}
    for on in ("dial", "dial_toward", "dial_away"):
        trigger = Trigger(ActionSettings(on=on, step_m=0.02, command=("true",)))
        trigger.read(stamp(DialMessage, "desk", phase="stop", travel_m=0.3, emitted_s=0), [])
        moves = [("start", 0.0), *(("move", each) for each in travels_m)]
        messages = [stamp(DialMessage, "desk", phase=phase, travel_m=m, emitted_s=0) for phase, m in moves]
        sums[on] = sum(facts["steps"] for message in messages for facts in trigger.read(message, []))
    assert sums["dial"] == sums["dial_toward"] + sums["dial_away"]
    assert sums["dial"] == pytest.approx(travels_m[-1] / 0.02, abs=0.61)


def test_a_slow_command_is_ended_with_its_children_and_delays_no_other(start):
    hang = ["sh", "-c", "sleep 600 & echo $! > child; wait"]
    actions = start(
        {"on": "gesture", "command": hang, "timeout_s": 1}, {"on": "gesture", "command": ["true"]}
    )
    actions.gesture()
    assert actions.attempt("2") is None
    child = int(wait_until(lambda: actions.lines("child"))[0])
    assert "within 1 s" in wait_until(lambda: actions.failures)[0][1]
    wait_until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")


def test_a_backlog_is_bounded_and_goes_stale(start):
    command = ["sh", "-c", "echo >> out; sleep 1"]
    actions = start({"on": "gesture", "command": command, "max_delay_s": 0.9})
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
        ({"command": ["no-such-program"]}, "action 1: there is no program 'no-such-program'"),
        ({"command": ["./plain"]}, "chmod +x"),
        ({"command": ["true"], "sensor": "dsk"}, "choose from desk"),
        ({"command": ["true"], "body": "x"}, "goes with url"),
        ({"command": ["true"], "on": "arm"}, "did you mean 'armed'"),
        ({"command": ["true"], "on": "dial", "gesture": "a"}, "remove one"),
        ({}, "either command or url"),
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
        check_actions(actions, ["desk"])
        check_programs(actions, tmp_path)

    with pytest.raises(RadardError, match=re.escape(words)) as refusal:
        check()
    assert SECRET not in str(refusal.value)


def test_the_manuals_recipes_are_valid(tmp_path):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/actions.md").read_text(), re.DOTALL)
    actions = [
        convert(table, ActionSettings, tmp_path) for each in blocks for table in tomllib.loads(each)["action"]
    ]
    assert len(actions) >= 8
