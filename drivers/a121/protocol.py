"""The exploration server's messages: a line of JSON, and then as many bytes as it announces. No I/O."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Self

import msgspec

from radard.stream import Gap
from radard.stream.a121 import POINT_BYTES, ResultInfo

SWEEP_RATE_HZ = 1000.0
POINT_M = 0.0025
MAX_HEADER_BYTES = 1 << 14
# The sensor's buffer holds 4,095 points.
MAX_PAYLOAD_BYTES = 4095 * POINT_BYTES
# About what the header of a frame takes.
FRAME_HEADER_BYTES = 180
# Each point adds its noise to the sum.
# Past this many, a longer pulse is better, if there is one.
PREFERRED_POINTS = 16
MAX_POINTS = 34
FRAME_SWEEPS = (16, 32, 64)
LINK_SHARE = 0.8
# The measurements that are averaged in one sweep, over all its points. They take about half of its time.
SWEEP_AVERAGES = 256
MAX_HWAAS = 32
# For each profile, a step that is a little shorter than its pulse. Steps must divide 24, or be multiples.
PROFILE_STEPS = {1: 12, 2: 24, 3: 48, 4: 72, 5: 120}
# For each profile, where the direct leakage from the transmitter ends, by Acconeer's distance detector.
# The first has no limit, as its leakage is weak: the real recordings start at 5 cm.
LEAKAGE_END_M = {1: 0.0, 2: 0.28, 3: 0.56, 4: 0.76, 5: 1.28}
# The last firmware that does not know the key "iq_imbalance_compensation".
LAST_WITHOUT_COMPENSATION = (1, 9, 0)

Positive = Annotated[int, msgspec.Meta(gt=0, le=2**32)]


class SystemInfo(msgspec.Struct):
    sensor: str
    rss_version: str
    ticks_per_second: Positive
    max_baudrate: int | None = None


class BoardInfo(msgspec.Struct):
    connected: bool


class Metadata(msgspec.Struct):
    frame_data_length: Positive
    sweep_data_length: Positive


class PacketHeader(msgspec.Struct):
    """The keys of every kind of reply."""

    status: str = ""
    message: str = ""
    level: str = ""
    log: str = ""
    payload_size: Annotated[int, msgspec.Meta(ge=0, le=MAX_PAYLOAD_BYTES)] = 0
    system_info: SystemInfo | None = None
    sensor_info: list[BoardInfo] | None = None
    metadata: list[list[Metadata]] | None = None
    result_info: list[list[ResultInfo]] | None = None


@dataclass(frozen=True)
class Packet:
    header: PacketHeader
    payload: bytes


_decode_header = msgspec.json.Decoder(PacketHeader, strict=False).decode


class MessageParser:
    """There is no checksum. A payload counts once the next header starts in its place: no byte was lost."""

    def __init__(self) -> None:
        self._unread = b""

    def feed(self, received: bytes) -> list[Packet | Gap]:
        buffer, position = self._unread + received, 0
        items: list[Packet | Gap] = []
        damaged = False
        while (start := buffer.find(b"{", position)) >= 0:
            damaged |= bool(buffer[position:start].strip())
            position = start
            end = buffer.find(b"\n", start, start + MAX_HEADER_BYTES) + 1
            if not end and len(buffer) - start < MAX_HEADER_BYTES:
                break
            try:
                header = _decode_header(memoryview(buffer)[start:end])
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                position, damaged = start + 1, True
                continue
            after = end + header.payload_size
            if header.payload_size and len(buffer) < after + 2:
                break
            if header.payload_size and buffer[after : after + 2] not in (b'{"', b"{ "):
                position, damaged = end, True
                continue
            items.append(Packet(header, buffer[end:after]))
            position = after
        else:
            damaged |= bool(buffer[position:].strip())
            position = len(buffer)
        self._unread = buffer[position:]
        return [Gap("the bytes are not the messages of an exploration server"), *items] if damaged else items


def command(name: str, **fields: object) -> bytes:
    return msgspec.json.encode({"cmd": name, **fields}) + b"\n"


@dataclass(frozen=True)
class SweepPlan:
    """Which distances a sweep measures, in points of 2.5 mm."""

    profile: int
    start_point: int
    num_points: int
    step: int
    sweeps_per_frame: int

    @classmethod
    def covering(cls, from_m: float, to_m: float, link_bytes_per_s: float) -> Self:
        """The shortest pulse that needs few points, among those whose leakage ends before the first point."""
        sweep_bytes = LINK_SHARE * link_bytes_per_s / SWEEP_RATE_HZ
        room = {sweeps: (sweep_bytes - FRAME_HEADER_BYTES / sweeps) / POINT_BYTES for sweeps in FRAME_SWEEPS}
        max_points = max(1, math.floor(min(MAX_POINTS, max(room.values()))))
        first, last = round(from_m / POINT_M), round(to_m / POINT_M)
        for profile, full_step in PROFILE_STEPS.items():
            # A hand is some centimetres deep, so points may be spread out where there is no room for all.
            steps = (step for step in (full_step, *range(24, 1000, 24)) if step >= full_step)
            step = next(step for step in steps if (last - first) // step < max_points)
            points = (last - first) // step + 1
            start = (first + last - (points - 1) * step) // 2
            if start * POINT_M < LEAKAGE_END_M[profile]:
                break
            sweeps = next((each for each in FRAME_SWEEPS if points <= room[each]), FRAME_SWEEPS[-1])
            plan = cls(profile, start, points, step, sweeps)
            if step == full_step and points <= PREFERRED_POINTS:
                break
        return plan

    @property
    def span_m(self) -> tuple[float, float]:
        return self.start_point * POINT_M, (self.start_point + (self.num_points - 1) * self.step) * POINT_M

    def setup_command(self, sensor_id: int, gain: int, rss_version: str) -> bytes:
        subsweep: dict[str, object] = {
            "start_point": self.start_point,
            "num_points": self.num_points,
            "step_length": self.step,
            "profile": self.profile,
            "hwaas": min(MAX_HWAAS, SWEEP_AVERAGES // self.num_points),
            "receiver_gain": gain,
            "prf": "19_5_MHz" if self.profile == 1 else "13_0_MHz",
            "enable_tx": True,
            "enable_loopback": False,
            "phase_enhancement": False,
        }
        version = re.search(r"v(\d{1,4})\.(\d{1,4})\.(\d{1,4})", rss_version)
        if not version or tuple(map(int, version.groups())) > LAST_WITHOUT_COMPENSATION:
            subsweep["iq_imbalance_compensation"] = False
        config = {
            "sweep_rate": SWEEP_RATE_HZ,
            "frame_rate": 0.0,
            "sweeps_per_frame": self.sweeps_per_frame,
            "continuous_sweep_mode": True,
            "double_buffering": True,
            "inter_frame_idle_state": "ready",
            "inter_sweep_idle_state": "ready",
            "subsweeps": [subsweep],
        }
        return command("setup", groups=[[{"sensor_id": sensor_id, "config": config}]])
