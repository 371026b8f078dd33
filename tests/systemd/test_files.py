"""The shipped files, without starting anything. check_service.py runs them."""

import re
import subprocess

import pytest

from tests.rig.needs import ROOT, program, radard


def analyze(*arguments):
    return subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", ["radard.service", "radard-ui.service"])
def test_the_unit_is_exposed_no_more_than_2_5(name):
    done = analyze("security", "--offline=true", "--threshold=25", ROOT / "systemd" / name)
    assert "Overall exposure level" in done.stdout
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("folder", ["systemd", "systemd/user"])
def test_systemd_understands_every_line_of_the_units(tmp_path, folder):
    for unit in (ROOT / "systemd/radard-ui.socket", *(ROOT / folder).glob("*.service")):
        (tmp_path / unit.name).write_text(re.sub(r"[^=\s]+/bin/radard", program("true"), unit.read_text()))
    done = analyze("verify", "--recursive-errors=no", *tmp_path.iterdir())
    # Some mistakes only draw a warning.
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("name", ["cw25.toml", "dual58.toml"])
@pytest.mark.parametrize("uncommented", [False, True])
def test_example_settings_are_valid(tmp_path, monkeypatch, name, uncommented):
    text = (ROOT / "systemd" / name).read_text()
    (tmp_path / name).write_text(re.sub(r"^#(?=\S)", "", text, flags=re.M) if uncommented else text)
    (tmp_path / "radard.mqtt-password").write_text("secret")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert radard("check", "--config", tmp_path / name).returncode == 0
