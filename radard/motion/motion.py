"""One motion, as a classifier sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from radard.front_end.frames import Frames, join
from radard.motion.envelopes import frame_evidence
from radard.motion.imbalance import balance
from radard.motion.steadiness import steadiness
from radard.stream import Floats

# Context kept on either side. No decision comes sooner than this, so it is never the future.
MARGIN_FRAMES = 3


@dataclass(frozen=True)
class Motion:
    frames: Frames  # with I/Q imbalance corrected, and a margin where the stream had one
    moving: slice  # the frames without the margin
    has_direction: bool

    @classmethod
    def cut(cls, frames: Frames, start: int, stop: int) -> Self:
        first = max(0, start - MARGIN_FRAMES)
        balanced, has_direction = balance(join([frames[first : stop + MARGIN_FRAMES]]))
        return cls(balanced, slice(start - first, stop - first), has_direction)

    @cached_property
    def evidence(self) -> Floats:
        return frame_evidence(self.frames)

    @cached_property
    def steadiness(self) -> float:
        return steadiness(self.frames, self.evidence)

    @property
    def start_s(self) -> float:
        return float(self.frames.times_s[self.moving.start]) - self.frames.hop_s / 2

    @property
    def end_s(self) -> float:
        return float(self.frames.times_s[self.moving.stop - 1]) + self.frames.hop_s / 2

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s
