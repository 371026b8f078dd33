"""A board on a serial port, or behind any URL that pyserial opens."""

import time
from collections import deque
from typing import Annotated, Literal

import msgspec
import serial

from radard.driver import Device, Driver
from radard.errors import RadardError
from radard.stream import Gap, Samples, StreamFormat

from .pacing import STALL_S
from .port import Poller, Port, is_acconeer, list_ports
from .wire.decoder import Decoder, WireSettings
from .wire.guess import guess_format, reads_well

USUAL_BAUDS = (115200, 230400, 460800, 921600, 57600, 38400, 19200, 9600, 128000, 250000, 500000, 1000000)
PROBE_S = 0.4
# Opening the port restarts many boards.
BOOT_S = 3.0
# A board that is silent for this long, after at most some junk, may be held in reset by DTR and RTS.
HELD_S = 1.5
JUNK_BYTES = 256
PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}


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
        line = {
            "baudrate": settings.baud,
            "parity": PARITIES[settings.parity],
            "stopbits": settings.stop_bits,
        }
        self._port = Port(settings.device, **line)
        self._poller = Poller(self._port)
        self._may_release = True
        self._release_at_s: float | None = None
        self._received_bytes = 0

    def open(self) -> None:
        # While closed, so that the port opens with them asserted.
        self._port.set_control_lines(True)
        self._port.open()
        self._received_bytes = 0
        self._release_at_s = time.monotonic() + HELD_S if self._may_release else None
        self._decoder = Decoder(self.settings, self.format)
        self._ready: deque[Samples | Gap] = deque()
        self._poller.restart()

    def read(self) -> Samples | Gap:
        return self._poller.next_item(self._ready, self._poll, self.format.receivers)

    def allow_delay(self, delay_s: float) -> None:
        self._poller.allow_delay(delay_s)

    def close(self) -> None:
        self._port.close()
        if self._received_bytes < JUNK_BYTES:
            # A board that starts slowly may need the lines asserted, so the two ways take turns.
            self._may_release = not self._may_release

    def probe(self) -> str | None:
        """Listen at the usual baud rates, and name the settings that read the board."""
        with self:
            booted_s = time.monotonic() + BOOT_S
            while self._received_bytes < JUNK_BYTES and time.monotonic() < booted_s:
                self._poll()
            for baud in dict.fromkeys((self.settings.baud, *USUAL_BAUDS)):
                if not self._port.set_baud(baud):
                    continue
                self._port.receive()
                time.sleep(PROBE_S)
                received = self._port.receive()
                if reads_well(Decoder(self.settings, self.format), received):
                    return None if baud == self.settings.baud else f"baud = {baud}"
                if keys := guess_format(received):
                    return keys if baud == self.settings.baud else f"baud = {baud}, {keys}"
        return None

    def _poll(self) -> None:
        received = self._poller.poll()
        self._ready += self._decoder.feed(received)
        self._received_bytes += len(received)
        if self._release_at_s and time.monotonic() > self._release_at_s:
            self._release_at_s = None
            if self._received_bytes < JUNK_BYTES:
                self._port.set_control_lines(False)
        if self._poller.waited_s > STALL_S:
            # The kernel kept the oldest bytes, and may have had no room for the rest.
            self._ready.append(Gap("the serial port was not read for too long"))

    @classmethod
    def devices(cls) -> list[Device]:
        return [device for device, port in list_ports() if not is_acconeer(port)]
