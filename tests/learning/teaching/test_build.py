from dataclasses import replace

import numpy as np
import pytest

from radard.learning.teaching import build
from radard.learning.teaching.build import build_model, build_with_held_out
from radard.learning.teaching.listener import measure, motions_in_file
from radard.learning.training.negatives import MEANT, find_near_misses
from radard.recognition.model import load_model, save_model
from radard.recordings.recording import Recording
from tests.rig.lessons import gestures_in, taps_take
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


def test_only_a_gesture_whose_examples_changed_is_learned_again(monkeypatch):
    pushes, waves = examples_of("push", 3), examples_of("wave", 4)
    earlier, afresh = (build_model(pushes + each, None, {}) for each in (waves[:3], waves))
    read, collect = [], build.collect_examples
    monkeypatch.setattr(
        build, "collect_examples", lambda takes, *rest: read.extend(takes) or collect(takes, *rest)
    )
    model, _ = build_with_held_out(pushes + waves, None, {}, (), earlier.renamed({"push": "shove"}))
    assert len(read) == len(waves)
    assert model.parts == afresh.parts


def real_examples(name, label):
    return [each.labelled(label).recording for each in motions_in_file(taps_take(name), name, 6)[1:]]


def test_a_forgotten_gesture_sets_off_no_other_and_can_be_taught_under_a_new_name():
    base, take = load_model("taps"), taps_take("double_tap")
    others = {label: label for label in base.labels if label != "double_tap"}
    assert len(gestures_in(take, build_model([], base, others))) <= 2
    heard = gestures_in(take, build_model(real_examples("double_tap", "help"), base, others))
    assert heard.count("help") >= 0.9 * len(take.annotations)


@pytest.mark.parametrize("name", ["tap_in", "wiggle"])
def test_a_shipped_gesture_gives_way_to_the_same_motion_taught_under_another_name(name):
    base, take = load_model("taps"), taps_take(name)
    model = build_model(real_examples(name, "help"), base, {label: label for label in base.labels})
    heard = gestures_in(take, model)
    assert heard.count(name) <= 0.05 * len(take.annotations)
    assert heard.count("help") >= 0.8 * len(take.annotations)


def test_the_room_raises_the_score_that_a_gesture_needs_and_adds_no_template():
    lesson, misses = examples_of("push", 5), []
    model = build_model(lesson, None, {})
    # Ever fainter pushes, some of which only just pass.
    for number, strength in enumerate(np.geomspace(0.2, 0.004, 40)):
        take = perform(["push"], number, rest_s=1.5, spread=0.3)
        noise = perform([], number + 100, lead_in_s=5).samples[: len(take.samples)]
        room = replace(take, samples=(strength * take.samples + noise).astype(np.complex64), annotations=())
        misses += [room for each in find_near_misses(model, [room])[:1] if 0 < each.log_odds < MEANT]
    learned = build_model(lesson + misses, None, {})
    assert any(gestures_in(each, model) for each in misses)
    assert not any(gestures_in(each, learned) for each in misses)
    assert len(learned.templates) == len(model.templates)
    assert gestures_in(perform(["push"] * 5, 9, rest_s=1.5), learned) == ["push"] * 5
