import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from radard.events import Gesture, Rejection
from radard.recordings.reader import ReadOptions, open_recording
from radard.recordings.recording import Annotation
from radard.recordings.sigmf import write_sigmf
from radard.tools.plot.draw import draw
from radard.tools.plot.picture import MOST_COLUMNS, take_picture
from tests.rig.needs import data, radard
from tests.rig.toy_gestures import perform, write_model


def as_saved(name, **options):
    return take_picture(open_recording(data(f"as-saved/{name}"), ReadOptions(**options)))


def test_the_saved_wav_shows_its_waving():
    picture = as_saved("hand_wave_mono_24ghz.wav", carrier_hz=24e9)
    fast_s = picture.times_s[picture.upper_mps > 1]
    assert (fast_s[0], fast_s[-1]) == pytest.approx((2.6, 7.0), abs=0.45)
    assert np.diff(fast_s).max() < 0.5


def test_the_saved_mat_shows_its_burst():
    picture = as_saved("push_mono_10ghz.mat", carrier_hz=10.525e9)
    assert picture.times_s[np.nanargmax(picture.upper_mps)] == pytest.approx(3.7, abs=0.15)
    assert any(start_s - 0.25 < 3.7 < end_s for start_s, end_s in picture.motions_s)


def test_the_saved_text_shows_tracks_of_both_signs():
    picture = as_saved("waving_iq_24ghz.txt", carrier_hz=24e9, rate_hz=4000, columns=("2", "6"))
    # A mirror image would put every track on both sides at once.
    lean_mps = picture.upper_mps + picture.lower_mps
    assert min(np.sum(lean_mps > 1), np.sum(lean_mps < -1)) * picture.column_s > 0.3


@pytest.mark.parametrize("transform", ["stft", "wavelet"])
def test_the_axes_are_seconds_and_metres_per_second(transform):
    recording = perform(["push", "pull"])
    push_s, pull_s = ((span.start + span.stop) / 2000 for span in recording.annotations)
    picture = take_picture(recording, 1.0, transform=transform)
    findings = [Gesture("$\\push", 1, 1.5, 2, 2.1), Rejection("pull", 0, 2.8, 3.3, 3.4, "unknown")]
    spectrogram, strip, _ = draw(recording, picture, findings, None).axes
    image = spectrogram.images[0]
    left_s, right_s, bottom_mps, top_mps = image.get_extent()
    rows, columns = image.get_array().shape
    for at_s, speed_mps in ((push_s, 0.8), (pull_s, -0.8)):
        row = image.get_array()[:, int((at_s - left_s) / (right_s - left_s) * columns)].argmax()
        assert bottom_mps + (row + 0.5) / rows * (top_mps - bottom_mps) == pytest.approx(speed_mps, abs=0.15)
    assert [text.get_text() for text in strip.texts] == ["push", "pull", "$\\push", "unknown"]


def test_a_long_recording_keeps_its_peaks_in_bounded_memory():
    short = perform(["push"])
    quiet = np.random.default_rng(0).normal(0, 0.002, (1_200_000, 2)).astype("f4").view("c8")
    recording = replace(short, samples=np.concatenate((quiet, short.samples)))
    tracemalloc.start()
    picture = take_picture(recording)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(picture.snr_db) <= MOST_COLUMNS
    assert picture.times_s[np.nanmax(picture.snr_db, axis=(1, 2)).argmax()] == pytest.approx(1201.75, abs=0.6)
    assert peak_bytes < 100e6


def test_the_command(tmp_path):
    recording = replace(perform(["push", "wave"]), annotations=(Annotation(1500, 2000, "$\\frac{$"),))
    take, model = write_sigmf(tmp_path / "take", recording), write_model(tmp_path / "toy.model")
    assert radard("plot", take, "--model", model, cwd=tmp_path).stdout == "take.png\n"
    pixels = (imread(tmp_path / "take.png")[..., :3] * 255).round()
    assert (pixels == [0x00, 0x9E, 0x73]).all(axis=-1).sum() > 500, "no bars of gestures"
    for arguments, cause in [
        ((), "--force"),
        (("-o", "a.doc"), ".svg"),
        (("--force", "--start", 9), "lasts"),
    ]:
        assert cause in radard("plot", take, *arguments, cwd=tmp_path, check=False).stderr
