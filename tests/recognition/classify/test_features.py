from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.recognition.classify.features import Grid, columns, features
from radard.recognition.front_end.log_snr import row_speeds_mps
from radard.recognition.motion.motion import Motion
from radard.recognition.sections import take_frames
from radard.recordings.recording import Recording
from radard.stream import StreamFormat
from tests.rig.echoes import noise

GRID = Grid(40, 32, 4.0, 0.4)
TWO_RECEIVERS = StreamFormat(600, 5.8e9, receivers=2)


def glide(stream, speeds_mps, gains=1.0):
    """The middle half second of an echo that nears each receiver at a steady speed."""
    times_s = np.arange(round(4.3 * stream.sample_rate_hz))[:, None] / stream.sample_rate_hz
    echo = 0.05 * np.exp(4j * np.pi * np.array(speeds_mps) * times_s / stream.wavelength_m) * (times_s > 3.5)
    samples = ((echo + noise(len(times_s), receivers=stream.receivers)) * gains).astype(np.complex64)
    frames = take_frames(Recording("glide", stream, samples, ()), 0, len(samples))
    return Motion.cut(frames, *np.searchsorted(frames.times_s, [3.7, 4.05]).tolist())


@pytest.mark.parametrize(
    "stream", [StreamFormat(1000, 60e9), StreamFormat(12800, 25e9), StreamFormat(600, 5.8e9)], ids=str
)
@pytest.mark.parametrize("speed_mps", [-0.8, 0.5])
def test_a_speed_lands_in_the_same_place_on_any_sensor(stream, speed_mps):
    found, duration_s = features(glide(stream, [speed_mps]), GRID)
    brightest = found[:, : GRID.speeds].mean(axis=0).argmax()
    assert row_speeds_mps(GRID.speeds, GRID.top_mps, GRID.knee_mps)[brightest] == pytest.approx(
        speed_mps, abs=0.1
    )
    assert np.median(found[:, GRID.speeds]) == pytest.approx(speed_mps, abs=0.02)
    assert duration_s == pytest.approx(0.47, abs=0.03)


def test_speeds_beyond_the_sensor_look_empty():
    found, _ = features(glide(StreamFormat(1000, 60e9), [0.5]), GRID)
    assert not found[:, : GRID.speeds][
        :, np.abs(row_speeds_mps(GRID.speeds, GRID.top_mps, GRID.knee_mps)) > 1.6
    ].any()


@pytest.mark.parametrize("apart_mps", [-0.02, 0.05])
def test_the_phase_between_receivers_gives_the_rate_at_which_the_paths_part(apart_mps):
    found, _ = features(glide(TWO_RECEIVERS, [0.4, 0.4 + apart_mps]), GRID)
    assert np.median(found[:, GRID.speeds + 1]) == pytest.approx(2 * apart_mps, rel=0.1)


def test_the_gain_and_cable_of_each_receiver_change_nothing():
    plain, _ = features(glide(TWO_RECEIVERS, [0.4, 0.45]), GRID)
    altered, _ = features(glide(TWO_RECEIVERS, [0.4, 0.45], np.array([30, 4 * np.exp(2j)])), GRID)
    np.testing.assert_allclose(altered, plain, atol=0.2)


@given(st.integers(1, 23), st.integers(16, 70), st.integers(16, 70), st.sampled_from([0, 1]))
def test_any_motion_fills_any_grid_with_numbers(count, speeds, times, gain):
    frames = glide(TWO_RECEIVERS, [0.4, 0.45]).frames[:count]
    motion = Motion.cut(replace(frames, spectra=frames.spectra * gain), 0, len(frames))
    grid = Grid(speeds, times, 4.0, 0.4)
    found, _ = features(motion, grid)
    assert found.shape == (times, columns(grid, 2))
    assert np.isfinite(found).all()
