import json
from dataclasses import replace

import pytest
import soundfile

from radard.cli.main import main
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
    take = perform(["push"] * 3, 5, rest_s=1.5)
    # Lost time must not move the labels.
    path = write_sigmf(
        tmp_path / "take", replace(take, annotations=()).with_gaps([(100, Gap("overrun", 3000))])
    )
    label = ("label", path, source, "push" if source == "--name" else command[-1])
    radard(*label)
    assert "--force" in radard(*label, check=False).stderr
    marks = [mark for mark in open_recording(path).annotations if mark.label]
    assert {mark.label for mark in marks} == {"push"}
    for made in take.annotations:
        assert min(abs(mark.stop - made.stop) for mark in marks) < 300


@pytest.fixture(scope="module")
def labelled_people(tmp_path_factory):
    """Label files beside each recording. Only Bob pulls."""
    folder = tmp_path_factory.mktemp("labelled")
    for seed, (name, gestures) in enumerate(
        {"alice": ["push", "wave"], "bob": ["push", "wave", "pull"]}.items()
    ):
        (folder / name).mkdir()
        take = perform(gestures * 4, seed, spread=0.1)
        soundfile.write(folder / name / "1.wav", take.samples.view("f4"), 1000, "FLOAT")
        rows = (f"{mark.start / 1000}\t{mark.stop / 1000}\t{mark.label}\n" for mark in take.annotations)
        (folder / name / "1.txt").write_text("".join(rows))
    return folder, "--carrier", FORMAT.carrier_hz


@pytest.mark.parametrize("method", [(), ("--method", "knn")])
def test_each_person_is_held_out_in_turn(labelled_people, method):
    done = radard("evaluate", *labelled_people, "--hold-out", "person", *method, "--curve", "--json")
    report = json.loads(done.stdout)
    assert {name: fold["gestures"] for name, fold in report["folds"].items()} == {"alice": 8, "bob": 12}
    assert report["confusion"]["pull"]["pull"] == report["trained_on"] == 0
    assert report["right"] == sum(fold["right"] for fold in report["folds"].values()) >= 12
    assert report["curve"][5]["recall"] == report["recall"]


def test_a_score_on_the_training_data_says_so(labelled_people, tmp_path):
    folder, *carrier = labelled_people
    radard("train", folder / "alice", *carrier, "--output", tmp_path / "alice.model")
    done = radard(
        "evaluate", *labelled_people, "--model", tmp_path / "alice.model", "--by", "person", "--json"
    )
    assert {name: part["trained_on"] for name, part in json.loads(done.stdout)["by"].items()} == {
        "alice": 8,
        "bob": 0,
    }
    assert "trained on 8 of these" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--model", "taps", "--seed", "0"], "go with --hold-out"),
        (["--hold-out", "room"], "choose from folder, person, recording"),
        (["--hold-out", "person", "--person-pattern", "wav"], "only one person"),
        (
            ["--hold-out", "person", "--gestures", "pull"],
            "with person bob held out, the model has no gesture",
        ),
    ],
)
def test_mistakes_in_holding_out_name_their_cause(labelled_people, capsys, arguments, cause):
    assert main(["evaluate", *map(str, labelled_people), *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_real_clips_from_a_microphone_are_named_rightly(tmp_path):
    radard("train", data("microphone/train"), "--tone", "auto", "--output", tmp_path / "own.model")
    scoring = ("--tone", "auto", "--model", tmp_path / "own.model", "--clips", "--json")
    report = json.loads(radard("evaluate", data("microphone/test"), *scoring).stdout)
    assert report["gestures"] == 24
    assert report["recall"] >= 0.95
