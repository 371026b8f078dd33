"""The sonar's own tone, through a real sound server and a simulated room."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import soxr

from radard.errors import DeviceError, RadardError
from radard.learning.training import train
from radard.recognition.model import save_model
from radard.recordings.reader import open_recording
from radard.stream import Gap
from radard.stream.tone import tone_format
from radard_drivers import capture, sonar, sonar_faults
from radard_drivers.capture_process import CaptureProcess, StreamRefusedError
from radard_drivers.speaker import Speaker
from tests.rig import room as sounds
from tests.rig.daemon import Daemon
from tests.rig.echoes import act, spaced
from tests.rig.needs import radard
from tests.rig.room import Room
from tests.rig.sonar import driver, read_until
from tests.rig.sound_server import RATE_HZ, SoundServer
from tests.rig.waiting import wait_until

SONAR = tone_format(20000)
TAPS = ["tap_in", "tap_out", "double_tap"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    with SoundServer(tmp_path, {}) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


def loudest_audible(blocks):
    """A click would show below the tone."""
    played = np.concatenate(blocks)
    spectrum = np.fft.rfft(played * np.sin(np.linspace(0, np.pi, len(played))) ** 2)
    return np.abs(np.fft.irfft(spectrum * (np.fft.rfftfreq(len(played), 1 / RATE_HZ) < 15e3))).max()


@pytest.mark.realtime
def test_gestures_reach_a_subscriber_with_one_clock_or_two_and_through_speech_and_music(tmp_path):
    model = tmp_path / "taps.model"
    save_model(train([act(spaced(TAPS * 5), SONAR, spread=0.2)]), model)
    # So strong that the actor's own noise is lost in the room's.
    echo = sounds.echo_of(act(spaced(TAPS, 1.5), SONAR, seed=1, strength=3).samples, 1000, 0.2)
    seconds = len(echo) / RATE_HZ + 3
    scenes = [
        ({}, 0.0, 0.0),
        ({"device": "microphone", "output_device": "speaker"}, 100e-6, 0.02),
    ]
    with ExitStack() as stack:
        running = []
        for number, (keys, clock_error, loudness) in enumerate(scenes):
            (folder := tmp_path / str(number)).mkdir()
            server = stack.enter_context(SoundServer(folder, {}))
            room = stack.enter_context(Room(server, clock_error))
            sensor = {"name": "desk", "driver": "sonar", "model": model, **keys}
            daemon = stack.enter_context(Daemon(folder, [sensor], server.env))
            running.append((room, daemon, loudness * (sounds.speech(seconds) + sounds.music(seconds))))
        for room, daemon, sound in running:
            daemon.wait_state("ok")
            room.add(echo, sound)
        for room, daemon, _ in running:
            wait_until(lambda room=room: not room.busy)
            # Stream time, unlike the clock, says that the last gesture has been heard.
            until_s = daemon.status()["stream_s"] + 2
            daemon.wait_for(lambda daemon=daemon, until_s=until_s: daemon.status()["stream_s"] > until_s)
            assert daemon.gestures() == TAPS, json.dumps([daemon.received("rejected/"), daemon.status()])


@pytest.mark.realtime
def test_no_speech_leaves_it_and_the_tone_stops_on_pause_and_when_the_daemon_is_killed(tmp_path, server):
    with Room(server) as room, Daemon(tmp_path, [{"name": "desk", "driver": "sonar"}]) as daemon:
        daemon.wait_state("ok")
        # It comes over the control socket, and clips are cut from the same samples.
        room.add(sound=(voice := sounds.speech(20)))
        daemon.cli("record", tmp_path / "take", "-s", 2, "--config", daemon.config)
        take = open_recording(tmp_path / "take.sigmf-meta")
        assert take.format == SONAR
        assert 20 * np.log10(take.samples[:].std() / voice.std()) < -55
        room.add()

        assert room.level
        daemon.cli("pause", "--config", daemon.config)
        wait_until(lambda: not room.level)
        daemon.wait_for(lambda: daemon.status()["paused"] and not daemon.status()["problem"])
        daemon.cli("resume", "--config", daemon.config)
        wait_until(lambda: room.level)
        daemon.wait_state("ok")

        children = psutil.Process(daemon.process.pid).children()
        daemon.kill()
        wait_until(lambda: not room.level)
        wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children))


@pytest.mark.realtime
def test_it_takes_a_tone_that_works_at_the_lowest_level_and_follows_the_volume(server, monkeypatch):
    monkeypatch.setattr(sonar, "LEVELLING_S", 2.0)
    with Room(server, response=lambda tone_hz: 0.1 if tone_hz < 19500 else 0.001) as room:
        with driver() as opened:
            remarks = {remark.check: remark for remark in opened.remarks()}
            assert "19 kHz" in remarks["tone"].finding
            assert remarks["tone_hz"].cure == "set tone_hz = 19000"
            read_until(opened, lambda _: 0.05 < room.level < 0.15)
            room.response = lambda _: 0.5
            read_until(opened, lambda _: room.level < 0.04)
        wait_until(lambda: not room.level)


def test_every_change_of_the_tone_is_a_fade():
    written = []
    card = SimpleNamespace(rate_hz=RATE_HZ, channels=2, buffer_s=0.0, write=written.append)
    speaker = Speaker(card)
    for order in [(20000, 0.0), (20000, 0.01), (20000, 0.3), (18007, 0.3), (21000, 0.1), (21000, 0.2)]:
        speaker.play(*order)
        for frames in (1, 1921, 0, 7013):
            card.writable_frames = lambda frames=frames: frames
            speaker.top_up()
    speaker.stop()
    left = np.frombuffer(b"".join(written), np.float32)[::2]
    assert np.abs(left).max() == pytest.approx(0.3, rel=0.01)
    assert np.abs(left[-5:]).max() < 1e-5
    assert loudest_audible([left]) < 1e-6


@pytest.mark.realtime
def test_an_underrun_is_a_gap_and_a_lost_tone_or_card_is_an_error(server):
    with Room(server) as room:
        opened = driver(output_device="speaker", device="microphone", tone_hz=20000)
        with opened:
            [child] = [each for each in psutil.Process().children() if capture.__name__ in each.cmdline()]
            child.suspend()
            time.sleep(1.2)
            child.resume()
            read_until(opened, lambda item: isinstance(item, Gap) and "interrupted" in item.reason)
            read_until(opened, lambda item: not isinstance(item, Gap) and len(item))
            room.response = lambda _: 0.0
            with pytest.raises(DeviceError, match="echo canceller or noise filter"):
                read_until(opened, lambda _: False)
        room.response = lambda _: 1.0
        with driver() as opened:
            server.stop()
            with pytest.raises(DeviceError):
                read_until(opened, lambda _: False)


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("keys", "command", "words"),
    [
        ({}, ("set-sink-mute", "speaker", "1"), "the speaker is muted"),
        ({"speaker_options": ["sink_properties=device.form_factor=headphone"]}, (), "goes to headphones"),
        ({"microphone_hz": 32000}, (), "stops at 16 kHz"),
    ],
)
def test_the_doctor_says_why_the_tone_is_not_heard(tmp_path, server, keys, command, words):
    config = tmp_path / "radard.toml"
    said = radard("init", "--driver", "sonar", "--tone", "20kHz", "--config", config).stdout
    assert "pets and some young people" in said
    with Room(server, response=lambda _: 0.1, **keys) as room:
        if command:
            server.pactl(*command)
        room.add(sound=sounds.hiss(20 * RATE_HZ, 3e-3))
        done = radard("doctor", "--json", "--config", config, check=False)
        assert not np.concatenate(room.played).any()
    assert done.returncode == 1
    [check] = map(json.loads, done.stdout.splitlines())
    assert check["verdict"] == "fault"
    assert words in check["finding"]


@pytest.mark.realtime
def test_it_is_listed_and_the_doctor_passes_it(tmp_path, server):
    config = tmp_path / "radard.toml"
    with Room(server):
        listed = map(json.loads, radard("devices", "--json").stdout.splitlines())
        assert [each["device"] for each in listed if each["driver"] == "sonar"] == ["default"]
        radard("init", "--driver", "sonar", "--config", config)
        checks = map(
            json.loads, radard("doctor", "--json", "--no-push", "--config", config).stdout.splitlines()
        )
        assert {each["check"]: each["verdict"] for each in checks} == dict.fromkeys(
            ["data", "sample_rate", "tone"], "ok"
        )


@pytest.mark.realtime
def test_a_real_echo_canceller_is_named(server):
    with Room(server):
        masters = ["source_master=air.monitor", "sink_master=speaker", "source_name=a", "sink_name=b"]
        server.pactl("load-module", "module-echo-cancel", *masters)
        server.add_entry('pcm.call { type asym; capture.pcm { type pulse; device "a" } }')
        with pytest.raises(DeviceError, match="echo canceller or noise filter is in the tone's way"):
            driver(device="call").open()


def test_a_card_that_refuses_high_rates_is_named(server, monkeypatch):
    def refuse(*_, **__):
        raise StreamRefusedError("Invalid sample rate")

    card = {"name": "usb", "index": 0, "max_input_channels": 1, "max_output_channels": 2}
    card |= {"default_rate_hz": 32000, "default_input": True, "default_output": True}
    monkeypatch.setattr(CaptureProcess, "cards", lambda _: ([card], [card]))
    monkeypatch.setattr(CaptureProcess, "open_stream", refuse)
    with pytest.raises(DeviceError, match="stops at 16 kHz"):
        driver().open()


def test_with_no_sound_server_to_ask_every_cause_is_named():
    assert sonar_faults.heard_fault(np.zeros(9600), RATE_HZ) == sonar_faults.SILENT
    assert sonar_faults.heard_fault(sounds.hiss(9600), RATE_HZ) == sonar_faults.UNHEARD
    narrow = soxr.resample(sounds.hiss(6400, 3e-3), 32000, RATE_HZ) + sounds.hiss(9600, 1e-5, 1)
    assert "stops at about 16 kHz" in sonar_faults.heard_fault(narrow, RATE_HZ)


@pytest.mark.parametrize("keys", [{"carrier_hz": 24e9}, {"receivers": 2}, {"sample_rate": 48000}])
def test_keys_of_a_radar_are_refused(keys):
    with pytest.raises(RadardError, match="tone_hz"):
        driver(**keys)
