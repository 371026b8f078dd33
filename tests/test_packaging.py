"""Installs radard as a user would, away from the checkout and with no extras."""

import json
import shutil
import subprocess
import sys

import pytest
import soundfile

from tests.rig.needs import ROOT, program, radard
from tests.rig.toy_gestures import perform


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The tracked files as they are now, so that nothing left by an earlier build can help."""
    copy, git = tmp_path_factory.mktemp("repository"), program("git")
    for name in run(git, "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for command in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m copy"):
        run(git, *command.split(), cwd=copy)
    return copy


def test_the_plain_install_works_from_a_wheel_and_from_git(repository, tmp_path):
    radard("simulate", "taps", "--output", tmp_path / "take", "--count", 4)
    (take,) = tmp_path.rglob("*.sigmf-meta")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, repository)
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, command = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/radard"
    for source in (*tmp_path.glob("*.whl"), f"git+{repository.as_uri()}"):
        run(pip, "uninstall", "--yes", "radard")
        run(pip, "install", "--no-compile", source)
        events = run(command, "replay", take, "--model", "taps", "--json", cwd=tmp_path).splitlines()
        assert {json.loads(event)["gesture"] for event in events} == {
            "tap_in",
            "tap_out",
            "double_tap",
            "wiggle",
        }
    run(command, "train", take, "--output", "own.model", cwd=tmp_path)
    run(command, "teach", "--help")
    for name, seed in (("train", 0), ("test", 1)):
        toy = perform(["push", "wave"] * 5, seed)
        soundfile.write(tmp_path / f"{name}.wav", toy.samples.view("f4"), 1000, "FLOAT")
        rows = ("{}\t{}\t{}\n".format(*toy.span_s(mark), mark.label) for mark in toy.annotations)
        (tmp_path / f"{name}.labels.txt").write_text("".join(rows))
    example = (ROOT / "docs/examples/train_and_score.py", "train.wav", "test.wav", toy.format.carrier_hz)
    printed = run(tmp_path / "venv/bin/python", *example, cwd=tmp_path)
    assert ["push", "5", "0", "0"] in [line.split() for line in printed.splitlines()]
    refused = subprocess.run(
        [command, "train", take, "--method", "cnn", "--output", tmp_path / "cnn"], capture_output=True
    )
    assert b"needs the train extra" in refused.stderr
