import subprocess

import pytest

from tests.rig.needs import ROOT, lacking


@pytest.mark.realtime
def test_the_demo_shows_gestures_from_both_sensors_and_ends():
    if not (ROOT / ".venv/bin/radard").exists():
        lacking("scripts/setup has not been run")
    done = subprocess.run([ROOT / "scripts/demo", "5"], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    sensors = [line.split()[1] for line in done.stdout.splitlines() if line.endswith(" s")]
    assert len(sensors) == 5
    assert set(sensors) == {"cw25:", "dual58:"}
