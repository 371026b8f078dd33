"""What the processing loop leaves for the network thread. It is bounded, and never makes the loop wait."""

import math
import socket
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

FRESH_S = 1.0
MAX_WAITING = 64
# Five commands a second are what a Zigbee lamp can follow.
MOVE_EVERY_S = 0.2


class Waiting(NamedTuple):
    topic: str
    payload: bytes
    stale_at_s: float
    # Whether its loss shows in the status. Feedback's would count each gesture twice.
    counted: bool = True


class Outbox:
    """An event is a gesture, feedback or a dial's message: it is sent while it is fresh, or never."""

    def __init__(self) -> None:
        # What the broker should retain; None stands for "not known yet". Replaced whole, never changed.
        self.retained: Mapping[str, bytes | None] = {}
        self.closing = False
        self._events: deque[Waiting] = deque()
        self._moves: dict[str, Waiting] = {}
        self._moves_due_s = 0.0
        self._dropped = 0
        self._lock = threading.Lock()
        self._wake_reader, self._wake_writer = socket.socketpair()
        self._wake_reader.setblocking(False)
        self._wake_writer.setblocking(False)

    def retain(self, payloads: Mapping[str, bytes | None]) -> None:
        self.retained = payloads
        self._wake()

    def add_event(self, topic: str, payload: bytes, counted: bool = True) -> None:
        with self._lock:
            self._moves.pop(topic, None)
            self._events.append(Waiting(topic, payload, time.monotonic() + FRESH_S, counted))
            self._update()
        self._wake()

    def add_move(self, topic: str, payload: bytes) -> None:
        """It waits for its turn, and a newer message on its topic takes its place."""
        with self._lock:
            self._moves[topic] = Waiting(topic, payload, time.monotonic() + FRESH_S)
        self._wake()

    @property
    def moves_due_s(self) -> float:
        return self._moves_due_s if self._moves else math.inf

    def has_events(self) -> bool:
        with self._lock:
            self._update()
            return bool(self._events)

    def take_events(self) -> list[Waiting]:
        with self._lock:
            self._update()
            fresh = list(self._events)
            self._events.clear()
        return fresh

    def count_lost(self, events: int) -> None:
        with self._lock:
            self._dropped += events

    def dropped(self) -> int:
        with self._lock:
            self._drop_stale()
            return self._dropped

    def finish(self) -> None:
        self.closing = True
        self._wake()

    def fileno(self) -> int:
        """Readable when there is news, until `clear_wake_up`."""
        return self._wake_reader.fileno()

    def clear_wake_up(self) -> None:
        with suppress(BlockingIOError):
            self._wake_reader.recv(4096)

    def close(self) -> None:
        with self._lock:
            self._wake_reader.close()
            self._wake_writer.close()

    def _wake(self) -> None:
        # If the socket is full the thread is awake already, and if it is closed the thread has ended.
        with self._lock, suppress(OSError):
            self._wake_writer.send(b"\0")

    def _update(self) -> None:
        if (now_s := time.monotonic()) >= self.moves_due_s:
            self._events.extend(move for move in self._moves.values() if move.stale_at_s >= now_s)
            self._moves.clear()
            self._moves_due_s = now_s + MOVE_EVERY_S
        self._drop_stale()

    def _drop_stale(self) -> None:
        now_s = time.monotonic()
        while self._events and (len(self._events) > MAX_WAITING or self._events[0].stale_at_s < now_s):
            self._dropped += self._events.popleft().counted
