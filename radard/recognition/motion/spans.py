"""The motions of a whole recording: the one that each annotation points at, and those outside any."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from radard.errors import RadardError
from radard.recognition.front_end.chain import WARM_UP_FRAMES, FrontEnd
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.front_end.stft import Transform
from radard.recognition.motion.finder import LONGEST_FRAMES, SAME_FRAMES, Finder, FinderRules, Span, cut
from radard.recognition.motion.motion import AFTER_FRAMES, Motion
from radard.recognition.motion.network import STEP_FRAMES, shipped_finder
from radard.recordings.recording import BLOCK_SAMPLES, Annotation, Recording
from radard.stream import Floats

# Annotations are loose: motion may reach this far outside one.
SLACK_S = 0.25
# Bursts that are closer together than this belong to one motion, unless examples show a longer stop.
USUAL_PAUSE_S = 0.5
PREVIEW_S = 3.0
# Within an annotation, movement under this share of the peak is the hand getting ready, or settling.
GESTURE_SHARE = 0.25
NEARLY_ALL, LEAST_HELD = 0.93, 0.12
# Movement is unbroken while it fills half of each stretch of the first length.
UNBROKEN_FRAMES, UNFINISHED_FRAMES = 15, 75
# A long take is read in sections, which bounds memory. They overlap by more than a gesture's length.
SECTION_S = 120.0
OVERLAP_S = 20.0


def take_frames(
    recording: Recording, start: int, stop: int, transform: Transform = "stft", pace: int = 1
) -> Frames:
    """The frames of one unbroken stretch of samples."""
    front_end = FrontEnd(recording.format, transform, start, pace)
    preview_samples = round(PREVIEW_S * pace * recording.format.sample_rate_hz)
    front_end.preview(recording.samples[start : min(stop, start + preview_samples)])
    firsts = range(start, stop, BLOCK_SAMPLES)
    return join([front_end.feed(recording.samples[at : min(at + BLOCK_SAMPLES, stop)]) for at in firsts])


class Section:
    """Unbroken frames, and the motions found in them. Times are sample indices over the rate."""

    def __init__(
        self, frames: Frames, network: bytes | None = None, rules: FinderRules | None = None
    ) -> None:
        self.frames = frames
        self._network, self._rules = network or shipped_finder(), rules or FinderRules()
        # Where the section is one of several, the times that are its own.
        self.own_s = (-np.inf, np.inf)
        self._offered: dict[int, list[Span]] = {}
        # For each frame, how likely it is that a hand moves.
        self._moving: list[float] = []

    def offered(self, pause_s: float) -> list[Span]:
        """Every span that a classifier would be asked about, by its end. `pause_s` is at the frames' pace."""
        pause_frames, count = round(pause_s / self.frames.hop_s), len(self.frames)
        if pause_frames not in self._offered:
            finder, by_burst, self._moving = Finder(self._network, self._rules), {}, []
            # A clip may end as soon as its gesture does.
            for frames in (self.frames, self.frames.blank(AFTER_FRAMES)) if count else ():
                for step in finder.feed(frames):
                    self._moving += [step.moving] * STEP_FRAMES
                    if step.burst:
                        by_burst[step.burst] = finder.spans(pause_frames)
            spans = (span for spans in by_burst.values() for span in spans if span[-1][0] < count - 1)
            self._offered[pause_frames] = [(*s[:-1], (s[-1][0], min(s[-1][1], count))) for s in spans]
        return self._offered[pause_frames]

    def bursts(self) -> list[Span]:
        """Each burst once, in order. Endless movement counts as one."""
        kept: list[Span] = []
        spans, endless = self.offered(0.0), self._endless()
        apart = [
            s for s in spans if not any(s[0][0] < stop and s[0][1] > start for ((start, stop),) in endless)
        ]
        for span in sorted(apart + endless, key=lambda span: (-span[-1][1], span[0][0])):
            warming_up = span[-1][1] <= WARM_UP_FRAMES and span[0][0] <= SAME_FRAMES
            if not warming_up and (not kept or span[-1][1] <= kept[-1][0][0] + SAME_FRAMES):
                kept.append(span)
        return [span for span in reversed(kept) if self.owns(self.times_s(span)[0])]

    def _endless(self) -> list[Span]:
        """Movement that is longer than the network can measure, or is long and has not ended yet."""
        count = len(self.frames)
        if count <= UNFINISHED_FRAMES:
            return []
        moving = np.convolve(self._moving[:count], np.ones(UNBROKEN_FRAMES) / UNBROKEN_FRAMES, "same") > 0.5
        runs = np.flatnonzero(np.diff(moving, prepend=False, append=False)).reshape(-1, 2).tolist()
        return [
            ((start, stop),)
            for start, stop in runs
            if stop - start > (UNFINISHED_FRAMES if stop > count - UNBROKEN_FRAMES else LONGEST_FRAMES)
        ]

    def locate(self, start_s: float, end_s: float, pause_s: float) -> Span:
        """The shortest span with nearly all of an annotation's movement; the annotation, if there is none."""
        slack_s = SLACK_S * self.frames.pace
        edges_s = [start_s - slack_s, start_s, end_s, end_s + slack_s]
        outer, first, last, outer_stop = self.frames.times_s.searchsorted(edges_s).tolist()
        first = min(first, len(self.frames) - 1)
        last = max(last, first + 1)
        shares = self.activity / (self.activity[first:last].max() + 1e-6)
        gains = np.full(len(shares), -GESTURE_SHARE)
        gains[outer:outer_stop] = 0
        gains[first:last] = np.maximum(shares[first:last] - GESTURE_SHARE, -0.1 * GESTURE_SHARE)
        spans = [span for span in self.offered(pause_s) if span[0][0] < last and span[-1][1] > first]
        scores = np.array([sum(gains[start:stop].sum() for start, stop in span) for span in spans])
        if not spans or scores.max() < LEAST_HELD * np.maximum(gains, 0).sum():
            return ((first, last),)
        good = [span for span, score in zip(spans, scores, strict=True) if score >= NEARLY_ALL * scores.max()]
        return min(good, key=lambda span: span[-1][1] - span[0][0])

    def motion(self, span: Span) -> Motion:
        return cut(self.frames, span)

    def times_s(self, span: Span) -> tuple[float, float]:
        times_s, half_s = self.frames.times_s, self.frames.hop_s / 2
        return float(times_s[span[0][0]]) - half_s, float(times_s[span[-1][1] - 1]) + half_s

    def owns(self, time_s: float) -> bool:
        return self.own_s[0] <= time_s < self.own_s[1]

    @cached_property
    def activity(self) -> Floats:
        return self.frames.activity


