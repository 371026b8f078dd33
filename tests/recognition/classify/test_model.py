import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.errors import RadardError
from radard.recognition.model import load_model, save_model


@pytest.fixture(scope="module")
def saved(tap_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "taps.model"
    save_model(tap_model, path)
    return path


def rewritten(saved, path, **changes):
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(
                name, json.dumps(json.loads(content) | changes) if name == "model.json" else content
            )
    return path


def test_a_model_comes_back_whole(tap_model, saved):
    assert load_model(saved) == tap_model


def test_a_model_is_not_overwritten_unasked(tap_model, saved):
    with pytest.raises(RadardError, match="already exists"):
        save_model(tap_model, saved)
    assert [path.name for path in saved.parent.iterdir()] == [saved.name]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format_version": 99, "method": "new"}, "newer than this radard"),
        ({"method": "pickle"}, "not a radard model"),
        ({"labels": ["one"]}, "do not match its gestures"),
        ({"format_version": 2}, "pause_s"),
    ],
)
def test_a_wrong_header_is_named(saved, tmp_path, changes, words):
    with pytest.raises(RadardError, match=words):
        load_model(rewritten(saved, tmp_path / "wrong.model", **changes))


def test_a_missing_model_lists_the_shipped_ones():
    with pytest.raises(RadardError, match="hand, shapes, taps"):
        load_model("tapz")


@given(st.floats(0, 0.999), st.binary(max_size=8), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed(tap_model, saved, tmp_path_factory, where, junk, truncated):
    content = saved.read_bytes()
    # The directory at the end of a zip is where a reader is easiest to mislead.
    at = len(content) - 1 - int(where**4 * len(content))
    path = tmp_path_factory.mktemp("damaged") / "damaged.model"
    path.write_bytes(content[:at] + junk + (b"" if truncated else content[at + len(junk) :]))
    try:
        outcome = load_model(path)
    except RadardError as error:
        outcome = str(error)
    assert outcome == tap_model or str(path) in outcome


@pytest.mark.parametrize("claimed", [False, True])
def test_a_small_file_cannot_unpack_to_a_huge_array(tap_model, tmp_path, claimed):
    with (
        zipfile.ZipFile(part := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("texture.npy", "w") as file,
    ):
        shape = (10**11 if claimed else 100 << 20,)
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        file.write(bytes(0 if claimed else shape[0]))
    save_model(
        replace(tap_model, parts=tap_model.parts | {"templates.npz": part.getvalue()}), tmp_path / "bomb"
    )
    with pytest.raises(RadardError, match="damaged" if claimed else "unpack to more than"):
        load_model(tmp_path / "bomb")
