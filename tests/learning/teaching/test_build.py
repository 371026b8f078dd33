from dataclasses import replace

import numpy as np
import pytest

from radard.learning.teaching.build import build_model, build_with_held_out
from radard.learning.teaching.listener import measure, motions_in_file
from radard.recognition.model import load_model, save_model
from radard.recordings.recording import Recording
from tests.rig.lessons import gestures_in
from tests.rig.toy_gestures import FORMAT, perform, write_model


def examples_of(name, count):
    return [each.labelled(name).recording for each in motions_in_file(perform([name] * count), name, count)]


def test_a_held_out_model_has_not_seen_its_example():
    model, without = build_with_held_out(examples_of("push", 3) + examples_of("wave", 1), None, {}, [0, 3])
    take = perform(["push", "wave"], 9)
    assert gestures_in(take, model) == ["push", "wave"]
    assert [gestures_in(take, each) for each in without] == [["push", "wave"], ["push"]]
    assert build_model([], None, {}) is None


def test_a_gesture_of_either_layer_is_renamed_without_its_examples(tmp_path):
    base = load_model(write_model(tmp_path / "base.model", ("push", "pull")))
    model = build_model(examples_of("wave", 3), base, {"push": "on", "pull": "off"})
    save_model(model.renamed({"on": "zap", "wave": "on"}), tmp_path / "renamed.model")
    renamed = load_model(tmp_path / "renamed.model")
    assert gestures_in(perform(["push", "pull", "wave"], 9), renamed) == ["zap", "off", "on"]


@pytest.mark.parametrize("quadrature", [True, False])
@pytest.mark.parametrize(("peak_mps", "length_s"), [(0.03, 3), (0.2, 1), (-1.0, 0.5)])
def test_the_measured_speed_and_travel_are_the_true_ones(peak_mps, length_s, quadrature):
    times_s = np.arange(round((length_s + 4) * 1000)) / 1000
    path_m = np.cumsum(peak_mps * np.sin(np.pi * np.clip((times_s - 2.5) / length_s, 0, 1))) / 1000
    noise = np.random.default_rng(0).standard_normal((len(times_s), 2)) @ [1, 1j]
    signal = 0.1 * np.exp(4j * np.pi * path_m / FORMAT.wavelength_m) + 0.001 * noise
    samples = (signal if quadrature else signal.real).astype(np.complex64)[:, None]
    found = measure(Recording("x", replace(FORMAT, quadrature=quadrature), samples), 2.5, 2.5 + length_s)
    assert found.peak_speed_mps == pytest.approx(abs(peak_mps), rel=0.25)
    assert found.travel_m == pytest.approx(abs(path_m[-1]), rel=0.3)
    assert found.has_direction == quadrature
    assert (sum(found.outline_mps) < 0) == (quadrature and peak_mps < 0)
    assert found.strength_db > 20
