"""No tone in someone's ears, on a real PipeWire and a real PulseAudio."""

import json
import subprocess
import time
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from radard.errors import DeviceError
from radard_drivers import sonar, sonar_route, sound_server
from tests.rig.needs import program
from tests.rig.room import Room, hiss, sine
from tests.rig.sonar import driver, read_until
from tests.rig.sound_server import RATE_HZ, PipeWireServer, SoundServer
from tests.rig.waiting import wait_until

HEADPHONES = ["sink_properties=device.form_factor=headphone"]
realtime = pytest.mark.realtime
on_both = pytest.mark.parametrize("server", ["pipewire", "pulseaudio"], indirect=True)


@pytest.fixture
def server(request, tmp_path, monkeypatch):
    is_pipewire = getattr(request, "param", "pipewire") == "pipewire"
    with PipeWireServer(tmp_path) if is_pipewire else SoundServer(tmp_path, {}) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


def only_programs(monkeypatch, folder, *names):
    for name in names:
        (folder / name).symlink_to(program(name))
    monkeypatch.setenv("PATH", str(folder))


@contextmanager
def listening(server, sink):
    """Gives a function that returns what the sink has played."""
    path = f"{server.variables['ALSA_CONFIG_PATH']}.{sink}"
    stream = ["--raw", f"--rate={RATE_HZ}", "--channels=1", "--format=float32le", "--latency-msec=40"]
    with open(path, "wb") as file:  # noqa: PTH123
        ear = subprocess.Popen(
            [program("pacat"), "--record", f"--device={sink}.monitor", *stream], stdout=file
        )
    try:
        yield lambda: np.fromfile(path, np.float32)
    finally:
        ear.kill()
        ear.wait()


@realtime
@on_both
def test_headphones_get_no_tone_and_the_microphone_stays_closed_until_they_are_gone(
    server, tmp_path, monkeypatch
):
    monkeypatch.setattr(sonar_route, "POLL_S", 0.0)
    with Room(server, response=lambda _: 0.03, speaker_options=HEADPHONES) as room:
        sensor = driver()
        with monkeypatch.context() as patch:
            only_programs(patch, tmp_path, "pw-dump" if isinstance(server, PipeWireServer) else "pactl")
            patch.setattr("radard_drivers.capture_process.CaptureProcess", None)
            with pytest.raises(DeviceError, match="goes to headphones"):
                sensor.open()
        # A virtual sink that leads to them is no better.
        server.pactl("load-module", "module-remap-sink", "sink_name=equaliser", "master=speaker")
        server.set_default("sink", "equaliser")
        wait_until(lambda: sound_server.ask_server().default("sink").headphones)
        with pytest.raises(DeviceError, match="goes to headphones"):
            sensor.open()
        assert not np.concatenate([[0], *room.played]).any()
        with driver(allow_headphones=True) as opened:
            read_until(opened, lambda _: room.level > 0.02)


@realtime
@on_both
def test_headphones_that_arrive_do_not_keep_the_tone_and_a_named_speaker_does(server):
    with Room(server) as room:
        server.add_sink("buds", options=HEADPHONES)
        with listening(server, "buds") as played:
            with driver() as opened:
                # The headphones' leak, which keeps the tone from being lost.
                room.add(sound=3e-4 * sine(20000, 20))
                read_until(opened, lambda _: opened._now_s > 0.5)
                server.set_default("sink", "buds")
                if isinstance(server, PipeWireServer):
                    read_until(opened, lambda _: opened._now_s > 1.5)
                    assert room.level
                    assert not played().any()
                else:
                    # PulseAudio lets no ALSA stream refuse to be moved.
                    with pytest.raises(DeviceError, match="goes to headphones"):
                        read_until(opened, lambda _: False)
            room.add()
            assert np.count_nonzero(np.abs(played()) > 1e-3) < 2.5 * RATE_HZ
            time.sleep(0.2)
            before = np.count_nonzero(played())
            with driver(output_device="SPEAKER", device="mic") as opened:
                read_until(opened, lambda _: room.level)
            assert np.count_nonzero(played()) == before


@realtime
def test_the_level_falls_at_once_when_the_volume_jumps(server, tmp_path, monkeypatch):
    with Room(server) as room:
        # Without pw-dump, the route must be found through the client that pactl lists.
        only_programs(monkeypatch, tmp_path, "pactl")
        server.pactl("set-sink-volume", "speaker", "40%")
        with driver() as opened:
            opened.allow_delay(0.44)
            read_until(opened, lambda _: opened._now_s > 1.5)
            usual, first = room.level, len(room.played)
            server.pactl("set-sink-volume", "speaker", "100%")
            read_until(opened, lambda _: len(room.played) > first + 60)
    loud_s = sum(np.abs(block).max() > 3 * usual for block in room.played[first:]) * room.BLOCK / RATE_HZ
    print(f"too loud for {loud_s:.2f} s")
    # The room's own path takes 0.3 s of this.
    assert 0 < loud_s < 1.6


