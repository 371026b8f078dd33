import json
import socket
import stat
import subprocess
from contextlib import ExitStack

import pytest

from radard.daemon.control.client import NotRunningError, find_daemon, running_daemons
from radard.daemon.control.server import MAX_CLIENTS
from radard.errors import RadardError
from tests.rig.daemon import as_toml
from tests.rig.needs import RADARD
from tests.rig.waiting import free_port


def connect(daemon):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(daemon.control.socket_path))
    return connection


def test_only_the_owner_and_group_may_connect(daemon):
    path = daemon.control.socket_path
    assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o660, 0o700]


def test_bad_requests_are_refused_and_harm_nothing(daemon):
    for request in (b"hello\n", b"\xff\xfe\n", b"{}\n", b'{"command": "dance"}\n', b"[" * 5000):
        with connect(daemon) as connection:
            connection.sendall(request)
            assert json.loads(connection.recv(4096))["type"] == "error"
    with connect(daemon) as connection:
        connection.sendall(b'{"command": "reload"}\n')
    daemon.wait_for(lambda: "reloaded" in daemon.log)
    assert daemon.control.status().pid == daemon.process.pid
    with ExitStack() as idle:
        for _ in range(MAX_CLIENTS):
            idle.enter_context(connect(daemon))
        with pytest.raises(RadardError, match="clients"):
            daemon.control.status()


def test_two_daemons_of_one_user_are_told_apart(daemon, tmp_path):
    config = tmp_path / "other.toml"
    table = {"name": "hall", "profile": "cw25", "driver": "simulate"}
    config.write_text(as_toml([table], zmq={"bind": f"tcp://127.0.0.1:{free_port()}"}))
    with subprocess.Popen([*RADARD, "run", "--config", config], env=daemon.env) as other:
        try:
            daemon.wait_for(lambda: len(running_daemons()) == 2)
            assert find_daemon(config).status().pid == find_daemon(sensor="hall").status().pid == other.pid
            with pytest.raises(RadardError, match="choose one with --config"):
                find_daemon()
        finally:
            other.kill()
    assert find_daemon().status().pid == daemon.process.pid
    with pytest.raises(NotRunningError):
        find_daemon(config)


def test_a_killed_daemon_does_not_keep_the_next_from_starting(daemon):
    daemon.kill()
    assert daemon.cli("status", check=False).returncode == 3
    daemon.start()
    assert find_daemon().status().pid == daemon.process.pid
