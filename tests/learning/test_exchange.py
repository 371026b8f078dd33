import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from radard.recordings.sigmf import write_sigmf
from tests.rig.needs import radard
from tests.rig.toy_gestures import perform


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    take = write_sigmf(folder / "take", perform(["push", "pull", "wave"] * 8, spread=0.2))
    radard("features", take, "--output", folder / "features.npz")
    return take, dict(np.load(folder / "features.npz"))


def linear_network(path, arrays, outputs=4, shape=None, last="Identity", **saving):
    """Least squares on the exported features, as someone else's tool might train it."""
    rows = arrays["features"].reshape(len(arrays["classes"]), -1)
    weights = np.linalg.lstsq(rows, 10 * np.eye(4)[arrays["classes"]] - 5)[0][:, :outputs].astype(np.float32)
    steps = [("Flatten", ["x"], ["row"]), ("MatMul", ["row", "weights"], ["z"])]
    steps.append((last, ["z"], ["y"]))
    given = helper.make_tensor_value_info("x", 1, ["batch", *(shape or arrays["features"].shape[1:])])
    graph = helper.make_graph(
        [helper.make_node(*step) for step in steps],
        "linear",
        [given],
        [helper.make_tensor_value_info("y", 1, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path, **saving
    )
    return path


@pytest.mark.parametrize("last", ["Identity", "Softmax", "Sigmoid"])
def test_a_network_trained_on_the_features_runs_as_a_model(exported, tmp_path, last):
    take, arrays = exported
    assert arrays["class_names"].tolist() == ["pull", "push", "wave", "none"]
    assert arrays["features"].shape[1:] == (38, 51)
    network = linear_network(tmp_path / "own.onnx", arrays, last=last)
    assert "100%" in radard("import", network, take, "--output", tmp_path / "own.model").stderr
    later = write_sigmf(tmp_path / "later", perform(["wave", "push", "pull"], 5))
    events = radard("replay", later, "--model", tmp_path / "own.model", "--json").stdout.splitlines()
    assert [json.loads(line)["gesture"] for line in events] == ["wave", "push", "pull"]
    assert (
        "--force" in radard("import", network, take, "--output", tmp_path / "own.model", check=False).stderr
    )


@pytest.mark.parametrize(
    ("flaw", "words"),
    [
        ({"outputs": 3}, "has 3 outputs; radard expects 4, in the order pull, push, wave, none"),
        ({"shape": (51, 38)}, "radard gives it float32 features of shape [1, 38, 51]"),
        ({"save_as_external_data": True}, "with its weights inside"),
    ],
)
def test_a_network_that_does_not_fit_is_told_what_was_expected(exported, tmp_path, flaw, words):
    network = linear_network(tmp_path / "own.onnx", exported[1], **flaw)
    refused = radard("import", network, exported[0], "--output", "own.model", check=False, cwd=tmp_path)
    assert words in refused.stderr
    assert not (tmp_path / "own.model").exists()
    assert "radard import" in radard("replay", exported[0], "--model", network, check=False).stderr
