"""The buffer between a sensor's capture thread and the processing loop."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import append_gap

CAPACITY_S = 4.0
OVERRUN = "processing fell behind"


@dataclass(slots=True)
class Chunk:
    """Times are of the newest sample, on the monotonic clock."""

    samples: Samples
    arrived_s: float
    taken_s: float


class Ring:
    """One writer and one reader. When the reader falls a whole ring behind, its backlog becomes a gap."""

    def __init__(self, stream_format: StreamFormat, wake_reader: Callable[[], None]) -> None:
        self._rate_hz = stream_format.sample_rate_hz
        self.capacity = math.ceil(CAPACITY_S * self._rate_hz)
        self._unread = 0
        # Bounded, since no write is empty and adjacent gaps are joined.
        self._entries: deque[Chunk | Gap] = deque()
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._wake_reader = wake_reader
        self._wake_at: float = 1
        self._closed = False

    def write(self, samples: Samples, arrived_s: float, taken_s: float, max_wait_s: float | None) -> None:
        """When full, waits until the oldest unread samples are `max_wait_s` old; for ever, if None."""
        half = self.capacity // 2
        for first in range(0, len(samples), half):
            # A driver may use its array again.
            part = np.array(samples[first : first + half], np.complex64, order="C")
            with self._lock:
                if self._unread + len(part) > self.capacity:
                    self._make_room(len(part), arrived_s, max_wait_s)
                self._unread += len(part)
                self._entries.append(Chunk(part, arrived_s, taken_s + (first + len(part)) / self._rate_hz))
                wake = self._reader_is_due()
            if wake:
                self._wake_reader()

    def write_gap(self, gap: Gap) -> None:
        with self._lock:
            append_gap(self._entries, gap)
            wake, self._wake_at = self._wake_at < math.inf, math.inf
        if wake:
            self._wake_reader()

    def take(self, max_samples: int) -> Chunk | Gap | None:
        """The oldest samples up to the next gap, or that gap; None when empty."""
        with self._lock:
            if not self._entries:
                return None
            if isinstance(first := self._entries[0], Gap):
                self._entries.popleft()
                return first
            parts, room = [], max_samples
            while self._entries and room and isinstance(entry := self._entries[0], Chunk):
                parts.append(entry.samples[:room])
                room -= len(parts[-1])
                entry.samples = entry.samples[len(parts[-1]) :]
                arrived_s, taken_s = entry.arrived_s, entry.taken_s - len(entry.samples) / self._rate_hz
                if not len(entry.samples):
                    self._entries.popleft()
            self._unread -= max_samples - room
            self._changed.notify()
        return Chunk(
            parts[0] if len(parts) == 1 else np.concatenate(parts), arrived_s, min(taken_s, arrived_s)
        )

    def wake_after(self, samples: int) -> None:
        """Wake the reader, once, when this many samples are unread or a gap comes."""
        with self._lock:
            self._wake_at = samples
            wake = self._reader_is_due()
        if wake:
            self._wake_reader()

    def close(self) -> None:
        """Release a writer that is waiting for room."""
        with self._lock:
            self._closed = True
            self._changed.notify()

    def _reader_is_due(self) -> bool:
        due = self._unread >= self._wake_at
        if due:
            self._wake_at = math.inf
        return due

    def _make_room(self, count: int, now_s: float, max_wait_s: float | None) -> None:
        if max_wait_s is not None:
            max_wait_s -= now_s - next(each.arrived_s for each in self._entries if isinstance(each, Chunk))
        self._changed.wait_for(lambda: self._closed or self._unread + count <= self.capacity, max_wait_s)
        if self._unread + count > self.capacity:
            lost = self._unread + sum(each.lost_samples for each in self._entries if isinstance(each, Gap))
            self._entries.clear()
            self._entries.append(Gap(OVERRUN, lost))
            self._unread = 0
