"""Turns frames into candidates: each match, with its score at each look."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import Prediction
from radard.recognition.encoder import (
    GESTURE,
    OBSERVED,
    RESTS,
    STEP_FRAMES,
    STEP_S,
    Encoder,
    Steps,
    ended,
    observe,
)
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.matching import FIRST_LOOK, LAST_LOOK, Match, Matcher
from radard.recognition.model import ENCODER_PART, SCORE_PART, Model
from radard.recognition.motion.motion import AFTER_FRAMES, BEFORE_FRAMES, Motion, balance
from radard.recognition.score import ROOM_STEPS, describe_end, describe_match, read_score
from radard.recognition.sections import step_times_s
from radard.recognition.templates import LONGEST_STEPS
from radard.stream import StreamFormat

MEMORY_STEPS = 2 * LONGEST_STEPS
# A motion that begins this soon after a break may have begun in it.
CUT_OFF_STEPS = 3
# A gesture may begin this long before the last one has ended.
OVERLAP_S = 0.15
# A rejection is put down to a rival that has this share of its score.
AMBIGUOUS_SHARE = 0.8
UNKNOWN = Prediction(NO_GESTURE, -math.inf, Reason.UNKNOWN)


@dataclass(frozen=True)
class Candidate:
    prediction: Prediction
    # A real gesture to report, where the prediction is a motion to ignore.
    nearest: str
    start_s: float
    end_s: float
    emitted_s: float
    strength_db: float
    # Whether this is the last look at it.
    final: bool
    # A Reason to reject it, whatever it looks like.
    flaw: str | None


class FrameBuffer:
    def __init__(self) -> None:
        self._parts: deque[tuple[int, Frames]] = deque()
        self.count = 0

    def add(self, frames: Frames) -> None:
        while len(self._parts) > 1 and self._parts[1][0] <= self.count - MEMORY_STEPS * STEP_FRAMES:
            self._parts.popleft()
        self._parts.append((self.count, frames))
        self.count += len(frames)

    def between(self, start_step: int, stop_step: int) -> Frames:
        start, stop, parts = start_step * STEP_FRAMES, stop_step * STEP_FRAMES, []
        for first, frames in reversed(self._parts):
            if first < stop:
                parts.append(frames[max(0, start - first) : stop - first])
            if first <= start:
                break
        return parts[0] if len(parts) == 1 else join(parts[::-1])


class Spotter:
    """Works on one unbroken run of frames. Steps are numbered from its start."""

    def __init__(self, model: Model, stream: StreamFormat, look_ahead_s: float, time_scale: int = 1) -> None:
        self._model, self._stream, self._look_ahead_s, self._time_scale = (
            model,
            stream,
            look_ahead_s,
            time_scale,
        )
        self._encoder, self._score = Encoder(model.parts[ENCODER_PART]), read_score(model.parts[SCORE_PART])
        self._matcher = Matcher(model.templates) if model.templates and time_scale == 1 else None
        self._frames, self._rests = FrameBuffer(), None
        if model.header.timing:
            rests = import_module("radard.recognition.released.rests").Rests
            self._rests = rests(model.header, model.classifier, self._frames.between)
        # The recent steps, which end at step `_encoded`. Those up to `_now` have been looked at.
        self._steps = self._encoder.feed(np.empty((0, OBSERVED), np.float32), np.empty(0))
        self._now = self._encoded = self._unsettled = self._offered = 0
        # Matches that begin before this time are not wanted.
        self.consumed_until_s = -math.inf
        # Nor is one under these log odds, until the last look at it.
        self.least_log_odds = -math.inf
        # From these, it will be accepted.
        self.sure_log_odds = math.inf
        # What does not change from one look at a match to the next.
        self._described: tuple[Match, list[float], Prediction | None] | None = None
        self._measured: dict[tuple[int, int], tuple[float, str | None]] = {}

    @property
    def batching_delay_s(self) -> float:
        """Hardly any gesture can be found sooner than this from now."""
        steps = self._matcher.steps_to_go if self._matcher else RESTS
        if self._rests and (self._rests.pending or (self._now and self._steps.states[-1, GESTURE] > 0.1)):
            steps = min(steps, FIRST_LOOK)
        return steps * STEP_S * self._time_scale

    def feed(self, frames: Frames) -> Iterator[Candidate]:
        self._frames.add(frames)
        if (count := self._frames.count // STEP_FRAMES) == self._encoded:
            return
        frames = self._frames.between(self._encoded, count)
        fresh = self._encoder.feed(observe(frames), step_times_s(frames))
        self._steps, self._encoded = Steps.join([self._steps[-ROOM_STEPS - MEMORY_STEPS :], fresh]), count
        matches = self._matcher.feed(fresh.embeddings) if self._matcher else [None] * len(fresh)
        for match, settled in zip(matches, frames.settled[::STEP_FRAMES].tolist(), strict=True):
            self._now += 1
            self._unsettled = self._unsettled if settled else self._now
            if (match and (found := self._look(match))) or (
                not (self._matcher and self._matcher.leading) and (found := self._unmatched())
            ):
                yield found

    def interrupt(self) -> Candidate | None:
        """The stream breaks off, so nobody knows how the open motion would have ended."""
        moving = self._steps.states[-LONGEST_STEPS:, GESTURE] > 0.5
        if not moving[-LAST_LOOK:].any():
            return None
        stop = self._now - int(moving[::-1].argmax())
        length = int(np.append(moving[: len(moving) + stop - self._now][::-1], False).argmin())
        return self._candidate(UNKNOWN, slice(stop - length, stop), True, Reason.CUT_OFF)

    def _look(self, match: Match) -> Candidate | None:
        waited, span = self._now - match.stop, slice(match.start, match.stop)
        match.spent = self._time_s(span.start) < self.consumed_until_s - OVERLAP_S
        if match.spent or match.contested:
            return None
        if not self._described or self._described[0] is not match:
            named = None
            if match.template.classified and self._model.classifier:
                first = max(0, span.start - BEFORE_FRAMES // STEP_FRAMES)
                frames = self._frames.between(first, min(self._now, span.stop + AFTER_FRAMES // STEP_FRAMES))
                motion = Motion.cut(
                    frames, (span.start - first) * STEP_FRAMES, (span.stop - first) * STEP_FRAMES
                )
                named = self._model.classifier.judge(motion)
            self._described = match, describe_match(match, self._until(match.stop), self._stream), named
        _, inputs, named = self._described
        look = min(waited, LAST_LOOK)
        inputs = inputs + describe_end(match, self._until(match.stop + look), look)
        prediction = predict(match, float(self._score(inputs)), named)
        match.spent = prediction.log_odds >= self.sure_log_odds
        return self._candidate(prediction, span, waited >= LAST_LOOK)

    def _unmatched(self) -> Candidate | None:
        """A motion that no template matches goes to a classifier that has none, or is reported as unknown."""
        if self._rests:
            due = self._rests.step(self._now)
            return self._candidate(due[0], due[1], True) if due else None
        row = self._now - self._encoded - 1
        if (span := ended(self._steps, row, self._now, LAST_LOOK - 1)) and span.start >= self._offered:
            self._offered = span.stop
            return self._candidate(UNKNOWN, span, True)
        return None

    def _candidate(
        self, prediction: Prediction, span: slice, final: bool, flaw: str | None = None
    ) -> Candidate | None:
        if not final and prediction.log_odds < self.least_log_odds:
            return None
        if (span.start, span.stop) not in self._measured:
            frames = self._frames.between(span.start, span.stop)
            fault: str | None = None
            if span.start < self._unsettled + CUT_OFF_STEPS:
                fault = Reason.CUT_OFF
            elif self._model.quadrature and prediction is not UNKNOWN and not balance(frames)[1]:
                fault = Reason.ONE_CHANNEL
            self._measured = {(span.start, span.stop): (frames.strength_db, fault)}
        strength_db, fault = self._measured[span.start, span.stop]
        now_s = self._time_s(self._now) - STEP_S * self._time_scale / (2 * STEP_FRAMES) + self._look_ahead_s
        times_s = self._time_s(span.start), self._time_s(span.stop), now_s
        nearest = prediction.gesture
        if nearest == NO_GESTURE and self._matcher:
            nearest = self._matcher.nearest
        nearest = self._model.labels[0] if nearest == NO_GESTURE else nearest
        return Candidate(prediction, nearest, *times_s, strength_db, final, flaw or fault)

    def _until(self, step: int) -> Steps:
        return self._steps[: len(self._steps) + step - self._encoded]

    def _time_s(self, step: int) -> float:
        """At which that step begins."""
        times_s = self._steps.times_s
        row = len(times_s) + step - self._encoded
        step_s = float(times_s[-1] - times_s[-2]) if len(times_s) > 1 else STEP_S
        return float(times_s[row - 1]) + step_s / 2 if row > 0 else float(times_s[0]) - step_s / 2


def predict(match: Match, log_odds: float, named: Prediction | None) -> Prediction:
    """A classifier names the match, and may doubt it more than the score does."""
    log_odds += match.template.offset
    if named:
        return named if named.log_odds < log_odds else Prediction(named.gesture, log_odds, Reason.UNKNOWN)
    return Prediction(
        match.template.label,
        log_odds,
        Reason.AMBIGUOUS if match.rival > AMBIGUOUS_SHARE * match.score else Reason.UNKNOWN,
    )
