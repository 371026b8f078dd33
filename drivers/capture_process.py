"""The daemon's end of the capture process. Nothing here waits without a deadline."""

import json
import select
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

from radard.errors import DeviceError

from . import capture

START_TIMEOUT_S = 8.0
KILL_TIMEOUT_S = 0.5


class CaptureProcess:
    def __init__(self, request: dict[str, Any] | None = None) -> None:
        self._socket, other_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with other_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", capture.__file__, json.dumps(request)],
                stdin=other_end.fileno(),
                stdout=subprocess.DEVNULL,
                # ALSA floods it when a card is unplugged.
                stderr=subprocess.DEVNULL,
                # Ctrl-C is the daemon's to handle.
                process_group=0,
            )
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

    def allow_delay(self, delay_s: float) -> None:
        # If the process is gone or stuck, the reader is about to find out.
        with suppress(OSError):
            self._socket.send(str(delay_s).encode())

    def kill(self) -> None:
        self._process.kill()
        self._socket.close()
        # A process that is stuck in the kernel is collected later, by subprocess itself.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(KILL_TIMEOUT_S)
