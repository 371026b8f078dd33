"""Setting up as a newcomer does: devices, init, doctor."""

import io
import itertools
import json
import os
import subprocess
import termios
import threading
import tomllib

import pytest

from radard.cli.main import main
from radard.cli.setup import init
from radard.daemon.settings import load_settings
from radard.driver import Device, Discovery
from radard.stream import StreamFormat
from tests.rig.daemon import Daemon, as_toml
from tests.rig.needs import RADARD, radard
from tests.rig.serial_board import SerialBoard, as_counts, encode
from tests.rig.sound_server import SoundServer
from tests.rig.toy_gestures import KEYS, perform, write_model


def doctor(*args, on_push=None, **options):
    """The exit status, and the checks by name."""
    command = [*RADARD, "doctor", "--json", *map(str, args)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    ) as run:
        for prompt in run.stderr:
            assert "Traceback" not in prompt
            if "Now push" in prompt:
                on_push()
        checks = {check["check"]: check for check in map(json.loads, run.stdout)}
    return run.returncode, checks


def doctor_on_a_board(tmp_path, send):
    done = threading.Event()
    with SerialBoard(tmp_path / "port") as board:
        (tmp_path / "radard.toml").write_text(as_toml([{"name": "desk", **KEYS, **board.settings}]))
        sender = threading.Thread(target=send, args=[board, done])
        sender.start()
        try:
            return doctor("--config", tmp_path / "radard.toml")
        finally:
            done.set()
            sender.join()


@pytest.mark.realtime
def test_from_a_sound_card_to_a_checked_signal(tmp_path):
    with SoundServer(tmp_path, {"radar": 2, "microphone": 2}) as server:
        options = {"env": server.env, "cwd": tmp_path, "stdin": subprocess.DEVNULL}
        listed = map(json.loads, radard("devices", "--json", **options).stdout.splitlines())
        assert {each["device"] for each in listed if each["driver"] == "soundcard"} == {"radar", "microphone"}
        refusal = radard("init", "--profile", "cw25", check=False, **options).stderr
        assert "--device: 'radar', 'microphone'" in refusal

        server.remove_card("microphone")
        radard("init", "--profile", "cw25", **options)
        server.play(perform([], lead_in_s=40).samples, 1000)
        status, checks = doctor("--no-push", "--config", "radard.toml", **options)
        assert status == 0, checks
        assert {
            name: checks[name]["verdict"] for name in ("sample_rate", "channels", "level", "hum")
        } == dict.fromkeys(("sample_rate", "channels", "level", "hum"), "ok")

        server.remove_card("radar")
        status, checks = doctor("--config", "radard.toml", **options)
        assert (status, list(checks)) == (1, ["device"])
        assert "radard devices" in checks["device"]["cure"]


@pytest.mark.realtime
def test_the_doctor_borrows_from_the_daemon_and_its_push_switches_nothing(tmp_path):
    with SerialBoard(tmp_path / "port") as board:
        sensor = {"name": "desk", **KEYS, **board.settings, "model": write_model(tmp_path / "toy.model")}
        with Daemon(tmp_path, [sensor]) as daemon:
            board.play(perform([], lead_in_s=60).samples)
            daemon.wait_state("ok")
            backward = perform(["pull"], lead_in_s=0.5, rest_s=9).samples
            status, checks = doctor(env=daemon.env, on_push=lambda: board.play(backward))
            assert status == 1
            assert [name for name, check in checks.items() if check["verdict"] != "ok"] == ["direction"]
            assert "swap_iq = true" in checks["direction"]["cure"]
            assert daemon.gestures() == []


@pytest.mark.realtime
def test_the_doctor_finds_the_baud_rate_and_the_format(tmp_path):
    frames = encode(as_counts(perform([], lead_in_s=0.05).samples), "framed")

    def send(board, done):
        # A pseudo-terminal ignores its speed, so play the part of a real line.
        port = os.open(board.path, os.O_RDWR | os.O_NOCTTY)
        while not done.wait(0.05):
            board.write(frames if termios.tcgetattr(port)[4] == termios.B460800 else b"\xfe\x80\x00\xf8" * 40)
        os.close(port)

    status, checks = doctor_on_a_board(tmp_path, send)
    assert status == 1
    assert "wrong baud rate" in checks["garbled"]["finding"]
    assert checks["link"]["cure"] == 'set baud = 460800, format = "framed", receivers = 1'


