import json
import stat
import subprocess

import pytest

from tests.rig.daemon import Daemon, as_toml
from tests.rig.needs import RADARD, radard
from tests.rig.toy_gestures import ToyBoard


@pytest.mark.realtime
def test_listen_and_status(tmp_path):
    with ToyBoard(tmp_path, "desk") as board, Daemon(tmp_path, [board.sensor]) as daemon:
        board.rest()
        daemon.wait_state("ok")
        assert "desk: ok" in daemon.cli("status").stdout
        commands = (["--json", "--config", daemon.config], ["--connect", daemon.address, "--sensor", "desk"])
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        listeners = [
            subprocess.Popen([*RADARD, "listen", "--count", "1", *each], **pipes) for each in commands
        ]
        try:
            for listener in listeners:
                assert listener.stderr.readline().startswith("desk: ")
            board.hurry(["wave"])
            as_json, as_text = (listener.communicate(timeout=30)[0] for listener in listeners)
        finally:
            for listener in listeners:
                listener.kill()
        assert json.loads(as_json)["gesture"] == "wave"
        assert "desk: wave" in as_text
        board.unplug()
        daemon.wait_state("unavailable")
        done = daemon.cli("status", "--json", check=False)
        assert (done.returncode, json.loads(done.stdout)["sensors"][0]["status"]["state"]) == (
            1,
            "unavailable",
        )


def test_check_needs_no_device_and_writes_nothing(tmp_path):
    config = tmp_path / "radard.toml"
    config.write_text(as_toml([{"name": "desk", "profile": "dual58", "device": "/dev/absent"}]))
    assert "circle" in radard("check", cwd=tmp_path).stdout
    assert list(tmp_path.iterdir()) == [config]
    config.write_text(config.read_text() + 'model = "absent"')
    done = radard("check", "--config", config, check=False)
    assert (done.returncode, "no model absent" in done.stderr) == (1, True)


def test_keygen_keeps_the_secret_private_and_replaces_nothing(tmp_path):
    printed = radard("keygen", tmp_path / "hub").stdout
    secret = tmp_path / "hub.key_secret"
    content = secret.read_text()
    assert stat.S_IMODE(secret.stat().st_mode) == 0o600
    assert content.split('"')[-2] not in printed + (tmp_path / "hub.key").read_text()
    assert "--force" in radard("keygen", tmp_path / "hub", check=False).stderr
    assert secret.read_text() == content
