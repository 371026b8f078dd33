"""What a test needs from outside the checkout. Where RADARD_NO_SKIPS is set, a lack is a failure."""

import os
import re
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


def meets_targets(suites, short=None):
    """Has the outside scorer run these suites on the real recordings.

    `short` gives the least F1, and the most false events, for those whose target is not reached yet.
    """
    data("taps")
    command = [sys.executable, SHARED / "score.py", "--radard", shlex.join(RADARD), *suites.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    lines = re.findall(r"^(ok|SHORT) +([\w-]+): (.*)", done.stdout, re.M)

    def acceptable(verdict, name, figure):
        if verdict == "ok" or name not in (short or {}):
            return verdict == "ok"
        f1, false = re.search(r"F1 ([\d.]+)%", figure), re.search(r"(\d+) (false|events)", figure)
        return (not f1 or float(f1[1]) >= short[name][0]) and int(false[1]) <= short[name][1]

    return len(lines) == len(suites.split()) and all(acceptable(*line) for line in lines)
