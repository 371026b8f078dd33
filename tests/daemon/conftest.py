import pytest

from tests.rig.toy_gestures import ToyBoard


@pytest.fixture
def board(tmp_path):
    with ToyBoard(tmp_path, "desk") as board:
        yield board
