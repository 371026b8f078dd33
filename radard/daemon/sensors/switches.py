"""What commands have changed on a sensor. It is kept in its folder, so that a restart undoes nothing."""

import logging
import math
import os
import time
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from radard.daemon.control import protocol
from radard.daemon.loop import Done, Worker
from radard.daemon.settings.sensor import CommonSettings, check_sensitivity
from radard.daemon.settings.state import PAUSE_FILE, SWITCHES_FILE, make_private_folder
from radard.errors import RadardError, suggestion
from radard.files import write_atomically

log = logging.getLogger(__name__)

RETRY_S = 10.0


class Switches(msgspec.Struct, frozen=True):
    """It holds only what differs from the settings."""

    version: int = 1
    paused: bool = False
    keep_clips: bool | None = None
    sensitivity: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    # What the settings said when `sensitivity` was set.
    configured_sensitivity: float | None = None
    gestures: dict[str, bool] = {}

    def beside(self, settings: CommonSettings) -> "Switches":
        """Without what the settings now say too, or have since changed: the last change wins."""
        own = self.configured_sensitivity == settings.sensitivity != self.sensitivity
        return Switches(
            paused=self.paused,
            keep_clips=None if self.keep_clips == settings.keep_clips else self.keep_clips,
            sensitivity=self.sensitivity if own else None,
            configured_sensitivity=settings.sensitivity if own and self.sensitivity is not None else None,
            gestures={
                name: on
                for name, on in self.gestures.items()
                if on != settings.enables(name) and name != settings.arming_gesture
            },
        )

    def sensitivity_beside(self, settings: CommonSettings) -> float:
        return settings.sensitivity if self.sensitivity is None else self.sensitivity

    def gestures_off(self, settings: CommonSettings, labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in labels if not self.gestures.get(name, settings.enables(name)))

    def after(
        self,
        request: protocol.Switch,
        settings: CommonSettings,
        labels: Sequence[str],
        unusable: Sequence[str],
    ) -> "Switches":
        match request:
            case protocol.Pause() | protocol.Resume():
                changed = replace(self, paused=isinstance(request, protocol.Pause))
            case protocol.KeepClips(keep=keep):
                changed = replace(self, keep_clips=keep)
            case protocol.SetSensitivity(value=value):
                check_sensitivity(value or 0)
                changed = replace(self, sensitivity=value, configured_sensitivity=settings.sensitivity)
            case protocol.SwitchGesture(gesture=gesture, on=on):
                gesture = unicodedata.normalize("NFC", gesture)
                # A gesture that has been forgotten can still be reset.
                if on is not None or gesture not in self.gestures:
                    _check_switchable(gesture, on, settings, labels, unusable)
                wanted = settings.enables(gesture) if on is None else on
                changed = replace(self, gestures=self.gestures | {gesture: wanted})
        return changed.beside(settings)


def _check_switchable(
    gesture: str, on: bool | None, settings: CommonSettings, labels: Sequence[str], unusable: Sequence[str]
) -> None:
    if gesture in unusable:
        raise RadardError(f"{gesture!r} is always off on {settings.name}, whose wavelength does not suit it")
    if gesture not in labels:
        hint = suggestion(gesture, labels) if labels else "it has no model yet"
        raise RadardError(f"{settings.name} has no gesture {gesture!r}; {hint}")
    if gesture == settings.arming_gesture and on is False:
        raise RadardError(f"{gesture!r} arms {settings.name}, so no gesture would work without it")


class SwitchFile:
    def __init__(self, folder: Path, writer: Worker) -> None:
        self.folder = folder
        self.warning: str | None = None
        self._writer = writer
        self._retry_s = math.inf

    def load(self) -> Switches:
        switches, problem = read_switches(self.folder)
        self._warn(problem and f"paused to be safe, since {problem}; run `radard resume`")
        return switches

    def save(self, switches: Switches, done: Done = lambda _: None) -> None:
        def conclude(cause: str | None) -> None:
            self._retry_s = time.monotonic() + RETRY_S if cause else math.inf
            self._warn(
                cause
                and f"the change is in force, but a restart would undo it, as it was not saved: {cause};"
                f" free some space, or let radard write to {self.folder}"
            )
            done(self.warning)

        self._retry_s = math.inf
        self._writer.run(partial(_write, self.folder, switches), lambda _: None, conclude)

    def retry(self, switches: Switches) -> None:
        if time.monotonic() > self._retry_s:
            self.save(switches)

    def _warn(self, warning: str | None) -> None:
        if warning and not self.warning:
            log.warning("%s", warning, extra={"sensor": self.folder.name})
        self.warning = warning


def read_switches(folder: Path) -> tuple[Switches, str | None]:
    """With the problem, if they cannot be read. They may have held a pause, so then they give one."""
    path = folder / SWITCHES_FILE
    try:
        switches = msgspec.json.decode(path.read_bytes(), type=Switches)
    except (FileNotFoundError, NotADirectoryError):
        switches = Switches()
    except (OSError, ValueError, RecursionError) as error:
        cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
        return Switches(paused=True), f"{path} {cause}"
    return replace(switches, paused=switches.paused or (folder / PAUSE_FILE).exists()), None


def _write(folder: Path, switches: Switches) -> None:
    """The pause is an empty file of its own, since a full disk still lets one be made or removed."""
    make_private_folder(folder)
    if switches.paused:
        (folder / PAUSE_FILE).touch()
    else:
        (folder / PAUSE_FILE).unlink(missing_ok=True)
    path, rest = folder / SWITCHES_FILE, replace(switches, paused=False)
    content = msgspec.json.encode(rest)
    if rest == Switches():
        path.unlink(missing_ok=True)
    elif not (path.exists() and path.read_bytes() == content):
        with write_atomically(path, overwrite=True) as file:
            file.write(content)
    # Or a power cut could undo a change of the folder's entries.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
