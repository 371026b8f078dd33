"""Raises the baud rate, and then asks for one frame after another."""

import math
import time
from collections import deque
from typing import Literal

import numpy as np
import serial

from radard.driver import READ_TIMEOUT_S, Device, Driver, Remark
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import MAX_COUNTED_LOSS

from ..port import Port, PortSettings, fixed_format, list_ports
from . import protocol
from .protocol import BAUDS, CHANNELS, FRAME_SAMPLES, OK, SAMPLE_RATES_HZ, PacketParser, RawFrame, command

# The three channels lie within half a percent of this.
CARRIER_HZ = 24.125e9
USUAL_RATE_HZ = 2235.0
BITS_PER_BYTE = 11
FTDI_VENDOR = 0x0403
# A module that is busy with its slowest frame answers within this time.
REPLY_S = 0.4
ATTEMPTS = 3
SETTLE_S = 0.05
NEXT_FRAME = command("GNFD", protocol.RAW_SAMPLES | protocol.FRAME_NUMBER)
SKIPPED = "the K-LD7's frames are damaged, or are not fetched in time"


class Kld7Settings(PortSettings, frozen=True, kw_only=True):
    channel: Literal["low", "middle", "high"] = "middle"
    baud: Literal[460800, 921600, 2_000_000, 3_000_000] = 2_000_000


