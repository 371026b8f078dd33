"""What a test needs from outside the checkout. Where RADARD_NO_SKIPS is set, a lack is a failure."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
RADARD = [sys.executable, "-m", "radard"]


def lacking(reason):
    (pytest.fail if os.environ.get("RADARD_NO_SKIPS") else pytest.skip)(reason)


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or lacking(f"{name} is not installed")


def data(relative):
    if not SHARED.is_dir():
        pytest.skip("the recordings in ../shared/data are absent")
    path = SHARED / "data" / relative
    return path if path.exists() else lacking(f"../shared/data/{relative} is absent")


def radard(*args, check=True, **options):
    """Run a command as a user would. No outcome may show a traceback."""
    done = subprocess.run([*RADARD, *map(str, args)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def meets_targets(suites):
    """Has the outside scorer run these suites on the real recordings."""
    data("taps")
    command = [sys.executable, SHARED / "score.py", "--radard", shlex.join(RADARD), *suites.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode == 0