@pytest.mark.realtime
def test_the_doctor_finds_a_time_stamp_that_was_taken_for_i(tmp_path):
    values = as_counts(perform([], lead_in_s=1).samples)[:40, 0]

    def send(board, done):
        for first in itertools.count(5000, 40):
            if done.wait(0.04):
                return
            board.write("".join(f"{first + step},{value}\n" for step, value in enumerate(values)).encode())

    status, checks = doctor_on_a_board(tmp_path, send)
    assert (status, checks["columns"]["verdict"]) == (1, "fault")
    assert 'columns = ["skip", "i"]' in checks["link"]["cure"]


@pytest.mark.parametrize(
    ("options", "stream_format", "model"),
    [
        (["--device", 'USB "Audio" é'], StreamFormat(12800, 25e9), "hand"),
        (["--device", "/dev/ttyUSB9"], StreamFormat(600, 5.8e9, 2), "shapes"),
        (
            ["--device", "/dev/ttyACM9", "--carrier", "24.125GHz", "--rate", "2k"],
            StreamFormat(2000, 24.125e9),
            "hand",
        ),
        (
            ["--device", "usb", "--one-channel", "--carrier", "10.525e9"],
            StreamFormat(12800, 10.525e9, 1, False),
            None,
        ),
        (["--device", "/dev/ttyS9", "--carrier", "2.4GHz", "--rate", "2k"], StreamFormat(2000, 2.4e9), None),
        (["--driver", "sonar"], StreamFormat(1000, 17.48e9), "taps"),
        (["--driver", "simulate", "--profile", "dual58"], StreamFormat(600, 5.8e9, 2), "shapes"),
    ],
)
def test_init_writes_settings_that_work_with_or_without_their_comments(
    tmp_path, options, stream_format, model
):
    path = tmp_path / "my radar.toml"
    assert ("radard teach" in radard("init", "--config", path, *options).stdout) == (model is None)
    sensor = load_settings(path).sensor(None)
    assert sensor.format == stream_format
    assert model in (None, sensor.common.model)

    lines = path.read_text().splitlines()
    path.write_text(
        "\n".join(
            line.removeprefix("# ") if " = " in line or line.startswith("# [") else line for line in lines
        )
    )
    assert "mqtt" in tomllib.loads(path.read_text())
    assert load_settings(path).sensor(None).format == stream_format


def test_init_loses_nothing_and_writes_nothing_wrong(tmp_path):
    path = tmp_path / "radard.toml"
    for options, words in [
        (["--name", "a/b"], "name"),
        (["--carrier", "24"], "hertz"),
        (["--model", "nosuch"], "nosuch"),
    ]:
        assert words in radard("init", "-c", path, "--device", "usb", *options, check=False).stderr
        assert not path.exists()
    path.write_text("mine")
    assert "--force" in radard("init", "-c", path, "--device", "usb", check=False).stderr
    assert path.read_text() == "mine"


@pytest.mark.parametrize(("answer", "chosen"), [(None, False), ("\n", False), ("2\n", False), ("1\n", True)])
@pytest.mark.parametrize("driver", ["serial", "sonar"])
def test_init_takes_a_built_in_port_or_sonar_only_when_told_to(tmp_path, monkeypatch, answer, chosen, driver):
    device = Device(str(tmp_path / "ttyS0"), "built in", obvious=driver != "sonar")
    monkeypatch.setattr(init, "discover", lambda _: Discovery([(driver, device)]))
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: answer is not None
    monkeypatch.setattr("sys.stdin", keyboard)
    assert main(["init", "-c", str(tmp_path / "radard.toml")]) == (not chosen)
    assert (tmp_path / "radard.toml").exists() == chosen
