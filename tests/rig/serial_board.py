"""A radar board on a pseudo-terminal, which speaks each wire format at the pace of the clock."""

import os
import struct
import threading
import time
import tty
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from cobs import cobs

WIRES = ("csv", "binary", "framed")
SYNC = b"\xaa\x55"
SAMPLES_PER_FRAME = 10


def as_counts(samples):
    """One column of signed 16-bit counts for each of I1, Q1, I2, Q2."""
    columns = np.ascontiguousarray(samples, np.complex64).reshape(len(samples), -1).view(np.float32)
    return np.rint(columns * 32768).clip(-32768, 32767).astype(int)


def checked_frame(body):
    return cobs.encode(body + struct.pack("<I", zlib.crc32(body))) + b"\0"


def encode(counts, wire, first_number=0):
    if wire == "csv":
        return "".join(",".join(map(str, row)) + "\r\n" for row in counts.tolist()).encode()
    words = counts.astype("<i2")
    if wire == "binary":
        return b"".join(SYNC + row.tobytes() for row in words)
    return b"".join(
        checked_frame(
            struct.pack("<BBI", 1, words.shape[1], (first_number + first) % 2**32)
            + words[first : first + SAMPLES_PER_FRAME].tobytes()
        )
        for first in range(0, len(words), SAMPLES_PER_FRAME)
    )


def wire_settings(wire):
    return {"format": wire} | ({"sync": SYNC.hex(" ")} if wire == "binary" else {})


class SerialBoard:
    """`path` becomes a link to the port while the board is plugged in."""

    def __init__(self, path, rate_hz=1000, wire="csv", plugged=True):
        self.path, self.rate_hz, self.wire = Path(path), rate_hz, wire
        self.settings = {"driver": "serial", "device": str(path), "sample_rate": rate_hz} | wire_settings(
            wire
        )
        self.sent_samples = 0
        self._descriptors = ()
        self._player = None
        self._stop = threading.Event()
        if plugged:
            self.plug()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        self._descriptors = board_end, port = os.openpty()
        tty.setraw(port)
        os.set_blocking(board_end, False)
        self.path.symlink_to(os.ttyname(port))

    def unplug(self):
        self.silence()
        self.path.unlink(missing_ok=True)
        for descriptor in self._descriptors:
            os.close(descriptor)
        self._descriptors = ()

    def write(self, data):
        """Like a UART, it never waits: what the port has no room for is lost."""
        with suppress(BlockingIOError):
            os.write(self._descriptors[0], data)

    def play(self, samples, loop=False, rate_hz=None):
        """Start sending, in place of whatever was being sent. `started_s` is when sample 0 was taken."""
        self.silence()
        self._stop.clear()
        arguments = (as_counts(samples), loop, rate_hz or self.rate_hz)
        self._player = threading.Thread(target=self._send, args=arguments, daemon=True)
        self.started_s = time.monotonic()
        self._player.start()

    def wait(self):
        self._player.join()

    def silence(self):
        self._stop.set()
        if self._player:
            self.wait()

    def _send(self, counts, loop, rate_hz):
        size = max(1, round(rate_hz / 100))
        sent = 0
        while loop or sent < len(counts):
            rows = counts[sent % len(counts) :][:size]
            sent += len(rows)
            if self._stop.wait(self.started_s + sent / rate_hz - time.monotonic()):
                return
            self.write(encode(rows, self.wire, self.sent_samples))
            self.sent_samples += len(rows)
