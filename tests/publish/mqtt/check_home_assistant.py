"""Real radar gestures reach real Home Assistant, once each. Run by scripts/check-home-assistant."""

import json
import os
import subprocess
import time

import pytest

from tests.rig.broker import HOST, Broker
from tests.rig.daemon import Daemon
from tests.rig.needs import ROOT
from tests.rig.real_taps import first_gestures, sensor_on, train_model
from tests.rig.serial_board import SerialBoard
from tests.rig.waiting import wait_until

EVENT = "event.kitchen_desk_gesture"
PROBLEM = "binary_sensor.kitchen_desk_problem"
PAUSE = "switch.kitchen_desk_pause"
# How long to look for something that must not happen.
QUIET_S = 2


class HomeAssistant:
    def __init__(self, folder, port):
        self.log = folder / "log"
        self._command = [os.environ["HOME_ASSISTANT_PYTHON"], "-P", ROOT / "tests/rig/home_assistant_core.py"]
        self._command += [folder, str(port), ROOT / "docs/examples/automation.yaml"]

    def start(self):
        with self.log.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self._process = subprocess.Popen(self._command, text=True, **pipes)
        self.ask(watch=EVENT)

    def stop(self):
        try:
            self._process.communicate(timeout=60)
        finally:
            self._process.kill()

    def ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self.log.read_text()
        return json.loads(answer)

    def entity(self, entity_id):
        return self.ask()["states"].get(entity_id, {"state": "unavailable"})

    def wait_state(self, entity_id, state):
        wait_until(lambda: self.entity(entity_id)["state"] == state)

    def wait_available(self):
        wait_until(lambda: self.entity(EVENT)["state"] != "unavailable", 60)

    def firings(self):
        """Of the documented automation, the device triggers and the event entity, once all is quiet."""
        time.sleep(QUIET_S)
        seen = self.ask()
        return seen["toggles"], seen["device_triggers"], seen["events"]


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with SerialBoard(tmp_path_factory.mktemp("board") / "port") as plugged:
        yield plugged


@pytest.fixture(scope="module")
def tables(tmp_path_factory, broker, board):
    sensor = sensor_on(board, train_model(tmp_path_factory.mktemp("model") / "taps.model"))
    return sensor, {"host": HOST, "port": broker.port, "node": "kitchen"}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, tables):
    with Daemon(tmp_path_factory.mktemp("daemon"), [tables[0]], mqtt=tables[1]) as running:
        yield running


@pytest.fixture(scope="module")
def home(tmp_path_factory, broker, daemon):
    home = HomeAssistant(tmp_path_factory.mktemp("home"), broker.port)
    home.start()
    yield home
    home.stop()


def play_and_expect(home, board, count):
    samples, labels = first_gestures(count)
    toggles, triggers, events = home.firings()
    board.play(samples)
    board.wait()
    assert home.firings() == (toggles + labels.count("tap_in"), triggers + labels, events + labels)
    return labels


def test_the_sensor_appears_as_a_device(home):
    home.wait_available()
    gestures = ["double_tap", "tap_in", "tap_out", "wiggle"]
    wait_until(lambda: home.ask()["offered"] == gestures)
    assert sorted(home.entity(EVENT)["event_types"]) == gestures
    home.wait_state(PAUSE, "off")
    home.wait_state(PROBLEM, "on")
    wait_until(lambda: home.entity(PROBLEM).get("kind") == "no_data")
    print("Home Assistant", home.ask()["version"], home.entity(PROBLEM))


def test_each_real_gesture_fires_once(home, board):
    labels = play_and_expect(home, board, 12)
    # So that a repeat of the last gesture would run the documented automation.
    assert play_and_expect(home, board, 4)[-1] == "tap_in"
    print(len(labels) + 4, "gestures; the automation ran", home.ask()["toggles"], "times")


def test_no_restart_or_reload_fires_the_last_gesture_again(home, broker, daemon, tables):
    before, unguarded = home.firings(), home.ask()["unguarded"]
    for end in (daemon.stop, daemon.kill):
        end()
        home.wait_state(EVENT, "unavailable")
        daemon.start()
        home.wait_available()
    broker.kill()
    home.wait_state(EVENT, "unavailable")
    broker.start()
    home.wait_available()
    daemon.configure([tables[0] | {"gestures": ["tap_in", "tap_out", "double_tap"]}], mqtt=tables[1])
    daemon.reload()
    wait_until(lambda: home.ask()["offered"] == ["double_tap", "tap_in", "tap_out"])
    assert home.firings() == before
    ghosts = home.ask()["unguarded"] - unguarded
    print("a plain state trigger fired", ghosts, "times")
    assert ghosts


def test_nor_does_restarting_home_assistant_and_the_next_gestures_count(home, board):
    home.stop()
    home.start()
    home.wait_available()
    assert home.entity(EVENT)["event_type"] == "tap_in"
    assert home.firings() == (0, [], [])
    play_and_expect(home, board, 4)


def test_the_pause_switch_and_the_problem_sensor(home, board, daemon):
    before = home.firings()
    home.ask(switch=PAUSE, action="turn_on")
    home.wait_state(PAUSE, "on")
    board.play(first_gestures(2)[0])
    home.wait_state(PROBLEM, "off")
    board.wait()
    assert home.firings() == before
    home.ask(switch=PAUSE, action="turn_off")
    home.wait_state(PAUSE, "off")
    play_and_expect(home, board, 1)


def test_a_second_room_whose_names_look_like_templates(home, broker, open_room):
    names = ["{{ 1 / 0 }}", "a/b #+", "größer", "7"]
    room = open_room(broker.port, {"desk": names, "untaught": []}, node="{% pi.local").online()
    wait_until(lambda: set(names) < set(home.ask()["offered"]))
    toggles, triggers, events = home.firings()
    for name in names:
        room.gesture(name)
    assert home.firings() == (toggles, triggers + names, events)
    assert home.entity("event.pi_local_desk_gesture")["event_type"] == names[-1]


def test_home_assistant_found_no_fault_in_any_message(home):
    about_the_outage = ("Error returned from MQTT server", "Disconnected from MQTT", "Error re-connecting")
    log = home.log.read_text()
    print(log)
    assert not [line for line in log.splitlines() if not any(words in line for words in about_the_outage)]
