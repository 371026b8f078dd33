import json
import shutil
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording
from radard.recordings.recording import Annotation, Recording
from radard.recordings.sigmf import SigmfWriter, write_sigmf
from radard.stream import Gap, StreamFormat

FORMAT = StreamFormat(1000, 24e9)


def noise(count, receivers=1):
    return np.random.default_rng(0).normal(0, 0.1, (count, 2 * receivers)).astype("f4").view("c8")


def foreign(folder, data, annotations=(), captures=None, **facts):
    """A pair as another program writes it."""
    facts = {"datatype": "cf32_le", "version": "1.0.0", "sample_rate": 1000} | facts
    meta = {
        "global": {f"core:{key}": value for key, value in facts.items()},
        "captures": captures or [{"core:sample_start": 0, "core:frequency": 24e9}],
        "annotations": [{f"core:{key}": value for key, value in span.items()} for span in annotations],
    }
    (folder / "x.sigmf-data").write_bytes(data)
    (folder / "x.sigmf-meta").write_text(json.dumps(meta))
    return folder / "x.sigmf-meta"


@pytest.mark.parametrize("receivers", [1, 2])
@pytest.mark.parametrize("quadrature", [True, False])
def test_what_we_write_is_valid_sigmf_and_reads_back(tmp_path, receivers, quadrature):
    samples = noise(500, receivers) if quadrature else noise(500, receivers).real.astype("c8")
    spans = (Annotation(5, 50, "grüß"), Annotation(60, 400, several=True))
    stream_format = StreamFormat(600, 5.8e9, receivers, quadrature)
    path = write_sigmf(
        tmp_path / "take.1", Recording("", stream_format, samples, spans, (100,), "a note", {"person": "1"})
    )
    theirs = sigmf.fromfile(path)
    theirs.validate()
    assert json.loads(path.read_text())["global"]["core:num_channels"] == receivers
    assert np.array_equal(theirs.read_samples().reshape(samples.shape), samples)
    for name in ("take.1", "take.1.sigmf-meta", "take.1.sigmf-data"):
        ours = open_recording(tmp_path / name)
        assert (ours.format, ours.annotations, ours.breaks) == (stream_format, spans, (100,))
        assert (ours.description, ours.tags) == ("a note", {"person": "1"})
        assert np.array_equal(ours.samples[:], samples)


def test_a_recording_is_replaced_only_when_asked(tmp_path):
    path = write_sigmf(tmp_path / "x", Recording("", FORMAT, noise(10)))
    with pytest.raises(RadardError, match="--force"):
        write_sigmf(path, Recording("", FORMAT, noise(20)))
    with pytest.raises(RadardError, match="--force"):
        SigmfWriter(path, FORMAT)
    assert len(open_recording(path).samples) == 10
    write_sigmf(path, Recording("", FORMAT, noise(20)), overwrite=True)
    assert len(open_recording(path).samples) == 20


def test_gaps_become_captures(tmp_path):
    with SigmfWriter(tmp_path / "x", FORMAT) as writer:
        for item in (Gap("early", 9), noise(10), Gap("a", 5), Gap("b", 2), noise(10), Gap("c"), noise(5)):
            writer.write(item)
        writer.annotate([Annotation(2, 8, "tap")])
        writer.write(Gap("d"))
        writer.write(noise(5))
        writer.write(Gap("late"))
    theirs = sigmf.fromfile(writer.path)
    theirs.validate()
    assert [capture["core:global_index"] for capture in theirs.get_captures()] == [0, 17, 27, 32]
    ours = open_recording(writer.path)
    assert (ours.breaks, ours.annotations) == ((20, 25), (Annotation(2, 8, "tap"),))
    assert outline(ours.blocks()) == [10, -7, 10, 0, 5, 0, 5]


def outline(items):
    return [-item.lost_samples if isinstance(item, Gap) else len(item) for item in items]


