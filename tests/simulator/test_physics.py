"""The echo and the electronics, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, special

from radard.simulator.actor import Person
from radard.simulator.physics.arm import Arm
from radard.simulator.physics.echo import DELAY_FRAMES, Antennas, Echo, Strays
from radard.simulator.physics.sensor import Digitiser, Electronics, SpectralLine
from radard.simulator.pose import FRAME_RATE_HZ, change, ease, rotation
from radard.stream import StreamFormat

K_BAND = StreamFormat(4000, 24e9)


def echo_of(path, stream=K_BAND, antennas=None, strays=None, seconds=1.2):
    """The echo of one point after the first frames, with the time at which each sample saw it."""
    positions = path(np.arange(round(seconds * FRAME_RATE_HZ)) / FRAME_RATE_HZ).astype(np.float32)
    strengths = np.ones((len(positions), 1), np.float32)
    samples = Echo(stream, antennas or Antennas(), strays).render(positions[:, :, None], strengths)
    times = np.arange(len(samples)) / stream.sample_rate_hz - DELAY_FRAMES / FRAME_RATE_HZ
    return samples[times > 0.1], times[times > 0.1]


def line(start, velocity=(0, 0, 0)):
    return lambda times: np.add(start, np.outer(times, velocity))


def digitise(echo, stream=K_BAND, **parts):
    sensor = Digitiser(stream, Electronics(**parts), np.random.default_rng(0))
    return sensor.digitise(np.array(echo, np.complex64)[:, None])[:, 0]


def tone(frequency_hz, size=0.1):
    return size * np.exp(2j * np.pi * frequency_hz * np.arange(4000) / 4000)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(-2, 2), st.floats(5e9, 80e9), st.floats(4000, 13000))
def test_doppler_is_twice_the_speed_over_the_wavelength(speed, carrier_hz, rate_hz):
    stream = StreamFormat(rate_hz, carrier_hz)
    samples, _ = echo_of(line((0, -1.5, 0), (0, speed, 0)), stream, seconds=0.4)
    found_hz = np.angle(np.vdot(samples[:-1], samples[1:])) * rate_hz / (2 * np.pi)
    assert found_hz == pytest.approx(2 * speed / stream.wavelength_m, abs=0.05)


def test_each_receiver_has_its_own_bistatic_phase():
    stream, path = StreamFormat(600, 5.8e9, receivers=2), line((-0.3, -0.2, 0.05), (0.5, 0, 0))
    samples, times = echo_of(path, stream)
    for receiver, x in enumerate((-0.1, 0.1)):
        length = np.linalg.norm(path(times), axis=1) + np.linalg.norm(path(times) - (x, 0, 0), axis=1)
        error = np.angle(samples[:, receiver] * np.exp(2j * np.pi * length / stream.wavelength_m))
        assert np.abs(error).max() < 0.005


def test_a_vibration_gives_bessel_sidebands_and_nothing_at_the_frame_rate():
    swing = 0.002
    samples, _ = echo_of(
        lambda t: np.outer(swing * np.sin(2 * np.pi * 5 * t), (0, 1, 0)) + np.array((0, -2, 0))
    )
    spectrum = np.abs(np.fft.fft(samples[:4000, 0])) / 4000 / np.abs(samples).mean()
    expected = np.abs(special.jv(np.arange(5), 4 * np.pi * swing / K_BAND.wavelength_m))
    assert spectrum[:25:5] == pytest.approx(expected, abs=0.01)
    assert spectrum[100:-100].max() < 1e-3


def test_power_falls_with_the_fourth_power_of_range():
    near, far = (np.abs(echo_of(line((0, -distance, 0)))[0]).mean() for distance in (1, 2))
    assert (near / far) ** 2 == pytest.approx(16, rel=0.01)


def test_the_edge_of_the_beam_costs_half_the_power_each_way():
    edge = np.radians(30)
    ahead, aside = (
        np.abs(echo_of(line(place), antennas=Antennas(60))[0]).mean()
        for place in ((0, -1, 0), (np.sin(edge), -np.cos(edge), 0))
    )
    assert (aside / ahead) ** 2 == pytest.approx(0.25, rel=0.01)


def test_a_stray_path_gives_doppler_to_a_hand_that_only_crosses_the_beam():
    path = line((0, -30, 0.3), (0, 0, -0.5))
    direct, _ = echo_of(path)
    both, _ = echo_of(path, strays=Strays(np.array([[0], [0], [-1]], np.float32), 0.5))
    stray = (both - direct)[:, 0]
    found_hz = np.angle(np.vdot(stray[:-1], stray[1:])) * 4000 / (2 * np.pi)
    assert found_hz == pytest.approx(0.5 / K_BAND.wavelength_m, rel=0.01)


def test_doppler_beyond_the_sample_rate_is_filtered_instead_of_aliased():
    path = line((0, -10, 0), (0, 5, 0))
    wide, narrow = (np.abs(echo_of(path, StreamFormat(hz, 24e9))[0]).mean() for hz in (4000, 800))
    assert narrow < 0.01 * wide


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 199), st.sampled_from([600, 1234.5, 12800]))
def test_an_echo_is_the_same_in_two_calls(cut, rate_hz):
    stream = StreamFormat(rate_hz, 5.8e9, receivers=2)
    positions = line((0.1, -0.8, 0), (-0.2, 0.5, 0))(ease(1))[:, :, None].astype(np.float32)
    strengths = np.ones((200, 1), np.float32)
    echo = Echo(stream, Antennas())
    parts = [echo.render(positions[part], strengths[part]) for part in (slice(cut), slice(cut, None))]
    whole = Echo(stream, Antennas()).render(positions, strengths)
    np.testing.assert_allclose(np.concatenate(parts), whole, atol=1e-3)


def test_the_hand_turns_the_way_its_angles_say():
    fingers, palm = np.array([0, 1, 0]), np.array([0, 0, -1])
    upright, leftward = rotation(np.array([[0, 0, np.pi / 2, 0], [np.pi / 2, 0, 0, 0]]))
    assert upright @ fingers == pytest.approx([0, 0, 1])
    assert upright @ palm == pytest.approx([0, 1, 0])
    assert leftward @ fingers == pytest.approx([-1, 0, 0])


def test_a_bent_knuckle_swings_its_own_finger_round_a_circle():
    rng = np.random.default_rng(0)
    home = change([0, -0.4, 0])
    poses = home + np.outer([0, 0.5, 1.0], change(knuckles=[0, 0, 1, 0, 0]))
    positions, _ = Arm(rng, Person.draw(rng), home, 1.0).scatterers(poses)
    first, second = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    assert np.count_nonzero(first > 1e-6) == 3
    assert first == pytest.approx(second, abs=1e-6)
    assert 0.06 < first.max() / (2 * np.sin(0.25)) < 0.12


def test_an_aimed_movement_peaks_at_fifteen_eighths_of_its_mean_speed():
    steps = np.diff(ease(2))
    assert steps.max() / steps.mean() == pytest.approx(15 / 8, rel=1e-3)


@pytest.mark.parametrize("rate_hz", [600, 48000])
def test_noise_has_the_same_density_at_any_rate(rate_hz):
    noise = digitise(np.zeros(50000), StreamFormat(rate_hz, 24e9), noise_per_root_hz=1e-4)
    assert np.var(noise) == pytest.approx(1e-8 * rate_hz, rel=0.03)


def test_imbalance_gives_the_textbook_mirror_image():
    gain, skew = 1.2, 0.15
    power = np.abs(np.fft.fft(digitise(tone(100), q_gain=gain, q_skew=skew))) ** 2
    cross = 2 * gain * np.cos(skew)
    assert power[-100] / power[100] == pytest.approx((1 + gain**2 - cross) / (1 + gain**2 + cross), rel=1e-3)


def test_ac_coupling_is_a_first_order_high_pass_across_calls():
    echo = np.tile(tone(20) + 0.2, 3)
    sensor = Digitiser(K_BAND, Electronics(coupling_hz=20), np.random.default_rng(0))
    found = np.concatenate(
        [sensor.digitise(part[:, None].astype(np.complex64)) for part in np.split(echo, [77])]
    )
    keep = np.exp(-2 * np.pi * 20 / 4000)
    np.testing.assert_allclose(
        found[:, 0], signal.lfilter([keep, -keep], [1, -keep], echo - echo[0]), atol=1e-6
    )
    assert np.abs(found[-100:]) == pytest.approx(0.1 / np.sqrt(2), rel=0.03)


def test_hum_in_one_wire_shows_on_both_sides():
    spectrum = np.abs(np.fft.fft(digitise(np.zeros(4000), tones=(SpectralLine(50, (0.02, 0)),)))) / 4000
    assert spectrum[[50, -50]] == pytest.approx(0.01, rel=1e-3)


def test_the_converter_rounds_and_clips():
    quiet = tone(37.3, 0.5)
    assert np.var(digitise(quiet, bits=8).real - quiet.real) == pytest.approx(2**-14 / 12, rel=0.15)
    loud = digitise(tone(37, 3), bits=8).real
    assert (loud.min(), loud.max()) == (-1, 127 / 128)
