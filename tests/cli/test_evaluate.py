import json
from dataclasses import replace

import pytest
import soundfile

from radard.learning.training import train
from radard.recognition.model import save_model
from radard.recordings.reader import open_recording
from radard.recordings.sigmf import write_sigmf
from radard.stream import Gap
from tests.rig.needs import data, radard
from tests.rig.toy_gestures import FORMAT, perform


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Two people's folders, in which one of Bob's pushes is filed as a wave."""
    folder = tmp_path_factory.mktemp("people")
    takes = {"alice/push": ["push"] * 2, "alice/wave": ["wave"] * 2, "bob/wave": ["wave", "push", "wave"]}
    for seed, (name, gestures) in enumerate(takes.items(), 1):
        (folder / name).mkdir(parents=True)
        soundfile.write(folder / name / "1.wav", perform(gestures, seed).samples.view("f4"), 1000, "FLOAT")
    save_model(train([perform(["push", "wave"] * 5)]), folder / "toy.model")
    return "evaluate", folder, "--carrier", FORMAT.carrier_hz, "--model", folder / "toy.model"


def test_the_report_has_each_person_each_event_and_the_curve(command, tmp_path):
    report = json.loads(radard(*command, "--by", "person", "--picture", tmp_path / "c.svg", "--json").stdout)
    assert {name: (part["right"], part["false_events"]) for name, part in report["by"].items()} == {
        "alice": (4, 0),
        "bob": (2, 1),
    }
    (wrong,) = [event for event in report["events"] if event["annotated"] != event["announced"]]
    assert (wrong["recording"][-14:], wrong["announced"]) == ("bob/wave/1.wav", "push")
    curve = report["curve"]
    assert [point["sensitivity"] for point in curve] == [step / 10 for step in range(11)]
    assert (curve[5]["recall"], curve[5]["false_per_hour"]) == (6 / 7, report["false_events_per_hour"])
    assert "false events an hour" in (tmp_path / "c.svg").read_text()


def test_tables_and_a_tag_that_nobody_has(command):
    assert ["bob", "3", "1", "66.7%", "1"] in [
        line.split()[:5] for line in radard(*command, "--by", "person").stdout.splitlines()
    ]
    assert "folder, person, recording" in radard(*command, "--by", "room", check=False).stderr


def test_arming_is_scored_as_the_daemon_applies_it(command):
    arming = ("--arming-gesture", "wave", "--armed-s", 9)
    events = json.loads(radard(*command, *arming, "--json").stdout)["events"]
    pushes = [event["recording"][-14:] for event in events if event["announced"] == "push"]
    assert pushes == ["bob/wave/1.wav"]


@pytest.mark.parametrize("source", ["--name", "--model"])
def test_label_writes_motions_that_can_be_read_back_and_replaces_none_unasked(command, tmp_path, source):
    take = perform(["push"] * 3, 5)
    # Lost time must not move the labels.
    path = write_sigmf(
        tmp_path / "take", replace(take, annotations=()).with_gaps([(100, Gap("overrun", 3000))])
    )
    label = ("label", path, source, "push" if source == "--name" else command[-1])
    radard(*label)
    assert "--force" in radard(*label, check=False).stderr
    marks = open_recording(path).annotations
    assert [mark.label for mark in marks] == ["push"] * 3
    assert [mark.start for mark in marks] == pytest.approx([mark.start for mark in take.annotations], abs=250)


def test_real_clips_from_a_microphone_are_named_rightly(tmp_path):
    radard("train", data("microphone/train"), "--tone", "auto", "--output", tmp_path / "own.model")
    scoring = ("--tone", "auto", "--model", tmp_path / "own.model", "--clips", "--json")
    report = json.loads(radard("evaluate", data("microphone/test"), *scoring).stdout)
    assert report["gestures"] == 24
    assert report["recall"] >= 0.95
