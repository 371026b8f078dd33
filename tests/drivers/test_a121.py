import json
import math
import termios
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.errors import DeviceError, RadardError
from radard.events import Gesture
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording
from radard.stream import Gap
from radard.stream.a121 import FrameDecoder, ResultInfo
from radard_drivers.a121 import driver as a121
from radard_drivers.a121.driver import A121Driver, A121Settings
from radard_drivers.a121.protocol import MessageParser, SweepPlan
from radard_drivers.kld7.driver import Kld7Driver
from radard_drivers.serial_port import SerialDriver
from tests.rig.daemon import Daemon
from tests.rig.needs import data
from tests.rig.radar_boards import A121Server, a121_frame, a121_message, gaps_in, read_stream, samples_in
from tests.rig.waiting import wait_until

TAKES = ("tap_in_2", "tap_out_2", "double_tap_2", "wiggle_2")
NOISE = np.random.default_rng(0).integers(-50, 50, (40, 16, 6, 2))


@pytest.fixture(autouse=True)
def _quick_restart(monkeypatch):
    monkeypatch.setattr(a121, "RESTART_S", 0.4)


def driver(server, **keys):
    return A121Driver(A121Settings(device=server.device, **keys))


def summed(frames):
    return (frames @ [1, -1j]).sum(axis=-1).ravel() / 32768


def gestures(stream_format, items):
    findings = Recogniser(load_model("taps"), stream_format).run(items)
    return [finding for finding in findings if isinstance(finding, Gesture)]


@pytest.mark.parametrize("link", ["pty", "tcp"])
@pytest.mark.parametrize("take", TAKES)
def test_real_frames_give_the_gestures_of_their_take(tmp_path, take, link):
    raw, recording = np.load(data(f"a121/{take}.npz")), open_recording(data(f"taps/test/{take}.sigmf-meta"))
    # The clock wraps in the middle.
    ticks_us = raw["tick_us"] - raw["tick_us"][700] + 2**32
    length = (ticks_us[-3] - ticks_us[0]) // 1000
    path = tmp_path / "port" if link == "pty" else None
    with A121Server(path, raw["frames"], ticks_us, speed=50) as server, driver(server, to_m=0.2) as sensor:
        items = read_stream(sensor, length)
    assert gaps_in(items) == []
    assert server.baud == (2_000_000 if path else 115200)
    marks = [mark for mark in recording.annotations if mark.stop < length - 700]
    found = [each for each in gestures(sensor.format, items) if each.start_s * 1000 < marks[-1].stop]
    replayed = gestures(recording.format, [recording.samples[:length]])
    wanted = [each for each in replayed if each.start_s * 1000 < marks[-1].stop]
    print(f"{len(found)} found, {len(wanted)} replayed, {len(marks)} marked")
    assert min(len(found), len(wanted)) >= max(4, len(marks) - 2)
    # A gesture near the threshold may pass in only one of the two, so each is held to the marks.
    for each in found:
        middle = 500 * (each.start_s + each.end_s)
        assert [mark.label for mark in marks if mark.start < middle < mark.stop] == [each.gesture]


@pytest.mark.parametrize(("take", "further_m"), [("tap_in_2", 0.18), ("tap_out_2", 0.3)])
def test_by_default_a_hand_is_heard_as_far_out_as_the_model_wants_it(take, further_m):
    raw = np.load(data(f"a121/{take}.npz"))
    real = raw["frames"][:1000]
    with A121Server(frames=real, ticks_us=raw["tick_us"], speed=50) as server:
        with driver(server):
            [sweep] = server.configs[0]["subsweeps"]
        # The real points lie from 5 to 20 cm. The others get the noise of an empty one, not averaged further.
        moved = np.random.default_rng(0).normal(0, 60, (*real.shape[:2], sweep["num_points"], 2))
        first = (20 + round(further_m / 0.0025) - sweep["start_point"]) // sweep["step_length"]
        moved[:, :, first : first + 6] = real[:, :, : max(0, sweep["num_points"] - first)]
        server.unplug()
        server.frames, server.sent_frames = moved, 0
        server.plug()
        with driver(server) as sensor:
            items = read_stream(sensor, 17_000)
    assert [each.gesture for each in gestures(sensor.format, items)].count(take[:-2]) >= 4


