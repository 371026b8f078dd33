"""A whole recording as the encoder sees it, and the motion that each annotation points at."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radard.errors import RadardError
from radard.recognition.encoder import GESTURE, RESTS, STEP_S, Encoder, Steps, observe
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.front_end.stft import STEP_FRAMES, Transform
from radard.recognition.model import ENCODER_PART, shipped_parts
from radard.recognition.motion.motion import Motion
from radard.recordings.recording import BLOCK_SAMPLES, Annotation, Recording
from radard.stream import Floats

PREVIEW_S = 3.0
# A clip whose mark begins this soon gets so many steps of rest before it.
ABRUPT_S = 0.3
LEAD_STEPS = 30
# At either end of an annotation, movement under this share of the peak is the hand getting ready or settling.
GESTURE_SHARE = 0.25
FAINT_MPS = 0.06
# A long take is read in sections, which bounds memory. They overlap by more than a gesture's length.
SECTION_S = 120.0
OVERLAP_S = 20.0


def take_frames(
    recording: Recording, start: int, stop: int, transform: Transform = "stft", time_scale: int = 1
) -> Frames:
    """The frames of one unbroken stretch of samples."""
    front_end = FrontEnd(recording.format, transform, start, time_scale)
    preview_samples = round(PREVIEW_S * time_scale * recording.format.sample_rate_hz)
    front_end.preview(recording.samples[start : min(stop, start + preview_samples)])
    firsts = range(start, stop, BLOCK_SAMPLES)
    return join([front_end.feed(recording.samples[at : min(at + BLOCK_SAMPLES, stop)]) for at in firsts])


def step_times_s(frames: Frames) -> np.ndarray:
    """The middle of each step."""
    return frames.times_s[1::STEP_FRAMES] - frames.hop_s * frames.time_scale / 2


@dataclass(frozen=True)
class Section:
    """Unbroken frames. Times are sample indices over the rate, and a span is a slice of steps."""

    frames: Frames
    encoder: bytes | None = None
    # Where the section is one of several, the times that are its own.
    own_s: tuple[float, float] = (-np.inf, np.inf)
    # Steps of rest to imagine before it, for a clip that begins with its gesture.
    lead_steps: int = 0

    def __len__(self) -> int:
        return len(self.frames) // STEP_FRAMES

    @cached_property
    def steps(self) -> Steps:
        """With some steps of nothing after the last, since a clip may end as soon as its gesture does."""
        frames = join(
            [
                self.frames.blank(self.lead_steps * STEP_FRAMES),
                self.frames,
                self.frames.blank(RESTS * STEP_FRAMES),
            ]
        )
        encoder = Encoder(self.encoder or shipped_parts()[ENCODER_PART])
        return encoder.feed(observe(frames), step_times_s(frames))[self.lead_steps :]

    @cached_property
    def activity(self) -> Floats:
        """For each step, roughly in m/s."""
        moving: Floats = self.frames.activity.reshape(-1, STEP_FRAMES).mean(axis=1)
        return moving

    def span(self, start_s: float, end_s: float) -> slice:
        start, stop = step_times_s(self.frames).searchsorted((start_s, end_s)).tolist()
        start = min(start, len(self) - 1)
        return slice(start, max(stop, start + 1))

    def locate(self, start_s: float, end_s: float, share: float = GESTURE_SHARE) -> slice:
        """An annotation may be wider than its gesture."""
        return trim(self.span(start_s, end_s), self.activity, self.steps, share)

    def motion(self, span: slice) -> Motion:
        return Motion.cut(self.frames, span.start * STEP_FRAMES, span.stop * STEP_FRAMES)

    def times_s(self, span: slice) -> tuple[float, float]:
        times_s, half_s = self.steps.times_s, STEP_S * self.frames.time_scale / 2
        return float(times_s[span.start]) - half_s, float(times_s[span.stop - 1]) + half_s

    def owns(self, time_s: float) -> bool:
        return self.own_s[0] <= time_s < self.own_s[1]


def trim(span: slice, activity: Floats, steps: Steps, share: float = GESTURE_SHARE) -> slice:
    """The stretch of the span that holds the most movement, less a little for each step."""
    # Of a faint echo, only the encoder sees anything.
    shares = (activity[span] + FAINT_MPS) * (0.3 + steps.states[span, GESTURE])
    shares /= shares.max()
    sums = np.concatenate(([0], np.cumsum(np.maximum(shares - share, -0.1 * share))))
    stop = int((sums - np.minimum.accumulate(sums))[1:].argmax()) + 1
    return slice(span.start + int(sums[:stop].argmin()), span.start + stop)


def sections(
    recording: Recording,
    transform: Transform = "stft",
    encoder: bytes | None = None,
    time_scale: int = 1,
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
            own_s = (
                first / rate_hz if first > begin else -np.inf,
                (first + length) / rate_hz if first + length < end else np.inf,
            )
            abrupt = any(not m.several and m.start - start < ABRUPT_S * rate_hz for m in marks.values())
            frames = take_frames(recording, start, stop, transform, time_scale)
            if len(section := Section(frames, encoder, own_s, LEAD_STEPS * abrupt)):
                yield section, marks
            elif time_scale == 1 and any(not mark.several for mark in marks.values()):
                raise RadardError(
                    f"{recording.name}: the clip at {begin / rate_hz:.2f} s is too short to hold a gesture"
                )
