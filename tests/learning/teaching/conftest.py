import os

import pytest

from radard.learning.teaching.teacher import Teacher
from tests.rig.lessons import toy_sensor
from tests.rig.toy_gestures import write_model


@pytest.fixture(autouse=True)
def _usual_umask():
    """Teaching narrows the process's."""
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture
def blank(tmp_path):
    return Teacher(toy_sensor(tmp_path))


@pytest.fixture
def shipped(tmp_path):
    """Its settings name a model that knows push and pull."""
    return Teacher(toy_sensor(tmp_path, write_model(tmp_path / "base.model", ("push", "pull"))))