@pytest.mark.parametrize("wired", [True, False])
def test_a_board_works_with_or_without_flow_control_wires(tmp_path, monkeypatch, wired):
    monkeypatch.setattr(a121, "REPLY_S", 0.5)
    with A121Server(tmp_path / "port") as server:
        answer = server.answer
        # With flow control on and no CTS, the adapter sends nothing.
        server.answer = lambda heard: (
            answer(heard) if bool(termios.tcgetattr(server._port)[2] & termios.CRTSCTS) == wired else b""
        )
        with driver(server) as sensor:
            assert len(samples_in(read_stream(sensor, 100)))


@pytest.mark.realtime
def test_real_frames_at_their_own_pace_reach_a_subscriber_and_unplugging_is_survived(tmp_path):
    raw = np.load(data("a121/tap_in_2.npz"))
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(A121Server(path, raw["frames"], raw["tick_us"]))
            for name, path in (("pty", tmp_path / "port"), ("tcp", None))
        }
        sensors = [
            {"name": name, "driver": "a121", "device": each.device, "to_m": 0.2}
            for name, each in servers.items()
        ]
        daemon = stack.enter_context(Daemon(tmp_path, sensors))
        for name in servers:
            daemon.wait_gestures(2, name)
            assert daemon.gestures(name)[:2] == ["tap_in"] * 2
            daemon.wait_state("ok", name)
        for name, server in servers.items():
            server.unplug()
            daemon.wait_state("unavailable", name)
            server.plug()
        for name in servers:
            daemon.wait_gestures(len(daemon.gestures(name)) + 1, name)


@pytest.mark.parametrize("version", ["a121-v1.9.0", "a121-v1.12.0"])
def test_the_makers_client_accepts_the_stand_in_and_would_set_it_up_alike(version):
    from acconeer.exptool import a121 as maker

    with A121Server(frames=NOISE, version=version) as server:
        with driver(server, to_m=0.2):
            pass
        server.sent_frames = 0
        client = maker.Client.open(ip_address="127.0.0.1", tcp_port=int(server.device.rpartition(":")[2]))
        idle = dict.fromkeys(["inter_frame_idle_state", "inter_sweep_idle_state"], maker.IdleState.READY)
        pace = {
            "sweep_rate": 1000,
            "sweeps_per_frame": 16,
            "continuous_sweep_mode": True,
            "double_buffering": True,
        }
        span = {"start_point": 20, "num_points": 6, "step_length": 12, "profile": maker.Profile.PROFILE_1}
        radio = {"hwaas": 32, "receiver_gain": 15, "prf": maker.PRF.PRF_19_5_MHz}
        client.setup_session(maker.SensorConfig(**idle, **pace, **span, **radio))
        client.start_session()
        frame = client.get_next().frame
        client.close()
    assert any(np.array_equal(frame, each @ [1, 1j]) for each in NOISE)
    ours, theirs = server.configs
    assert ours == theirs


