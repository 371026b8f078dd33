"""The K-LD7's packets: four letters, a length and a payload, all little-endian. No I/O."""

import re
import struct
from dataclasses import dataclass

import numpy as np

from radard.stream import Samples

FRAME_SAMPLES = 256
# Each is chosen by its position.
BAUDS = (115200, 460800, 921600, 2_000_000, 3_000_000)
SAMPLE_RATES_HZ = (1118.0, 2235.0, 4470.0, 8940.0)
CHANNELS = ("low", "middle", "high")
OK = 0
REPLY_WORDS = {
    1: "unknown command",
    2: "bad value",
    3: "bad version",
    4: "UART error",
    5: "busy",
    6: "timeout",
}
RAW_SAMPLES = 0x01
FRAME_NUMBER = 0x20
FULL_SCALE = 32768.0

HEADER = struct.Struct("<4sI")
# I and Q of receiver 1, of receiver 2, and of receiver 1 at a second frequency.
RAW_BYTES = 3 * 2 * 2 * FRAME_SAMPLES
RAW_HEADER = HEADER.pack(b"RADC", RAW_BYTES)
FRAME_BYTES = HEADER.size + RAW_BYTES + HEADER.size + 4
_SHORT_PACKET = re.compile(rb"RESP\x01\0\0\0(.)|DONE\x04\0\0\0(.{4})", re.DOTALL)


@dataclass(frozen=True)
class RawFrame:
    number: int
    # None where they were damaged.
    samples: Samples | None


def command(name: str, value: int | None = None) -> bytes:
    payload = b"" if value is None else struct.pack("<I", value)
    return HEADER.pack(name.encode(), len(payload)) + payload


class PacketParser:
    """Gives each reply's code, and each frame.

    There is no checksum, and no length is trusted. Samples count only where their header lies exactly
    their length before the packet that ends the frame. As multiples of 16, they never look like a packet.
    """

    def __init__(self) -> None:
        self._unread = b""

    @property
    def awaited_bytes(self) -> int:
        """What is still to come of a frame that has begun."""
        start = self._unread.rfind(RAW_HEADER)
        return max(0, start + FRAME_BYTES - len(self._unread)) if start >= 0 else 0

    def feed(self, received: bytes) -> list[int | RawFrame]:
        buffer, position = self._unread + received, 0
        items: list[int | RawFrame] = []
        for packet in _SHORT_PACKET.finditer(buffer):
            if packet[1]:
                items.append(packet[1][0])
            else:
                raw = buffer[max(position, packet.end() - FRAME_BYTES) : packet.start()]
                whole = len(raw) == HEADER.size + RAW_BYTES and raw.startswith(RAW_HEADER)
                items.append(RawFrame(int.from_bytes(packet[2], "little"), _samples(raw) if whole else None))
            position = packet.end()
        self._unread = buffer[position:][-FRAME_BYTES:]
        return items


def _samples(raw: bytes) -> Samples:
    """Of receiver 1. The module gives an approach a negative frequency."""
    i, q = np.frombuffer(raw, "<u2", 2 * FRAME_SAMPLES, HEADER.size).reshape(2, -1) / FULL_SCALE - 1
    return np.asarray(i - 1j * q, np.complex64)[:, None]
