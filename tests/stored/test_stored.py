"""Files that each release stored, of synthetic taps. They are never made again: add a folder instead."""

import json
import shutil
from pathlib import Path

import pytest

from radard.recordings.reader import open_recording
from tests.rig.needs import radard

GESTURES = ["tap_in", "tap_out", "double_tap"]


@pytest.fixture(params=sorted(path.name for path in Path(__file__).parent.glob("v*")))
def stored(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / request.param)


def replayed(stored, model):
    output = radard("replay", stored / "take.sigmf-meta", "--model", stored / model, "--json").stdout
    return [json.loads(line)["gesture"] for line in output.splitlines()]


def test_a_recording_opens_with_its_annotations(stored):
    assert [span.label for span in open_recording(stored / "take.sigmf-meta").annotations] == GESTURES


@pytest.mark.parametrize("model", ["knn.model", "cnn.model"])
def test_a_model_still_knows_its_gestures(stored, model):
    assert replayed(stored, model) == GESTURES[:2]


def test_settings_and_teaching_still_work_and_can_be_rebuilt(stored):
    config, taught = ("--config", stored / "radard.toml"), "radard-state/desk/taught.model"
    radard("check", *config)
    assert replayed(stored, taught) == GESTURES
    (stored / taught).unlink()
    radard("gestures", "rebuild", *config)
    assert replayed(stored, taught) == GESTURES
