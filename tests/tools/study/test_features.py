"""Each expected value here is worked out by hand, or by another route than the product takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, stats

from radard.recordings.recording import Recording
from radard.stream import StreamFormat
from radard.tools.study import distances, spectrograms
from radard.tools.study.envelopes import empirical_features, paper_envelopes, side_envelope
from radard.tools.study.segments import Segment
from radard.tools.study.sparse import ATOM_WIDTH_S, pursue, trajectory

PAPER = StreamFormat(12_800, 25e9)


def clip_of(samples, stream=PAPER, breaks=(), middle=None):
    recording = Recording("", stream, samples.astype("c8").reshape(-1, 1), breaks=breaks)
    return Segment("", recording, middle or len(samples) // 2, 1.0)


def toward_then_away(stream):
    """Two seconds: 0.6 m/s toward, then 1.5 m/s away, over an offset and faint noise."""
    times_s = np.arange(2 * stream.sample_rate_hz) / stream.sample_rate_hz
    path_m = np.cumsum(np.where(times_s < 1, 0.6, -1.5)) / stream.sample_rate_hz
    noise = np.random.default_rng(0).normal(0, 1e-3, len(times_s))
    return clip_of(np.exp(4j * np.pi * path_m / stream.wavelength_m) + 5 + noise, stream)


def test_the_spectrogram_is_equation_one_at_the_papers_size():
    samples = np.random.default_rng(0).normal(size=(12_800, 2)) @ [1, 1j]
    found = spectrograms.short_stft(clip_of(samples))
    last = samples[-2048:] - samples[-2048:].mean()
    for side, k in ((0, 7), (1, -7)):
        expected = abs(np.sum(last * np.exp(-2j * np.pi * np.arange(2048) * k / 4096))) ** 2
        assert found.power[0, side, -1, 6] == pytest.approx(expected, rel=1e-3)
    assert found.bin_mps == pytest.approx(3.125 * 0.011992 / 2, rel=1e-4)


def test_the_long_spectrogram_moves_a_second_by_a_tenth():
    stream = StreamFormat(600, 5.8e9)
    samples = np.random.default_rng(0).normal(size=(1200, 2)) @ [1, 1j]
    *_, theirs = signal.spectrogram(samples, 600, "hann", 600, 540, return_onesided=False, scaling="spectrum")
    ours = spectrograms.long_stft(clip_of(samples, stream)).power[0, 0]
    np.testing.assert_allclose(ours, 300**2 * theirs[1 : ours.shape[1] + 1].T, rtol=2e-3)


@pytest.mark.parametrize(
    "transform", [spectrograms.short_stft, spectrograms.long_stft, spectrograms.scalogram]
)
@pytest.mark.parametrize("stream", [PAPER, StreamFormat(600, 5.8e9)])
def test_every_image_puts_a_speed_in_its_row(transform, stream):
    grey = spectrograms.image(transform(toward_then_away(stream)), top_mps=4)[0]
    assert grey.shape == (100, 100)
    speeds_mps = (grey[[15, 85]].argmax(axis=1) + 0.5) * 0.08 - 4
    assert speeds_mps == pytest.approx([0.6, -1.5], abs=0.13)


def test_envelopes_follow_equations_two_and_three():
    power = np.array(
        [[4, 2, 2, 1, 0.1], [3, 4, 0.6, 0, 0], [9, 9, 3, 2, 0], [0.4, 0.4, 0, 0, 0], [1, 1, 1, 0.6, 0]]
    )
    # The band ends at bin 4, which peaks in frame 3: the scale factor is 2² / (81 + 81 + 9 + 4) = 0.0229.
    # The frames' energies are 25, 25.36, 175, 0.32 and 3.36, so their thresholds are 0.57, 0.58, 4, -, 0.077.
    assert side_envelope(power, noise=0.5, band_edge=0.2).tolist() == [4, 2, 4, 0, 4]
    assert side_envelope(power, noise=10, band_edge=0.2).tolist() == [0] * 5


@pytest.mark.parametrize("rate_hz", [12_800, 2000])
def test_envelopes_enclose_the_motion_at_any_rate(rate_hz):
    upper, lower = paper_envelopes(spectrograms.short_stft(toward_then_away(StreamFormat(rate_hz, 25e9))))[0]
    assert 0.55 < np.median(upper[:30]) < 1.1
    assert -2.0 < np.median(lower[-30:]) < -1.45


def test_empirical_features():
    envelopes = np.array([[[0, 1, 3, 0, 0, 0], [0, 0, 0, -2, -1, 0]], [[0, 2, 0, 0, 0, 0], [0] * 6]], "f4")
    assert empirical_features(envelopes, hop_s=0.1, bin_mps=0.5) == pytest.approx([0.3, 1.5, 5, 0, 4, 2.5])


def test_distances_by_hand():
    rows = np.array([[0, 3, 0, 0], [0, 0, 0, -4]], "f4")
    assert distances.manhattan(rows).tolist() == [[0, 7], [7, 0]]
    assert distances.euclidean(rows)[0, 1] == 5
    assert distances.earth_movers(rows)[1, 0] == pytest.approx(2)
    # From the first: 0, 3, 0 and 1. From the second: 0, 1, 0 and 4.
    assert distances.modified_hausdorff(rows, 1, 1)[0, 1] == 1.25


@given(arrays(int, (4, 7), elements=st.integers(-9, 9)))
def test_distances_agree_with_their_definitions(levels):
    rows, places = (0.25 * levels).astype("f4"), np.arange(7)
    hausdorff, earth = distances.modified_hausdorff(rows, 0.1, 0.25), distances.earth_movers(rows)
    for one, other in np.ndindex(4, 4):
        between = np.hypot(0.1 * (places[:, None] - places), rows[one][:, None] - rows[other])
        assert hausdorff[one, other] == pytest.approx(
            max(between.min(0).mean(), between.min(1).mean()), abs=1e-5
        )
        if rows[one].any() and rows[other].any():
            expected = stats.wasserstein_distance(places, places, abs(rows[one]), abs(rows[other]))
            assert earth[one, other] == pytest.approx(expected, abs=1e-4)


def test_distances_across_blocks():
    rows = np.random.default_rng(0).normal(size=(300, 3)).astype("f4")
    np.testing.assert_allclose(distances.manhattan(rows), abs(rows[:, None] - rows).sum(axis=2), atol=1e-5)


def tones(atoms):
    times_s = np.arange(1000) / 1000
    return sum(
        a * np.exp(-0.5 * ((times_s - t) / ATOM_WIDTH_S) ** 2 + 2j * np.pi * f * times_s) for t, f, a in atoms
    )


def test_pursuit_finds_the_atoms_that_made_a_signal():
    atoms = [(0.3, 100, 3), (0.7, -200, 2), (0.32, 300, 1)]
    found = pursue(tones(atoms).astype("c8"), 1000, atoms=3)
    assert (abs(found - atoms) < [0.001, 2, 0.05]).all()
    stream = StreamFormat(1000, 60e9)
    first = trajectory(clip_of(tones(atoms), stream))[0]
    assert first == pytest.approx([0.3, 100 * stream.wavelength_m / 2, 1, 0], abs=0.01)


def test_a_clip_never_reaches_across_a_break():
    clip = clip_of(np.arange(300), StreamFormat(100, 1e9), breaks=(100, 180), middle=120)
    assert clip.samples().real.ravel().tolist() == [100] * 30 + list(range(100, 170))
