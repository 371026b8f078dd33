import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from radard.daemon.pipeline import LonePipeline
from radard.daemon.settings.models import choose_model
from radard.daemon.settings.sensor import read_sensor
from radard.errors import RadardError
from radard.recognition.dial import DialStep
from radard.recordings.sigmf import write_sigmf
from radard.stream import Gap, StreamFormat
from radard_drivers.replay import ReplayDriver, ReplaySettings
from radard_drivers.simulate import SimulateDriver, SimulateSettings
from tests.rig.toy_gestures import perform


@pytest.fixture
def recording():
    return replace(perform(["push"] * 6), annotations=(), breaks=(1000,))


def read_to_the_end(driver):
    items = []
    with driver, pytest.raises(EOFError):  # noqa: PT012
        while True:
            items.append(driver.read())
    return items


def test_replay_gives_every_sample_and_break_each_time_it_is_opened(tmp_path, recording):
    driver = ReplayDriver(ReplaySettings(path=write_sigmf(tmp_path / "take", recording), speed=0))
    assert (driver.format, driver.paced) == (recording.format, False)
    for _ in range(2):
        items = read_to_the_end(driver)
        [gap] = [index for index, item in enumerate(items) if isinstance(item, Gap)]
        assert sum(map(len, items[:gap])) == 1000
        np.testing.assert_array_equal(np.concatenate(items[:gap] + items[gap + 1 :]), recording.samples)


def test_replay_loops_with_a_gap_and_never_runs_ahead_of_its_speed(tmp_path):
    path = write_sigmf(tmp_path / "take", perform([], lead_in_s=1))
    began_s = time.monotonic()
    with ReplayDriver(ReplaySettings(path=path, speed=10, loop=True)) as driver:
        items = [driver.read() for _ in range(10)]
    assert time.monotonic() - began_s >= 0.2
    assert [isinstance(item, Gap) for item in items] == [False, False, False, False, True] * 2


def test_a_wav_needs_its_carrier_from_the_settings(tmp_path):
    soundfile.write(tmp_path / "take.wav", np.random.default_rng(0).normal(0, 0.1, (4000, 2)), 8000)
    with pytest.raises(RadardError, match="carrier_hz"):
        ReplayDriver(ReplaySettings(path=tmp_path / "take.wav"))
    with pytest.raises(RadardError, match="holds 1"):
        ReplayDriver(ReplaySettings(path=tmp_path / "take.wav", carrier_hz=24e9, receivers=2))
    driver = ReplayDriver(ReplaySettings(path=tmp_path / "take.wav", carrier_hz=24e9, speed=0))
    assert driver.format == StreamFormat(8000, 24e9)
    assert sum(map(len, read_to_the_end(driver))) == 4000


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"carrier_hz": 25e9}, StreamFormat(12800, 25e9)),
        ({"receivers": 2}, StreamFormat(600, 5.8e9, 2)),
        ({"sample_rate": 1000, "quadrature": False}, StreamFormat(1000, 60.5e9, 1, False)),
    ],
)
def test_the_simulation_suits_the_sensor_and_follows_its_seed(keys, expected):
    def first_block(seed):
        with SimulateDriver(SimulateSettings(speed=0, seed=seed, **keys)) as driver:
            assert driver.format == expected
            return driver.read()

    assert first_block(1).shape[1] == expected.receivers
    np.testing.assert_array_equal(first_block(1), first_block(1))
    assert not np.array_equal(first_block(1), first_block(2))


def test_the_simulation_refuses_an_unknown_gesture_at_once():
    with pytest.raises(RadardError, match="tap_in"):
        SimulateDriver(SimulateSettings(gestures_shown=("salute",)))


def test_the_simulation_performs_its_models_gestures_and_works_the_dial(tmp_path):
    table = {"name": "a", "driver": "simulate", "carrier_hz": 24e9, "sample_rate": 2000, "speed": 0}
    keys = {"model": "taps", "dial_gesture": "double_tap", "gestures_shown": ["double_tap"]}
    settings = read_sensor(table | keys, tmp_path, tmp_path)
    pipeline = LonePipeline(
        settings.format, choose_model(settings).recogniser(settings), settings.rules((), 2)
    )
    with settings.create_driver() as driver:
        while pipeline.now_s < 40:
            pipeline.feed(driver.read())
    assert min(each.travel_m for each in pipeline.take() if isinstance(each, DialStep)) < -0.04
