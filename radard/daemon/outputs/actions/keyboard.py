"""Keys, clicks and scrolling: on this computer through uinput, or on another through a USB gadget."""

import math
import os
import select
import stat
import struct
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from grp import getgrgid
from pathlib import Path
from typing import Any

from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.key_names import (
    FIRST_MODIFIER_USAGE,
    KEYS,
    MAX_KEYS_DOWN,
    Key,
    is_modifier,
    parse_keys,
)
from radard.daemon.outputs.actions.settings import ActionSettings, Event, KeyboardSettings
from radard.errors import RadardError

UINPUT = Path("/dev/uinput")
SERVICE_USER = "radard"
DEFAULT_HOLD_S = 0.05
# A desktop misses what a new device sends before it has opened it.
DISCOVERY_S = 0.5
# A host that is awake collects a report within 10 ms.
COLLECTION_S = 0.25
# A sleeping host gets these when it wakes: one from the controller's FIFO, and one from the kernel. So a
# key is written only after this many harmless reports have gone.
PROBE_REPORTS = 2
WRITE_AGAIN_S = 0.02
KEYBOARD_REPORT_BYTES = 8
# Buttons, x, y and the wheel.
MOUSE_REPORT = struct.Struct("Bbbb")
MAX_NOTCHES = 127
# In the order of their bits in a mouse's report.
BUTTONS = ("left", "right", "middle")
UINPUT_CURE = "run `sudo scripts/install --keys`, or on a desktop `scripts/install --user --keys`"
GADGET_CURE = "run `sudo scripts/install --usb-keyboard`"
HOST_AWAY = "the computer at the other end of the USB cable is asleep or unplugged"


class Keyboard(ABC):
    """One for all actions. Its methods raise RadardError or OSError."""

    def __init__(self, settings: KeyboardSettings) -> None:
        self.settings = settings
        self._closing = threading.Event()
        self._in_use = threading.Lock()

    @contextmanager
    def turn(self, by_s: float) -> Iterator[None]:
        """One action at a time, or one's modifier would change another's key."""
        if not self._in_use.acquire(timeout=min(max(by_s - time.monotonic(), 0), threading.TIMEOUT_MAX)):
            raise RadardError("an earlier key is still down")
        try:
            if self._closing.is_set():
                raise RadardError("the keyboard was closed")
            yield
        finally:
            self._in_use.release()

    def close(self) -> None:
        """A key that is down comes up at once."""
        self._closing.set()
        with self._in_use:
            self._disconnect()

    @abstractmethod
    def connect(self, action: ActionSettings) -> None:
        """Open what the action needs, unless it is open."""

    @abstractmethod
    def check(self, action: ActionSettings, for_service: bool) -> None:
        """Name what `connect` would lack, without opening anything."""

    @abstractmethod
    def press(self, keys: Sequence[Key], hold_s: float) -> None: ...

    @abstractmethod
    def click(self, button: str, hold_s: float) -> None: ...

    @abstractmethod
    def scroll(self, notches_up: int) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None: ...


class UinputKeyboard(Keyboard):
    """If the daemon is killed, the kernel removes the device and releases its keys."""

    _device: Any = None
    _discovered_s = 0.0

    def check(self, action: ActionSettings, for_service: bool) -> None:
        _check_device(UINPUT, UINPUT_CURE, for_service)
        _libevdev()

    def connect(self, action: ActionSettings) -> None:
        if self._device:
            return
        self.check(action, for_service=False)
        libevdev = _libevdev()
        template = libevdev.Device()
        template.name = "radard"
        buttons = [f"BTN_{button.upper()}" for button in BUTTONS]
        # Without both axes, a desktop would not take it for a mouse.
        for name in (*(key.evdev for key in KEYS.values()), *buttons, "REL_X", "REL_Y", "REL_WHEEL"):
            template.enable(libevdev.evbit(name))
        self._device, self._discovered_s = template.create_uinput_device(), time.monotonic() + DISCOVERY_S

    def press(self, keys: Sequence[Key], hold_s: float) -> None:
        self._hold([key.evdev for key in keys], hold_s)

    def click(self, button: str, hold_s: float) -> None:
        self._hold([f"BTN_{button.upper()}"], hold_s)

    def scroll(self, notches_up: int) -> None:
        self._send("REL_WHEEL", notches_up)

    def _hold(self, names: Sequence[str], hold_s: float) -> None:
        try:
            for name in names:
                self._send(name, 1)
            self._closing.wait(hold_s)
        finally:
            for name in reversed(names):
                self._send(name, 0)

    def _send(self, name: str, value: int) -> None:
        self._closing.wait(self._discovered_s - time.monotonic())
        libevdev = _libevdev()
        events = (name, value), ("SYN_REPORT", 0)
        self._device.send_events([libevdev.InputEvent(libevdev.evbit(code), each) for code, each in events])

    def _disconnect(self) -> None:
        # libevdev destroys it with the last reference.
        self._device = None


