"""The daemon's end of the capture process. Nothing here waits without a deadline."""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

from radard.errors import DeviceError

from . import capture

START_TIMEOUT_S = 8.0
KILL_TIMEOUT_S = 0.5


class CaptureProcess:
    def __init__(self, request: dict[str, Any] | None = None) -> None:
        self._received = bytearray()
        output, child_output = os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", capture.__file__, *([json.dumps(request)] if request else [])],
            stdin=subprocess.PIPE,
            stdout=child_output,
            # ALSA floods it when a card is unplugged.
            stderr=subprocess.DEVNULL,
            # Ctrl-C is the daemon's to handle.
            process_group=0,
        )
        os.close(child_output)
        self._output = os.fdopen(output, "rb", buffering=0)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)

    def reply(self) -> dict[str, Any]:
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while b"\n" not in self._received:
            if not self._receive(deadline_s - time.monotonic()):
                raise DeviceError(
                    "the sound system does not answer; restart the sound server, or replug the card"
                )
        line, _, self._received = self._received.partition(b"\n")
        fields: dict[str, Any] = json.loads(line)
        if "error" in fields:
            raise DeviceError(fields["error"])
        return fields

    def block(self, size: int, timeout_s: float) -> bytearray | None:
        while len(self._received) < size:
            if not self._receive(timeout_s):
                return None
        block, self._received = self._received[:size], self._received[size:]
        return block

    def kill(self) -> None:
        self._process.kill()
        # A process that is stuck in the kernel is collected later, by subprocess itself.
        with suppress(subprocess.TimeoutExpired):
            self._process.communicate(timeout=KILL_TIMEOUT_S)
        self._output.close()

    def _receive(self, timeout_s: float) -> bool:
        if not self._poll.poll(max(0.0, timeout_s) * 1000):
            return False
        if not (part := self._output.read(1 << 16)):
            raise DeviceError(
                "the sound card was lost; check its cable, and the sound server if there is one"
            )
        self._received += part
        return True