def test_a_recording_gives_back_the_gaps_of_its_stream_and_their_time(tmp_path):
    items = [noise(10), Gap("a", 1), noise(20), Gap("b", 500), noise(30), Gap("c", 2), Gap("d"), noise(40)]
    made = Recording.from_blocks("", FORMAT, [Gap("early", 3), *items, Gap("late", 3)])
    with SigmfWriter(tmp_path / "live", FORMAT) as writer:
        for item in items:
            writer.write(item)
    for recording in (made, open_recording(writer.path), open_recording(write_sigmf(tmp_path / "x", made))):
        assert outline(recording.blocks()) == outline(items)
        assert recording.breaks == (30, 60)
        assert [recording.time_s(index) for index in (9, 10, 30, 99)] == [0.009, 0.011, 0.531, 0.602]
        assert [recording.index_at(s) for s in (0.009, 0.011, 0.2, 0.531, 0.602)] == [9, 10, 30, 30, 99]
        assert outline(recording.cut(10, 70).blocks()) == [20, -500, 30, -2, 0, 10]


def test_a_recording_that_is_still_being_written_is_never_replaced(tmp_path):
    with SigmfWriter(tmp_path / "x", FORMAT) as writer:
        writer.write(noise(10))
        with pytest.raises(RadardError, match="still being recorded"):
            SigmfWriter(tmp_path / "x", FORMAT, overwrite=True)
        with pytest.raises(RadardError, match="still being recorded"):
            write_sigmf(tmp_path / "x", Recording("", FORMAT, noise(20)), overwrite=True)
        assert np.array_equal(open_recording(writer.path).samples[:], noise(10))
    with SigmfWriter(tmp_path / "x", FORMAT, overwrite=True) as writer:
        writer.write(noise(3))
    assert len(open_recording(writer.path).samples) == 3


def test_a_writer_that_got_nothing_leaves_nothing(tmp_path):
    SigmfWriter(tmp_path / "x", FORMAT).close()
    assert not list(tmp_path.iterdir())


