import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.recognition.model import load_model
from radard.stream.tone import Demodulator, find_tone, tone_format
from tests.rig import room
from tests.rig.echoes import act, gestures, spaced
from tests.rig.needs import data
from tests.rig.sound_server import RATE_HZ

TONE_HZ = 20000
SONAR = tone_format(TONE_HZ)
SECONDS = 12


def demodulated(audio, rate_hz=RATE_HZ, tone_hz=TONE_HZ):
    return Demodulator(rate_hz, tone_hz).feed(audio.astype(np.float32))


def heard(gain=1.0, sound=0.0, offset_hz=0.0, seconds=SECONDS):
    """The tone 50 dB over the noise in its band, as the driver sets it."""
    times_s = room.times_s(seconds)
    tone = 0.01 * (gain * np.exp(2j * np.pi * (TONE_HZ + offset_hz) * times_s)).real
    return tone + sound + room.hiss(len(times_s), 0.8e-4)


def strongest_db(samples):
    """The strongest patch of the spectrogram after the first 2 s, over that of a quiet room's noise."""

    def patches(signal):
        frames = np.lib.stride_tricks.sliding_window_view(signal[2000:, 0], 128)[::32]
        return np.abs(np.fft.fft(frames * np.hanning(128))) ** 2

    return 10 * np.log10(patches(samples).max() / patches(demodulated(heard())).max())


@pytest.mark.parametrize("rate_hz", [44100, 48000, 96000, 47999])
@pytest.mark.parametrize(("tone_hz", "shift_hz"), [(20000, 60), (18012.3, -150), (21000, 250)])
def test_an_echo_comes_out_at_its_shift_and_size_and_the_direct_tone_does_not(rate_hz, tone_hz, shift_hz):
    times_s = np.arange(2 * rate_hz) / rate_hz
    audio = 0.1 * np.cos(2 * np.pi * tone_hz * times_s) + 0.001 * np.cos(
        2 * np.pi * (tone_hz + shift_hz) * times_s
    )
    demodulator = Demodulator(rate_hz, tone_hz)
    echo = demodulator.feed((audio + room.hiss(len(audio), 1e-5)).astype(np.float32))[500:, 0]
    turn = np.angle(np.vdot(echo[:-1], echo[1:])) / (2 * np.pi)
    assert turn * demodulator.format.sample_rate_hz == pytest.approx(shift_hz, abs=0.5)
    np.testing.assert_allclose(np.abs(echo), 0.001, rtol=0.1)
    assert demodulator.format.wavelength_m == pytest.approx(343 / tone_hz, rel=1e-3)


@given(cuts=st.lists(st.integers(0, RATE_HZ), max_size=12), seed=st.integers(0, 9))
def test_it_does_not_matter_how_the_audio_is_cut(cuts, seed):
    gain = 1 + 0.3 * np.floor(room.times_s(1) / (0.19 + seed / 1000))
    audio = heard(gain, sound=room.hiss(RATE_HZ, 1e-3, seed) * room.sine(2, 1) ** 8, offset_hz=2, seconds=1)
    demodulator = Demodulator(RATE_HZ, TONE_HZ)
    parts = [demodulator.feed(block) for block in np.split(audio.astype(np.float32), sorted(cuts))]
    np.testing.assert_allclose(np.concatenate(parts), demodulated(audio), atol=1e-7)


def test_no_sound_outside_the_band_gets_through():
    spectrum = np.fft.rfft(room.speech(4) + room.music(4))
    spectrum[np.abs(np.fft.rfftfreq(4 * RATE_HZ, 1 / RATE_HZ) - TONE_HZ) < 1000] = 0
    sound = np.fft.irfft(spectrum)
    leak = demodulated(sound) - demodulated(0 * sound)
    assert 20 * np.log10(leak.std() / sound.std()) < -100


@pytest.mark.parametrize("offset_hz", [-2, 2, 4])
def test_the_direct_tone_is_followed_between_two_clocks(offset_hz):
    assert strongest_db(demodulated(heard(offset_hz=offset_hz))) < 3


