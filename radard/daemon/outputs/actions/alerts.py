"""Which alerts have been sent and not yet ended. With this, "works again" follows even a power cycle."""

import logging
import threading
from pathlib import Path

import msgspec

from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.settings import ALERTS
from radard.errors import RadardError
from radard.files import write_atomically

log = logging.getLogger(__name__)

ALERTS_FILE = "alerts.json"


class _Stored(msgspec.Struct):
    version: int = 1
    # Each is a sensor, and the event that will end its alert.
    awaited: set[tuple[str, str]] = set()


class OpenAlerts:
    def __init__(self, state_folder: Path) -> None:
        self._path, self._lock = state_folder / ALERTS_FILE, threading.Lock()
        try:
            self._awaited = msgspec.json.decode(self._path.read_bytes(), type=_Stored).awaited
        except (OSError, ValueError, RecursionError):
            self._awaited = set()

    def sensors_awaiting(self, event: str) -> list[str]:
        return [sensor for sensor, awaited in self._awaited if awaited == event]

    def note_sent(self, facts: Facts) -> None:
        """It waits for the disk."""
        sensor, event = str(facts["sensor"]), str(facts["event"])
        with self._lock:
            awaited = self._awaited - {(sensor, event)}
            awaited |= {(sensor, end) for beginning, end in ALERTS.items() if beginning == event}
            if awaited == self._awaited:
                return
            self._awaited = awaited
            try:
                with write_atomically(self._path, overwrite=True) as file:
                    file.write(msgspec.json.encode(_Stored(awaited=awaited)))
            except (OSError, RadardError) as error:
                log.warning("a restart would forget which alerts were sent: %s", error)
