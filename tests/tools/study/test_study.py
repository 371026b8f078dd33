import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from radard.cli.main import main
from radard.recordings.reader import open_recordings
from radard.recordings.recording import Annotation
from radard.recordings.sigmf import write_sigmf
from radard.tools.study import methods as own
from radard.tools.study.compare import compare
from radard.tools.study.dataset import StudyData
from radard.tools.study.methods import prepare
from radard.tools.study.options import StudyOptions
from radard.tools.study.splits import random_splits
from tests.rig.needs import data, program, radard
from tests.rig.toy_gestures import perform

CONTRACT = {"knn-l1", "knn-l2", "knn-emd", "knn-mhd", "svm", "pca", "sparse", "empirical"}
HOSTILE = "<img src=x onerror=document.title=1>$\\frac$"


def takes(names):
    for number in range(4):
        take = perform(["push", "pull", "wave"] * 3, seed=number)
        spans = tuple(replace(span, label=names.get(span.label, span.label)) for span in take.annotations)
        tags = {"person": str(number % 2), "distance": f"{5 + 5 * (number // 2)} cm"}
        yield replace(take, name=str(number), annotations=spans, tags=tags, description=HOSTILE)


@pytest.fixture
def folder(tmp_path):
    for take in takes({"wave": HOSTILE}):
        write_sigmf(tmp_path / take.name, take)
    return tmp_path


def test_the_json_and_the_report(folder):
    report = folder / "report.html"
    study = json.loads(radard("study", folder, "--json", "--trials", 3, "--report", report).stdout)
    assert set(study["methods"]) == CONTRACT | {"radard-embedding", "radard-knn"}
    for name, result in study["methods"].items():
        assert 0.8 < result["accuracy"] <= 1, name
        assert np.sum(result["confusion"], axis=1).tolist() == [3 * 4] * 3
        assert list(result["by_tag"]["distance"]) == ["5 cm", "10 cm"]
        assert {kind: score["trials"] for kind, score in result["held_out"].items()} == {
            "person": 2,
            "recording": 4,
        }
        truth = np.array([study["labels"].index(clip["label"]) for clip in study["segments"]])
        for kind, score in {"random": result, **result["held_out"]}.items():
            pairs = zip(study["splits"][kind], score["predictions"], strict=True)
            right = np.concatenate([truth[split["test"]] == predicted for split, predicted in pairs])
            assert right.mean() == pytest.approx(score["accuracy"])
    people = np.array([clip["tags"]["person"] for clip in study["segments"]])
    assert [(set(people[s["train"]]), set(people[s["test"]])) for s in study["splits"]["person"]] == [
        ({"1"}, {"0"}),
        ({"0"}, {"1"}),
    ]
    assert study["methods"]["pca"]["by_components"]["20"] == 1
    assert set(study["methods"]["radard-knn"]["by_examples"]) == {"all", "distance 5 cm", "distance 10 cm"}

    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=program("chromium")).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        assert page.title() == "radard study"
        for words in (HOSTILE, "the papers", "95.2%", "as a new person", "never seen"):
            assert words in page.inner_text("body")
        assert (
            page.evaluate("[...document.images].filter(image => image.naturalWidth && image.alt).length")
            >= 16
        )
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_table_with_merged_labels_and_other_front_ends(folder, capsys):
    methods = "pca-cwt,pca-long-stft,radard-knn-wavelet"
    assert not main(
        ["study", str(folder), "--methods", methods, "--trials", "1", "--merge", "move=push,pull"]
    )
    shown = capsys.readouterr().out
    assert "36 clips of 2 gestures" in shown
    assert all(
        any(line.startswith(name) and "100.0%" in line for line in shown.splitlines())
        for name in methods.split(",")
    )
    assert "new person" in shown
    assert "Nothing needs merging" in shown


def test_shuffled_labels_score_as_chance():
    """Any leak from the tested clips into the fit would show here."""
    random, shuffled = np.random.default_rng(0), []
    for take in takes({}):
        shuffled.append(
            replace(
                take, annotations=tuple(replace(a, label=str(random.integers(3))) for a in take.annotations)
            )
        )
    study = compare(StudyData(shuffled, 1.0, {}), StudyOptions(trials=10, own_trials=4, groups=False))
    assert max(result.accuracy for result in study.methods.values()) < 0.6


def test_a_network_gives_learning_curves_for_each_distance(monkeypatch):
    monkeypatch.setattr(own, "TrainOptions", partial(own.TrainOptions, epochs=2))
    study = compare(StudyData(list(takes({})), 1.0, {}), StudyOptions(("paper-cnn",), groups=False))
    curves = study.methods["paper-cnn"].by_epoch
    assert set(curves) == {"all", "distance 5 cm", "distance 10 cm"}
    assert all(epochs[0].train_loss > 0 for epochs in curves.values())


def test_each_of_a_dozen_folders_is_a_person_held_out_alone(tmp_path, capsys):
    """One of them has a gesture that nobody else has, which can then not be tested."""
    for number in range(12):
        (tmp_path / f"p{number}").mkdir()
        take = perform(["push", "pull"] + ["wave"] * 3 * (not number), number)
        write_sigmf(tmp_path / f"p{number}/take", take)
    assert not main(["study", str(tmp_path), "--methods", "empirical", "--trials", "1", "--json"])
    folds = json.loads(capsys.readouterr().out)["splits"]["person"]
    assert [len(fold["test"]) for fold in folds] == [2] * 12


def test_files_of_repetitions_give_a_clip_for_each():
    recordings = [
        replace(
            take := perform([label] * 4), annotations=(Annotation(0, len(take.samples), label, several=True),)
        )
        for label in ("push", "wave")
    ]
    assert [clip.label for clip in StudyData(recordings, 1.0, {}).clips] == ["push"] * 4 + ["wave"] * 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--methods", "knn-l3"], "no method 'knn-l3'"),
        (["--trials", "0"], "--trials must be"),
        (["--merge", "push"], "a new name"),
        (["--merge", "x=shove"], "names 'shove'"),
        (["--merge", f"x=push,pull,{HOSTILE}"], "hold only x"),
        (["--report", __file__], "--force"),
    ],
)
def test_mistakes_name_their_cause(folder, capsys, arguments, cause):
    assert main(["study", str(folder), *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_radard_errs_far_less_than_the_paper_on_real_acoustic_clips():
    dataset = StudyData(open_recordings([data("sonar15/train")]), 1.0, {})
    splits, errors = list(islice(random_splits(dataset.classes, 0.3, seed=0), 3)), {}
    for name in ("knn-l1", "radard-knn"):
        predict = prepare(name, dataset, StudyOptions())
        errors[name] = np.mean([predict(split) != dataset.classes[split.test] for split in splits])
    assert 1.5 * errors["radard-knn"] <= errors["knn-l1"] < 0.4


def test_the_daemon_and_replay_import_nothing_of_the_study():
    code = "import sys, radard.cli.daemon.run, radard.cli.recordings.replay; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"radard.tools.study", "scipy", "sklearn", "matplotlib", "pywt"} & set(modules)