class GadgetKeyboard(Keyboard):
    """The kernel keeps one report until the host collects it, and the file is not writable meanwhile."""

    def __init__(self, settings: KeyboardSettings, settings_folder: Path) -> None:
        super().__init__(settings)
        self._keyboard = settings_folder / (settings.gadget or "")
        self._mouse = settings_folder / (settings.mouse_gadget or "")
        self._descriptors: dict[Path, int] = {}

    def check(self, action: ActionSettings, for_service: bool) -> None:
        _check_device(self._keyboard if action.key else self._mouse, GADGET_CURE, for_service)

    def connect(self, action: ActionSettings) -> None:
        path, size = (
            (self._keyboard, KEYBOARD_REPORT_BYTES) if action.key else (self._mouse, MOUSE_REPORT.size)
        )
        if path not in self._descriptors:
            self.check(action, for_service=False)
            self._descriptors[path] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK | os.O_NOCTTY)
            # A daemon that was killed may have left a key down.
            with suppress(OSError):
                self._write(path, bytes(size), 0)

    def press(self, keys: Sequence[Key], hold_s: float) -> None:
        modifiers = sum(1 << ((key.usage or 0) - FIRST_MODIFIER_USAGE) for key in keys if is_modifier(key))
        others = bytes(key.usage or 0 for key in keys if not is_modifier(key))
        self._send(self._keyboard, bytes((modifiers, 0)) + others.ljust(MAX_KEYS_DOWN, b"\0"), hold_s)

    def click(self, button: str, hold_s: float) -> None:
        self._send(self._mouse, MOUSE_REPORT.pack(1 << BUTTONS.index(button), 0, 0, 0), hold_s)

    def scroll(self, notches_up: int) -> None:
        self._send(
            self._mouse, MOUSE_REPORT.pack(0, 0, 0, min(max(notches_up, -MAX_NOTCHES), MAX_NOTCHES)), 0
        )

    def _send(self, path: Path, report: bytes, hold_s: float) -> None:
        all_up = bytes(len(report))
        try:
            for each in (*[all_up] * PROBE_REPORTS, report):
                if not self._write(path, each, COLLECTION_S):
                    raise RadardError(HOST_AWAY)
            self._closing.wait(hold_s)
            if not self._write(path, all_up, COLLECTION_S):
                threading.Thread(target=self._release_later, args=(path, all_up), daemon=True).start()
                raise RadardError(HOST_AWAY)
        except OSError as error:
            os.close(self._descriptors.pop(path))
            raise RadardError(f"{HOST_AWAY} ({error.strerror})") from None

    def _release_later(self, path: Path, all_up: bytes) -> None:
        """The host left with a key on its way."""
        with self._in_use, suppress(OSError):
            while path in self._descriptors and not self._closing.is_set():
                if self._write(path, all_up, COLLECTION_S):
                    return

    def _write(self, path: Path, report: bytes, wait_s: float) -> bool:
        """Waits until the host has collected the report before this one."""
        descriptor, by_s = self._descriptors[path], time.monotonic() + wait_s
        poll = select.poll()
        poll.register(descriptor, select.POLLOUT)
        while poll.poll(math.ceil(1000 * max(by_s - time.monotonic(), 0))):
            with suppress(BlockingIOError):
                return bool(os.write(descriptor, report))
            # While the bus is suspended, a controller may refuse a write although the file is writable.
            if time.monotonic() >= by_s:
                break
            time.sleep(WRITE_AGAIN_S)
        return False

    def _disconnect(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])


def create_keyboard(settings: KeyboardSettings, settings_folder: Path) -> Keyboard:
    return GadgetKeyboard(settings, settings_folder) if settings.gadget else UinputKeyboard(settings)


class Keystroke:
    def __init__(self, action: ActionSettings, keyboard: Keyboard) -> None:
        self._action, self._keyboard = action, keyboard

    def check(self) -> None:
        """It also connects, so that the desktop knows the device before the first key."""
        self._connect()

    def perform(self, facts: Facts, start_by_s: float) -> None:
        action, keyboard = self._action, self._keyboard
        with keyboard.turn(start_by_s):
            self._connect()
            if action.key:
                keyboard.press(parse_keys(action.key), action.hold_s or DEFAULT_HOLD_S)
            elif action.click:
                keyboard.click(action.click, action.hold_s or DEFAULT_HOLD_S)
            else:
                notches = int(facts["steps"] or 0) if action.event == Event.DIAL else 1
                keyboard.scroll(notches if action.scroll == "up" else -notches)

    def _connect(self) -> None:
        try:
            self._keyboard.connect(self._action)
        except OSError as error:
            device = self._keyboard.settings.gadget or UINPUT
            raise RadardError(f"cannot open {device} ({error.strerror}); see docs/keys.md") from None


def _check_device(path: Path, cure: str, for_service: bool) -> None:
    if not os.path.exists(path):  # noqa: PTH110  It never raises.
        raise RadardError(f"{path} does not exist; {cure}")
    if not (_service_may_write(path) if for_service else os.access(path, os.W_OK)):
        raise RadardError(f"radard may not write to {path}; {cure}")


def _service_may_write(path: Path) -> bool:
    """Whoever asks may have more rights than the service, or fewer."""
    found = path.stat()
    with suppress(KeyError):
        group = getgrgid(found.st_gid)
        if SERVICE_USER in (group.gr_name, *group.gr_mem):
            return bool(found.st_mode & stat.S_IWGRP)
    return bool(found.st_mode & stat.S_IWOTH)


def _libevdev() -> Any:
    try:
        import libevdev  # type: ignore[import-untyped]
    except OSError:
        raise RadardError("keys need the library libevdev; run `sudo apt install libevdev2`") from None
    return libevdev