@settings(max_examples=60, deadline=None)
@given(st.floats(0, 1.99), st.floats(0.001, 2), st.sampled_from([115200, 460800, 921600, 2e6, math.inf]))
def test_any_range_is_valid_to_the_maker_lies_within_its_limits_and_fits_the_link(from_m, depth_m, baud):
    from acconeer.exptool import a121 as maker
    from acconeer.exptool.a121._perf_calc import get_point_overhead_duration, get_sample_duration
    from acconeer.exptool.a121.algo._utils import get_max_profile_without_direct_leakage

    to_m = min(2, from_m + depth_m)
    plan = SweepPlan.covering(from_m, to_m, baud / 10)
    config = json.loads(plan.setup_command(1, 15, "a121-v1.12.0"))["groups"][0][0]["config"]
    (subsweep,) = config.pop("subsweeps")
    subsweep["prf"] = maker.PRF[f"PRF_{subsweep['prf']}"]
    maker.SensorConfig(
        **config | {"frame_rate": None}, subsweeps=[maker.SubsweepConfig(**subsweep)]
    ).validate()
    profile, prf = maker.Profile(plan.profile), subsweep["prf"]
    assert plan.profile <= get_max_profile_without_direct_leakage(plan.span_m[0] + 1e-6).value
    point_s = subsweep["hwaas"] * get_sample_duration(prf, profile) + get_point_overhead_duration(
        prf, profile
    )
    assert plan.num_points * point_s < 0.65e-3
    assert from_m - 0.003 <= plan.span_m[0] <= plan.span_m[1] <= to_m + 0.003
    frame = a121_frame(np.zeros((plan.sweeps_per_frame, plan.num_points, 2)), 2**32 - 1)
    assert len(frame) * 1000 / plan.sweeps_per_frame < 0.85 * baud / 10


def decode(ticks, frames=NOISE, ticks_per_s=10**6, flags=lambda number: {}):
    infos = [ResultInfo(int(tick) % 2**32, **flags(number)) for number, tick in enumerate(ticks)]
    payloads = [frame.astype("<i2").tobytes() for frame in frames]
    return FrameDecoder(16, 6, ticks_per_s, 1000).feed(list(zip(infos, payloads, strict=True)))


@pytest.mark.parametrize("ticks_per_s", [1000, 10**6])
def test_even_sweeps_pass_unchanged_whatever_the_ticks_round_to(ticks_per_s):
    items = decode((0.0009 + np.arange(40) * 0.016002) * ticks_per_s, ticks_per_s=ticks_per_s)
    assert gaps_in(items) == []
    np.testing.assert_array_equal(samples_in(items), summed(NOISE))


def test_late_saturated_and_spoilt_sweeps_and_a_clock_that_restarts():
    ticks = np.arange(40) * 16_000 + 30_000 * (np.arange(40) >= 10) - 10**8 * (np.arange(40) >= 30)
    frames = NOISE.copy()
    frames[5, 7:9] += 2000
    items = decode(ticks, frames, flags=lambda n: {"frame_delayed": n in (10, 15), "data_saturated": n == 20})
    assert [gap.lost_samples for gap in gaps_in(items)] == [30, 1, 16, 0]
    assert "saturates" in gaps_in(items)[2].reason
    assert np.abs(samples_in(items)).max() < 500 / 32768


def test_it_calibrates_again_when_asked_and_lowers_its_gain_while_it_saturates():
    with A121Server() as server, driver(server) as sensor:
        server.flags = lambda number: {
            "calibration_needed": number >= 5 and len(server.configs) == 1,
            "data_saturated": len(server.configs) == 2,
            "frame_delayed": number == 3,
        }
        items = []
        wait_until(lambda: items.append(sensor.read()) or len(server.configs) == 3)
        assert len(samples_in(read_stream(sensor, 300))) > 200
        assert {remark.check for remark in sensor.remarks()} == {"range", "frames", "saturation"}
    assert [config["subsweeps"][0]["receiver_gain"] for config in server.configs] == [15, 15, 12]
    assert any("calibrated" in gap.reason and not gap.lost_samples for gap in gaps_in(items))


def test_a_board_that_cannot_do_its_fastest_rate_gets_a_slower_one_and_fewer_points(tmp_path, monkeypatch):
    monkeypatch.setattr(a121, "REPLY_S", 0.5)
    with A121Server(tmp_path / "port") as server:
        server.fastest_adapter_baud = 115200
        with driver(server) as sensor:
            assert gaps_in(read_stream(sensor, 200)) == []
            assert "1 point(s)" in sensor.remarks()[0].finding
        wait_until(lambda: server.commands[-1] == "stop_streaming")


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"connected": False}, "finds no sensor"), ({"refusal": "Invalid PRF"}, "Invalid PRF"), ({}, "install")],
)
def test_a_server_that_will_not_stream_names_the_cause(fault, words, monkeypatch):
    with A121Server() as server:
        if not fault:
            monkeypatch.setattr(a121, "REPLY_S", 0.2)
            server.answer = lambda heard: server.send(b"Hello from a bootloader\n") or b""
        vars(server).update(fault)
        with pytest.raises(DeviceError, match=words):
            driver(server).open()


