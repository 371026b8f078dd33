import numpy as np
import pytest
import soundfile
import soxr
from scipy.io import savemat

from radard.events import Gesture
from radard.learning.training import train
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import ReadOptions, open_recording, open_recordings
from radard.recordings.sigmf import SigmfWriter, write_sigmf
from radard.stream import Gap
from tests.rig.needs import data, radard
from tests.rig.toy_gestures import FORMAT, perform


def gestures(model, recording):
    findings = Recogniser(model, recording.format).run(recording.blocks())
    return [finding for finding in findings if isinstance(finding, Gesture)]


def save_in_every_format(folder, take, seconds):
    rate_hz = int(take.format.sample_rate_hz)
    iq = take.samples[: seconds * rate_hz].view("f4").astype(float)
    iq = iq / np.abs(iq).max() / 2
    times_s, counts = np.arange(len(iq)) / rate_hz, (iq * 32767 + 32768).round()
    soundfile.write(folder / "16.wav", iq, rate_hz, "PCM_16")
    soundfile.write(folder / "44k.wav", soxr.resample(iq, rate_hz, 44100), 44100, "FLOAT")
    soundfile.write(folder / "24.flac", soxr.resample(iq, rate_hz, 8000), 8000, "PCM_24")
    np.save(folder / "complex.npy", iq @ [1, 1j])
    savemat(folder / "apart.mat", {"t": times_s, "I": iq[:, 0], "Q": iq[:, 1]})
    np.savetxt(folder / "counts.csv", counts, "%d", ",")
    np.savetxt(folder / "spaces.txt", iq, header="i q")
    rows = "".join(f"{t:.3f};{i:.6f};{q:.6f}\r\n" for t, (i, q) in zip(times_s, iq, strict=True))
    (folder / "sheet.csv").write_text("Take 1\r\n\r\nZeit;I;Q\r\n" + rows.replace(".", ","), "utf-8-sig")
    meta = write_sigmf(
        folder / "unsigned", open_recording(folder / "16.wav", ReadOptions(carrier_hz=take.format.carrier_hz))
    )
    meta.write_text(meta.read_text().replace("cf32_le", "cu16_be"))
    counts.astype(">u2").tofile(meta.with_suffix(".sigmf-data"))


def test_one_real_take_gives_the_same_gestures_in_every_format(tmp_path):
    model = train(open_recordings([data("taps/train")]))
    take = open_recordings([data("taps/mixed")])[0]
    save_in_every_format(tmp_path, take, seconds=30)
    expected = [found for found in gestures(model, take) if found.emitted_s < 28]
    assert len({found.gesture for found in expected}) == 4
    copies = open_recordings([tmp_path], ReadOptions(take.format.sample_rate_hz, take.format.carrier_hz))
    assert len(copies) == 9
    for copy in copies:
        found = gestures(model, copy)[: len(expected)]
        assert [g.gesture for g in found] == [g.gesture for g in expected], copy.name
        assert [g.end_s for g in found] == pytest.approx([g.end_s for g in expected], abs=0.15), copy.name


def test_folders_of_mono_repetitions_train_a_one_channel_model(tmp_path):
    for seed, name in enumerate(["push", "wave"]):
        (tmp_path / name).mkdir()
        soundfile.write(tmp_path / name / "1.wav", perform([name] * 6, seed).samples.real, 1000)
    done = radard("train", tmp_path, "--carrier", "24GHz", "--output", tmp_path / "mono.model")
    assert "one channel" in done.stderr
    soundfile.write(tmp_path / "new.wav", perform(["wave", "push"], 7).samples.real, 1000)
    take = open_recording(tmp_path / "new.wav", ReadOptions(carrier_hz=FORMAT.carrier_hz))
    assert [found.gesture for found in gestures(load_model(tmp_path / "mono.model"), take)] == [
        "wave",
        "push",
    ]
    refusal = radard("replay", take.name, "--carrier", "24e9", "--model", "taps", check=False)
    assert (refusal.returncode, refusal.stdout) == (1, "")
    assert "one channel" in refusal.stderr


def test_a_recording_of_a_lossy_link_replays_as_it_ran(tmp_path):
    model, take = train([perform(["push", "wave"] * 5)]), perform(["push", "wave"] * 3, 3)
    items = [item for block in take.blocks(300) for item in (block[:-1], Gap("a damaged line", 1))]
    live = [found for found in Recogniser(model, FORMAT).run(items) if isinstance(found, Gesture)]
    with SigmfWriter(tmp_path / "lossy", FORMAT) as writer:
        for item in items:
            writer.write(item)
    assert len(live) == 6
    replayed = gestures(model, open_recording(writer.path))
    assert [(g.gesture, g.start_s, g.end_s) for g in replayed] == [
        (g.gesture, g.start_s, g.end_s) for g in live
    ]


@pytest.mark.parametrize(
    "name",
    [
        "batches.csv",
        "wrap.csv",
        "scope.csv",
        "blocks.txt",
        "terminal.log",
        "stale-length.wav",
        "tuples.txt",
        "volts.txt",
        "archive.sigmf.gz",
    ],
)
def test_real_taps_as_other_tools_log_them(name):
    options = ReadOptions(rate_hz=1000 if name.endswith(".txt") else None, carrier_hz=60.5e9)
    recording = open_recording(data("as-logged") / name, options)
    assert (len(recording.samples), recording.breaks) == (9472 if name == "blocks.txt" else 9500, ())
    assert recording.format.sample_rate_hz == pytest.approx(1000, rel=1e-3)
    assert [found.gesture for found in gestures(load_model("taps"), recording)] == ["tap_in"] * 3


def test_a_one_output_sensor_recorded_in_stereo_is_one_channel():
    assert not open_recording(
        data("as-logged/idle-right.wav"), ReadOptions(carrier_hz=60.5e9)
    ).format.quadrature
