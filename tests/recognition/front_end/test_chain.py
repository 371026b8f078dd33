import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import join
from radard.recognition.front_end.lines import LineCanceller
from radard.recognition.front_end.stft import STEP_FRAMES, Decimator, filter_bank
from radard.recognition.motion.envelopes import envelopes, tracks
from radard.recognition.motion.motion import balance
from radard.recordings.options import ReadOptions
from radard.recordings.reader import open_recording
from radard.stream import StreamFormat
from tests.rig.echoes import FORMAT, NOISE, act, noise, spaced, tone
from tests.rig.needs import data

streams = st.builds(
    StreamFormat,
    st.sampled_from([600, 1000, 4000, 12_800, 44_100]),
    st.sampled_from([5.8e9, 10.525e9, 24e9, 60e9]),
    st.integers(1, 2),
)


def frames_of(samples, stream=FORMAT, transform="stft"):
    return FrontEnd(stream, transform).feed(samples.astype(np.complex64))


def decibels(samples):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2))


@given(streams, st.floats(0.3, 0.7), st.sampled_from([-1, 1]), st.sampled_from(["stft", "wavelet"]))
def test_speed_is_in_metres_per_second_on_any_sensor(stream, speed_mps, sign, transform):
    count = round(1.6 * stream.sample_rate_hz)
    echo = 0.05 * tone(2 * sign * speed_mps / stream.wavelength_m, count, stream)
    echo[: round(1.2 * stream.sample_rate_hz)] = 0
    frames = frames_of(echo + noise(count, receivers=stream.receivers) + 0.3, stream, transform)[-8:]
    assert tracks(frames)[2:-2] == pytest.approx(sign * speed_mps, abs=0.03)
    upper, lower = envelopes(frames)
    assert (sign * (upper + lower) >= 0.6 * speed_mps).all()


@given(streams, st.lists(st.integers(0, 3000), max_size=12))
def test_frames_do_not_depend_on_how_the_samples_are_cut(stream, sizes):
    count = round(2 * stream.sample_rate_hz)
    samples = (noise(count, receivers=stream.receivers) + 0.02 * tone(50, count, stream)).astype(np.complex64)
    front_end = FrontEnd(stream)
    pieces = join([front_end.feed(piece) for piece in np.split(samples, np.cumsum(sizes, dtype=int))])
    whole = frames_of(samples, stream)
    assert pieces.times_s == pytest.approx(whole.times_s)
    assert np.abs(pieces.spectra - whole.spectra).max() < NOISE / 100
    np.testing.assert_allclose(pieces.noise, whole.noise, rtol=0.01)


@given(streams, st.integers(0, 2**31))
def test_look_ahead_names_the_newest_sample_in_a_frame(stream, seed):
    samples = noise(round(0.3 * stream.sample_rate_hz), seed, stream.receivers)
    front_end = FrontEnd(stream)
    frames = front_end.feed(samples)
    newest = round((frames.times_s[-1] + front_end.look_ahead_s) * stream.sample_rate_hz)
    assert len(frames_of(samples[: newest + 1], stream)) == len(frames)
    assert len(frames_of(samples[:newest], stream)) == len(frames) - STEP_FRAMES


@given(st.integers(8, 300), st.integers(0, 2**31))
def test_each_bin_is_a_windowed_tone_that_ignores_a_constant_and_keeps_the_noise_level(length, seed):
    side, places = (length - 1) // 2, (np.arange(length)[:, None] - (length - 1) / 2) / length
    window = np.cos(np.pi * places) ** 2
    tones = window * np.exp(-2j * np.pi * places * np.r_[-side:0, 1 : side + 1])
    tones -= window * tones.sum(axis=0) / window.sum()
    frames = noise(2 * length, seed).reshape(1, 2, length) + np.float32(NOISE)
    wanted = frames @ (tones / np.linalg.norm(tones, axis=0))
    assert filter_bank(length, side, "stft")(frames) == pytest.approx(wanted, abs=NOISE / 1e4)


def test_decimation_keeps_a_hand_and_stops_what_would_alias():
    stream = StreamFormat(48_000, 24e9)

    def gain_db(frequency_hz):
        return decibels(
            Decimator(48_000, 640).feed(tone(frequency_hz, 48_000, stream).astype(np.complex64))[20:]
        )

    assert gain_db(600) == pytest.approx(0, abs=0.1)
    assert max(map(gain_db, (1100, 1900, 10_000))) < -45


