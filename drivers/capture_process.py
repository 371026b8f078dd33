"""The daemon's end of the capture process. Nothing here waits without a deadline."""

import json
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import numpy as np

from radard.driver import READ_TIMEOUT_S, Driver, SettingsT
from radard.errors import DeviceError
from radard.stream import Floats

from . import capture
from .pacing import BLOCK_S

START_TIMEOUT_S = 8.0
KILL_TIMEOUT_S = 0.5
REOPEN_AFTER_SILENCE_S = 3.0


class CaptureProcess:
    def __init__(self, request: dict[str, Any] | None = None) -> None:
        self._socket, other_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with other_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", capture.__name__, json.dumps(request)],
                stdin=other_end.fileno(),
                stdout=subprocess.DEVNULL,
                # ALSA floods it when a card is unplugged.
                stderr=subprocess.DEVNULL,
                # Ctrl-C is the daemon's to handle.
                process_group=0,
            )
        self.pid = self._process.pid
        self._socket.setblocking(False)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._buffer = memoryview(bytearray(capture.FLAG_BYTES + capture.MAX_BLOCK_BYTES))

    def reply(self) -> dict[str, Any]:
        message = self.receive(START_TIMEOUT_S)
        if message is None:
            raise DeviceError(
                "the sound system does not answer; restart the sound server, or replug the card"
            )
        fields: dict[str, Any] = json.loads(bytes(message))
        if "error" in fields:
            raise DeviceError(fields["error"])
        return fields

    def receive(self, timeout_s: float) -> memoryview | None:
        """One message, which is valid until the next."""
        if not self._poll.poll(1000 * timeout_s):
            return None
        with suppress(ConnectionError):
            if size := self._socket.recv_into(self._buffer):
                return self._buffer[:size]
        raise DeviceError("the sound card was lost; check its cable, and the sound server if there is one")

    def send(self, **order: float) -> None:
        # If the process is gone or stuck, the reader is about to find out.
        with suppress(OSError):
            self._socket.send(json.dumps(order).encode())

    def kill(self, grace_s: float = 0.0) -> None:
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self._process.kill()
        # A process that is stuck in the kernel is collected later, by subprocess itself.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(KILL_TIMEOUT_S)


def list_cards() -> dict[str, Any]:
    process = CaptureProcess()
    try:
        return process.reply()
    finally:
        process.kill()


class CaptureDriver(Driver[SettingsT]):
    """What the drivers of sound cards share."""

    _grace_s = 0.0

    def __init__(self, settings: SettingsT) -> None:
        super().__init__(settings)
        self._capture: CaptureProcess | None = None
        self._delay_s = 0.0

    def allow_delay(self, delay_s: float) -> None:
        if delay_s != self._delay_s:
            self._delay_s = delay_s
            if process := self._capture:
                process.send(delay_s=delay_s)

    def close(self) -> None:
        if self._capture:
            self._capture.kill(self._grace_s)
            self._capture = None

    def _start(self, device: str | None, **request: Any) -> CaptureProcess:
        self._name = f"the sound card {device!r}" if device else "the microphone"
        self._capture = process = CaptureProcess({"device": device, "block_s": BLOCK_S, **request})
        try:
            stream = process.reply()
            # A card that opens and stays silent is not back yet.
            if process.receive(REOPEN_AFTER_SILENCE_S) is None:
                raise self._silent()
        except DeviceError:
            self.close()
            raise
        self._card_rate_hz: float = stream["rate_hz"]
        self._channels: int = stream["channels"]
        self._heard_s = time.monotonic()
        process.send(delay_s=self._delay_s)
        return process

    def _receive(self) -> tuple[Floats, int]:
        """A row for each frame, valid until the next call, and the block's flags. It may be empty."""
        assert self._capture, "the driver is not open"
        block = self._capture.receive(READ_TIMEOUT_S + self._delay_s)
        if block is None:
            if time.monotonic() - self._heard_s > REOPEN_AFTER_SILENCE_S:
                raise self._silent()
            return np.empty((0, self._channels), np.float32), 0
        self._heard_s = time.monotonic()
        frames = np.frombuffer(block, np.float32, offset=capture.FLAG_BYTES).reshape(-1, self._channels)
        return frames, int.from_bytes(block[: capture.FLAG_BYTES])

    def _silent(self) -> DeviceError:
        return DeviceError(
            f"no data is arriving from {self._name}; check its cable, and the sound server if there is one"
        )
