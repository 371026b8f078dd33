"""Trained networks, as the daemon and the commands use them."""

import json
import subprocess
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from radard.errors import RadardError
from radard.learning.training import TrainOptions, train
from radard.learning.training.examples import collect_examples
from radard.recognition.classify import confidence
from radard.recognition.classify.cnn import DESCRIPTION_PART, NETWORK_PART, describe_network
from radard.recognition.model import Model, load_model, save_model
from radard.recordings.sigmf import write_sigmf
from radard.stream import StreamFormat
from tests.rig.echoes import FORMAT, act, gestures, spaced
from tests.rig.needs import radard

TAUGHT = ["tap_in", "tap_out"]
QUICK = TrainOptions(members=1, steps=20, width=8)
TWO_RECEIVERS = replace(FORMAT, receivers=2)


@pytest.fixture(scope="module")
def model():
    """From three examples of each gesture, and none of anything else."""
    return train([act(spaced(TAUGHT * 3), spread=0.15)], "cnn", TrainOptions(members=2, width=16))


def described(model, **changes):
    description = msgspec.structs.replace(describe_network(model), **changes)
    return Model(model.header, model.parts | {DESCRIPTION_PART: msgspec.json.encode(description)})


def test_taught_gestures_fire_and_a_reach_does_not(model):
    script = spaced(["tap_out", "reach", "tap_in", "withdraw"] * 3)
    assert gestures(model, act(script, seed=5, spread=0.15).samples) == ["tap_out", "tap_in"] * 3


def test_the_network_names_what_the_templates_spot_and_may_veto_it(model):
    samples = act(spaced(TAUGHT)).samples
    assert gestures(model.with_templates(model.templates, classes=TAUGHT[::-1]), samples) == TAUGHT[::-1]
    assert gestures(described(model, threshold=1 - 1e-15), samples) == []


def test_it_runs_on_another_carrier_and_rate(model):
    other = StreamFormat(12800, 35e9)
    assert gestures(model, act(spaced(TAUGHT * 2), other, seed=6).samples, other) == TAUGHT * 2


def test_the_model_is_small_and_holds_its_learning_curves(model, tmp_path):
    save_model(model, tmp_path / "cnn.model")
    assert (tmp_path / "cnn.model").stat().st_size < 2e6
    first, *_, last = describe_network(load_model(tmp_path / "cnn.model")).epochs
    assert last.train_loss < first.train_loss
    assert last.validation_accuracy > 0.9


def test_the_models_own_threshold_sits_where_the_pipeline_accepts(model):
    motion = collect_examples([act(spaced(["tap_in"]))])[0].motion
    probability = confidence(described(model, threshold=0.5).classifier.judge(motion).log_odds)
    at_the_edge = described(model, threshold=probability).classifier.judge(motion)
    assert (at_the_edge.gesture, at_the_edge.log_odds) == ("tap_in", pytest.approx(0, abs=1e-6))


def test_a_damaged_network_is_refused_in_words(model, tmp_path, capfd):
    grid = msgspec.structs.replace(describe_network(model).grid, times=64)
    cut_short = Model(model.header, model.parts | {NETWORK_PART: model.parts[NETWORK_PART][:5000]})
    for damaged in (cut_short, described(model, grid=grid), described(model, temperature=0)):
        save_model(damaged, tmp_path / "bad.model", overwrite=True)
        with pytest.raises(RadardError, match="damaged"):
            load_model(tmp_path / "bad.model")
    assert capfd.readouterr() == ("", "")


def test_running_it_takes_no_torch_and_no_thread_and_leaves_no_telemetry(model, tmp_path):
    save_model(model, tmp_path / "cnn.model")
    script = """
import os, sys
from radard.recognition.model import load_model
threads = os.listdir("/proc/self/task")
load_model("cnn.model")
print(os.listdir("/proc/self/task") == threads, os.environ["ORT_DISABLE_TELEMETRY"], "torch" in sys.modules)
"""
    environment = {"HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.split() == ["True", "1", "False"]
    assert [path.name for path in tmp_path.iterdir()] == ["cnn.model"]


def test_the_seed_decides_the_model_even_with_one_example():
    take = act(spaced(["tap_in"]))
    first, again, other = (train([take], "cnn", replace(QUICK, seed=seed)).parts for seed in (1, 1, 2))
    assert first == again != other


def test_the_papers_network_trains_and_runs_from_the_command_line(tmp_path):
    take = write_sigmf(tmp_path / "take", act(spaced(TAUGHT * 40), TWO_RECEIVERS, spread=0.15))
    output = tmp_path / "paper.model"
    radard(
        "train",
        take,
        "--method",
        "cnn",
        "--architecture",
        "paper",
        "--input-size",
        "24x16",
        "--output",
        output,
    )
    description = describe_network(load_model(output))
    assert (description.architecture, description.grid.speeds, description.grid.times) == ("paper", 24, 16)
    assert description.epochs[-1].validation_accuracy == 1
    lines = radard("classify", take, "--model", output, "--json").stdout.splitlines()
    assert [json.loads(line)["gesture"] for line in lines] == TAUGHT * 40


@pytest.mark.parametrize(
    "wrong",
    [{"steps": 0}, {"seed": -1}, {"input_size": (8, 32)}, {"input_size": (1000, 1000)}, {"variety": 3}],
)
def test_options_out_of_range_are_refused(wrong):
    with pytest.raises(RadardError, match="must be from"):
        TrainOptions(**wrong)


def test_gestures_that_differ_only_between_the_receivers_are_told_apart():
    def swept(way, seed):
        """Taps during which the second receiver's phase turns one way against the first's."""
        take = act(spaced(["tap_in"] * 4), TWO_RECEIVERS, seed, spread=0.15)
        turn = np.zeros(take.samples.shape)
        for span in take.annotations:
            turn[span.start : span.stop, 1] = way * 6 / (span.stop - span.start)
        samples = (take.samples - take.samples[0]) * np.exp(1j * turn.cumsum(axis=0))
        annotations = tuple(replace(span, label=f"way{way}") for span in take.annotations)
        return replace(take, samples=samples.astype(np.complex64), annotations=annotations)

    model = train([swept(1, 0), swept(-1, 0)], "cnn", TrainOptions(members=1, width=16))
    for way in (1, -1):
        assert gestures(model, swept(way, 9).samples, TWO_RECEIVERS) == [f"way{way}"] * 4


@pytest.mark.parametrize(("quadrature", "transform"), [(False, "stft"), (True, "wavelet")])
def test_one_channel_and_wavelets_train_too(quadrature, transform):
    stream, labels = replace(FORMAT, quadrature=quadrature), ["tap_in", "double_tap"]
    options = TrainOptions(transform=transform, members=1, width=16)
    model = train([act(spaced(labels * 4), stream, spread=0.15)], "cnn", options)
    assert gestures(model, act(spaced(labels * 2), stream, seed=3, spread=0.1).samples, stream) == labels * 2
