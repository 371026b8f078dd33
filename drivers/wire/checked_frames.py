"""radard's own frame: numbered, checksummed, and delimited by COBS. See docs/wire-formats.md."""

import struct
import zlib

import numpy as np
from cobs import cobs

from radard.stream import Gap, Rows

from .counter import missing_samples
from .parser import MAX_UNPARSED_BYTES

VERSION = 1
HEADER = struct.Struct("<BBI")
CHECKSUM = struct.Struct("<I")
MAX_FRAME_BYTES = 4096


class CheckedFrameParser:
    def __init__(self, channels: int) -> None:
        self._channels = channels
        self._unfinished = b""
        self._next_number: int | None = None
        self._bytes_since_rows = MAX_UNPARSED_BYTES

    def feed(self, received: bytes) -> list[Rows | Gap]:
        *frames, self._unfinished = (self._unfinished + received).split(b"\0")
        if len(self._unfinished) > MAX_FRAME_BYTES:
            frames.append(self._unfinished)
            self._unfinished = b""
        items: list[Rows | Gap] = []
        run = bytearray()
        fault = ""
        for frame in filter(None, frames):
            try:
                number, samples = self._unpack(frame)
            except ValueError as error:
                fault = str(error)
                continue
            if self._next_number not in (None, number):
                skipped = (number - (self._next_number or 0)) % 2**32
                items += [*self._rows(run), missing_samples(skipped)]
                run = bytearray()
            self._next_number = (number + len(samples) // (2 * self._channels)) % 2**32
            run += samples
        items += self._rows(run)
        self._bytes_since_rows = 0 if items else self._bytes_since_rows + len(received)
        return [Gap(fault)] if fault and self._bytes_since_rows > MAX_UNPARSED_BYTES else items

    def _unpack(self, frame: bytes) -> tuple[int, bytes]:
        try:
            decoded = cobs.decode(frame)
        except cobs.DecodeError:
            decoded = b""
        body, checksum = decoded[: -CHECKSUM.size], decoded[-CHECKSUM.size :]
        if len(body) < HEADER.size or CHECKSUM.pack(zlib.crc32(body)) != checksum:
            raise ValueError("frames fail their checksum")
        version, channels, number = HEADER.unpack_from(body)
        if version != VERSION:
            raise ValueError(f"frames are of version {version}, and this radard reads version {VERSION}")
        if channels != self._channels:
            raise ValueError(f"frames hold {channels} channels, and the settings call for {self._channels}")
        if (len(body) - HEADER.size) % (2 * channels):
            raise ValueError("frames end in the middle of a sample")
        return number, body[HEADER.size :]

    def _rows(self, run: bytearray) -> list[Rows]:
        return [np.frombuffer(run, "<i2").reshape(-1, self._channels).astype(np.float64)] if run else []
