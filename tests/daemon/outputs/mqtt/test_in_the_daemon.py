"""Real radar gestures, through a pty and the real daemon, to mosquitto and the documented clients."""

import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.rig.broker import HOST
from tests.rig.daemon import Daemon
from tests.rig.needs import ROOT
from tests.rig.real_taps import first_gestures, sensor_on, train_model
from tests.rig.serial_board import SerialBoard

pytestmark = pytest.mark.realtime
GESTURES = "radard/kitchen/desk/gesture/+"
PAUSE = "radard/kitchen/desk/pause"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train_model(tmp_path_factory.mktemp("model") / "taps.model")


@pytest.fixture
def board(tmp_path):
    with SerialBoard(tmp_path / "port") as plugged:
        yield plugged


@pytest.fixture
def daemon(tmp_path, broker, board, model):
    mqtt = {"host": HOST, "port": broker.port, "node": "kitchen"}
    with Daemon(tmp_path, [sensor_on(board, model)], mqtt=mqtt) as running:
        running.wait_state("no_data")
        yield running


@contextmanager
def example(name, output, *arguments):
    with output.open("w") as file:
        client = subprocess.Popen([sys.executable, ROOT / "docs/examples" / name, *arguments], stdout=file)
    try:
        yield psutil.Process(client.pid)
    finally:
        client.kill()
        client.wait()


def test_the_documented_clients_print_each_gesture(tmp_path, broker, board, daemon):
    samples, labels = first_gestures(2)
    outputs = tmp_path / "zeromq.txt", tmp_path / "mqtt.txt"
    with (
        example("zeromq_client.py", outputs[0], daemon.address) as first,
        example("mqtt_client.py", outputs[1], HOST, str(broker.port)) as second,
    ):
        daemon.wait_for(lambda: first.net_connections() and second.net_connections())
        board.play(samples)
        daemon.wait_for(lambda: all(output.read_text().count("\n") >= len(labels) for output in outputs))
    for output in outputs:
        assert output.read_text().splitlines() == [f"desk {label}" for label in labels]


def test_pause_then_a_broker_restart_then_resume_then_a_daemon_restart(broker, board, daemon):
    samples, labels = first_gestures(1)

    def shown_paused(watcher):
        return [status["paused"] for status in watcher.objects("radard/kitchen/desk/status")][-1:] == [True]

    watcher = broker.watch()
    watcher.send(PAUSE, "ON")
    daemon.wait_for(lambda: shown_paused(watcher))
    broker.kill()
    broker.start()
    watcher = broker.watch()
    daemon.wait_for(lambda: shown_paused(watcher))
    watcher.send(PAUSE, "OFF")
    daemon.wait_for(lambda: not shown_paused(watcher))
    board.play(samples)
    daemon.wait_for(lambda: watcher.payloads(GESTURES))

    daemon.stop()
    daemon.start()
    availability = [b"online", b"offline", b"online"]
    daemon.wait_for(lambda: watcher.payloads("radard/kitchen/availability") == availability)
    assert [event["gesture"] for event in watcher.objects(GESTURES)] == labels
    assert not broker.watch().payloads(GESTURES)


def test_a_frozen_broker_holds_up_nothing_and_shows_in_the_status(broker, board, daemon):
    samples, labels = first_gestures(1)
    broker.freeze()
    board.play(samples)
    assert daemon.wait_gestures(1) == labels
    [mqtt] = daemon.wait_for(lambda: [each for each in daemon.control.status().publishers if each.dropped])
    assert (mqtt.name, mqtt.dropped) == ("mqtt", 1)
    assert "dropped" in daemon.cli("status", check=False).stdout
