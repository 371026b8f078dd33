"""A recording, whatever file it came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

from radard.stream import Gap, Samples, StreamFormat

BLOCK_SAMPLES = 1 << 16


class SampleStore(Protocol):
    """An array, or a file that is read a slice at a time."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Samples: ...


@dataclass(frozen=True)
class Annotation:
    """One gesture, loosely marked, in samples."""

    start: int
    stop: int
    label: str | None = None
    # The span holds any number of repetitions, which are still to be found.
    several: bool = False


@dataclass(frozen=True)
class Recording:
    name: str
    format: StreamFormat
    samples: SampleStore
    annotations: tuple[Annotation, ...] = ()
    # Samples that do not follow on in time from the one before.
    breaks: tuple[int, ...] = ()
    description: str = ""
    # Circumstances that hold for the whole recording, such as "person" or "distance".
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.format.sample_rate_hz

    def takes(self) -> list[tuple[int, int]]:
        """The start and stop of each unbroken stretch."""
        return list(pairwise((0, *self.breaks, len(self.samples))))

    def blocks(self, block_samples: int = BLOCK_SAMPLES) -> Iterator[Samples | Gap]:
        """The recording as a stream. Breaks take no stream time, so times match the annotations."""
        for start, stop in self.takes():
            if start:
                yield Gap("a break in the recording")
            for first in range(start, stop, block_samples):
                yield self.samples[first : min(first + block_samples, stop)]
