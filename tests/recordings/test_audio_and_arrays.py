import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording
from radard.stream import StreamFormat
from tests.rig.toy_gestures import perform

IQ = np.random.default_rng(0).integers(-100, 100, (9000, 2)) / 128
SIGNAL = IQ @ [[1], [1j]]
CARRIER = ReadOptions(carrier_hz=24e9)
BOTH = ReadOptions(rate_hz=2000, carrier_hz=24e9)


@pytest.mark.parametrize(
    ("name", "depth", "rate_hz"),
    [
        ("a.wav", "PCM_U8", 1000),
        ("a.WAV", "PCM_16", 44100),
        ("a.wav", "PCM_24", 192_000),
        ("a.wav", "DOUBLE", 12800),
        ("a.flac", "PCM_16", 600),
        ("a.flac", "PCM_24", 48000),
    ],
)
def test_audio_at_any_rate_and_depth(tmp_path, name, depth, rate_hz):
    soundfile.write(tmp_path / name, IQ, rate_hz, depth)
    recording = open_recording(tmp_path / name, CARRIER)
    assert recording.format == StreamFormat(rate_hz, 24e9)
    assert np.array_equal(np.concatenate(list(recording.blocks(777))), SIGNAL)


@pytest.mark.parametrize("mix", [[[1], [0]], [[1, 0], [0, 0]], [[0, 1], [0, 0]], [[1, 1], [0, 0]]])
def test_mono_however_it_was_saved_is_one_channel(tmp_path, mix):
    soundfile.write(tmp_path / "a.wav", IQ @ mix, 8000)
    recording = open_recording(tmp_path / "a.wav", CARRIER)
    assert not recording.format.quadrature
    assert np.array_equal(recording.samples[:], SIGNAL.real)


def test_a_silent_start_does_not_make_a_recording_one_channel(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.pad(IQ, ((200_000, 0), (0, 0))), 8000)
    assert open_recording(tmp_path / "a.wav", CARRIER).format.quadrature


def test_a_wav_from_a_pipe_does_not_know_its_length(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", IQ, 8000)
    content = bytearray(path.read_bytes())
    content[40:44] = (0x8000_0000).to_bytes(4, "little")
    path.write_bytes(content)
    assert np.array_equal(open_recording(path, CARRIER).samples[:], SIGNAL)


@pytest.mark.parametrize("depth", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("stated_bytes", [0, 2400, 2_400_000])
def test_a_wav_whose_recorder_died_is_read_to_its_end(tmp_path, depth, stated_bytes, caplog):
    soundfile.write(path := tmp_path / "a.wav", IQ, 8000, depth)
    content = bytearray(path.read_bytes())
    at = content.index(b"data") + 4
    content[4:8], content[at : at + 4] = (
        n.to_bytes(4, "little") for n in (stated_bytes + at - 4, stated_bytes)
    )
    path.write_bytes(content + b"\x01")
    assert np.array_equal(open_recording(path, CARRIER).samples[:], SIGNAL)
    assert "the 1.1 s that it holds are read" in caplog.text


@pytest.mark.parametrize("tags", [b"LIST\x0c\0\0\0INFOISFT\0\0\0\0", b"TAG".ljust(128)])
def test_tags_after_a_wav_are_no_samples(tmp_path, tags, caplog):
    soundfile.write(path := tmp_path / "a.wav", IQ, 8000)
    path.write_bytes(path.read_bytes() + tags)
    assert np.array_equal(open_recording(path, CARRIER).samples[:], SIGNAL)
    assert not caplog.text


@pytest.mark.parametrize(
    ("mix", "one_channel"),
    [
        ([[1, 0], [0, 0]], True),
        ([[0.03, 1], [0, 0]], True),
        ([[1, 0.95], [0, 0]], True),
        ([[1, 0], [0, 1]], False),
        ([[1, 0.15], [0, 0.25]], False),
    ],
)
def test_an_input_with_only_noise_hum_and_crosstalk_is_no_q(tmp_path, mix, one_channel):
    take = perform(["push", "wave"] * 2).samples.view("f4")
    hum = np.sin(2 * np.pi * 0.05 * np.arange(len(take)))[:, None] * [0.3, 0.29]
    noise = np.random.default_rng(0).normal(0, 0.002, take.shape)
    soundfile.write(tmp_path / "a.wav", 0.3 * take / np.abs(take).max() @ mix + hum + noise, 1000)
    recording = open_recording(tmp_path / "a.wav", CARRIER)
    assert recording.format.quadrature != one_channel
    if one_channel:
        loud = soundfile.read(tmp_path / "a.wav", dtype="float32")[0][:, np.argmax(mix[0])]
        assert np.array_equal(recording.samples[:].real.ravel(), loud)


ARRAYS = {
    "complex": SIGNAL[:, 0],
    "columns": IQ,
    "rows": IQ.T,
    "with time": np.column_stack([np.arange(len(IQ)) / 2000, IQ]),
    "fields": np.rec.fromarrays([IQ[:, 1], IQ[:, 0]], names="q,i"),
}
VARIABLES = {
    "complex": {"iq": SIGNAL, "other": IQ[:, 0], "small": [1, 2, 3]},
    "matrix": {"data": IQ.T, "note": "text"},
    "apart": {"Q": IQ[:, 1], "I": IQ[:, 0]},
    "structure": {"run": {"samples": IQ, "gain": 3}},
}


@pytest.mark.parametrize("form", ARRAYS)
def test_numpy(tmp_path, form):
    np.save(tmp_path / "a.npy", ARRAYS[form])
    assert np.array_equal(open_recording(tmp_path / "a.npy", BOTH).samples[:], SIGNAL)


@pytest.mark.parametrize("form", VARIABLES)
def test_matlab(tmp_path, form):
    savemat(tmp_path / "a.mat", VARIABLES[form] | {"Fs": 2000, "carrier_hz": 24e9}, do_compression=True)
    recording = open_recording(tmp_path / "a.mat")
    assert recording.format == StreamFormat(2000, 24e9)
    assert np.array_equal(recording.samples[:], SIGNAL)


def test_arrays_that_cannot_be_read_name_the_cause(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]), allow_pickle=True)
    np.save(tmp_path / "nan.npy", [1, np.nan, 3])
    np.save(tmp_path / "cube.npy", np.zeros((9, 4, 3)))
    np.save(tmp_path / "none.npy", np.zeros((0, 2)))
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400))
    causes = {
        "objects": "no array of numbers",
        "nan": "1 is NaN",
        "cube": "shape",
        "none": "empty",
        "new": "-v7",
    }
    for path in tmp_path.iterdir():
        with pytest.raises(RadardError, match=causes[path.stem]):
            open_recording(path, BOTH)


