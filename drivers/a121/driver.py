"""Sets up a session of continuous sweeps, and keeps it running."""

import math
import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, TypeVar

import msgspec

from radard.driver import READ_TIMEOUT_S, Device, Driver, Remark
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.a121 import CARRIER_HZ, FrameDecoder, ResultInfo

from ..port import Poller, Port, PortSettings, fixed_format, is_acconeer, list_ports
from .protocol import (
    SWEEP_RATE_HZ,
    MessageParser,
    Packet,
    PacketHeader,
    SweepPlan,
    SystemInfo,
    command,
)

T = TypeVar("T")

FORMAT = StreamFormat(SWEEP_RATE_HZ, CARRIER_HZ)
FIRST_BAUD = 115200
# Tried when the server's own fastest rate gets no answer, as with SparkFun's board.
SLOWER_BAUD = 921600
BITS_PER_BYTE = 10
# A break restarts the server at its first baud rate.
RESTART_S = 1.0
REPLY_S = 2.0
# The server changes its rate only once its reply has left.
BAUD_CHANGE_S = 0.05
# Damage is reported by itself only when no frame comes whose tick could count the loss.
FRAME_TIMEOUT_S = 0.3
USUAL_GAIN = 15
GAIN_STEP = 3
# The gain goes down after this much saturation within a minute, and up again after an hour without any.
SATURATION_S = 0.2
SATURATION_WITHIN_S = 60.0
RECOVERY_S = 3600.0

Distance = Annotated[float, msgspec.Meta(ge=0, le=2)]


class A121Settings(PortSettings, frozen=True, kw_only=True):
    from_m: Distance = 0.05
    to_m: Distance = 0.5
    gain: Annotated[int, msgspec.Meta(ge=0, le=23)] | None = None
    baud: Annotated[int, msgspec.Meta(ge=FIRST_BAUD, le=20_000_000)] | None = None


class NoReplyError(DeviceError):
    """The server may be absent, or deaf at this baud rate."""


