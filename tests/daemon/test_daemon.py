import json
import os
import signal
import socket
from contextlib import suppress

import pytest

from radard.recordings.sigmf import write_sigmf
from tests.rig.daemon import Daemon, as_toml
from tests.rig.needs import radard
from tests.rig.toy_gestures import perform, write_model

pytestmark = pytest.mark.realtime
SIMULATED = {"name": "desk", "profile": "cw25", "driver": "simulate"}


def test_gestures_and_rejections_are_published_and_counted(tmp_path, board):
    sensor = board.sensor | {"gestures": ["push"], "arming_gesture": "wave", "armed_s": 3}
    with Daemon(tmp_path, [sensor]) as daemon:
        daemon.wait_state("no_data")
        board.hurry(["push", "wave", "pull", "push", "pull", "pull", "pull", "push"])
        daemon.wait_for(lambda: sum(daemon.status()["counters"]["rejected"].values()) == 6)
        gestures = daemon.received("gesture/")
        assert [(each["topic"], each["seq"]) for each in gestures] == [
            ("gesture/desk/wave/", 1),
            ("gesture/desk/push/", 2),
        ]
        reasons = [each["reason"] for each in daemon.received("rejected/desk/")]
        assert reasons == ["not_armed", *["disabled"] * 4, "not_armed"]
        assert daemon.status()["counters"]["rejected"] == {"not_armed": 2, "disabled": 4}
        assert any(each["armed"] for each in daemon.received("status/"))
        daemon.stop(signal.SIGINT)
        assert daemon.received("status/desk/")[-1]["state"] == "stopped"


def test_a_pause_is_for_one_sensor_and_outlasts_a_restart(tmp_path, board):
    with Daemon(tmp_path, [board.sensor, SIMULATED | {"name": "hall"}]) as daemon:
        assert "did you mean 'desk'" in daemon.cli("pause", "desc", check=False).stderr
        assert daemon.cli("pause", "desk").stdout == "desk: paused\n"
        daemon.stop()
        daemon.start()
        board.hurry(["push"])
        daemon.wait_for(lambda: daemon.status("desk")["counters"]["rejected"] == {"paused": 1})
        assert (daemon.status("desk")["paused"], daemon.status("hall")["paused"]) == (True, False)
        daemon.cli("resume")
        board.hurry(["pull"])
        assert daemon.wait_gestures(1, "desk") == ["pull"]


def test_a_recording_gives_the_gestures_that_replay_gives(tmp_path):
    recording = write_sigmf(tmp_path / "take", perform(["push", "wave", "pull"] * 10, rest_s=3))
    model = write_model(tmp_path / "toy.model")
    replayed = [
        json.loads(line)
        for line in radard("replay", recording, "--model", model, "--json").stdout.splitlines()
    ]
    with Daemon(tmp_path, [SIMULATED]) as daemon:
        daemon.configure(
            [{"name": "file", "driver": "replay", "path": recording, "speed": 0, "model": model}]
        )
        daemon.reload()
        daemon.wait_state("ended", "file")
        assert daemon.status("desk")["state"] == "stopped"
        keys = ("gesture", "confidence", "start_s", "end_s", "emitted_s")
        published = daemon.received("gesture/file/")
        assert len(published) == 30
        assert [[each[key] for key in keys] for each in published] == [
            [each[key] for key in keys] for each in replayed
        ]


def test_systemd_is_told_everything(tmp_path, board):
    told = []

    def was_told(start):
        with suppress(BlockingIOError):
            while True:
                told.append(listener.recv(4096).decode())
        return any(text.startswith(start) for text in told)

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        name = f"radard-test-{os.getpid()}"
        listener.bind(f"\0{name}")
        board.unplug()
        with Daemon(
            tmp_path, [board.sensor], {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "2000000"}
        ) as daemon:
            daemon.wait_for(lambda: was_told("STATUS=desk: the serial port") and told.count("WATCHDOG=1") > 2)
            assert told[0] == "READY=1"
            told.clear()
            daemon.reload()
            daemon.wait_for(lambda: was_told("READY=1"))
            assert was_told("RELOADING=1\nMONOTONIC_USEC=")
        assert was_told("STOPPING=1")


def test_under_systemd_a_taken_port_is_logged_once_and_waited_for(tmp_path, board):
    with Daemon(tmp_path, [board.sensor], {"NOTIFY_SOCKET": str(tmp_path / "systemd")}) as daemon:
        daemon.stop()
        with socket.create_server(("127.0.0.1", int(daemon.address.rpartition(":")[2]))):
            daemon.launch()
            daemon.wait_for(lambda: daemon.log.count("has started") == 2)
            daemon.wait_for(lambda: daemon.control.status().uptime_s > 2)
            assert "in use" in daemon.control.status().publishers[0].problem
        daemon.wait_state("no_data")
        board.hurry(["push"])
        assert daemon.wait_gestures(1) == ["push"]
        assert daemon.control.status().publishers[0].problem is None
        assert daemon.log.count("in use") == 1


def test_mistakes_at_the_start(tmp_path):
    with Daemon(tmp_path, [SIMULATED]) as daemon:
        other = tmp_path / "other.toml"
        for config, content, status, words in [
            (daemon.config, None, 1, "already running"),
            (other, None, 78, "no such file"),
            (other, as_toml([SIMULATED], zmq={"bind": daemon.address}), 1, "in use"),
            (other, as_toml([SIMULATED | {"model": "shapes"}]), 78, "receiver"),
        ]:
            if content:
                config.write_text(content)
            done = radard("run", "--config", config, env=daemon.by_hand, check=False, timeout=60)
            assert (done.returncode, len(done.stderr.splitlines())) == (status, 1)
            assert words in done.stderr
        assert daemon.control.status().pid == daemon.process.pid


def test_the_daemon_leaves_heavy_libraries_alone(tmp_path, board):
    with Daemon(tmp_path, [board.sensor], {"PYTHONPROFILEIMPORTTIME": "1"}) as daemon:
        board.hurry(["push"])
        daemon.wait_gestures(1)
        imported = {line.rpartition("|")[2].strip() for line in daemon.log.splitlines()}
    assert "zmq" in imported
    assert not imported & {
        "scipy",
        "sklearn",
        "torch",
        "matplotlib",
        "paho",
        "zmq.auth",
        "radard.learning.training",
    }