@given(st.floats(-8, 4), st.floats(0, 0.97), st.integers(0, 2**31))
def test_noise_of_any_level_and_colour_is_no_motion(exponent, memory, seed):
    white = noise(12_000, seed)[:, 0]
    coloured = np.convolve(white, memory ** np.arange(60), "valid")[:, None] + 0.3 * white[59:, None]
    frames = frames_of(10**exponent * coloured)[100:]
    assert np.mean(frames.activity > 0.2) < 0.02


@pytest.mark.parametrize("gain", [0.1, 10])
def test_the_floor_follows_a_jump_in_gain(gain):
    frames = frames_of(np.concatenate((noise(24_000), gain * noise(24_000, 1))))
    assert np.mean(frames.activity > 0.2) < 0.01
    assert np.median(frames.noise[-50:]) == pytest.approx(2 * (gain * NOISE) ** 2, rel=0.5)


@given(st.floats(20, 400), st.floats(-0.02, 0.02))
def test_a_steady_line_is_cancelled(frequency_hz, drift_hz_per_s):
    time_s = np.arange(16_000)[:, None] / 2000
    hum = 0.05 * np.cos(2 * np.pi * (frequency_hz + drift_hz_per_s * time_s / 2) * time_s) * (1 + 0.5j)
    cleaned = LineCanceller(2000, 1).feed((hum + noise(16_000)).astype(np.complex64))
    assert decibels(cleaned[8000:]) < decibels(hum) - 10


@pytest.mark.parametrize("drift_hz_per_s", [-0.1, 0.1])
def test_a_drifting_fan_is_tracked(drift_hz_per_s):
    time_s = np.arange(40_000)[:, None] / 2000
    fan = 0.05 * np.cos(2 * np.pi * (70 + drift_hz_per_s * time_s / 2) * time_s)
    cleaned = LineCanceller(2000, 1).feed((fan + noise(40_000)).astype(np.complex64))
    assert decibels(cleaned[20_000:]) < decibels(fan) - 6


@pytest.mark.parametrize("hiss", [0, 1])
def test_a_line_that_stops_is_forgotten(hiss):
    samples = (0.05 * tone(70, 30_000) * (np.arange(30_000) < 20_000)[:, None]).astype(np.complex64)
    samples += hiss * noise(30_000)
    left = (LineCanceller(2000, 1).feed(samples) - samples)[26_000:]
    assert np.abs(left).max() < NOISE / 2


def test_hum_stays_cancelled_under_a_near_hand():
    clean = act(spaced(["double_tap"] * 8), strength=0.5).samples
    hum = (0.01 * tone(50, len(clean)).real * (1 + 1j)).astype(np.complex64)
    left = LineCanceller(2000, 1).feed(clean + hum) - clean
    assert decibels(left[3000:]) < decibels(hum) - 10


def test_repeated_gestures_leave_no_ghost_line():
    samples = act(spaced(["tap_in"] * 12, rest_s=0.6), strength=0.5).samples
    assert np.array_equal(LineCanceller(2000, 1).feed(samples), samples)


@given(st.floats(0.4, 2.5), st.floats(-0.7, 0.7))
def test_imbalance_is_corrected_blindly(gain, skew_rad):
    samples = act([1.5, "reach", 0.2], strength=0.2).samples
    skewed = samples.real + 1j * gain * (samples * np.exp(1j * skew_rad)).imag
    frames, has_direction = balance(frames_of(skewed)[80:100])
    power, half = np.abs(frames.spectra[:, 0]) ** 2, len(frames.velocities_mps) // 2
    assert has_direction
    assert power[:, : half - 2].sum() < 0.003 * power[:, half + 2 :].sum()


def test_a_real_strong_imbalance_is_corrected():
    options = ReadOptions(rate_hz=4000, carrier_hz=24e9, columns=("2", "6"))
    recording = open_recording(data("as-saved/waving_iq_24ghz.txt"), options)
    frames = frames_of(recording.samples[:], recording.format)

    def likeness_of_sides(frames):
        snr, half = frames.snr[frames.activity > 0.5, 0], len(frames.velocities_mps) // 2
        level = np.log1p(snr)
        return np.corrcoef(level[:, half + 2 :].ravel(), level[:, half - 3 :: -1].ravel())[0, 1]

    assert likeness_of_sides(frames) > 0.7 > 0.5 > likeness_of_sides(balance(frames)[0])
