"""The commands that work flat out, each as a whole process, on new simulated gestures."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import soundfile

from radard.recognition.classify.features import EXCHANGE_GRID, columns, rows
from radard.recordings.reader import open_recording
from radard.simulator import VOCABULARIES
from tests.rig.needs import RADARD

from .measuring import Bench, Cost, Row, growth_rows, run_command

GESTURES = 50
PEOPLE = 4
SEED = 77
PLAIN = "`evaluate`"
CURVE = "`evaluate --curve`"


def simulate(path: Path, times: int, people: int = PEOPLE) -> Cost:
    options = ["--count", GESTURES * times, "--people", people, "--seed", SEED]
    return run_command([*RADARD, "simulate", "hand", *options, "--output", path])


def on_recordings(bench: Bench) -> Iterator[Row]:
    curves = []

    def measure(folder: Path, times: int) -> dict[str, Cost]:
        takes, take, model = folder / "takes", folder / "take.sigmf-meta", ["--model", "hand"]
        costs = {"`simulate`": simulate(takes, times)}
        simulate(take, times, people=1)
        facts = _save_as_logged(take)
        costs |= _run(
            {
                "`replay`": ["replay", take, *model],
                "`replay --windows`": ["replay", take, *model, "--windows"],
                "`replay --dial`": ["replay", take, *model, "--dial", "rotate"],
                "`replay` of a WAV": ["replay", take.with_name("logged.wav"), *model, *facts],
                "`replay` of a CSV at 1.6 kHz": [
                    "replay",
                    take.with_name("logged.csv"),
                    *model,
                    *facts,
                    "--rate",
                    1600,
                ],
                "`classify`": ["classify", take, *model],
                "`label`": ["label", take, "--output", folder / "labels.txt"],
                "`plot`": ["plot", take, *model, "--output", folder / "take.png"],
                "`train`": ["train", takes, "--output", folder / "taught.model"],
                "`train --method knn`": ["train", takes, "--method", "knn", "--output", folder / "knn.model"],
                "`replay` with that model": ["replay", take, "--model", folder / "knn.model"],
                "`models`": ["models", folder / "knn.model"],
                PLAIN: ["evaluate", takes, *model],
                CURVE: ["evaluate", takes, *model, "--curve"],
                "`evaluate --clips`": ["evaluate", takes, *model, "--clips"],
                "`evaluate --hold-out person`": ["evaluate", takes, "--hold-out", "person"],
                "`features`": ["features", takes, "--output", folder / "features.npz"],
            }
        )
        curves.append(costs[CURVE].cpu_s / costs[PLAIN].cpu_s)
        return costs

    yield from growth_rows(measure, bench)
    yield Row(f"{CURVE} against {PLAIN}, by CPU time", f"{max(curves):.2f} times", "1.5", max(curves) <= 1.5)


def with_networks(bench: Bench) -> Iterator[Row]:
    def measure(folder: Path, times: int) -> dict[str, Cost]:
        simulate(takes := folder / "takes", times)
        network = _untrained_network(folder / "own.onnx")
        train = ["train", takes, "--method", "cnn", "--output"]
        return _run(
            {
                "`train --method cnn`": [*train, folder / "cnn.model"],
                "`evaluate` with that model": ["evaluate", takes, "--model", folder / "cnn.model"],
                "The paper's CNN, one epoch": [
                    *train,
                    folder / "paper.model",
                    "--architecture",
                    "paper",
                    "--epochs",
                    1,
                ],
                "`import`": ["import", network, takes, "--output", folder / "own.model"],
            }
        )

    return growth_rows(measure, bench)


def study(bench: Bench) -> Iterator[Row]:
    def measure(folder: Path, times: int) -> dict[str, Cost]:
        simulate(takes := folder / "takes", times)
        return _run({"`study --report`": ["study", takes, "--report", folder / "study.html"]})

    return growth_rows(measure, bench)


def _run(commands: Mapping[str, Sequence[object]]) -> dict[str, Cost]:
    return {name: run_command([*RADARD, *command]) for name, command in commands.items()}


def _save_as_logged(take: Path) -> list[object]:
    """Writes logged.wav and logged.csv beside it, and gives the options that both need."""
    recording = open_recording(take)
    channels, rate_hz = recording.samples[:].view(np.float32), round(recording.format.sample_rate_hz)
    soundfile.write(take.with_name("logged.wav"), channels, rate_hz)
    np.savetxt(take.with_name("logged.csv"), channels[:: rate_hz // 1600] * 2**15, "%d", ",")
    return ["--carrier", recording.format.carrier_hz]


def _untrained_network(path: Path) -> Path:
    import torch

    shape, classes = (rows(EXCHANGE_GRID), columns(EXCHANGE_GRID, 1)), len(VOCABULARIES["hand"].labels) + 1
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(shape[0] * shape[1], classes))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), (torch.zeros(1, *shape),), path, dynamo=False)
    return path
