"""A real gesture, through the real daemon, to its actions and its history, and the commands for both."""

import json

import pytest

from tests.rig.daemon import Daemon
from tests.rig.needs import radard
from tests.rig.real_taps import first_gestures, sensor_on
from tests.rig.serial_board import SerialBoard
from tests.rig.web_server import WebServer

pytestmark = pytest.mark.realtime


def test_actions_and_the_history_while_the_daemon_runs_and_after_kill_9(tmp_path):
    def command(*words):
        return radard(*words, "--config", daemon.config, env=daemon.env, check=False)

    def entries(*words):
        return [json.loads(line) for line in command("history", "--json", *words).stdout.splitlines()]

    board, server = SerialBoard(tmp_path / "port"), WebServer()
    actions = [
        {"on": "gesture", "url": f"{server.url}/hang", "max_delay_s": 30},
        {"name": "note", "on": "gesture", "command": ["sh", "-c", "echo $PPID >> out"], "max_delay_s": 30},
        {"name": "hook", "on": "gesture", "url": f"{server.url}/status/503/secret", "max_delay_s": 30},
    ]
    daemon = Daemon(tmp_path, [sensor_on(board, "taps")], action=actions)
    with board, server, daemon:
        daemon.wait_state("no_data")
        board.play(first_gestures(3)[0])
        gesture = daemon.wait_gestures(1)[0]
        daemon.wait_for(lambda: len(server.requests) >= 2 and entries("--kind", "action"))
        status = command("status").stdout
        assert "action hook: 127.0.0.1 answered 503" in status
        assert "secret" not in status
        assert "worked in the daemon" in command("trigger", "note").stdout
        assert set((tmp_path / "out").read_text().split()) == {str(daemon.process.pid)}
        daemon.kill()

        assert entries("--since", "yesterday", "--kind", "gesture")[0]["gesture"] == gesture
        assert f"desk: {gesture} (" in command("history").stdout
        assert entries("--days", "--kind", "daemon")[0]["counts"] == {"daemon": 1}
        failed = command("trigger", "3")
        assert (failed.returncode, "answered 503" in failed.stderr) == (1, True)
        command("history", "--clear")
        assert not entries()
