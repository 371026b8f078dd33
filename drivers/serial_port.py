"""A board on a serial port, or behind any URL that pyserial opens."""

import errno
import termios
import threading
import time
from collections import deque
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import serial

from radard.driver import READ_TIMEOUT_S, Device, Driver
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat

from .pacing import BLOCK_S, STALL_S
from .wire.decoder import Decoder, WireSettings
from .wire.guess import guess_format, reads_well

SHORTEST_POLL_S = 0.015
MAX_READ_BYTES = 1 << 16
# What Linux keeps for a port that is not being read.
PORT_BUFFER_BYTES = 4096
USUAL_BAUDS = (115200, 230400, 460800, 921600, 57600, 38400, 19200, 9600, 128000, 250000, 500000, 1000000)
PROBE_S = 0.4
# Opening the port restarts many boards.
BOOT_S = 3.0
PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
STABLE_NAME_FOLDERS = (Path("/dev/serial/by-id"), Path("/dev/serial/by-path"))
OPEN_FAULTS = {
    errno.ENOENT: "is absent; plug it in, or find its name with `radard devices`",
    errno.EACCES: "may not be opened by this user; add the user to the group dialout",
    errno.EAGAIN: "is in use; stop the other program that reads it",
    errno.EBUSY: "is in use; stop the other program that reads it",
}


class SerialSettings(WireSettings, frozen=True, kw_only=True):
    device: Annotated[str, msgspec.Meta(min_length=1)]
    baud: Annotated[int, msgspec.Meta(ge=300, le=20_000_000)] = 115200
    parity: Literal["none", "even", "odd"] = "none"
    stop_bits: Literal[1, 2] = 1


class SerialDriver(Driver[SerialSettings]):
    settings_type = SerialSettings

    def __init__(self, settings: SerialSettings) -> None:
        super().__init__(settings)
        if settings.sample_rate is None or settings.carrier_hz is None:
            raise RadardError("a serial sensor needs sample_rate and carrier_hz, or a profile that sets them")
        self.format = StreamFormat(
            settings.sample_rate, settings.carrier_hz, settings.receivers or 1, settings.quadrature
        )
        self._decoder = Decoder(settings, self.format)
        self._delay_s, self._room_s = 0.0, BLOCK_S
        self._hurry = threading.Event()
        try:
            # No timeout, as the port is polled: a wake-up for each byte would cost more than all the rest.
            self._port = serial.serial_for_url(
                settings.device,
                baudrate=settings.baud,
                parity=PARITIES[settings.parity],
                stopbits=settings.stop_bits,
                timeout=0,
                exclusive=True,
                do_not_open=True,
            )
        except (ValueError, OSError) as error:
            raise RadardError(f"device {settings.device!r} is no serial port or URL: {error}") from None

    def open(self) -> None:
        try:
            self._port.open()
        except (OSError, ValueError, termios.error) as error:
            fault = OPEN_FAULTS.get(getattr(error, "errno", 0), f"cannot be opened: {error}")
            raise DeviceError(f"the serial port {self.settings.device} {fault}") from None
        self._decoder = Decoder(self.settings, self.format)
        self._ready: deque[Samples | Gap] = deque()
        self._polled_s = time.monotonic()

    def read(self) -> Samples | Gap:
        deadline_s = time.monotonic() + READ_TIMEOUT_S
        while not self._ready and time.monotonic() < deadline_s:
            self._poll()
        return self._ready.popleft() if self._ready else np.empty((0, self.format.receivers), np.complex64)

    def allow_delay(self, delay_s: float) -> None:
        before_s, self._delay_s = self._interval_s(), delay_s
        if self._interval_s() < before_s:
            self._hurry.set()

    def close(self) -> None:
        self._port.close()

    def probe(self) -> str | None:
        """Listen at the usual baud rates, and name the settings that read the board."""
        with self:
            booted_s = time.monotonic() + BOOT_S
            while not self._receive() and time.monotonic() < booted_s:
                time.sleep(BLOCK_S)
            for baud in dict.fromkeys((self.settings.baud, *USUAL_BAUDS)):
                try:
                    self._port.baudrate = baud
                except (OSError, ValueError, termios.error):
                    continue
                self._receive()
                time.sleep(PROBE_S)
                received = self._receive()
                if reads_well(Decoder(self.settings, self.format), received):
                    return None if baud == self.settings.baud else f"baud = {baud}"
                if keys := guess_format(received):
                    return keys if baud == self.settings.baud else f"baud = {baud}, {keys}"
        return None

    def _poll(self) -> None:
        while self._hurry.wait(self._polled_s + self._interval_s() - time.monotonic()):
            self._hurry.clear()
        received = self._receive()
        now_s = time.monotonic()
        self._ready += self._decoder.feed(received)
        # How long the port's buffer lasts at this pace, with room to spare. Silence says nothing of the pace.
        fullness = max(len(received) / (0.75 * PORT_BUFFER_BYTES), 1 / 3)
        self._room_s = (now_s - self._polled_s) / fullness if received else BLOCK_S
        if now_s - self._polled_s > STALL_S:
            # The kernel kept the oldest bytes, and may have had no room for the rest.
            self._ready.append(Gap("the serial port was not read for too long"))
        self._polled_s = now_s

    def _interval_s(self) -> float:
        return max(SHORTEST_POLL_S, min(self._delay_s or BLOCK_S, self._room_s))

    def _receive(self) -> bytes:
        # `in_waiting` is wrong for a socket, and one read returns only a part of what waits.
        received = bytearray()
        try:
            while len(received) < MAX_READ_BYTES and (part := self._port.read(4096)):
                received += part
        except OSError:
            raise DeviceError(f"the serial port {self.settings.device} was lost; check its cable") from None
        return bytes(received)

    @classmethod
    def devices(cls) -> list[Device]:
        from serial.tools.list_ports import comports

        # Twins without serial numbers share one by-id name; only by-path tells them apart.
        ports = sorted(comports(), key=lambda port: port.device)
        identities = [(port.vid, port.pid, port.serial_number) for port in ports]
        devices = []
        for port, identity in zip(ports, identities, strict=True):
            folders = STABLE_NAME_FOLDERS[identities.count(identity) > 1 :]
            links = (link for folder in folders for link in sorted(folder.glob("*")))
            name = next((str(link) for link in links if link.resolve() == Path(port.device)), port.device)
            known = port.description != "n/a"
            devices.append(Device(name, f"{port.description} ({port.name})" if known else "a built-in port"))
        return devices
