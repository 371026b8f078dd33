"""The last stretch of a sensor's stream, held in memory."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from radard.events import Finding
from radard.recognition.front_end.stft import Decimator, max_doppler_hz
from radard.recordings.recording import Annotation, Recording
from radard.stream import SAMPLE_RATE_LIMITS_HZ, Gap, Samples, StreamFormat
from radard.stream.gaps import append_gap

MAX_BYTES = 4_500_000
# Blocks are joined and filtered in batches, which costs far less than one by one.
BATCH_SAMPLES = 16_384
BATCH_BLOCKS = 64


class RecentSamples:
    def __init__(self, stream: StreamFormat, start_s: float, keep_s: float) -> None:
        """It lowers the rate to what a hand needs, and holds MAX_BYTES at most."""
        rate_hz = stream.sample_rate_hz
        band_hz = max(max_doppler_hz(stream), SAMPLE_RATE_LIMITS_HZ[0])
        self._decimator = Decimator(rate_hz, band_hz)
        self.format = replace(stream, sample_rate_hz=rate_hz / self._decimator.factor)
        self._capacity = min(keep_s * self.format.sample_rate_hz, MAX_BYTES / (8 * stream.receivers))
        self._zero_s = start_s + (self._decimator.factor - 1 - self._decimator.delay_samples) / rate_hz
        self._items: deque[Samples | Gap] = deque()
        # Where the items begin and end, in their own samples, lost ones included.
        self._first = self._last = 0
        self._batch: list[Samples] = []
        self._batch_samples = self._lost_samples = 0

    def add(self, item: Samples | Gap) -> None:
        if not isinstance(item, Gap):
            self._batch.append(item)
            self._batch_samples += len(item)
            if self._batch_samples >= BATCH_SAMPLES or len(self._batch) >= BATCH_BLOCKS:
                self._store_batch()
            return
        self._store_batch()
        lost, self._lost_samples = divmod(self._lost_samples + item.lost_samples, self._decimator.factor)
        if lost or not item.lost_samples:
            append_gap(self._items, Gap(item.reason, lost))
            self._advance(lost)

    def since(self, start_s: float) -> tuple[float, Sequence[Samples | Gap]]:
        """What is held from this stream time on, and the time of its first sample. Nothing is copied."""
        self._store_batch()
        rate_hz = self.format.sample_rate_hz
        wanted = round(max(0.0, start_s - self._zero_s) * rate_hz)
        items, position = deque(self._items), self._first
        while items and (isinstance(items[0], Gap) or position + len(items[0]) <= wanted):
            position += _length(items.popleft())
        if items and position < wanted and not isinstance(items[0], Gap):
            items[0], position = items[0][wanted - position :], wanted
        return self._zero_s + position / rate_hz, items

    def excerpt(self, motion: Finding, lead_in_s: float, until_s: float) -> Callable[[], Recording | None]:
        """Returns a function, for any thread, that copies out the motion and marks it, if it is held."""
        start_s, items = self.since(motion.start_s - lead_in_s)

        def cut() -> Recording | None:
            held = Recording.from_blocks("", self.format, items)
            times_s = motion.start_s, motion.end_s, until_s
            start, end, last = (min(held.index_at(max(0.0, t - start_s)), len(held.samples)) for t in times_s)
            # What came before a break belongs to another moment.
            first = max((index for index in held.breaks if index <= start), default=0)
            marked = replace(held, annotations=(Annotation(start, end),))
            return marked.cut(first, last) if start < end else None

        return cut

    def _store_batch(self) -> None:
        if self._batch:
            # A faulty sensor may send samples that are not numbers.
            with np.errstate(all="ignore"):
                block = self._decimator.feed(np.concatenate(self._batch))
            self._batch, self._batch_samples = [], 0
            if len(block):
                self._items.append(block)
                self._advance(len(block))

    def _advance(self, count: int) -> None:
        self._last += count
        while self._last - self._first - _length(self._items[0]) >= self._capacity:
            self._first += _length(self._items.popleft())


def _length(item: Samples | Gap) -> int:
    return item.lost_samples if isinstance(item, Gap) else len(item)
