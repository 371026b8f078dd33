"""radard, installed by its own script on a private systemd."""

import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.rig.needs import ROOT, program
from tests.rig.real_taps import train_model
from tests.rig.systemd import Machine


def fetch_wheels(folder):
    """There is no network inside, so pip is given what the install needs."""
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project, extras = pyproject["project"], pyproject["project"]["optional-dependencies"]
    wanted = [
        *pyproject["build-system"]["requires"],
        *project["dependencies"],
        *extras["ui"],
        *extras["plot"],
    ]
    pip = [sys.executable, "-m", "pip", "--python", program("/usr/bin/python3")]
    done = subprocess.run([*pip, "download", "--dest", folder, *wanted], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def machine():
    with tempfile.TemporaryDirectory(prefix="radard-systemd-") as folder:
        given = Path(folder)
        given.chmod(0o755)
        for name in ("radard", "drivers", "models", "systemd", "scripts"):
            shutil.copytree(
                ROOT / name, given / "source" / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, given / "source")
        fetch_wheels(given / "wheels")
        train_model(given / "taps.model")
        with Machine(given) as booted:
            yield booted
