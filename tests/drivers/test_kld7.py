import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.errors import DeviceError, RadardError
from radard.learning.evaluation import Score
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.simulator import Scene, simulate
from radard.stream import StreamFormat
from radard_drivers.kld7 import driver as kld7
from radard_drivers.kld7.driver import Kld7Driver, Kld7Settings
from radard_drivers.kld7.protocol import PacketParser, RawFrame
from tests.rig.daemon import Daemon
from tests.rig.radar_boards import Kld7Module, gaps_in, kld7_frame, kld7_packet, read_stream, samples_in
from tests.rig.waiting import wait_until

FORMAT = StreamFormat(2235, 24.125e9)
APPROACH = 0.2 * np.exp(2j * np.pi * 80 * np.arange(256 * 30) / 2235)


def driver(module, **keys):
    return Kld7Driver(Kld7Settings(device=module.device, **keys))


def test_simulated_taps_are_found(tmp_path):
    score = Score()
    for seed in range(100, 104):
        take = simulate(Scene("taps", FORMAT, seed=seed), 12)
        with Kld7Module(tmp_path / "port", take.samples[:]) as module, driver(module) as sensor:
            items = read_stream(sensor, module.frames.size)
        score.add(take, Recogniser(load_model("taps"), sensor.format).run(items))
    print(f"{score.right} of {score.gestures}, {score.false_events} false")
    assert score.f1 >= 0.95


@pytest.mark.realtime
def test_gestures_reach_a_subscriber_and_unplugging_is_survived(tmp_path):
    take = simulate(Scene("taps", FORMAT, seed=100, gestures=("tap_out",), harshness=0), 12)
    with Kld7Module(tmp_path / "port", take.samples[:], paced=True) as module:
        with Daemon(tmp_path, [{"name": "desk", "driver": "kld7", "device": module.device}]) as daemon:
            daemon.wait_gestures(1)
            daemon.wait_state("ok")
            module.unplug()
            daemon.wait_state("unavailable")
            module.plug()
            daemon.wait_gestures(len(daemon.gestures()) + 1)
            assert set(daemon.gestures()) == {"tap_out"}
        wait_until(lambda: module.baud == 115200)


@pytest.mark.parametrize("left_at", [115200, 2_000_000, 3_000_000])
def test_it_sets_the_module_up_from_any_rate_and_an_approach_is_positive(tmp_path, left_at):
    with Kld7Module(tmp_path / "port", APPROACH, first_baud=left_at) as module:
        with driver(module, channel="high", sample_rate=4470) as sensor:
            samples = samples_in(read_stream(sensor, 2560))
            assert (module.baud, module.values["RSPI"], module.values["RBFR"]) == (2_000_000, 2, 2)
        wait_until(lambda: module.baud == 115200)
    np.testing.assert_allclose(samples - (482 - 482j) / 32768, APPROACH[:2560], atol=12 / 32768)
    assert module.commands.count("GNFD") <= 11


def test_skipped_damaged_and_refused_frames_are_gaps_of_the_right_length(tmp_path):
    with Kld7Module(tmp_path / "port", APPROACH) as module:
        module.skipped = {3, 4}

        def damage(number, sent):
            module.busy = 2 * (number == 16)
            return {8: sent[:900] + sent[901:], 12: sent[:2000]}.get(number, sent)

        module.damage = damage
        with driver(module) as sensor:
            items = read_stream(sensor, 256 * 20)
    assert [gap.lost_samples for gap in gaps_in(items)] == [512, 256, 256]
    np.testing.assert_allclose(samples_in(items)[-256:], APPROACH[256 * 19 : 256 * 20], atol=0.03)
    assert "4 of 20 frames" in sensor.remarks()[0].finding


def test_a_module_that_lost_power_or_never_answers_is_named(tmp_path, monkeypatch):
    with Kld7Module(tmp_path / "port", APPROACH) as module:
        with driver(module) as sensor:
            module.baud = 115200
            monkeypatch.setattr(kld7, "REPLY_S", 0.05)
            with pytest.raises(DeviceError, match="stopped sending"):
                read_stream(sensor, 10**6)
        module.fastest_adapter_baud = 0
        with pytest.raises(DeviceError, match="no K-LD7 answers"):
            sensor.open()
        monkeypatch.undo()
        module.fastest_adapter_baud = 921600
        with pytest.raises(DeviceError, match="lower baud"):
            sensor.open()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sample_rate": 1000}, "one of 1118, 2235"),
        ({"sample_rate": 8940, "baud": 460800}, "too slow"),
        ({"receivers": 2}, "receivers is 1"),
    ],
)
def test_wrong_settings_name_the_cure(keys, words):
    with pytest.raises(RadardError, match=words):
        Kld7Driver(Kld7Settings(device="/absent", **keys))


JUNK = st.binary(max_size=20) | st.sampled_from([b"RADC" + struct.pack("<I", n) for n in (3072, 2**32 - 1)])


@settings(max_examples=200)
@given(st.integers(0, 3100), st.sampled_from([0, 1, 2, 9, 4000]), JUNK, st.integers(1, 4000))
def test_a_frame_is_whole_or_is_reported_whatever_the_damage(at, cut, junk, chunk):
    frames = APPROACH.reshape(-1, 256)[:4]
    sent = [kld7_packet(b"RESP", b"\0") + kld7_frame(frame, n) for n, frame in enumerate(frames)]
    # With no checksum, bytes that are replaced one for one cannot be noticed.
    sent[1] = sent[1][:at] + junk + b"\0" * (len(junk) == cut) + sent[1][at + cut :]
    sent, parser = b"".join(sent), PacketParser()
    items = [
        item for first in range(0, len(sent), chunk) for item in parser.feed(sent[first : first + chunk])
    ]
    good = [item for item in items if isinstance(item, RawFrame) and item.samples is not None]
    assert [frame.number for frame in (good[0], good[-1])] == [0, 3]
    for frame in good:
        assert (
            np.abs(frame.samples[:, 0] - frames[frame.number if frame.number in (0, 2, 3) else 1]).max()
            < 0.03
        )
    assert parser.awaited_bytes == 0
