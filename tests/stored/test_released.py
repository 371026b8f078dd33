"""Models of formats 1 and 2, as today's code handles them."""

import zipfile
from pathlib import Path

import pytest

from radard.errors import RadardError
from radard.events import Gesture
from radard.recognition.arrays import read_arrays, write_arrays
from radard.recognition.model import load_model, save_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording

HERE = Path(__file__).parent
TAUGHT = "radard-state/desk/taught.model"


def replayed(model, block_samples=1 << 16):
    take = open_recording(HERE / "v2/take.sigmf-meta")
    findings = Recogniser(model, take.format).run(take.blocks(block_samples))
    return [(each.gesture, round(each.emitted_s, 3)) for each in findings if isinstance(each, Gesture)]


@pytest.mark.parametrize("name", ["v1/knn.model", "v2/cnn.model", f"v2/{TAUGHT}"])
def test_it_can_be_renamed_and_saved_again(name, tmp_path):
    model, names = load_model(HERE / name), {"tap_in": "tap_out", "tap_out": "lamp", "double_tap": "none"}
    save_model(model.renamed(names), tmp_path / "again.model")
    again = load_model(tmp_path / "again.model")
    assert again.labels == ("lamp", "tap_out")
    assert replayed(again, 97) == [(names[old], at_s) for old, at_s in replayed(model)[:2]]


def test_a_gesture_stays_off_at_a_carrier_at_which_the_model_had_it_off(tmp_path):
    def switch_off(content):
        return content.replace(b'"off_below_hz": {}', b'"off_below_hz": {"tap_in": 1e12}')

    model = load_model(altered(HERE / "v2/knn.model", "model.json", switch_off, tmp_path))
    assert [name for name, _ in replayed(model)] == ["tap_out"]


def altered(source, part, change, folder):
    with zipfile.ZipFile(source) as whole, zipfile.ZipFile(folder / "altered.model", "w") as copy:
        for name in whole.namelist():
            if content := change(whole.read(name)) if name == part else whole.read(name):
                copy.writestr(name, content)
    return folder / "altered.model"


def emptied(name):
    return lambda content: write_arrays((arrays := read_arrays(content)) | {name: arrays[name][:0]})


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("encoder.onnx", lambda content: content[:5000]),
        ("encoder.onnx", lambda _: None),
        ("base/model.json", lambda _: None),
        ("names.json", lambda _: b'{"tap_in": "other"}'),
        ("finder.npz", emptied("biases1")),
        ("own/points.npz", emptied("limits")),
        ("own/points.npz", emptied("points")),
        ("base/examples.npz", emptied("sizes")),
        ("mistakes.npz", lambda content: write_arrays(read_arrays(content) | {"points": [[1.0]]})),
    ],
)
def test_damage_is_reported_as_it_loads(part, change, tmp_path):
    with pytest.raises(RadardError, match=r"altered\.model(: the network does not load| is damaged)"):
        load_model(altered(HERE / "v2" / TAUGHT, part, change, tmp_path))
