"""A recording, whatever file it came from."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radard.errors import RadardError
from radard.events import Finding
from radard.stream import MAX_RECEIVERS, Gap, Samples, StreamFormat
from radard.stream.gaps import MAX_MAGNITUDE, append_gap

FindingT = TypeVar("FindingT", bound=Finding)

BLOCK_SAMPLES = 1 << 16
# Reading across a shorter hole harms a gesture less than a break would.
SHORTEST_BREAK_S = 0.02
BREAK = "a break in the recording"
LOSS = "samples are missing from the recording"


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
    # Each gap that the stream had, in order, with the index of the sample after it.
    gaps: tuple[tuple[int, Gap], ...] = ()

    @classmethod
    def from_blocks(
        cls, name: str, stream_format: StreamFormat, items: Iterable[Samples | Gap], **fields: Any
    ) -> Self:
        """Time starts at the first sample, so gaps before it and after the last one are left out."""
        blocks = [np.empty((0, stream_format.receivers), np.complex64)]
        gaps, length = [], 0
        for item in items:
            if isinstance(item, Gap):
                gaps.append((length, item))
            else:
                blocks.append(item)
                length += len(item)
        return cls(name, stream_format, np.concatenate(blocks), **fields).with_gaps(gaps)

    @classmethod
    def from_array(
        cls,
        samples: ArrayLike,
        *,
        sample_rate_hz: float,
        carrier_hz: float,
        labels: Iterable[tuple[float, float, str | None]] | str = (),
        tags: Mapping[str, object] | None = None,
        name: str = "array",
    ) -> Self:
        """From a copy of I + jQ, of shape (n,) or (n, receivers). Real values are a one-channel sensor's.

        Each label is a start and an end in seconds, and a name. One name marks repetitions throughout.
        """
        values = _checked_samples(samples)
        stream = StreamFormat(
            float(sample_rate_hz), float(carrier_hz), values.shape[1], np.iscomplexobj(values)
        )
        if isinstance(labels, str):
            marks = [replace(_annotation((0, math.inf, labels), stream, len(values)), several=True)]
        else:
            marks = sorted((_annotation(each, stream, len(values)) for each in labels), key=lambda m: m.start)
        text_tags = {str(key): str(value) for key, value in (tags or {}).items()}
        return cls(name, stream, values.astype(np.complex64, order="C"), tuple(marks), tags=text_tags)

    def with_gaps(self, gaps: Iterable[tuple[int, Gap]]) -> Self:
        """With these gaps as well. Each is also a break, unless it is known to be brief."""
        joined = self.gaps_by_index()
        for index, gap in gaps:
            if 0 < index < len(self.samples):
                append_gap(joined.setdefault(index, []), gap)
        pairs = tuple((index, gap) for index in sorted(joined) for gap in joined[index])
        brief = SHORTEST_BREAK_S * self.format.sample_rate_hz
        breaks = {index for index, gap in pairs if not 0 < gap.lost_samples <= brief}
        return replace(self, gaps=pairs, breaks=tuple(sorted(breaks)))

    def gaps_by_index(self) -> dict[int, list[Gap]]:
        """In order, with a gap of unknown length for each break that has none."""
        found: dict[int, list[Gap]] = {index: [] for index in self.breaks}
        for index, gap in self.gaps:
            found.setdefault(index, []).append(gap)
        return {index: found[index] or [Gap(BREAK)] for index in sorted(found)}

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.format.sample_rate_hz

    def takes(self) -> list[tuple[int, int]]:
        """The start and stop of each unbroken stretch."""
        return list(pairwise((0, *self.breaks, len(self.samples))))

    def blocks(self, block_samples: int = BLOCK_SAMPLES) -> Iterator[Samples | Gap]:
        """The recording as the stream that it was."""
        gaps = self.gaps_by_index()
        for start, stop in pairwise((0, *gaps, len(self.samples))):
            yield from gaps.get(start, ())
            for first in range(start, stop, block_samples):
                yield self.samples[first : min(first + block_samples, stop)]

    def time_s(self, index: int) -> float:
        """The stream time of a sample, which counts the lost samples before it as well."""
        indices, positions = self._resumptions
        run = max(0, bisect_right(indices, index) - 1)
        return (positions[run] + index - indices[run]) / self.format.sample_rate_hz

    def span_s(self, mark: Annotation) -> tuple[float, float]:
        """Its start and end in stream time, as findings give theirs."""
        return self.time_s(mark.start), self.time_s(mark.stop - 1) + 1 / self.format.sample_rate_hz

    def index_at(self, time_s: float) -> int:
        """The sample at this stream time; within a gap, the next one."""
        indices, positions = self._resumptions
        position = round(time_s * self.format.sample_rate_hz)
        run = max(0, bisect_right(positions, position) - 1)
        index = indices[run] + position - positions[run]
        return min(index, indices[run + 1]) if run + 1 < len(indices) else index

    def in_file_time(self, finding: FindingT) -> FindingT:
        """With a start and an end that count no lost samples, as in a plot or a label file."""
        start, stop = self.index_at(finding.start_s), self.index_at(finding.end_s)
        return replace(
            finding, start_s=start / self.format.sample_rate_hz, end_s=stop / self.format.sample_rate_hz
        )

    def cut(self, start: int, stop: int) -> Self:
        """A part, in memory, with the gaps and the annotations that reach into it."""
        stop = min(stop, len(self.samples))
        return replace(
            self,
            samples=self.samples[start:stop],
            annotations=tuple(
                replace(mark, start=max(mark.start, start) - start, stop=min(mark.stop, stop) - start)
                for mark in self.annotations
                if mark.stop > start and mark.start < stop
            ),
            breaks=tuple(index - start for index in self.breaks if start < index < stop),
            gaps=tuple((index - start, gap) for index, gap in self.gaps if start < index < stop),
        )

    @cached_property
    def _resumptions(self) -> tuple[list[int], list[int]]:
        """Where samples start, and start again after each gap: in the recording, and in the stream."""
        indices = [0, *(index for index, _ in self.gaps)]
        lost = accumulate((gap.lost_samples for _, gap in self.gaps), initial=0)
        return indices, [index + before for index, before in zip(indices, lost, strict=True)]


def _checked_samples(samples: ArrayLike) -> NDArray[Any]:
    shape_hint = "samples are an array of numbers, of shape (n,) or (n, receivers)"
    try:
        values = np.asarray(samples)
    except ValueError:
        raise RadardError(shape_hint) from None
    if values.dtype.kind not in "iufc" or values.ndim not in (1, 2):
        raise RadardError(shape_hint)
    if not values.size:
        raise RadardError("the array holds no samples")
    values = values.reshape(len(values), -1)
    # Two real columns are far more often I and Q than two one-channel receivers.
    if values.shape[1] > (MAX_RECEIVERS if values.dtype.kind == "c" else 1):
        raise RadardError(f"{shape_hint}, not {values.shape}; give I and Q as I + 1j * Q, with time first")
    if len(bad := np.argwhere(~(np.abs(values) < MAX_MAGNITUDE))):
        raise RadardError(
            f"sample {bad[0, 0]} is {values[*bad[0]]}, which no sensor gives; cut that part out"
        )
    return values


def _annotation(label: tuple[float, float, str | None], stream: StreamFormat, length: int) -> Annotation:
    try:
        start_s, end_s, name = label
        start, stop = (
            round(start_s * stream.sample_rate_hz),
            round(min(end_s * stream.sample_rate_hz, length)),
        )
    except (TypeError, ValueError, OverflowError):
        raise RadardError(f"a label is (start_s, end_s, name), not {label!r}") from None
    if not 0 <= start < stop:
        duration_s = length / stream.sample_rate_hz
        raise RadardError(
            f"the label {label!r} is not a span in seconds within the {duration_s:g} s of samples"
        )
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise RadardError(f"a label's name is plain text, not {name!r}")
    return Annotation(start, stop, name and name.strip())