def volume_keys():
    presses = np.repeat([0, 0, 0, 1, 2, 3, 3, 3, 2, 2, 1, 0, -1, -1, 4, -3] * 3, RATE_HZ // 4)
    return 10 ** (presses * 3 / 20)


DISTURBANCES = {
    "speech": lambda: heard(sound=room.speech(SECONDS) * (room.times_s(SECONDS) > 1)),
    "typing": lambda: heard(sound=room.typing(SECONDS)),
    "music": lambda: heard(sound=room.music(SECONDS) * (room.times_s(SECONDS) > 1)),
    "bass that shakes the speaker": lambda: heard(np.exp(0.2j * room.bass(SECONDS))),
    "a limiter": lambda: heard(1 - 0.3 * room.bass(SECONDS) ** 2),
    "volume keys": lambda: heard(volume_keys()),
    "a volume slider": lambda: heard(1.2 + room.sine(1.5, SECONDS)),
    "a sound server that drops samples": lambda: heard(np.exp(2j * np.floor(room.times_s(SECONDS) / 0.7))),
}


@pytest.mark.parametrize("name", DISTURBANCES)
def test_a_rooms_sounds_are_lowered_to_the_noise_and_make_no_gesture(name):
    samples = demodulated(DISTURBANCES[name]())
    assert strongest_db(samples) < 8
    for model in ("taps", "hand"):
        assert gestures(load_model(model), samples, SONAR) == []


def test_a_hands_echo_keeps_its_shape_under_speech():
    taps = act(spaced(["tap_in", "tap_out", "double_tap"]), SONAR)
    echo = room.echo_of(taps.samples, 1000, 0.1)
    seconds = len(echo) / RATE_HZ
    quiet = demodulated(heard(1 + echo, seconds=seconds))[:, 0]
    noisy = demodulated(heard(1 + echo, 0.1 * room.speech(seconds), seconds=seconds))[:, 0]
    assert abs(np.vdot(quiet, noisy)) > 0.9 * np.linalg.norm(quiet) * np.linalg.norm(noisy)


@pytest.mark.parametrize(("step_db", "every_s"), [(2, 0.507), (6, 1.113)])
def test_taps_are_found_while_the_microphones_gain_steps(step_db, every_s):
    names = ["tap_in", "tap_out", "double_tap"] * 3
    echo = room.echo_of(act(spaced(names, 1.5), SONAR, strength=3).samples, 1000, 0.03)
    seconds = len(echo) / RATE_HZ
    steps = np.array([0, 1, 2, 1, 0, -1])[(room.times_s(seconds) / every_s).astype(int) % 6]
    audio = heard(1 + echo, seconds=seconds) * 10 ** (step_db * steps / 20)
    assert gestures(load_model("taps"), demodulated(audio), SONAR) == names


def test_the_noise_hardly_rises_when_speech_and_music_begin():
    sound = (room.speech(SECONDS) + room.music(SECONDS)) * (room.times_s(SECONDS) > 4)
    samples = demodulated(heard(sound=0.1 * sound))
    assert abs(20 * np.log10(samples[-3000:].std() / samples[1000:3900].std())) < 2.5


def test_the_tone_is_found_or_said_to_be_absent():
    assert find_tone(heard(sound=room.music(2), offset_hz=-1876.6, seconds=2), RATE_HZ) == pytest.approx(
        18123.4, abs=0.05
    )
    for audio in (
        room.hiss(RATE_HZ),
        room.speech(2),
        np.zeros(RATE_HZ),
        np.zeros(3),
        np.full(RATE_HZ, np.nan),
    ):
        assert find_tone(audio, RATE_HZ) is None
    with pytest.raises(RadardError, match=r"44\.1 kHz"):
        Demodulator(16000, TONE_HZ)


def test_a_real_hand_does_not_mislead_the_search():
    for path in sorted(data("microphone/train").glob("*/*.flac")):
        assert find_tone(*soundfile.read(path, dtype="float32")) == pytest.approx(20000, abs=1), path
