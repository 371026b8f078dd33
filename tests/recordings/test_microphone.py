import numpy as np
import pytest
import soundfile

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording, open_recordings
from radard.recordings.sigmf import write_sigmf

AUTO = ReadOptions(tone_hz="auto")


def approach(rate_hz, tone_hz, silence_s=0.0):
    """Three seconds of a tone, in the middle one of which an echo comes back 60 Hz higher."""
    times_s = np.arange(3 * rate_hz) / rate_hz
    echo = (
        0.02 * np.sin(2 * np.pi * (tone_hz + 60) * times_s) * np.clip(10 - 20 * np.abs(times_s - 1.5), 0, 1)
    )
    audio = np.pad(0.2 * np.sin(2 * np.pi * tone_hz * times_s) + echo, (round(silence_s * rate_hz), 0))
    return audio + np.random.default_rng(0).normal(0, 1e-4, len(audio))


@pytest.mark.parametrize(
    ("rate_hz", "tone_hz", "given", "channels"),
    [(44100, 20000, "auto", 1), (48000, 18500, "auto", 2), (96000, 12000, 12000, 6)],
)
def test_an_echo_keeps_its_time_and_its_doppler_shift(tmp_path, rate_hz, tone_hz, given, channels):
    soundfile.write(tmp_path / "a.wav", np.tile(approach(rate_hz, tone_hz), (channels, 1)).T, rate_hz)
    (tmp_path / "a.labels.txt").write_text("1\t2\tpush\n2.5\t3\tnone\n")
    recording = open_recording(tmp_path / "a.wav", ReadOptions(tone_hz=given))
    assert recording.format.wavelength_m == pytest.approx(343 / tone_hz, rel=0.01)
    assert recording.span_s(recording.annotations[0]) == pytest.approx((1, 2))
    samples, rate_hz = recording.samples[:][:, 0], recording.format.sample_rate_hz
    assert np.flatnonzero(np.abs(samples) > 0.01)[[0, -1]] / rate_hz == pytest.approx(
        [1.025, 1.975], abs=0.01
    )
    assert np.angle(np.vdot(samples[:-1], samples[1:])) * rate_hz / (2 * np.pi) == pytest.approx(60, abs=2)


@pytest.mark.parametrize("given", ["auto", 20000])
@pytest.mark.parametrize("left", ["dead", "noisy"])
def test_the_better_of_two_microphones_is_read(tmp_path, given, left):
    good = approach(48000, 20000)
    bad = 0 * good if left == "dead" else good + np.random.default_rng(1).normal(0, 0.1, len(good))
    soundfile.write(tmp_path / "both.wav", np.c_[bad, good], 48000)
    soundfile.write(tmp_path / "right.wav", good, 48000)
    both, right = (each.samples[:] for each in open_recordings([tmp_path], ReadOptions(tone_hz=given)))
    np.testing.assert_allclose(both, right, atol=1e-3)


def test_a_tone_that_starts_late_is_found_and_baseband_beside_it_is_left_alone(tmp_path):
    soundfile.write(tmp_path / "a.flac", approach(48000, 19000, silence_s=6), 48000)
    write_sigmf(tmp_path / "b", open_recording(tmp_path / "a.flac", AUTO))
    audio, baseband = open_recordings([tmp_path], AUTO)
    assert audio.format == baseband.format
    assert np.array_equal(audio.samples[:], baseband.samples[:])


@pytest.mark.parametrize(
    ("rate_hz", "options", "cause"),
    [
        (48000, {"tone_hz": "auto"}, "no steady tone"),
        (16000, {"tone_hz": 20000}, "cannot hold"),
        (48000, {"tone_hz": 20000, "carrier_hz": 24e9}, "only one"),
        (48000, {}, "--tone auto"),
    ],
)
def test_what_cannot_be_demodulated_names_the_cause(tmp_path, rate_hz, options, cause):
    soundfile.write(tmp_path / "a.wav", approach(rate_hz, 3000), rate_hz)
    with pytest.raises(RadardError, match=cause):
        open_recording(tmp_path / "a.wav", ReadOptions(**options))
