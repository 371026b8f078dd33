"""The shipped files, without starting anything. check_service.py runs them."""

import re
import subprocess

import pytest

from tests.rig.needs import ROOT, program, radard

UNIT = ROOT / "systemd/radard.service"


def analyze(*arguments):
    return subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_the_unit_is_exposed_no_more_than_2_5():
    done = analyze("security", "--offline=true", "--threshold=25", UNIT)
    assert "Overall exposure level" in done.stdout
    assert done.returncode == 0, done.stdout


def test_systemd_understands_every_line_of_the_unit(tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/radard/current/bin/radard", program("true")))
    done = analyze("verify", "--recursive-errors=no", unit)
    # Some mistakes only draw a warning.
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("name", ["cw25.toml", "dual58.toml"])
@pytest.mark.parametrize("uncommented", [False, True])
def test_example_settings_are_valid(tmp_path, name, uncommented):
    text = (ROOT / "systemd" / name).read_text()
    (tmp_path / name).write_text(re.sub(r"^#(?=\S)", "", text, flags=re.M) if uncommented else text)
    assert radard("check", "--config", tmp_path / name).returncode == 0
