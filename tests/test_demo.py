import os
import re
import signal
import subprocess
import urllib.request

import pytest

from tests.rig.needs import ROOT, lacking
from tests.rig.room import Room
from tests.rig.sound_server import SoundServer
from tests.rig.waiting import wait_until


@pytest.fixture(autouse=True)
def _set_up():
    if not (ROOT / ".venv/bin/radard").exists():
        lacking("scripts/setup has not been run")


@pytest.mark.realtime
def test_the_demo_shows_gestures_from_both_sensors_and_ends():
    done = subprocess.run([ROOT / "scripts/demo", "5"], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    sensors = [line.split()[1] for line in done.stdout.splitlines() if line.endswith(" s")]
    assert len(sensors) == 5
    assert set(sensors) == {"cw25:", "dual58:"}


@pytest.mark.realtime
def test_the_sonar_demo_leads_to_the_live_page_and_ctrl_c_ends_the_tone(tmp_path):
    with SoundServer(tmp_path, {}) as server, Room(server) as room:
        options = {"env": server.env, "stdout": subprocess.PIPE, "text": True, "process_group": 0}
        with subprocess.Popen([ROOT / "scripts/demo", "sonar"], **options) as demo:
            try:
                assert "pets" in demo.stdout.readline()
                address = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
                with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                    assert b"radard" in page.read()
                assert room.level
            finally:
                os.killpg(demo.pid, signal.SIGINT)
        wait_until(lambda: not room.level)
