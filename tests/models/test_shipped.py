"""The shipped models, on recordings and simulated people that they were not trained on."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from difflib import SequenceMatcher

import pytest

from radard.learning.evaluation import evaluate
from radard.recognition.model import load_model, shipped_models
from radard.simulator import VOCABULARIES, Scene, simulate
from tests.rig.daemon import Daemon
from tests.rig.needs import ROOT, meets_targets, radard
from tests.rig.sound_server import SoundServer

# These miss their targets (docs/figures.md). Each has a least F1 and a most of false events.
SHORT = {
    "shipped-walker": (95, 0),
    "shipped-crowded": (65, 0),
    "shipped-hand-passers-by": (0, 1),
    "shipped-shapes": (95, 3),
}


@pytest.mark.parametrize("name", VOCABULARIES)
def test_a_model_is_small_and_has_a_card_for_its_gestures(name):
    path, model = shipped_models()[name], load_model(name)
    assert path.stat().st_size < 1.5e6
    assert set(model.labels) == set(VOCABULARIES[name].labels)
    assert model.receivers == VOCABULARIES[name].format.receivers
    card = radard("models", name).stdout
    assert all(f"`{label}`" in card for label in model.labels)
    assert str(path.with_suffix(".png")) in card
    assert path.with_suffix(".png").is_file()


def test_models_are_listed_and_a_file_is_described():
    listed = [json.loads(line) for line in radard("models", "--json").stdout.splitlines()]
    assert [model["name"] for model in listed] == ["hand", "shapes", "taps"]
    assert "Trained on: Simulated" in radard("models", listed[0]["path"]).stdout
    assert "hand, shapes, taps" in radard("models", "feet", check=False).stderr


@pytest.mark.parametrize(
    "suites",
    [
        "shipped-taps shipped-taps-passers-by",
        "shipped-walker shipped-crowded shipped-faint",
        "shipped-leaving shipped-taps-digits",
        "shipped-hand shipped-hand-passers-by",
        "shipped-shapes shipped-shapes-in-air shipped-shapes-other",
    ],
)
def test_other_peoples_recordings_meet_their_targets(suites):
    assert meets_targets(suites, SHORT)


@pytest.mark.parametrize(
    ("name", "carrier_hz", "least_f1"),
    [("taps", 60.5e9, 0.93), ("taps", 24.125e9, 0.93), ("hand", 25e9, 0.85), ("shapes", 5.8e9, 0.8)],
)
def test_new_simulated_people_are_understood_among_distractions(name, carrier_hz, least_f1):
    usual = VOCABULARIES[name].format
    sensor = replace(usual, carrier_hz=carrier_hz, sample_rate_hz=min(usual.sample_rate_hz, 1600))
    recordings = [simulate(Scene(name, sensor, seed, distractions=0.25), 12) for seed in range(10)]
    assert evaluate(load_model(name), recordings).f1 >= least_f1


def test_the_build_script_resumes_and_makes_every_shipped_file(tmp_path):
    command = [sys.executable, "-m", "scripts.modelling", "--effort", "0.0003", "--output", tmp_path]
    command += ["--work", tmp_path / "work"]
    subprocess.run([*command, "--only", "encoder"], cwd=ROOT, check=True, capture_output=True)
    (stage,) = tmp_path.glob("work/*/encoder.pickle")
    made_ns = stage.stat().st_mtime_ns
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    assert stage.stat().st_mtime_ns == made_ns
    built = load_model(tmp_path / "shapes.model")
    assert built.labels == load_model("shapes").labels
    assert re.search(r"commit [0-9a-f]{7}.* seed 0", built.header.origin)
    shipped = {path.name for path in (ROOT / "models").iterdir() if path.suffix in (".npz", ".model", ".png")}
    assert {path.name for path in tmp_path.iterdir()} == {*shipped, "work"}


@pytest.mark.realtime
def test_hand_gestures_arrive_through_a_sound_card(tmp_path):
    """This tests the sound path, so it takes the clearest gestures. RADARD_LIVE_GESTURES gives more."""
    count = int(os.environ.get("RADARD_LIVE_GESTURES", "2"))
    cards = ["north", "south", "east", "west"]
    takes = [
        simulate(
            Scene(
                "hand", seed=seed, gestures=("swipe", "call"), distance_m=0.2, distractions=0.25 * (count > 2)
            ),
            count,
        )
        for seed in range(len(cards))
    ]
    sensors = [{"name": card, "profile": "cw25", "device": card, "sensitivity": 0.7} for card in cards]
    with (
        SoundServer(tmp_path, dict.fromkeys(cards, 2)) as server,
        Daemon(tmp_path, sensors, server.env) as daemon,
    ):
        for card in cards:
            daemon.wait_state("zeros", card)
        for player in [
            server.play(take.samples[:], 12800, card) for card, take in zip(cards, takes, strict=True)
        ]:
            player.wait()
        for card in cards:
            daemon.wait_state("zeros", card)
        received = [gesture for card in cards for gesture in daemon.gestures(card)]
    performed = [annotation.label for take in takes for annotation in take.annotations]
    # Twice the matches over both lengths, which is F1.
    f1 = SequenceMatcher(None, performed, received, autojunk=False).ratio()
    print(f"F1 {f1:.1%}: {len(received)} events for {len(performed)} gestures")
    assert f1 >= 0.9
