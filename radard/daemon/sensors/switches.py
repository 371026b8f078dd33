"""What commands have changed on a sensor. It is kept in its folder, so that a restart undoes nothing."""

import logging
import math
import os
import time
import unicodedata
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from radard.daemon.control import protocol
from radard.daemon.loop import Done, Worker
from radard.daemon.settings.sensor import CommonSettings
from radard.daemon.settings.state import PAUSE_FILE, SWITCHES_FILE, make_private_folder
from radard.errors import RadardError, suggestion
from radard.files import write_atomically
from radard.recognition.sensitivity import Sensitivity, check_sensitivity

log = logging.getLogger(__name__)

RETRY_S = 10.0
# Commands that wait to hear that their change is saved. Later ones are told at once that it is not yet.
MAX_WAITING_CALLERS = 512


class Override(msgspec.Struct, frozen=True):
    """A gesture that a command has switched on or off."""

    # Its name today, or None while it is forgotten.
    name: str | None
    on: bool
    # See `Revision.gesture_ids`. Until it is known, the name stands for the gesture.
    id: str | None = None
    # The settings go by name, so what they say of a new name cannot make the override needless.
    renamed: bool = False


class Switches(msgspec.Struct, frozen=True):
    """It holds only what differs from the settings."""

    version: int = 2
    paused: bool = False
    paused_until: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    keep_clips: bool | None = None
    sensitivity: Sensitivity | None = None
    # What the settings said when `sensitivity` was set.
    configured_sensitivity: float | None = None
    overrides: tuple[Override, ...] = ()

    @property
    def gestures(self) -> dict[str, bool]:
        return {each.name: each.on for each in self.overrides if each.name}

    @property
    def pause_is_over(self) -> bool:
        return self.paused_until is not None and self.paused_until <= datetime.now(UTC)

    def following(self, gesture_ids: Mapping[str, str]) -> "Switches":
        """With each override under the name that its gesture has now."""
        names = {known: name for name, known in gesture_ids.items()}

        def follow(override: Override) -> Override:
            if not (known := override.id or gesture_ids.get(override.name or "")):
                return override
            name = names.get(known)
            return Override(name, override.on, known, override.renamed or name != override.name)

        return replace(self, overrides=tuple(map(follow, self.overrides))) if gesture_ids else self

    def with_gesture(self, name: str, on: bool) -> "Switches":
        others = (each for each in self.overrides if each.name != name)
        return replace(self, overrides=(*others, Override(name, on)))

    def prune_overrides(self, settings: CommonSettings) -> "Switches":
        """Without what the settings now say too, or have since changed: the last change wins."""
        own = self.configured_sensitivity == settings.sensitivity != self.sensitivity
        return replace(
            self,
            keep_clips=None if self.keep_clips == settings.keep_clips else self.keep_clips,
            sensitivity=self.sensitivity if own else None,
            configured_sensitivity=settings.sensitivity if own and self.sensitivity is not None else None,
            overrides=tuple(
                each
                for each in self.overrides
                if not each.name
                or (
                    each.name != settings.arming_gesture
                    and (each.renamed or each.on != settings.enables(each.name))
                )
            ),
        )

    def effective_sensitivity(self, settings: CommonSettings) -> float:
        return settings.sensitivity if self.sensitivity is None else self.sensitivity

    def gestures_off(self, settings: CommonSettings, labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in labels if not self.gestures.get(name, settings.enables(name)))

    def after(self, request: protocol.Switch, settings: CommonSettings, labels: Sequence[str]) -> "Switches":
        match request:
            case protocol.Pause(for_s=for_s):
                until = datetime.now(UTC) + timedelta(seconds=for_s) if for_s else None
                changed = replace(self, paused=True, paused_until=until)
            case protocol.Resume():
                changed = replace(self, paused=False, paused_until=None)
            case protocol.KeepClips(keep=keep):
                changed = replace(self, keep_clips=keep)
            case protocol.SetSensitivity(value=value):
                check_sensitivity(value or 0)
                changed = replace(self, sensitivity=value, configured_sensitivity=settings.sensitivity)
            case protocol.SwitchGesture(gesture=gesture, on=on):
                gesture = unicodedata.normalize("NFC", gesture)
                # A gesture that the model has lost can still be reset.
                if on is not None or gesture not in self.gestures:
                    _check_switchable(gesture, on, settings, labels)
                wanted = settings.enables(gesture) if on is None else on
                changed = self.with_gesture(gesture, wanted)
        return changed


def _check_switchable(gesture: str, on: bool | None, settings: CommonSettings, labels: Sequence[str]) -> None:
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
        # One job at most waits for the writer, and it writes whatever is newest when its turn comes.
        self._newest, self._job_waits = Switches(), False
        self._callers: deque[Done] = deque()
        self._unfinished_jobs = 0

    def load(self) -> Switches:
        switches, problem = read_switches(self.folder)
        self._warn(problem and f"paused to be safe, since {problem}; run `radard resume`")
        return switches

    def reload(self, switches: Switches) -> Switches:
        """A restore may have replaced the file. `switches` stay where the disk does not have them yet."""
        stored, problem = read_switches(self.folder)
        return switches if problem or self._unfinished_jobs or self.warning else stored

    def save(self, switches: Switches, done: Done | None = None) -> None:
        served: list[Done] = []

        def write() -> None:
            self._job_waits = False
            while self._callers:
                served.append(self._callers.popleft())
            write_switches(self.folder, self._newest)

        def conclude(cause: str | None) -> None:
            self._unfinished_jobs -= 1
            self._retry_s = time.monotonic() + RETRY_S if cause else math.inf
            self._warn(
                cause
                and f"the change is in force, but a restart would undo it, as it was not saved: {cause};"
                f" free some space, or let radard write to {self.folder}"
            )
            for each in served:
                each(self.warning)

        self._newest, self._retry_s = switches, math.inf
        if done and len(self._callers) >= MAX_WAITING_CALLERS:
            done("the change is in force, but it is not saved yet, as the disk is too slow, or stuck")
        elif done:
            self._callers.append(done)
        if not self._job_waits:
            self._job_waits = True
            self._unfinished_jobs += 1
            self._writer.run(write, lambda _: None, conclude)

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
        switches = _decode(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        switches = Switches()
    except (OSError, ValueError, RecursionError) as error:
        cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "is damaged"
        return Switches(paused=True), f"{path} {cause}"
    paused = (switches.paused or (folder / PAUSE_FILE).exists()) and not switches.pause_is_over
    return replace(switches, paused=paused, paused_until=switches.paused_until if paused else None), None


class _Version1(msgspec.Struct):
    gestures: dict[str, bool] = {}


def _decode(content: bytes) -> Switches:
    switches = msgspec.json.decode(content, type=Switches)
    for name, on in msgspec.json.decode(content, type=_Version1).gestures.items():
        switches = switches.with_gesture(name, on)
    return replace(switches, version=Switches().version)


def write_switches(folder: Path, switches: Switches) -> None:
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
