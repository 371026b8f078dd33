import pytest
from hypothesis import settings

from radard.learning.training import train
from tests.rig.echoes import act, spaced

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def tap_model():
    """Knows the taps of tests/rig/echoes.py, from four examples of each."""
    return train([act(spaced(["tap_in", "tap_out", "double_tap"] * 4), spread=0.15)])


def pytest_addoption(parser):
    parser.addoption("--refresh-pinned", action="store_true", help="rewrite tests/recognition/pinned")
