from contextlib import ExitStack

import pytest

from tests.rig.actions import Actions
from tests.rig.web_server import WebServer


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*tables, **keyboard):
            actions = Actions(tmp_path, tables, **keyboard)
            stack.callback(actions.runner.close)
            return actions

        yield start


@pytest.fixture
def server():
    with WebServer() as running:
        yield running