@realtime
@pytest.mark.parametrize("server", ["pulseaudio"], indirect=True)
def test_on_an_unknown_route_the_level_never_rises(server, tmp_path, monkeypatch):
    with Room(server, response=lambda _: 0.3) as room:
        only_programs(monkeypatch, tmp_path)
        with driver(tone_hz=20000) as opened:
            read_until(opened, lambda _: opened._now_s > 1)
            assert "stays quiet" in opened.remarks()[-1].finding
        assert np.abs(np.concatenate(room.played)).max() < 0.0101


@realtime
@pytest.mark.parametrize("server", ["pulseaudio"], indirect=True)
def test_an_unheard_tone_is_tried_ever_more_seldom_and_at_once_after_a_change(server, monkeypatch):
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr(sonar_route, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    monkeypatch.setattr(sonar, "ARRIVAL_S", 0.2)
    sensor, tried_s = driver(tone_hz=20000), []
    try_tone = sensor._try_tone
    sensor._try_tone = lambda *args: tried_s.append(clock.now_s) or try_tone(*args)
    with Room(server, response=lambda _: 0.0):
        for clock.now_s in (0, 3, 6, 12, 18, 24, 40, 60, 80):
            if clock.now_s == 80:
                server.pactl("set-sink-volume", "speaker", "90%")
            with pytest.raises(DeviceError, match="does not hear the tone"):
                sensor.open()
    assert tried_s == [0, 6, 24, 80]


@realtime
@pytest.mark.parametrize("server", ["pulseaudio"], indirect=True)
def test_a_dead_or_noisy_microphone_gives_way_to_the_other(server, monkeypatch):
    monkeypatch.setattr(sonar, "LEVELLING_S", 1.2)
    with Room(server) as room:
        room.microphones = lambda heard: (0 * heard, heard)
        with driver() as opened:
            assert "20 kHz" in opened.remarks()[0].finding
            room.microphones = lambda heard: (heard, heard + hiss(len(heard), 0.02, len(room.played)))
            read_until(opened, lambda item: "other microphone" in getattr(item, "reason", ""))


def laptop(port, source="alsa_input.pci"):
    """What pw-dump says of a card with a jack, and of a Bluetooth headset. No null sink has either."""

    def node(number, name, kind, card):
        props = {"node.name": name, "media.class": kind, "device.id": card, "card.profile.device": number}
        return {"id": number, "info": {"props": props}}

    route = {"device": 3, "name": f"analog-output-{port}", "info": [1, "port.type", port]}
    defaults = {"default.audio.sink": "alsa_output.pci", "default.audio.source": source}
    return [
        {"id": 1, "info": {"props": {"device.api": "alsa"}, "params": {"Route": [route]}}},
        {"id": 2, "info": {"props": {"device.api": "bluez5"}}},
        node(3, "alsa_output.pci", "Audio/Sink", 1),
        node(4, "alsa_input.pci", "Audio/Source", 1),
        node(5, "bluez_input.00", "Audio/Source", 2),
        node(6, "bluez_output.00", "Audio/Sink", 2),
        {"id": 7, "metadata": [{"key": key, "value": {"name": name}} for key, name in defaults.items()]},
    ]


@pytest.mark.parametrize(
    ("dump", "keys", "words"),
    [
        (laptop("headphones"), {}, "goes to headphones"),
        (laptop("speaker"), {"output_device": "bluez_output.00"}, "goes to headphones"),
        (laptop("speaker", "bluez_input.00"), {}, "Bluetooth"),
        (laptop("speaker", "bluez_input.00"), {"device": "alsa_input.pci"}, "opened"),
        (laptop("speaker"), {}, "opened"),
    ],
)
def test_a_jack_and_a_bluetooth_headset_are_known_before_anything_is_opened(
    tmp_path, monkeypatch, dump, keys, words
):
    def opened():
        raise DeviceError("opened")

    (tmp_path / "pw-dump").write_text(f"#!/bin/sh\necho '{json.dumps(dump)}'")
    (tmp_path / "pw-dump").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("radard_drivers.capture_process.CaptureProcess", opened)
    with pytest.raises(DeviceError, match=words):
        driver(**keys).open()
