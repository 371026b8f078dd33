import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording
from radard.stream import StreamFormat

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
    "a.wav": lambda path: soundfile.write(path, IQ, 2000),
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
