"""Finds the motions of a lesson, in a live stream or in a file of repetitions, and measures them.

Times in a recording are its sample indices over its rate.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radard.errors import RadardError
from radard.front_end.chain import FrontEnd
from radard.front_end.frames import Frames
from radard.gaps import bridge
from radard.motion import segment
from radard.motion.envelopes import tracks
from radard.motion.motion import Motion
from radard.motion.spans import LONGEST_PAUSE_S, find_motions, locate, take_frames
from radard.pipeline.history import History
from radard.pipeline.recogniser import BRIDGE_S
from radard.recordings.recording import Recording
from radard.stream import Gap, Samples, StreamFormat
from radard.teaching.build import nearest_neighbour
from radard.teaching.excerpts import LEAD_IN_S, TAIL_S, Excerpt, labelled_spans_s
from radard.training.examples import Example

# The noise floor takes this long to learn.
SETTLING_S = 1.2
# Longer than any gesture, so that a motion which is too long shows as such.
LOOK_BACK_S = segment.LONGEST_S + 1.5
MAX_FILE_S = 900.0
# The longest motion that a model can learn.
LONGEST_S = segment.LONGEST_S
# A lesson that fails with a `strength_db` under this fails for want of an echo.
FAINT_BELOW_DB = 20.0
# The confidence, among the other repetitions, under which a motion was something else.
ODD_BELOW = 0.05
ENOUGH_TO_COMPARE = 4
FOLDS = 5


@dataclass(frozen=True)
class Measurement:
    duration_s: float
    peak_speed_mps: float
    # The whole path, toward the sensor and away.
    travel_m: float
    # The echo over the noise.
    strength_db: float
    has_direction: bool
    # The speed each `hop_s`. Toward the sensor is positive, as is everything on one channel.
    outline_mps: tuple[float, ...]
    hop_s: float


class Listener:
    def __init__(self, stream: StreamFormat) -> None:
        self._stream = stream
        # Frames before this have been searched.
        self._done = 0
        self._bridge_samples = BRIDGE_S * stream.sample_rate_hz
        self._restart()

    @property
    def settled(self) -> bool:
        return self._front_end.samples_seen >= SETTLING_S * self._stream.sample_rate_hz

    def feed(self, item: Samples | Gap) -> list[Excerpt]:
        """Each motion comes once it has its tail. One that a gap cuts is left out."""
        if isinstance(item, Gap) and self._blocks:
            item = bridge(item, self._blocks[-1], self._bridge_samples)
        if isinstance(item, Gap) or not np.isfinite(item).all():
            return self.finish()
        if not len(item):
            return []
        self._remember(item)
        frames = self._front_end.feed(item)
        first = self._history.count
        if len(frames):
            self._history.add(frames)
        for stop, activity in enumerate(frames.activity.tolist(), first + 1):
            if self._segmenter.step(activity) * frames.hop_s >= LONGEST_PAUSE_S:
                if self._segmenter.moving:
                    motion = self._history.between(max(self._done, stop - self._look_back_frames), stop)
                    self._waiting += [span for span in _spans_s(motion) if span[0] >= SETTLING_S]
                    self._done = stop
                self._segmenter.close()
        return self._cut(self._front_end.samples_seen / self._stream.sample_rate_hz - TAIL_S)

    def finish(self) -> list[Excerpt]:
        """The stream ends or breaks here: the motions that have come to rest, with what tail they have."""
        found = self._cut(np.inf)
        self._restart()
        return found

    def _restart(self) -> None:
        self._front_end = FrontEnd(self._stream)
        self._look_back_frames = round(LOOK_BACK_S / self._front_end.hop_s)
        self._history = History(self._look_back_frames)
        self._segmenter = segment.Segmenter()
        self._blocks: deque[Samples] = deque()
        self._waiting: list[tuple[float, float]] = []
        self._first_sample = 0
        self._done = 0

    def _remember(self, block: Samples) -> None:
        kept_s = LEAD_IN_S + LOOK_BACK_S + TAIL_S
        oldest = self._front_end.samples_seen - kept_s * self._stream.sample_rate_hz
        while self._blocks and self._first_sample + len(self._blocks[0]) < oldest:
            self._first_sample += len(self._blocks.popleft())
        self._blocks.append(block)

    def _cut(self, ended_by_s: float) -> list[Excerpt]:
        if not (due := [span for span in self._waiting if span[1] <= ended_by_s]):
            return []
        del self._waiting[: len(due)]
        recent = Recording("live", self._stream, np.concatenate(self._blocks))
        offset_s = self._first_sample / self._stream.sample_rate_hz
        return [Excerpt.cut(recent, start_s - offset_s, end_s - offset_s) for start_s, end_s in due]


def motions_in_file(recording: Recording, name: str, most: int) -> list[Excerpt]:
    """Where the file has labels, they say which motions count."""
    if recording.duration_s > MAX_FILE_S:
        raise RadardError(
            f"{recording.name} is over {MAX_FILE_S / 60:g} minutes long; cut it, or use `radard train`"
        )
    spans_s = labelled_spans_s(recording, name) or motion_spans_s(recording)
    if not spans_s:
        raise RadardError(f"{recording.name} holds no motion; `radard plot` shows what is in it")
    return [Excerpt.cut(recording, *span) for span in spans_s[:most]]


def motion_spans_s(recording: Recording) -> list[tuple[float, float]]:
    """The start and end of every whole motion, whatever the annotations say."""
    return [span for take in recording.takes() for span in _spans_s(take_frames(recording, *take))]


def measure(recording: Recording, start_s: float, end_s: float) -> Measurement:
    """Of the motion between these times, in one unbroken take."""
    motion = _motion(recording, start_s, end_s)
    signed = motion if recording.format.quadrature else _motion(_one_sided(recording), start_s, end_s)
    frames = signed.frames
    speeds_mps = np.nan_to_num(tracks(frames).mean(axis=1)[signed.moving]).astype(float)
    snr = motion.frames.snr.mean(axis=1).max(axis=1)[motion.moving]
    return Measurement(
        duration_s=end_s - start_s,
        peak_speed_mps=float(np.abs(speeds_mps).max()),
        travel_m=float(np.abs(speeds_mps).sum() * frames.hop_s),
        strength_db=float(10 * np.log10(max(np.quantile(snr, 0.75), 1))),
        has_direction=motion.has_direction,
        outline_mps=tuple(speeds_mps.round(3).tolist()),
        hop_s=frames.hop_s,
    )


def odd_ones(recordings: Sequence[Recording]) -> list[int]:
    """Which of these examples of one gesture are unlike the rest. None, where the gesture itself varies."""
    if len(recordings) < ENOUGH_TO_COMPARE:
        return []
    motions = [_motion(each, *Excerpt(each).span_s) for each in recordings]
    odd = []
    for fold in range(min(FOLDS, len(motions))):
        others = [Example("it", motion, 0) for at, motion in enumerate(motions) if at % FOLDS != fold]
        if model := nearest_neighbour(others):
            held_out = range(fold, len(motions), FOLDS)
            odd += [at for at in held_out if model.classifier.judge(motions[at]).confidence < ODD_BELOW]
    return sorted(odd) if 2 * len(odd) < len(motions) else []


def _one_sided(recording: Recording) -> Recording:
    """One channel as if all its motion approached, since the speeds of its two sides would cancel."""
    spectrum = np.fft.fft(recording.samples[:].real, axis=0)
    spectrum[len(spectrum) // 2 + 1 :] = 0
    samples = np.fft.ifft(spectrum, axis=0).astype(np.complex64)
    return replace(recording, samples=samples, format=replace(recording.format, quadrature=True))


def _motion(recording: Recording, start_s: float, end_s: float) -> Motion:
    frames = take_frames(recording, 0, len(recording.samples))
    if not len(frames):
        raise RadardError(f"{recording.name} is too short to hold a motion")
    return Motion.cut(frames, *locate(frames, start_s, end_s))


def _spans_s(frames: Frames) -> list[tuple[float, float]]:
    motions = (Motion.cut(frames, *span) for span in find_motions(frames))
    return [(motion.start_s, motion.end_s) for motion in motions]
