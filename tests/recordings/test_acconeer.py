"""Files that Acconeer's own tool writes."""

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import radard
from radard.errors import RadardError
from radard.recordings.reader import open_recording
from tests.rig.needs import data

NOISE = np.random.default_rng(0).integers(-50, 50, (60, 16, 6, 2))


def write(path, frames, ticks_us, sessions=1):
    """The tool records its mock sensor, whose frames are then replaced."""
    from acconeer.exptool import a121

    with a121.Client.open(mock=True) as client, a121.H5Recorder(path, client):
        for _ in range(sessions):
            client.setup_session(a121.SensorConfig(sweep_rate=1000, sweeps_per_frame=16, num_points=6))
            client.start_session()
            client.get_next()
            client.stop_session()
    with h5py.File(path, "r+") as file:
        for session in file["sessions"].values():
            result = session["group_0/entry_0/result"]
            for column in result.values():
                column.resize(len(frames), axis=0)
            result["frame"][:] = frames.astype("<i2").view(result["frame"].dtype)[..., 0]
            result["tick"][:] = ticks_us
            result["frame_delayed"][:] = False
    return path


def test_real_frames_give_their_gestures(tmp_path):
    raw = np.load(data("a121/tap_in_2.npz"))
    recording = open_recording(write(tmp_path / "take.h5", raw["frames"][:530], raw["tick_us"][:530]))
    found = radard.recognise_stream(recording.blocks(), sample_rate_hz=1000, carrier_hz=60.5e9, model="taps")
    assert [each.gesture for each in found] == ["tap_in"] * 3


def test_sessions_are_takes_and_lost_frames_are_gaps(tmp_path):
    ticks_us = 16_000 * (np.arange(60) + 5 * (np.arange(60) >= 40))
    recording = open_recording(write(tmp_path / "take.h5", NOISE, ticks_us, sessions=2))
    assert (recording.format.sample_rate_hz, recording.format.carrier_hz) == (1000, 60.5e9)
    assert [(index, gap.lost_samples) for index, gap in recording.gaps] == [(640, 80), (960, 0), (1600, 80)]
    np.testing.assert_array_equal(
        recording.samples[:960][:, 0], (NOISE @ [1, -1j]).sum(axis=-1).ravel() / 32768
    )


def test_a_few_bursts_a_second_are_refused(tmp_path):
    with pytest.raises(RadardError, match="10 short bursts a second"):
        open_recording(write(tmp_path / "take.h5", NOISE, 100_000 * np.arange(60)))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write(tmp_path_factory.mktemp("h5") / "take.h5", NOISE, 16_000 * np.arange(60))


@given(share=st.floats(0.001, 0.999))
def test_a_file_that_is_cut_short_is_refused(whole, share):
    content = whole.read_bytes()
    (path := whole.with_name("cut.h5")).write_bytes(content[: int(share * len(content))])
    with pytest.raises(RadardError, match="damaged"):
        open_recording(path)


def test_another_programs_file_is_refused(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["data"] = NOISE
    with pytest.raises(RadardError, match="no A121 recording"):
        open_recording(tmp_path / "other.h5")