@pytest.mark.parametrize(
    ("keys", "words"), [({"from_m": 0.6}, "less than to_m"), ({"carrier_hz": 24e9}, "carrier_hz is 6.05e")]
)
def test_wrong_settings_name_the_cure(keys, words):
    with pytest.raises(RadardError, match=words):
        A121Driver(A121Settings(device="socket://127.0.0.1:9", **keys))


DAMAGE = {
    "cut": lambda sent, at: sent[: at % len(sent)],
    "lost byte": lambda sent, at: sent[: at % len(sent)] + sent[at % len(sent) + 1 :],
    "junk": lambda sent, at: sent[: at % len(sent)] + b'\xff{"\n\0' + sent[at % len(sent) :],
    "absurd length": lambda sent, at: sent.replace(b":384}", b":%d}" % [10**12, -1, 9000, 380][at % 4]),
}


@settings(max_examples=150)
@given(st.sampled_from(list(DAMAGE)), st.integers(0, 999), st.integers(1, 3000))
def test_a_damaged_frame_is_a_gap_or_is_whole_and_time_is_kept(kind, at, chunk):
    sent = [a121_frame(frame, 16_000 * number) for number, frame in enumerate(NOISE)]
    sent[9] = DAMAGE[kind](sent[9], at)
    sent = b"".join(sent) + a121_message(status="stop")
    parser = MessageParser()
    parsed = [
        item for first in range(0, len(sent), chunk) for item in parser.feed(sent[first : first + chunk])
    ]
    results = [item for item in parsed if not isinstance(item, Gap) and item.header.result_info]
    items = FrameDecoder(16, 6, 10**6, 1000).feed(
        [(each.header.result_info[0][0], each.payload) for each in results]
    )
    samples = samples_in(items)
    assert np.isin(samples, summed(NOISE).astype("c8")).mean() > 0.99
    assert len(samples) >= 37 * 16
    if all(gap.lost_samples for gap in gaps_in(items)) and kind != "lost byte":
        assert len(samples) + sum(gap.lost_samples for gap in gaps_in(items)) == 640


PIECES = [b"{", b"\n", b'{"payload_size":8}\n', b'{"result_info":[[]]}\n', b'{"a":' + b"[" * 3000, b"\xff"]


@given(st.lists(st.binary(max_size=9) | st.sampled_from(PIECES), max_size=40))
def test_the_parser_finds_its_place_after_any_bytes(chunks):
    parser = MessageParser()
    items = [item for chunk in [*chunks, b"\n" + a121_frame(NOISE[0], 7) * 4] for item in parser.feed(chunk)]
    assert items[-1].payload == NOISE[0].astype("<i2").tobytes()


def test_each_driver_lists_its_own_boards(monkeypatch):
    def port(number, vid, product, interface=None):
        names = {"device": f"/absent/tty{number}", "name": f"absent{number}", "description": product}
        return SimpleNamespace(
            **names, vid=vid, pid=1, serial_number="1", product=product, interface=interface
        )

    ports = [port(0, 0x10C4, "XE125", "Enhanced Com Port"), port(1, 0x10C4, "XE125", "Standard Com Port")]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: [*ports, port(2, 0x403, "TTL232R")])
    listed = [
        [(d.name[-1], d.obvious) for d in kind.devices()] for kind in (A121Driver, Kld7Driver, SerialDriver)
    ]
    assert listed == [[("0", True)], [("2", False)], [("2", True)]]