class A121Driver(Driver[A121Settings]):
    settings_type = A121Settings
    default_model = "taps"
    analogue = False

    def __init__(self, settings: A121Settings) -> None:
        super().__init__(settings)
        self.format = fixed_format("an A121", settings, FORMAT)
        if settings.from_m >= settings.to_m:
            raise RadardError(
                f"from_m must be less than to_m, which is {settings.to_m:g}; both are in metres"
            )
        self._port = Port(settings.device, baudrate=FIRST_BAUD, rtscts=True)
        self._poller = Poller(self._port)
        self._gain = USUAL_GAIN if settings.gain is None else settings.gain
        self._saturated_at_s: deque[float] = deque()
        self._calm_since_s = time.monotonic()
        self._link: Remark | None = None
        self._frames = self._late = self._saturated = 0

    def open(self) -> None:
        self._port.set_baud(FIRST_BAUD)
        self._port.open()
        try:
            self._connect()
            self._start()
        except BaseException:
            self.close()
            raise
        self._ready: deque[Samples | Gap] = deque()
        self._frames = self._late = self._saturated = 0

    def read(self) -> Samples | Gap:
        return self._poller.next_item(self._ready, self._poll, self.format.receivers)

    def allow_delay(self, delay_s: float) -> None:
        self._poller.allow_delay(delay_s)

    def close(self) -> None:
        self._link = None
        self._port.close(last_command=command("stop_streaming"))

    def remarks(self) -> tuple[Remark, ...]:
        remarks = [self._link] if self._link else []
        if self._late:
            finding = f"{self._late} of {self._frames} frames came late"
            remarks.append(Remark("frames", finding, "use a faster link, or a shorter range"))
        if self._saturated:
            finding = (
                f"{self._saturated} of {self._frames} frames saturated, and the gain is now {self._gain}"
            )
            remarks.append(
                Remark("saturation", finding, "keep things further from the sensor, or lower gain")
            )
        return tuple(remarks)

    @classmethod
    def devices(cls) -> list[Device]:
        # Of the XE125's two ports, only this one reaches the server.
        ports = (
            device for device, port in list_ports() if is_acconeer(port) and not _is_spare(port.interface)
        )
        return [Device(device.name, f"Acconeer A121 on {device.description}") for device in ports]

    def _connect(self) -> None:
        try:
            self._system = self._handshake()
        except NoReplyError:
            if self._port.is_url:
                raise
            # With no CTS wire nothing is ever sent, and a board that has one may need it.
            self._port.toggle_flow_control()
            self._system = self._handshake()
        # A bridge to the network keeps its own baud rate, which only the settings can tell.
        baud = self.settings.baud or math.inf if self._port.is_url else self._raise_baud()
        sensors = self._ask(command("get_sensor_info"), lambda reply: reply.sensor_info)
        self._sensor_id = next((number for number, each in enumerate(sensors, 1) if each.connected), 0)
        if not self._sensor_id:
            raise DeviceError(f"the server on {self._port.device} finds no sensor; check that it is seated")
        self._plan = SweepPlan.covering(self.settings.from_m, self.settings.to_m, baud / BITS_PER_BYTE)
        link = "the network" if self._port.is_url else f"{baud} baud"
        near_m, far_m = self._plan.span_m
        finding = (
            f"firmware {self._system.rss_version[:40]} measures {self._plan.num_points} point(s)"
            f" from {near_m:.2f} to {far_m:.2f} m, over {link}"
        )
        best = SweepPlan.covering(self.settings.from_m, self.settings.to_m, math.inf)
        cure = "the link is too slow to cover the range well; use a faster one, or narrow from_m and to_m"
        self._link = Remark("range", finding, cure if self._plan.num_points < best.num_points else None)

    def _handshake(self) -> SystemInfo:
        if not self._port.is_url:
            self._port.set_baud(FIRST_BAUD)
            self._port.send_break()
            time.sleep(RESTART_S)
            self._port.receive()
        self._parser, self._still_streaming = MessageParser(), False
        self._messages: deque[Packet | Gap] = deque()
        system = self._ask(command("get_system_info"), lambda reply: reply.system_info)
        if system.sensor != "a121":
            raise DeviceError(
                f"the sensor on {self._port.device} is an {system.sensor[:20]}; radard needs an A121"
            )
        if self._still_streaming:
            self._stop()
        return system

    def _raise_baud(self) -> int:
        fastest = self._system.max_baudrate or FIRST_BAUD
        if (self.settings.baud or 0) > fastest:
            raise DeviceError(f"the server on {self._port.device} stops at {fastest} baud; lower baud")
        for baud in (
            [self.settings.baud] if self.settings.baud else sorted({fastest, SLOWER_BAUD}, reverse=True)
        ):
            if not FIRST_BAUD < baud <= fastest:
                continue
            self._ask(command("set_uart_baudrate", baudrate=baud), lambda reply: _is_plain_ok(reply) or None)
            if self._port.set_baud(baud):
                with suppress(NoReplyError):
                    time.sleep(BAUD_CHANGE_S)
                    self._ask(command("get_system_info"), lambda reply: reply.system_info)
                    return baud
            if self.settings.baud:
                raise DeviceError(f"the A121 on {self._port.device} does not work at {baud} baud; lower baud")
            self._handshake()
        return FIRST_BAUD

    def _start(self) -> None:
        """Setting up also calibrates the sensor."""
        setup = self._plan.setup_command(self._sensor_id, self._gain, self._system.rss_version)
        shape = self._ask(setup, lambda reply: _only(reply.metadata))
        points = shape.sweep_data_length
        self._sweeps = max(1, shape.frame_data_length // points)
        self._decoder = FrameDecoder(self._sweeps, points, self._system.ticks_per_second, SWEEP_RATE_HZ)
        self._ask(command("start_streaming"), lambda reply: reply.status == "start" or None)
        self._frame_s = time.monotonic()
        self._poller.restart()

    def _stop(self) -> None:
        self._ask(command("stop_streaming"), lambda reply: reply.status == "stop" or None)

    def _ask(self, request: bytes, answer_in: Callable[[PacketHeader], T | None]) -> T:
        self._port.send(request)
        self._logged = ""
        deadline_s = time.monotonic() + REPLY_S
        while time.monotonic() < deadline_s:
            if not self._messages:
                self._port.wait(READ_TIMEOUT_S)
                self._messages += self._parser.feed(self._port.receive())
            elif isinstance(message := self._messages.popleft(), Packet):
                self._check(message.header)
                self._still_streaming |= bool(message.header.result_info)
                if (answer := answer_in(message.header)) is not None:
                    return answer
        raise NoReplyError(
            f"no exploration server answers on {self._port.device}; install Acconeer's exploration server"
            ' on the board, check that its TX goes to RX, and on an XE125 use the "Enhanced" port'
        )

    def _check(self, header: PacketHeader) -> None:
        # The log has the cause, and the error that follows it only the name of the step.
        if header.level == "ERROR" and not self._logged:
            self._logged = f" ({header.log[:100]})"
        if header.status == "error":
            words = re.sub(r"\W+", " ", header.message[:100]).strip()
            raise DeviceError(
                f"the A121 on {self._port.device} reports: {words}{self._logged}; reset the board"
            )

    def _poll(self) -> None:
        self._messages += self._parser.feed(self._poller.poll())
        now_s = time.monotonic()
        frames: list[tuple[ResultInfo, bytes]] = []
        damage = None
        while self._messages:
            if isinstance(message := self._messages.popleft(), Gap):
                damage = message
                continue
            self._check(message.header)
            if info := _only(message.header.result_info):
                frames.append((info, message.payload))
                self._frame_s = now_s
        self._ready += self._decoder.feed(frames)
        if damage and now_s - self._frame_s > FRAME_TIMEOUT_S:
            self._ready.append(damage)
        saturated = sum(info.data_saturated for info, _ in frames)
        self._frames += len(frames)
        self._late += sum(info.frame_delayed for info, _ in frames)
        self._saturated += saturated
        if self._adjust_gain(saturated, now_s) or any(info.calibration_needed for info, _ in frames):
            self._ready.append(Gap("the A121 is being calibrated again"))
            self._stop()
            self._start()

    def _adjust_gain(self, saturated_frames: int, now_s: float) -> bool:
        """Whether it has changed."""
        if self.settings.gain is not None:
            return False
        recent_s = self._saturated_at_s
        recent_s += [now_s] * saturated_frames
        while recent_s and recent_s[0] < now_s - SATURATION_WITHIN_S:
            recent_s.popleft()
        before = self._gain
        if len(recent_s) * self._sweeps >= SATURATION_S * SWEEP_RATE_HZ:
            self._gain = max(0, before - GAIN_STEP)
            recent_s.clear()
        elif now_s - self._calm_since_s > RECOVERY_S:
            self._gain = min(USUAL_GAIN, before + GAIN_STEP)
        if saturated_frames or self._gain != before:
            self._calm_since_s = now_s
        return self._gain != before


def _only(groups: list[list[T]] | None) -> T | None:
    """A session has one group, of one sensor."""
    return groups[0][0] if groups and groups[0] else None


def _is_plain_ok(reply: PacketHeader) -> bool:
    return reply.status == "ok" and reply.result_info is None


def _is_spare(interface: str | None) -> bool:
    return "standard" in (interface or "").lower()
