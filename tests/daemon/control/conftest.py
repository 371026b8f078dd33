import pytest

from tests.rig.daemon import Daemon
from tests.rig.toy_gestures import ToyBoard


@pytest.fixture
def board(tmp_path):
    with ToyBoard(tmp_path, "desk") as board:
        yield board


@pytest.fixture
def daemon(tmp_path, board, monkeypatch):
    """Running, and found by this process with no options."""
    with Daemon(tmp_path, [board.sensor]) as daemon:
        for name, value in daemon.discovery.items():
            monkeypatch.setenv(name, value)
        yield daemon
