"""A serial port, or any URL that pyserial opens, held for one reader."""

import errno
import fcntl
import math
import os
import re
import select
import termios
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np
import serial

from radard.driver import READ_TIMEOUT_S, Device, DriverSettings
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat

from .pacing import BLOCK_S

if TYPE_CHECKING:
    from serial.tools.list_ports_common import ListPortInfo

MAX_READ_BYTES = 1 << 16
# What Linux keeps for a port that is not being read.
PORT_BUFFER_BYTES = 4096
SHORTEST_POLL_S = 0.015
WRITE_TIMEOUT_S = 0.5
LAST_COMMAND_S = 0.05
# Looking through every process's files takes some milliseconds.
LOOK_AGAIN_S = 2.0
PSEUDO_TERMINAL_MAJORS = range(136, 144)
STABLE_NAME_FOLDERS = (Path("/dev/serial/by-id"), Path("/dev/serial/by-path"))
TTY_FOLDER = Path("/sys/class/tty")
IN_USE = "is in use; stop the other program that reads it"
OPEN_FAULTS = {
    errno.ENOENT: "is absent; plug it in, or find its name with `radard devices`",
    errno.EACCES: "may not be opened by this user; add the user to the group dialout",
    errno.EAGAIN: IN_USE,
    errno.EBUSY: IN_USE,
}


class PortSettings(DriverSettings, frozen=True, kw_only=True):
    device: Annotated[str, msgspec.Meta(min_length=1)]


def fixed_format(board: str, settings: DriverSettings, fixed: StreamFormat) -> StreamFormat:
    """The format of a board that has no other. Raises if the settings contradict it."""
    facts = {
        "sample_rate": fixed.sample_rate_hz,
        "carrier_hz": fixed.carrier_hz,
        "receivers": fixed.receivers,
    }
    for key, value in facts.items():
        if not math.isclose(getattr(settings, key) or value, value, rel_tol=0.01):
            raise RadardError(f"for {board}, {key} is {value:g}; leave it out, and any profile too")
    if not settings.quadrature:
        raise RadardError(f"{board} gives both I and Q; leave out quadrature = false")
    return fixed


class Port:
    """Every fault of the device is a DeviceError."""

    def __init__(self, device: str, **line: Any) -> None:
        """`line` holds pyserial's settings, such as `baudrate`."""
        self.device = device
        self.is_url = "://" in device
        self._looked_s = 0.0
        try:
            # No timeout, as the port is polled: a wake-up for each byte would cost more than all the rest.
            self._serial = serial.serial_for_url(device, timeout=0, exclusive=True, do_not_open=True, **line)
        except (ValueError, OSError) as error:
            raise RadardError(f"device {device!r} is no serial port or URL: {error}") from None
        if not device.startswith("rfc2217:"):
            self._serial.write_timeout = WRITE_TIMEOUT_S

    def open(self) -> None:
        # First, since opening would change the other program's baud rate.
        self._refuse_other_reader()
        if not self.is_url and Path(self.device).resolve().parent.name == "pts":
            # A pseudo-terminal has no parity, and the C library calls it an error to ask for one.
            self._serial.parity = serial.PARITY_NONE
        try:
            self._serial.open()
        except (OSError, ValueError, termios.error) as error:
            if self.is_url:
                cause = str(error).rpartition("] " if "] " in str(error) else ": ")[2]
                raise DeviceError(
                    f"{self.device} cannot be reached ({cause}); check the address, and that its server runs"
                ) from None
            fault = OPEN_FAULTS.get(getattr(error, "errno", 0), f"cannot be opened: {error}")
            raise DeviceError(f"the serial port {self.device} {fault}") from None
        self._set_exclusive(termios.TIOCEXCL)

    def close(self, last_command: bytes = b"") -> None:
        if last_command and self._serial.is_open:
            with suppress(OSError, termios.error):
                self._serial.write(last_command)
                time.sleep(LAST_COMMAND_S)
        self._set_exclusive(termios.TIOCNXCL)
        # Closing waits up to 30 s for bytes that flow control holds back.
        with suppress(OSError, termios.error):
            if not self.is_url and self._serial.is_open and self._serial.out_waiting:
                self._serial.reset_output_buffer()
        self._serial.close()

    def receive(self) -> bytes:
        """What has arrived, without waiting."""
        # `in_waiting` is wrong for a socket, and one read returns only a part of what waits.
        received = bytearray()
        with self._in_use():
            while len(received) < MAX_READ_BYTES and (part := self._serial.read(4096)):
                received += part
        return bytes(received)

    def wait(self, longest_s: float) -> None:
        """Until something may have arrived."""
        try:
            descriptor = self._serial.fileno()
        except OSError:
            return time.sleep(min(longest_s, 0.002))
        select.select([descriptor], [], [], longest_s)
        return None

    def send(self, data: bytes) -> None:
        with self._in_use():
            try:
                self._serial.write(data)
            except serial.SerialTimeoutException:
                raise DeviceError(f"the device on {self.device} takes no data; check its wires") from None

    def send_break(self) -> None:
        # Not every adapter can.
        with suppress(OSError, termios.error):
            self._serial.send_break()

    def set_baud(self, baud: int) -> bool:
        """Whether the adapter has this rate."""
        try:
            self._serial.baudrate = baud
        except (OSError, ValueError, termios.error):
            return False
        return True

    def toggle_flow_control(self) -> None:
        with self._in_use():
            self._serial.reset_output_buffer()
            self._serial.rtscts = not self._serial.rtscts

    def set_control_lines(self, asserted: bool) -> None:
        """DTR and RTS. On many ESP boards they choose the bootloader, and hold the chip in reset."""
        # A pseudo-terminal has no such lines.
        with suppress(OSError):
            # A chip that is its own USB port sends nothing without DTR.
            if not Path(self.device).resolve().name.startswith("ttyACM"):
                self._serial.dtr = asserted
            self._serial.rts = asserted

    def set_low_latency(self) -> None:
        """Ask an FTDI adapter to pass bytes on after 1 ms, not 16."""
        if not self.is_url:
            with suppress(OSError, ValueError):
                self._serial.set_low_latency_mode(True)

    def check_alone(self) -> None:
        """Call when bytes go missing. Raises if another program takes them, as root always can."""
        if time.monotonic() - self._looked_s > LOOK_AGAIN_S:
            self._refuse_other_reader()

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        try:
            yield
        except (OSError, termios.error):
            self._refuse_other_reader()
            cure = "check the network, and its server" if self.is_url else "check its cable"
            raise DeviceError(f"the serial port {self.device} was lost; {cure}") from None

    def _refuse_other_reader(self) -> None:
        self._looked_s = time.monotonic()
        if not self.is_url and (reader := _other_reader(self.device)):
            raise DeviceError(f"the serial port {self.device} is in use by {reader}; stop that program")

    def _set_exclusive(self, request: int) -> None:
        """pyserial's lock is only advisory; with this, the kernel refuses every other opening."""
        if self.is_url or not self._serial.is_open:
            return
        with suppress(OSError):
            # A pseudo-terminal would keep the mark after a kill, and lock radard itself out for good.
            if os.major(os.fstat(self._serial.fileno()).st_rdev) not in PSEUDO_TERMINAL_MAJORS:
                fcntl.ioctl(self._serial.fileno(), request)


