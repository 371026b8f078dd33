import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.recordings.reader import ReadOptions, open_recording, open_recordings
from radard.recordings.recording import Annotation

IQ = np.random.default_rng(0).uniform(-0.5, 0.5, (3000, 2))
CARRIER = ReadOptions(carrier_hz=24e9)
AUDACITY = "0.500000\t1.250000\tlamp on\n\\\t10.0\t90.0\n2.000000\t2.500000\tgrüß\n"
SPANS = (Annotation(500, 1250, "lamp on"), Annotation(2000, 2500, "grüß"))


def take(path, labels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, IQ, 1000)
    if labels is not None:
        path.with_suffix(".txt").write_bytes(labels if isinstance(labels, bytes) else labels.encode())
    return path


def labels_of(*paths, need_labels=False, **options):
    recordings = open_recordings(paths, ReadOptions(1000, 24e9, **options), need_labels=need_labels)
    return [[annotation.label for annotation in recording.annotations] for recording in recordings]


@pytest.mark.parametrize(
    "text",
    [
        AUDACITY,
        "\ufeff" + AUDACITY.replace("\n", "\r\n\r\n").replace(".", ","),
        "My labels\nStart;End;Label\n0,5;1,25;lamp on \n;;\n2;2,5;gru\u0308ß\n",
        ',0.5,1.25,"lamp on",\n,2,2.5,grüß,',
        "0.5 1.25 lamp on\n2 2.5 grüß",
    ],
)
def test_a_label_file_as_it_is_saved(tmp_path, text):
    assert open_recording(take(tmp_path / "a.wav", text), CARRIER).annotations == SPANS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1\t1\ttap", "line 1 spans no samples"),
        ("1\t2\ttap\n8\t9\ttap", "line 2 lies past the last sample"),
        ("#N/A\t1\ttap\n1\t2\ttap", "line 1 is not a start"),
        ("1\t2\ttap\x00", "control character"),
        ("recorded at home", "rename it"),
        (AUDACITY.encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_label_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(RadardError, match=rf"label file \S+a.txt: .*{cause}"):
        open_recording(take(tmp_path / "a.wav", text), CARRIER)


@given(st.text('0123.,;\t\n-e\\" x', max_size=30))
def test_any_label_file_is_read_or_refused(tmp_path_factory, text):
    try:
        recording = open_recording(take(tmp_path_factory.getbasetemp() / "any.wav", text), CARRIER)
    except RadardError:
        return
    assert all(0 <= a.start < a.stop <= len(IQ) for a in recording.annotations)


def test_a_folder_holds_recordings_labels_and_other_things(tmp_path):
    take(tmp_path / "a.wav", AUDACITY)
    take(tmp_path / "b.wav")
    np.savetxt(tmp_path / "b.txt", IQ)
    (tmp_path / "b.labels.txt").write_text("1\t2\tLamp On\n")
    for name in ("README.txt", "._a.wav", "photo.png"):
        (tmp_path / name).write_text("Recorded with an HB100.\n")
    assert labels_of(tmp_path, tmp_path / "a.wav") == [["Lamp On", "grüß"], ["Lamp On"], ["Lamp On"]]


def test_labels_from_a_named_file(tmp_path):
    (labels := tmp_path / "Label 1.txt").write_text(AUDACITY, "utf-8")
    assert labels_of(take(tmp_path / "a.wav"), labels=labels) == [["lamp on", "grüß"]]
    with pytest.raises(RadardError, match="one recording"):
        labels_of(tmp_path / "a.wav", take(tmp_path / "b.wav"), labels=labels)


def test_folders_name_their_recordings_unless_labels_say_otherwise(tmp_path):
    push, _ = take(tmp_path / "set/push/1.wav"), take(tmp_path / "set/wave/1.wav")
    spans = [recording.annotations for recording in open_recordings([tmp_path / "set"], CARRIER)]
    assert spans == [(Annotation(0, 3000, name, several=True),) for name in ("push", "wave")]
    assert labels_of(tmp_path / "set", folder_labels=False) == [[], []]
    assert labels_of(push.parent) == [[]]
    assert labels_of(push.parent, need_labels=True) == [["push"]]
    marked = take(tmp_path / "marked/1.wav", "1\t2\ttap")
    assert labels_of(marked, push, need_labels=True) == [["tap"], []]
    assert labels_of(marked, push, folder_labels=True) == [["tap"], ["push"]]


def test_paths_that_hold_no_recording(tmp_path):
    (tmp_path / "a.xlsx").write_text("x")
    for path, cause in [("", "no recordings"), ("a.xlsx", "save it as"), ("b.wav", "no such file")]:
        with pytest.raises(RadardError, match=cause):
            open_recordings([tmp_path / path])
