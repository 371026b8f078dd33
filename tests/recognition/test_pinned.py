"""Pins every decision on a few seeded takes. After a change that is meant to move them, read the
difference, and then run `scripts/test tests/recognition/test_pinned.py --refresh-pinned`."""

from dataclasses import replace
from pathlib import Path

import pytest

from radard.events import Rejection
from radard.learning.training import train
from radard.recognition.model import load_model
from radard.simulator import Scene, simulate
from radard.stream import StreamFormat
from tests.rig.echoes import findings

FOLDER = Path(__file__).with_name("pinned")
SENSOR = StreamFormat(1000, 24e9)
BUSY = {"distractions": 0.3, "company": 1}
SCENES = {
    "taps": Scene("taps", SENSOR, 1, **BUSY),
    "taps-long-wave": Scene("taps", StreamFormat(300, 5.8e9), 2, **BUSY),
    "hand": Scene("hand", SENSOR, 3, **BUSY),
    "shapes": Scene("shapes", seed=4, distractions=0.3),
    "embedding": Scene("taps", SENSOR, 5, **BUSY),
    "embedding-slow": Scene("taps", SENSOR, 6, pace=0.25, rest_s=(2, 3), gestures=("tap_in", "double_tap")),
    "knn": Scene("taps", SENSOR, 7, distractions=0.3),
}


def model_for(name, scene):
    method = name.split("-")[0]
    if method == scene.vocabulary:
        return load_model(method)
    lesson = replace(scene, seed=scene.seed + 100, person=scene.seed, distractions=0, company=0)
    return train([simulate(lesson, 20)], method)


@pytest.mark.parametrize("name", SCENES)
def test_the_decisions_are_as_they_were(name, request):
    take, path = simulate(SCENES[name], 12), FOLDER / f"{name}.txt"
    found = findings(model_for(name, SCENES[name]), take.samples, take.format)
    # A rejection's nearest gesture is often a toss-up, which another processor's rounding could turn.
    rows = [
        (each.end_s, each.emitted_s, f"rejected:{each.reason}" if type(each) is Rejection else each.gesture)
        for each in found
    ]
    if request.config.getoption("--refresh-pinned"):
        path.write_text("".join("{:.2f} {:.2f} {}\n".format(*row) for row in rows))
    pinned = [line.split() for line in path.read_text().splitlines()]
    assert [row[2] for row in rows] == [line[2] for line in pinned]
    for row, line in zip(rows, pinned, strict=True):
        assert row[:2] == pytest.approx(tuple(map(float, line[:2])), abs=0.07)
