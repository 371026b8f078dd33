"""A few seconds of a live stream, and one line of the doctor's report on them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from radard.stream import Gap, Samples, StreamFormat
from radard.stream.health import HealthMonitor, Problem

Verdict = Literal["ok", "note", "fault"]


@dataclass(frozen=True)
class Check:
    check: str
    verdict: Verdict
    finding: str
    cure: str | None = None


def fault(problem: Problem) -> Check:
    return Check(problem.kind, "fault", problem.cause, problem.cure)


# Opening the port restarts many boards, and they may print a banner before their samples.
START_S = 4.0


@dataclass
class Observation:
    format: StreamFormat
    blocks: list[Samples] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    # The clock at each block, and the samples by then, lost ones included.
    arrivals: list[tuple[float, int]] = field(default_factory=list)
    problem: Problem | None = None

    @property
    def samples(self) -> Samples:
        return np.concatenate(self.blocks)

    @property
    def rate_hz(self) -> float | None:
        """None where the samples came in one rush, as from a file."""
        times_s, counts = np.transpose(self.arrivals)
        if times_s[-1] - times_s[0] < 1:
            return None
        # The median slope, which a late delivery does not move.
        half = len(times_s) // 2
        return float(np.median((counts[-half:] - counts[:half]) / (times_s[-half:] - times_s[:half])))


def listen(
    items: Iterator[Samples | Gap], stream_format: StreamFormat, seconds: float, start_s: float = START_S
) -> Observation:
    observed = Observation(stream_format)
    began_s = now_s = time.monotonic()
    # The rate is measured here, over a longer time than the monitor takes.
    monitor = HealthMonitor(stream_format, began_s, paced=False)
    position = 0
    for item in items:
        now_s = time.monotonic()
        monitor.feed(item, now_s)
        if isinstance(item, Gap):
            if observed.blocks:
                observed.gaps.append(item)
                position += item.lost_samples
        elif len(item):
            position += len(item)
            observed.blocks.append(item)
            observed.arrivals.append((now_s, position))
        end_s = observed.arrivals[0][0] + seconds if observed.blocks else began_s + start_s
        # The second limit is for a file that is read flat out.
        if now_s > end_s or position > 4 * seconds * stream_format.sample_rate_hz:
            break
    observed.problem = monitor.problem(now_s)
    return observed
