"""A third party's driver that misbehaves as its `vice` says."""

import threading

from radard.driver import Driver, DriverSettings
from tests.rig.needs import ROOT
from tests.rig.toy_gestures import FORMAT


class UnrulySettings(DriverSettings, frozen=True, kw_only=True):
    vice: str


class UnrulyDriver(Driver):
    settings_type = UnrulySettings
    format = FORMAT

    def open(self):
        if self.settings.vice == "hangs_opening":
            threading.Event().wait()

    def read(self):
        if self.settings.vice == "hangs_reading":
            threading.Event().wait()
        raise ZeroDivisionError

    def close(self):
        pass


def install(folder):
    """Returns the environment in which the driver is found."""
    package = folder / "unruly-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: unruly\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[radard.drivers]\nunruly = {__name__}:UnrulyDriver\n")
    return {"PYTHONPATH": f"{folder}:{ROOT}"}