def sections(
    recording: Recording,
    transform: Transform = "stft",
    pace: int = 1,
    network: bytes | None = None,
    rules: FinderRules | None = None,
) -> Iterator[tuple[Section, dict[int, Annotation]]]:
    """Each with the annotations that reach into it, by their number."""
    rate_hz = recording.format.sample_rate_hz
    length, overlap = round(SECTION_S * rate_hz), round(OVERLAP_S * rate_hz)
    by_take: dict[int, dict[int, Annotation]] = {}
    for number, mark in enumerate(recording.annotations):
        inside = (mark.start, mark.stop - 1) if mark.several else ((mark.start + mark.stop) // 2,) * 2
        first_take, last_take = np.searchsorted(recording.breaks, inside, "right").tolist()
        for take in range(first_take, last_take + 1):
            by_take.setdefault(take, {})[number] = mark
    for take, (begin, end) in enumerate(recording.takes()):
        for first in range(begin, end, length):
            start, stop = max(begin, first - overlap), min(end, first + length + overlap)
            marks = {n: m for n, m in by_take.get(take, {}).items() if m.stop >= start and m.start < stop}
            section = Section(take_frames(recording, start, stop, transform, pace), network, rules)
            section.own_s = (
                first / rate_hz if first > begin else -np.inf,
                (first + length) / rate_hz if first + length < end else np.inf,
            )
            if len(section.frames):
                yield section, marks
            elif pace == 1 and any(not mark.several for mark in marks.values()):
                raise RadardError(
                    f"{recording.name}: the clip at {begin / rate_hz:.2f} s is too short to hold a gesture"
                )