RECORDER = """
import os, resource, signal, sys
from pathlib import Path
import numpy as np
from radard.errors import RadardError
from radard.recordings.sigmf import SigmfWriter
from radard.stream import Gap, StreamFormat
writer, block = SigmfWriter(Path(sys.argv[1]), StreamFormat(1000, 24e9)), int(sys.argv[2])
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]),) * 2)
try:
    for _ in range(100):
        writer.write((np.arange(block) + writer.samples_written).reshape(-1, 1) * np.complex64(1 + 2j))
        writer.write(Gap("test"))
except RadardError as error:
    print(error, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize(
    ("block", "room_bytes"),
    [(100, 10**6), (100, 4321), (2, 4321)],
    ids=["kill", "full data", "full metadata"],
)
def test_what_was_written_opens_after_a_kill_or_a_full_disk(tmp_path, block, room_bytes):
    command = [sys.executable, "-c", RECORDER, tmp_path / "x", str(block), str(room_bytes)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert ("are saved" in done.stdout) == (room_bytes < 10**6)
    recording = open_recording(tmp_path / "x")
    length = len(recording.samples)
    assert length == 10_000 if room_bytes == 10**6 else length >= 5 * block
    assert np.array_equal(recording.samples[:].ravel(), np.arange(length) * (1 + 2j))
    assert recording.breaks == tuple(range(block, length, block))


@pytest.mark.parametrize(
    ("datatype", "stored"),
    [
        ("cf64_be", np.array([0.5, -0.25, 0, 0.125], ">f8")),
        ("ci32_le", np.array([2**30, -(2**29), 0, 2**28], "<i4")),
        ("ci16_le", np.array([16384, -8192, 0, 4096], "<i2")),
        ("cu16_be", np.array([49152, 24576, 32768, 36864], ">u2")),
        ("ci8", np.array([64, -32, 0, 16], "i1")),
        ("cu8", np.array([192, 96, 128, 144], "u1")),
        ("ri16_le", np.array([16384, -8192, 0, 4096], "<i2")),
    ],
)
def test_sample_types(tmp_path, datatype, stored):
    path = foreign(tmp_path, stored.tobytes(), datatype=datatype, num_channels=1 + (datatype[0] == "r"))
    assert open_recording(path).samples[:].tolist() == [[0.5 - 0.25j], [0.125j]]


def test_annotations_keep_their_order_and_count_from_the_offset(tmp_path):
    spans = [{"sample_start": 1050, "sample_count": 10, "label": "b"}, {"sample_start": 1010}]
    captures = [{"core:sample_start": start, "core:frequency": 24e9} for start in (1000, 1040, 5000)]
    recording = open_recording(foreign(tmp_path, noise(100).tobytes(), spans, captures, offset=1000))
    assert recording.annotations == (Annotation(50, 60, "b"), Annotation(10, 40))
    assert recording.breaks == (40,)


@pytest.mark.parametrize(
    ("packing", "suffix"), [("tar", ""), ("gztar", ".gz"), ("xztar", ".xz"), ("zip", ".zip")]
)
def test_an_archive(tmp_path, packing, suffix):
    (tmp_path / "all").mkdir()
    foreign(tmp_path / "all", noise(5000).tobytes())
    path = tmp_path / f"all.sigmf{suffix}"
    shutil.move(shutil.make_archive(tmp_path / "packed", packing, tmp_path, "all"), path)
    (tmp_path / "all.labels.txt").write_text("0.1\t0.2\ttap\n")
    recording = open_recording(path)
    assert np.array_equal(np.concatenate(list(recording.blocks(777))), noise(5000))
    assert recording.annotations == (Annotation(100, 200, "tap"),)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(RadardError, match="truncated"):
        open_recording(path)


def test_options_supply_only_what_the_file_lacks(tmp_path, caplog):
    path = foreign(tmp_path, noise(9).tobytes(), captures=[{"core:sample_start": 0}])
    with pytest.raises(RadardError, match="--carrier"):
        open_recording(path)
    assert open_recording(path, ReadOptions(rate_hz=4000, carrier_hz=1e10)).format == StreamFormat(1000, 1e10)
    assert "4000 Hz is not used" in caplog.text


@pytest.mark.parametrize(
    ("data", "more", "cause"),
    [
        (b"", {}, "empty"),
        (noise(9).tobytes()[:-3], {}, "truncated"),
        (noise(9).tobytes(), {"annotations": [{"sample_start": 5, "sample_count": 900}]}, "truncated"),
        (np.array([1, 2, np.nan], "c8").tobytes(), {}, "sample 2 is NaN"),
        (np.array([1, 1e30j], "c8").tobytes(), {}, r"sample 1 is 1e\+30"),
        (noise(9).tobytes(), {"datatype": "cf24_le"}, "cf24_le"),
        (noise(9).tobytes(), {"num_channels": 3}, "--columns"),
        (noise(9).tobytes(), {"sample_rate": "fast"}, "core:sample_rate"),
    ],
    ids=range(8),
)
def test_bad_recordings_name_the_cause(tmp_path, data, more, cause):
    with pytest.raises(RadardError, match=rf"^\S+x.sigmf-meta: [^/]*{cause}"):
        open_recording(foreign(tmp_path, data, **more))


def test_a_newer_format_and_a_missing_half_are_refused(tmp_path):
    path = write_sigmf(tmp_path / "x", Recording("", FORMAT, noise(10)))
    path.with_suffix(".sigmf-data").unlink()
    with pytest.raises(RadardError, match=r"x\.sigmf-data, is missing"):
        open_recording(path)
    path.write_text(path.read_text().replace('format_version":1', 'format_version":2'))
    with pytest.raises(RadardError, match="upgrade"):
        open_recording(path)


def test_reading_takes_memory_for_one_block_only(tmp_path):
    path = foreign(tmp_path, noise(10).tobytes())
    with path.with_suffix(".sigmf-data").open("ab") as file:
        file.truncate(8 * 3_600_000)
    tracemalloc.start()
    assert sum(map(len, open_recording(path).blocks())) == 3_600_000
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3e6


ANY_JSON = st.none() | st.integers() | st.floats() | st.text(max_size=9) | st.lists(st.integers(), max_size=2)
FACTS = ["datatype", "sample_rate", "num_channels", "offset", "trailing_bytes", "dataset"]


@given(
    st.dictionaries(st.sampled_from(FACTS), ANY_JSON, max_size=1),
    st.lists(
        st.dictionaries(st.sampled_from(["sample_start", "sample_count", "label"]), ANY_JSON), max_size=2
    ),
)
def test_any_metadata_is_read_or_refused(tmp_path_factory, facts, spans):
    try:
        recording = open_recording(
            foreign(tmp_path_factory.mktemp("any"), noise(60).tobytes(), spans, **facts)
        )
    except RadardError:
        return
    assert all(0 <= a.start < a.stop <= len(recording.samples[:]) for a in recording.annotations)