class Kld7Driver(Driver[Kld7Settings]):
    settings_type = Kld7Settings
    default_model = "taps"
    analogue = False

    def __init__(self, settings: Kld7Settings) -> None:
        super().__init__(settings)
        wanted_hz = settings.sample_rate or USUAL_RATE_HZ
        rate_hz = next((hz for hz in SAMPLE_RATES_HZ if math.isclose(hz, wanted_hz, rel_tol=0.01)), None)
        if not rate_hz:
            raise RadardError(
                f"a K-LD7's sample_rate is one of {', '.join(f'{hz:g}' for hz in SAMPLE_RATES_HZ)}"
            )
        self.format = fixed_format("a K-LD7", settings, StreamFormat(rate_hz, CARRIER_HZ))
        self._frame_s = FRAME_SAMPLES / rate_hz
        if protocol.FRAME_BYTES * BITS_PER_BYTE / settings.baud > 0.7 * self._frame_s:
            raise RadardError(
                f"{settings.baud} baud is too slow for {rate_hz:g} samples a second; raise baud"
            )
        self._port = Port(settings.device, baudrate=BAUDS[0], parity=serial.PARITY_EVEN)
        self._frames = self._skipped = 0

    def open(self) -> None:
        self._port.open()
        try:
            self._port.set_low_latency()
            self._connect()
            self._set("RSPI", SAMPLE_RATES_HZ.index(self.format.sample_rate_hz))
            self._set("RBFR", CHANNELS.index(self.settings.channel))
            self._request_frame()
        except BaseException:
            self.close()
            raise
        self._ready: deque[Samples | Gap] = deque()
        self._number: int | None = None
        self._frames = self._skipped = self._failures = 0

    def read(self) -> Samples | Gap:
        deadline_s = time.monotonic() + READ_TIMEOUT_S
        while not self._ready and (left_s := deadline_s - time.monotonic()) > 0:
            self._poll(left_s)
        return self._ready.popleft() if self._ready else np.empty((0, 1), np.complex64)

    def close(self) -> None:
        self._port.close(last_command=command("GBYE"))

    def remarks(self) -> tuple[Remark, ...]:
        if not self._skipped:
            return ()
        cure = "set the adapter's latency_timer to 1, or set sample_rate = 1118"
        return (Remark("frames", f"{self._skipped} of {self._frames} frames were lost", cure),)

    @classmethod
    def devices(cls) -> list[Device]:
        """The module has no USB of its own, so any FTDI adapter may hold one."""
        adapters = (device for device, port in list_ports() if port.vid == FTDI_VENDOR)
        return [
            Device(each.name, f"perhaps a K-LD7, on {each.description}", obvious=False) for each in adapters
        ]

    def _connect(self) -> None:
        handshake = command("INIT", BAUDS.index(self.settings.baud))
        self._port.set_baud(BAUDS[0])
        if self._ask(handshake, attempts=1) != OK:
            # After a crash the module is still at a fast rate, where GBYE resets it.
            for baud in dict.fromkeys([self.settings.baud, *BAUDS[1:]]):
                if self._port.set_baud(baud) and self._ask(command("GBYE"), attempts=2) == OK:
                    break
            time.sleep(SETTLE_S)
            self._port.set_baud(BAUDS[0])
            if self._ask(handshake) != OK:
                raise DeviceError(
                    f"no K-LD7 answers on {self._port.device}; check its power, and that its TX goes to RX"
                )
        if not self._port.set_baud(self.settings.baud):
            raise DeviceError(
                f"the adapter {self._port.device} cannot do {self.settings.baud} baud; lower baud"
            )
        time.sleep(SETTLE_S)

    def _set(self, name: str, value: int) -> None:
        if (code := self._ask(command(name, value))) is None:
            raise DeviceError(
                f"the K-LD7 on {self._port.device} does not answer at {self.settings.baud} baud;"
                " lower baud, or use shorter wires"
            )
        if code != OK:
            words = protocol.REPLY_WORDS.get(code, f"code {code}")
            raise DeviceError(
                f"the K-LD7 on {self._port.device} refuses {name} ({words}); switch it off and on"
            )

    def _ask(self, request: bytes, attempts: int = ATTEMPTS) -> int | None:
        """The code of the last reply, if there was one."""
        code = None
        for _ in range(attempts):
            self._port.receive()
            self._parser = PacketParser()
            self._port.send(request)
            deadline_s = time.monotonic() + REPLY_S
            codes: list[int] = []
            while not codes and (left_s := deadline_s - time.monotonic()) > 0:
                self._port.wait(left_s)
                codes = [item for item in self._parser.feed(self._port.receive()) if isinstance(item, int)]
            if codes and (code := codes[-1]) == OK:
                break
            time.sleep(SETTLE_S)
        return code

    def _request_frame(self) -> None:
        self._port.send(NEXT_FRAME)
        self._overdue_s = time.monotonic() + self._frame_s + REPLY_S

    def _poll(self, longest_s: float) -> None:
        # One sleep for the rest of a frame saves a wake-up for each of the adapter's small packets.
        time.sleep(self._parser.awaited_bytes * BITS_PER_BYTE / self.settings.baud)
        self._port.wait(longest_s)
        items = self._parser.feed(self._port.receive())
        if frames := [item for item in items if isinstance(item, RawFrame)]:
            # At once, as the module drops a frame that nobody has asked for.
            self._request_frame()
            self._failures = 0
            for frame in frames:
                self._take(frame)
        elif any(code != OK for code in items):
            self._overdue_s = min(self._overdue_s, time.monotonic() + SETTLE_S)
            time.sleep(SETTLE_S)
        if time.monotonic() >= self._overdue_s:
            self._failures += 1
            self._port.check_alone()
            if self._failures > ATTEMPTS:
                # One that lost power is back at its first baud rate, and needs a new handshake.
                raise DeviceError(
                    f"the K-LD7 on {self._port.device} stopped sending; check its power and wires"
                )
            self._request_frame()

    def _take(self, frame: RawFrame) -> None:
        step = 1 if self._number is None else (frame.number - self._number) % 2**32
        self._number = frame.number
        if not step:
            return
        lost = step - (frame.samples is not None)
        counted = lost * FRAME_SAMPLES <= MAX_COUNTED_LOSS
        self._frames += step if counted else 1
        if lost:
            self._skipped += lost if counted else 1
            self._ready.append(Gap(SKIPPED, lost * FRAME_SAMPLES if counted else 0))
        if frame.samples is not None:
            self._ready.append(frame.samples)
