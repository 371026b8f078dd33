"""A third party's drivers that misbehave."""

import threading
import time
from pathlib import Path

from radard.driver import Driver, DriverSettings
from radard_drivers.serial_port import SerialDriver, SerialSettings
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


class OverloadingSettings(SerialSettings, frozen=True, kw_only=True):
    while_exists: Path


class OverloadingDriver(SerialDriver):
    """Reads its port as usual, and keeps the processing loop busy while a file exists. It signs the file."""

    settings_type = OverloadingSettings

    def allow_delay(self, delay_s):
        if self.settings.while_exists.exists():
            self.settings.while_exists.write_text("busy")
        while self.settings.while_exists.exists():
            time.sleep(0.02)


class AudibleDriver(SerialDriver):
    """Closed while paused, as a sonar is. Beside its port, a file shows that it is open."""

    closed_while_paused = True

    def open(self):
        super().open()
        Path(f"{self.settings.device}.open").touch()

    def close(self):
        Path(f"{self.settings.device}.open").unlink()
        super().close()


def install(folder):
    """Returns the environment in which the drivers are found."""
    package = folder / "unruly-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: unruly\nVersion: 1\n")
    entries = f"unruly = {__name__}:UnrulyDriver\noverloading = {__name__}:OverloadingDriver\n"
    entries += f"audible = {__name__}:AudibleDriver\n"
    (package / "entry_points.txt").write_text(f"[radard.drivers]\n{entries}")
    return {"PYTHONPATH": f"{folder}:{ROOT}"}