class Poller:
    """Reads a port that streams, as seldom as its buffer and the allowed delay permit."""

    def __init__(self, port: Port) -> None:
        self._port = port
        self._delay_s, self._room_s = 0.0, BLOCK_S
        self._wake = threading.Event()
        self.restart()

    def restart(self) -> None:
        self._polled_s = time.monotonic()
        # The time between the last two reads.
        self.waited_s = 0.0

    def allow_delay(self, delay_s: float) -> None:
        before_s, self._delay_s = self._interval_s(), delay_s
        if self._interval_s() < before_s:
            self._wake.set()

    def poll(self) -> bytes:
        while self._wake.wait(self._polled_s + self._interval_s() - time.monotonic()):
            self._wake.clear()
        received = self._port.receive()
        now_s = time.monotonic()
        self.waited_s, self._polled_s = now_s - self._polled_s, now_s
        # How long the port's buffer lasts at this rate, with room to spare. Silence says nothing of the rate.
        fullness = max(len(received) / (0.75 * PORT_BUFFER_BYTES), 1 / 3)
        self._room_s = self.waited_s / fullness if received else BLOCK_S
        return received

    def next_item(
        self, ready: deque[Samples | Gap], fill: Callable[[], None], receivers: int
    ) -> Samples | Gap:
        """A driver's `read`: the first of `ready`, which `fill` adds to, or no samples after the timeout."""
        deadline_s = time.monotonic() + READ_TIMEOUT_S
        while not ready and time.monotonic() < deadline_s:
            fill()
        if not ready or isinstance(ready[0], Gap):
            # Another program that reads the port would cause either.
            self._port.check_alone()
        return ready.popleft() if ready else np.empty((0, receivers), np.complex64)

    def _interval_s(self) -> float:
        return max(SHORTEST_POLL_S, min(self._delay_s or BLOCK_S, self._room_s))


def _other_reader(device: str) -> str | None:
    """Among the processes that this user may look into."""
    path = Path(device).resolve()
    if not path.is_char_device():
        return None
    for process in Path("/proc").glob("[0-9]*"):
        files = set()
        with suppress(OSError), os.scandir(process / "fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    files.add(os.readlink(descriptor))  # noqa: PTH115 (pathlib is several times slower)
            # The program that makes a pseudo-terminal, such as socat, keeps both ends open.
            is_maker = path.parent.name == "pts" and files & {"/dev/ptmx", "/dev/pts/ptmx"}
            if str(path) in files and not is_maker and int(process.name) != os.getpid():
                return f"{(process / 'comm').read_text(errors='replace').strip()} (process {process.name})"
    return None


def list_ports() -> list[tuple[Device, "ListPortInfo"]]:
    """Each port that exists, under a name that outlasts a restart."""
    from serial.tools.list_ports import comports

    # Twins without serial numbers share one by-id name; only by-path tells them apart.
    ports = sorted((port for port in comports() if _has_hardware(port.name)), key=lambda port: port.device)
    identities = [(port.vid, port.pid, port.serial_number, port.interface) for port in ports]
    found: list[tuple[Device, ListPortInfo]] = []
    for port, identity in zip(ports, identities, strict=True):
        folders = STABLE_NAME_FOLDERS[identities.count(identity) > 1 :]
        links = (link for folder in folders for link in sorted(folder.glob("*")))
        name = next((str(link) for link in links if link.resolve() == Path(port.device)), port.device)
        known = port.description != "n/a"
        found.append(
            (Device(name, f"{port.description} ({port.name})" if known else "a built-in port"), port)
        )
    return found


def is_acconeer(port: "ListPortInfo") -> bool:
    """Its boards have a common USB bridge, and give their own name as its product."""
    return bool(re.search(r"X[EM]125", port.product or port.description))


def _has_hardware(name: str) -> bool:
    """The kernel reserves up to 32 ttyS names, and gives those with no UART behind them the type 0."""
    try:
        return (TTY_FOLDER / name / "type").read_text().strip() != "0"
    except OSError:
        return True
