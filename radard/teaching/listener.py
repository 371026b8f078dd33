"""Finds the motions of a lesson: in a live stream as each comes to rest, or in a file of repetitions."""

from collections import deque

import numpy as np

from radard.errors import RadardError
from radard.front_end.chain import FrontEnd
from radard.front_end.frames import Frames
from radard.gaps import bridge
from radard.motion import segment
from radard.motion.motion import Motion
from radard.motion.spans import LONGEST_PAUSE_S, find_motions, take_frames
from radard.pipeline.history import History
from radard.pipeline.recogniser import BRIDGE_S
from radard.recordings.recording import Recording
from radard.stream import Gap, Samples, StreamFormat
from radard.teaching.excerpts import LEAD_IN_S, Excerpt

# The noise floor takes this long to learn.
SETTLING_S = 1.2
# Longer than any gesture, so that a motion which is too long shows as such.
LOOK_BACK_S = segment.LONGEST_S + 1.5
MAX_FILE_S = 900.0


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
        """A motion that a gap cuts is left out."""
        if isinstance(item, Gap) and self._blocks:
            item = bridge(item, self._blocks[-1], self._bridge_samples)
        if isinstance(item, Gap) or not np.isfinite(item).all():
            self._restart()
            return []
        if not len(item):
            return []
        self._remember(item)
        frames = self._front_end.feed(item)
        first, found = self._history.count, []
        if len(frames):
            self._history.add(frames)
        for stop, activity in enumerate(frames.activity.tolist(), first + 1):
            if self._segmenter.step(activity) * frames.hop_s >= LONGEST_PAUSE_S:
                if self._segmenter.moving:
                    found += self._cut(max(self._done, stop - self._look_back_frames), stop)
                    self._done = stop
                self._segmenter.close()
        return found

    def _restart(self) -> None:
        self._front_end = FrontEnd(self._stream)
        self._look_back_frames = round(LOOK_BACK_S / self._front_end.hop_s)
        self._history = History(self._look_back_frames)
        self._segmenter = segment.Segmenter()
        self._blocks: deque[Samples] = deque()
        self._first_sample = 0
        self._done = 0

    def _remember(self, block: Samples) -> None:
        oldest = self._front_end.samples_seen - (LEAD_IN_S + LOOK_BACK_S) * self._stream.sample_rate_hz
        while self._blocks and self._first_sample + len(self._blocks[0]) < oldest:
            self._first_sample += len(self._blocks.popleft())
        self._blocks.append(block)

    def _cut(self, start: int, stop: int) -> list[Excerpt]:
        recent = Recording("live", self._stream, np.concatenate(self._blocks))
        offset_s = self._first_sample / self._stream.sample_rate_hz
        return [
            Excerpt.cut(recent, start_s - offset_s, end_s - offset_s)
            for start_s, end_s in _spans_s(self._history.between(start, stop))
            if start_s >= SETTLING_S
        ]


def motions_in_file(recording: Recording, name: str, most: int) -> list[Excerpt]:
    """Where the file has labels, they say which motions count."""
    if recording.duration_s > MAX_FILE_S:
        raise RadardError(
            f"{recording.name} is over {MAX_FILE_S / 60:g} minutes long; cut it, or use `radard train`"
        )
    spans_s = _labelled_spans_s(recording, name) or [
        span for take in recording.takes() for span in _spans_s(take_frames(recording, *take))
    ]
    if not spans_s:
        raise RadardError(f"{recording.name} holds no motion; `radard plot` shows what is in it")
    return [Excerpt.cut(recording, *span) for span in spans_s[:most]]


def _spans_s(frames: Frames) -> list[tuple[float, float]]:
    motions = (Motion.cut(frames, *span) for span in find_motions(frames))
    return [(motion.start_s, motion.end_s) for motion in motions]


def _labelled_spans_s(recording: Recording, name: str) -> list[tuple[float, float]]:
    marks = [mark for mark in recording.annotations if mark.label and not mark.several]
    labels = {str(mark.label).casefold() for mark in marks}
    if len(labels) > 1:
        marks = [mark for mark in marks if str(mark.label).casefold() == name.casefold()]
        if not marks:
            raise RadardError(
                f"{recording.name} holds several gestures ({', '.join(sorted(labels))}) and none is"
                f" {name!r}; teach one under its own name, then rename it"
            )
    rate_hz = recording.format.sample_rate_hz
    return [(mark.start / rate_hz, mark.stop / rate_hz) for mark in marks]
