"""Real radar gestures and a simulated dial reach real Home Assistant. Run by scripts/check-home-assistant."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

from radard.events import Gesture
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from tests.rig.broker import HOST, Broker
from tests.rig.daemon import Daemon
from tests.rig.dialling import SENSORS, dial_take, pause, stroke, withdraw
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
        self._command += [folder, str(port), ROOT / "docs/examples/automation.yaml", ROOT / "docs/blueprints"]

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


def play(board, samples):
    """After some stillness, as the daemon may just be reopening the silent port."""
    still = np.pad(samples[:1000], [(3000, 0), (0, 0)], "symmetric")[:3000]
    board.play(np.concatenate([still, samples]))
    board.wait()


def play_and_expect(home, board, count):
    samples, labels = first_gestures(count)
    toggles, triggers, events = home.firings()
    play(board, samples)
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
    home.ask(action="switch.turn_on", entity_id=PAUSE)
    home.wait_state(PAUSE, "on")
    board.play(first_gestures(2)[0])
    home.wait_state(PROBLEM, "off")
    board.wait()
    assert home.firings() == before
    home.ask(action="switch.turn_off", entity_id=PAUSE)
    home.wait_state(PAUSE, "off")
    play_and_expect(home, board, 1)


def test_the_slider_and_a_gestures_switch_work_and_outlast_a_restart(home, board, daemon):
    slider, switch = "number.kitchen_desk_sensitivity", "switch.kitchen_desk_gesture_tap_in"
    settings = daemon.config.read_bytes()
    home.wait_state(slider, "0.5")
    home.ask(action="number.set_value", entity_id=slider, value=0.65)
    home.ask(action="switch.turn_off", entity_id=switch)
    for _ in range(2):
        home.wait_state(slider, "0.65")
        home.wait_state(switch, "off")
        [sensor] = daemon.control.status().sensors
        assert (sensor.sensitivity, "tap_in" in sensor.enabled) == (0.65, False)
        daemon.stop()
        home.wait_state(slider, "unavailable")
        daemon.start()
    assert daemon.config.read_bytes() == settings

    home.wait_available()
    samples, labels = first_gestures(4)
    toggles, triggers, events = home.firings()
    play(board, samples)
    others = [label for label in labels if label != "tap_in"]
    assert home.firings() == (toggles, triggers + others, events + others)
    home.wait_state("binary_sensor.kitchen_desk_motion", "on")
    assert home.entity("sensor.kitchen_desk_last_motion")["state"].startswith("20")
    daemon.control.set_sensitivity(None)
    home.wait_state(slider, "0.5")


def test_an_entity_that_comes_later_has_no_area_in_its_id(home, daemon, tables):
    home.ask(area="Upstairs")
    daemon.configure([tables[0] | {"arming_gesture": "double_tap"}], mqtt=tables[1])
    daemon.reload()
    home.wait_state("binary_sensor.kitchen_desk_armed", "off")


def a_dial_that_the_shipped_model_starts():
    """7 cm toward the sensor, then the hand is taken away."""
    moves = [pause(0.5), stroke(0.12, 0.1), stroke(-0.05, 0.1), pause(0.4), withdraw(0.3, 0.15, 0, 0.6)]
    for seed in range(20):
        take = dial_take(SENSORS["60 GHz"], seed, moves)
        found = Recogniser(load_model("taps"), take.stream).run([take.samples])
        if [each.gesture for each in found if isinstance(each, Gesture)] == ["double_tap"]:
            return take.samples
    raise AssertionError("the shipped model knows no simulated double tap")


def test_the_blueprints_toggle_dim_and_alert_after_kill_9(home, broker, tmp_path):
    problem, samples = "binary_sensor.hall_wall_problem", a_dial_that_the_shipped_model_starts()
    empty_room = np.concatenate([samples[-2000:], samples[-2000:][::-1]])
    board = SerialBoard(tmp_path / "port", rate_hz=2000)
    sensor = sensor_on(board, "taps") | {"name": "wall", "dial_gesture": "double_tap"}
    with board, Daemon(tmp_path, [sensor], mqtt={"host": HOST, "port": broker.port, "node": "hall"}) as hall:
        board.play(np.concatenate([samples[:2000], samples[:2000][::-1]]), loop=True)
        home.wait_state(problem, "off")
        home.ask(
            action="automation.turn_on", entity_id=[f"automation.{n}" for n in ("toggle", "dim", "alert")]
        )
        toggles = home.ask(action="light.turn_on", entity_id="light.kitchen", brightness_pct=20)["toggles"]
        board.play(samples)
        board.wait()
        board.play(empty_room, loop=True)
        time.sleep(QUIET_S)
        seen = home.ask()
        print("brightness in percent:", percents := [round(each / 2.55) for each in seen["brightnesses"]])
        # A centimetre is 5%.
        assert (max(percents), percents[-1]) == (pytest.approx(80, abs=6), pytest.approx(55, abs=6))
        assert len(percents) > 6
        assert (seen["toggles"], seen["told"], seen["notifications"]) == (toggles + 1, [], [])

        hall.kill()
        assert wait_until(lambda: home.ask()["told"]) == [
            "hall wall has stopped working: radard is not running, or cannot reach the broker."
        ]
        assert home.ask()["notifications"]
        hall.start()
        wait_until(lambda: home.ask()["told"][1:] == ["it works again"])
        time.sleep(QUIET_S)
        after = home.ask()
        assert (after["brightnesses"], after["toggles"]) == (seen["brightnesses"], seen["toggles"])
        assert not after["notifications"]

        board.unplug()
        assert "radard is not running" not in wait_until(lambda: home.ask()["told"][2:])[0]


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