SAVERS = {
    "a.flac": lambda path: soundfile.write(path, IQ, 2000),
    "a.npy": lambda path: np.save(path, IQ),
    "a.npz": lambda path: np.savez(path, iq=IQ),
    "a.mat": lambda path: savemat(path, {"iq": IQ}),
}


@pytest.mark.parametrize("name", SAVERS)
@given(kept=st.integers(0, 300) | st.integers(300, 12_000))
def test_a_file_cut_anywhere_is_refused(tmp_path_factory, name, kept):
    SAVERS[name](path := tmp_path_factory.getbasetemp() / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(RadardError, match=r"truncated|empty|damaged"):
        open_recording(path, BOTH)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.npy", "a.wav"])
def test_a_long_recording_is_never_in_memory(tmp_path, name):
    counts = np.resize((IQ * 128).astype("i2"), (12_000_000, 2))
    np.save(tmp_path / name, counts) if name == "a.npy" else soundfile.write(tmp_path / name, counts, 2000)
    lengths = []
    assert peak_bytes(lambda: lengths.extend(map(len, open_recording(tmp_path / name, BOTH).blocks()))) < 7e7
    assert sum(lengths) == len(counts)


@pytest.mark.parametrize("kind", ["numbers", "cells"])
def test_a_small_mat_file_with_a_huge_array_inside_a_structure_is_refused(tmp_path, kind):
    inner = np.zeros((7, 1)) if kind == "numbers" else np.zeros((7, 1), object)
    savemat(path := tmp_path / "a.mat", {"run": {"samples": inner}})
    header, body = path.read_bytes()[:128], path.read_bytes()[128:]
    body = body.replace(struct.pack("<ii", 7, 1), struct.pack("<ii", 300_000_000, 1))
    if kind == "numbers":
        body = body.replace(struct.pack("<II", 9, 56), struct.pack("<II", 9, 2_400_000_000))
    packed = zlib.compress(body)
    path.write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)
    with pytest.raises(RadardError, match="over the limit"):
        open_recording(path, BOTH)


def test_a_crackle_in_one_channel_of_a_still_room_leaves_it_i_and_q(tmp_path):
    still = np.random.default_rng(0).normal(0, 0.001, (20_000, 2))
    still[5050:5150, 0] *= 200
    soundfile.write(tmp_path / "a.wav", still, 1000)
    assert open_recording(tmp_path / "a.wav", CARRIER).format.quadrature
