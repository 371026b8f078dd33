"""What the daemon tells systemd and the C library. Without them, it does nothing."""

import ctypes
import math
import os
import socket
import time
from contextlib import suppress

M_ARENA_MAX = -8
_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")


def share_one_heap() -> None:
    """Each new thread would get a heap of its own, and keep what its busiest moment needed."""
    if _IS_GLIBC:
        _LIBC.mallopt(M_ARENA_MAX, 1)


def release_spare_memory() -> None:
    """Loading a model frees much that would otherwise stay resident."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)


class Notifier:
    """Tells systemd how the daemon is doing."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child process speaks for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self.feed_every_s = int(os.environ.pop("WATCHDOG_USEC", "0")) / 5e6 or math.inf
        self._fed_s = 0.0
        self._status = ""
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    @property
    def supervised(self) -> bool:
        return bool(self._address)

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self._send(f"STATUS={' '.join(text.split())[:1000]}")

    def feed_watchdog(self, now_s: float) -> None:
        if now_s - self._fed_s >= self.feed_every_s:
            self._fed_s = now_s
            self._send("WATCHDOG=1")

    def _send(self, text: str) -> None:
        if self._address:
            with suppress(OSError):
                self._socket.sendto(text.encode(errors="replace"), self._address)
