"""Finds a hand's motions in a stream of frames, for the daemon, replay, training and teaching alike."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from radard.recognition.front_end.frames import Frames, join
from radard.recognition.motion.motion import AFTER_FRAMES, BEFORE_FRAMES, Motion
from radard.recognition.motion.network import LENGTHS, RESTS, STEP_FRAMES, FinderNetwork
from radard.stream import Floats


class FrameBuffer:
    """Frames are numbered from the last gap."""

    def __init__(self, keep_frames: int) -> None:
        self._keep_frames = keep_frames
        self._parts: deque[tuple[int, Frames]] = deque()
        self.count = 0

    def add(self, frames: Frames) -> None:
        while len(self._parts) > 1 and self._parts[1][0] <= self.count - self._keep_frames:
            self._parts.popleft()
        self._parts.append((self.count, frames))
        self.count += len(frames)

    def between(self, start: int, stop: int) -> Frames:
        """Slices share the memory of the history where they can."""
        parts = [
            frames[max(0, start - first) : stop - first]
            for first, frames in self._parts
            if first < stop and first + len(frames) > start
        ]
        return parts[0] if len(parts) == 1 else join(parts)


# No span is longer: 5.5 s at a pace of 1.
LONGEST_FRAMES = 275
# A longer stop within a motion is cut down to this, so that it matters little how long the hand stayed.
LONGEST_STOP_FRAMES = 14
MOST_JOINED = 5
# Two guesses at an edge that lie this close mean the same edge.
SAME_FRAMES = 6

# Some bursts, each a start and a stop, with the rests between them.
Span = tuple[tuple[int, int], ...]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


class FinderRules(msgspec.Struct, frozen=True):
    """How the network's answers are read. A model stores this."""

    # From this probability, a hand has come to rest.
    least_probability: Share = 0.25
    least_rest_frames: Annotated[float, msgspec.Meta(ge=3, le=12)] = 4.3
    # A second place where the burst may have begun counts from this probability.
    least_start_probability: Share = 0.2
    # The probabilities that the hand moves from which it surely does, and under which it surely does not.
    moving_probability: Share = 0.6
    resting_probability: Share = 0.18
    # Movement for this long after a gesture makes it part of something else.
    resumed_frames: Annotated[int, msgspec.Meta(ge=1, le=100)] = 8


@dataclass(eq=False)
class Burst:
    """Movement with no rest in it, in frames."""

    # Where it may have begun, the likeliest first.
    starts: tuple[int, ...]
    stop: int
    probability: float


class Step(NamedTuple):
    # The frames so far.
    frame: int
    # How likely it is that a hand moves, or has only just stopped.
    moving: float
    # The burst after which the hand now rests. It stays the same object, with ever better edges.
    burst: Burst | None


class Finder:
    """Works on one unbroken run of frames, numbered from its start."""

    def __init__(self, network: bytes, rules: FinderRules) -> None:
        self._network, self._rules = FinderNetwork(network), rules
        self.history = FrameBuffer(LONGEST_FRAMES + BEFORE_FRAMES + 4 * AFTER_FRAMES)
        self.bursts: deque[Burst] = deque(maxlen=MOST_JOINED)
        self._frame = 0

    def feed(self, frames: Frames) -> Iterator[Step]:
        self.history.add(frames)
        logits = self._network.feed(frames)
        chances = _softmax(logits[:, : len(RESTS) + 1])[:, :-1]
        rests = chances[:, 1:] @ RESTS[1:] / (chances[:, 1:].sum(axis=1) + 1e-9)
        columns = chances[:, :2].sum(axis=1), chances[:, 2:].sum(axis=1), rests
        for row, (moving, resting, rest) in enumerate(zip(*(each.tolist() for each in columns), strict=True)):
            self._frame += STEP_FRAMES
            burst = None
            if resting >= self._rules.least_probability and rest >= self._rules.least_rest_frames:
                burst = self._note(resting, round(self._frame - rest), logits[row, len(RESTS) + 1 :])
            yield Step(self._frame, moving, burst)

    def spans(self, pause_frames: int, since: int = 0) -> list[Span]:
        """The motions that the latest burst may end, the longest first: with earlier bursts, or alone."""
        bursts = list(self.bursts)
        found: list[Span] = []
        later: Span = ()
        for burst in reversed(bursts):
            if later and burst.stop > later[0][0]:
                continue  # it lies within the later one
            if later and later[0][0] - burst.stop > pause_frames:
                break
            starts = [start for start in burst.starts[: 1 if later else None] if start >= since - SAME_FRAMES]
            if not starts or (later and later[-1][1] - starts[0] > LONGEST_FRAMES):
                break
            found += [((max(start, since), burst.stop), *later) for start in starts if burst.stop > since]
            later = ((max(starts[0], since), burst.stop), *later)
        return sorted(found)

    def motion(self, span: Span, frame: int) -> Motion:
        """As it looks when `frame` frames have come."""
        first = max(0, span[0][0] - BEFORE_FRAMES)
        frames = self.history.between(first, min(frame, span[-1][1] + AFTER_FRAMES))
        return cut(frames, tuple((start - first, stop - first) for start, stop in span))

    def _note(self, probability: float, stop: int, length_logits: Floats) -> Burst:
        last = self.bursts[-1] if self.bursts else None
        if last and stop - last.stop <= SAME_FRAMES and self._frame - last.stop > AFTER_FRAMES:
            return last
        lengths = self._lengths(_softmax(length_logits))
        starts = tuple(max(0, stop - length) for length in lengths)
        if last and stop - last.stop <= SAME_FRAMES:
            last.starts, last.stop, last.probability = starts, stop, max(probability, last.probability)
        else:
            self.bursts.append(Burst(starts, stop, probability))
        return self.bursts[-1]

    def _lengths(self, chances: Floats) -> list[int]:
        """The one or two peaks of the answer, in frames."""
        lengths: list[int] = []
        for _ in range(2):
            peak = int(np.convolve(chances, (1, 1.5, 1), "same").argmax())
            near = slice(max(0, peak - 2), peak + 3)
            if (mass := float(chances[near].sum())) < self._rules.least_start_probability and lengths:
                break
            lengths.append(round(float(chances[near] @ LENGTHS[near]) / mass))
            chances[near] = 0
        return lengths


def cut(frames: Frames, span: Span) -> Motion:
    half = LONGEST_STOP_FRAMES // 2
    stops = [(a + half, b - half) for (_, a), (b, _) in pairwise(span) if b - a > LONGEST_STOP_FRAMES]
    if stops:
        edges = [0, *(edge for stop in stops for edge in stop), len(frames)]
        frames = join([frames[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)])
    return Motion.cut(frames, span[0][0], span[-1][1] - sum(b - a for a, b in stops))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    chances: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return chances
