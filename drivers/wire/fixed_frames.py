"""A board's own binary frame: sync bytes, then a fixed number of samples."""

import math
import re
from dataclasses import dataclass

import numpy as np

from radard.stream import Gap, Rows

# Samples can look like the sync bytes, but hardly in this many frames running.
FRAMES_TO_LOCK = 3


@dataclass(frozen=True)
class FrameLayout:
    sync: bytes
    sample_type: np.dtype[np.generic]
    columns: int
    samples_per_frame: int = 1
    header_bytes: int = 0
    trailer_bytes: int = 0

    @property
    def samples_span(self) -> slice:
        start = len(self.sync) + self.header_bytes
        return slice(start, start + self.samples_per_frame * self.columns * self.sample_type.itemsize)

    @property
    def frame_bytes(self) -> int:
        return int(self.samples_span.stop) + self.trailer_bytes


class FixedFrameParser:
    """A frame counts only once the next one's sync bytes are in place, which shows that it lost no byte."""

    def __init__(self, layout: FrameLayout) -> None:
        self._layout = layout
        sync = re.escape(layout.sync)
        frame = rb"(?:%s.{%d}(?=%s))" % (sync, layout.frame_bytes - len(layout.sync), sync)
        self._following_frames = re.compile(frame + b"*+", re.DOTALL)
        self._lock = re.compile(frame + b"{%d}" % FRAMES_TO_LOCK, re.DOTALL)
        self._locked = False
        self._unread = b""

    def feed(self, received: bytes) -> list[Rows | Gap]:
        layout, buffer = self._layout, self._unread + received
        items: list[Rows | Gap] = []
        position = 0
        while True:
            if self._locked:
                if (run := self._following_frames.match(buffer, position)) and run[0]:
                    items.append(self._rows(run[0]))
                    position = run.end()
                if len(buffer) - position < layout.frame_bytes + len(layout.sync):
                    break
            lock = self._lock.search(buffer, position)
            undecided_bytes = FRAMES_TO_LOCK * layout.frame_bytes + len(layout.sync) - 1
            resume = lock.start() if lock else max(position, len(buffer) - undecided_bytes)
            if resume > position:
                items.append(self._damage(resume - position))
            position, self._locked = resume, bool(lock)
            if not lock:
                break
        self._unread = buffer[position:]
        return items

    def _rows(self, frames: bytes) -> Rows:
        layout = self._layout
        samples = np.frombuffer(frames, np.uint8).reshape(-1, layout.frame_bytes)[:, layout.samples_span]
        # Damage can make a signalling NaN, which the cast would warn of.
        with np.errstate(invalid="ignore"):
            return samples.copy().view(layout.sample_type).reshape(-1, layout.columns).astype(np.float64)

    def _damage(self, skipped_bytes: int) -> Gap:
        layout = self._layout
        return Gap(
            f"the sync bytes {layout.sync.hex(' ').upper()} do not come every {layout.frame_bytes} bytes",
            math.floor(skipped_bytes / layout.frame_bytes + 0.5) * layout.samples_per_frame,
        )
