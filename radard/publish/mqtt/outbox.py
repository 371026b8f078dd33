"""What the processing loop leaves for the network thread. It is bounded, and never makes the loop wait."""

import socket
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

FRESH_S = 1.0
MAX_WAITING = 64


class Waiting(NamedTuple):
    topic: str
    payload: bytes
    stale_at_s: float


class Outbox:
    def __init__(self) -> None:
        # What the broker should retain; None stands for "not known yet". Replaced whole, never changed.
        self.retained: Mapping[str, bytes | None] = {}
        self.closing = False
        self._gestures: deque[Waiting] = deque()
        self._dropped = 0
        self._lock = threading.Lock()
        self._bell, self._button = socket.socketpair()
        self._bell.setblocking(False)
        self._button.setblocking(False)

    def retain(self, payloads: Mapping[str, bytes | None]) -> None:
        self.retained = payloads
        self._ring()

    def add_gesture(self, topic: str, payload: bytes) -> None:
        with self._lock:
            self._gestures.append(Waiting(topic, payload, time.monotonic() + FRESH_S))
            self._drop_stale()
        self._ring()

    def has_gestures(self) -> bool:
        with self._lock:
            self._drop_stale()
            return bool(self._gestures)

    def take_gestures(self) -> list[Waiting]:
        with self._lock:
            self._drop_stale()
            fresh = list(self._gestures)
            self._gestures.clear()
        return fresh

    def count_lost(self, gestures: int) -> None:
        with self._lock:
            self._dropped += gestures

    def dropped(self) -> int:
        with self._lock:
            self._drop_stale()
            return self._dropped

    def finish(self) -> None:
        self.closing = True
        self._ring()

    def fileno(self) -> int:
        """Readable when there is news, until `hush`."""
        return self._bell.fileno()

    def hush(self) -> None:
        with suppress(BlockingIOError):
            self._bell.recv(4096)

    def close(self) -> None:
        with self._lock:
            self._bell.close()
            self._button.close()

    def _ring(self) -> None:
        # If the socket is full it is ringing already, and if it is closed no one is left to hear.
        with self._lock, suppress(OSError):
            self._button.send(b"\0")

    def _drop_stale(self) -> None:
        now_s = time.monotonic()
        while self._gestures and (len(self._gestures) > MAX_WAITING or self._gestures[0].stale_at_s < now_s):
            self._gestures.popleft()
            self._dropped += 1
