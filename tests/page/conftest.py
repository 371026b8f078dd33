import subprocess
from contextlib import contextmanager

import pytest

from tests.rig.needs import RADARD


@pytest.fixture(scope="session")
def serve():
    """`with serve(*options) as address:` runs `radard ui`, which must stop cleanly and log nothing."""

    @contextmanager
    def serving(*options, env=None):
        command = [*RADARD, "ui", "--port", "0", *map(str, options)]
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as ui:
            try:
                yield ui.stdout.readline().split()[-1]
            finally:
                ui.terminate()
            assert (ui.communicate(timeout=20)[1], ui.returncode) == ("", 0)

    return serving
