"""Turns frames into candidates: each match, with its score at each look."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from radard.events import NO_GESTURE, Reason
from radard.recognition.classify import Prediction
from radard.recognition.encoder import (
    COLUMNS,
    GESTURE,
    STEP_S,
    Encoder,
    Steps,
    observe,
    rested,
    rested_span,
)
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.front_end.stft import STEP_FRAMES
from radard.recognition.matching import FULL_LOOK, LAST_LOOK, Match, Matcher
from radard.recognition.model import ENCODER_PART, SCORE_PART, Model
from radard.recognition.motion.motion import AFTER_FRAMES, BEFORE_FRAMES, Motion, circularity
from radard.recognition.score import ROOM_STEPS, describe_end, describe_match, read_score
from radard.recognition.sections import step_times_s
from radard.recognition.templates import LONGEST_STEPS
from radard.stream import StreamFormat
from radard.stream.tail import Tail

MEMORY_STEPS = 2 * LONGEST_STEPS
# A motion that begins this soon after a break may have begun in it.
CUT_OFF_STEPS = 3
# A gesture may begin this long before the last one has ended.
OVERLAP_S = 0.15
# A rejection is put down to a rival that has this share of its score.
AMBIGUOUS_SHARE = 0.8
# Before a full look, it is hard to see whether the motion goes on, so a match must be this much surer.
EARLY_MARGIN = 2.0
# For waking: a match this far under the limit seldom passes at a later look.
HOPELESS_LOG_ODDS = 3.0
# A model of format 1 or 2 cannot foresee a motion's end, so it looks this often.
RESTS_POLL_STEPS = 2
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
    # By which its log odds must pass the limit.
    margin: float = 0.0


class RecentSteps:
    """Holds the last steps in one array, and moves them only when that is full."""

    def __init__(self) -> None:
        self.steps = self._store = Steps(np.empty((0, COLUMNS), np.float32), np.empty(0))

    def add(self, fresh: Steps) -> None:
        if len(self.steps) + len(fresh) > len(self._store):
            kept = self.steps[-ROOM_STEPS - MEMORY_STEPS :]
            size = len(kept) + len(fresh) + MEMORY_STEPS
            self._store = Steps(np.empty((size, COLUMNS), np.float32), np.empty(size))
            self.steps = self._store[:0]
            self.add(kept)
        start, stop = len(self.steps), len(self.steps) + len(fresh)
        self._store.values[start:stop], self._store.times_s[start:stop] = fresh.values, fresh.times_s
        self.steps = self._store[:stop]


class Spotter:
    """Works on one unbroken run of frames. Steps are numbered from its start."""

    def __init__(self, model: Model, stream: StreamFormat, look_ahead_s: float, time_scale: int = 1) -> None:
        self._model, self._stream = model, stream
        self._look_ahead_s, self._start_s, self._step_s = look_ahead_s, 0.0, STEP_S
        self._encoder, self._score = Encoder(model.parts[ENCODER_PART]), read_score(model.parts[SCORE_PART])
        self._matcher = Matcher(model.templates) if model.templates and time_scale == 1 else None
        self._frames, self._rests = Tail[Frames](MEMORY_STEPS * STEP_FRAMES), None
        if model.header.timing:
            rests = import_module("radard.recognition.released.rests").Rests
            self._rests = rests(model.header, model.classifier, self._between)
        # The recent steps, which end at step `_encoded`. Those up to `_now` have been looked at.
        self._recent = RecentSteps()
        self._steps = self._recent.steps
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
    def due_s(self) -> float:
        """The stream time at which the next gesture is expected to be found, if one is under way."""
        if not self._now:
            return math.inf
        steps = self._matcher.steps_to_go if self._matcher else math.inf
        if self._rests and (self._rests.pending or self._steps.states[-1, GESTURE] > 0.1):
            steps = min(steps, RESTS_POLL_STEPS)
        return self._emitted_s + steps * self._step_s

    @property
    def _emitted_s(self) -> float:
        """Of the newest sample in the steps that have been looked at."""
        return self._time_s(self._now) - self._step_s / (2 * STEP_FRAMES) + self._look_ahead_s

    def feed(self, frames: Frames) -> Iterator[Candidate]:
        if not len(frames):
            return
        if not self._now:
            self._step_s = STEP_FRAMES * frames.hop_s * frames.time_scale
            self._start_s = float(frames.times_s[0]) - self._step_s / (2 * STEP_FRAMES)
        self._frames.add(frames)
        fresh = self._encoder.feed(observe(frames), step_times_s(frames))
        self._recent.add(fresh)
        self._steps, self._encoded = self._recent.steps, self._encoded + len(fresh)
        matches = self._matcher.feed(fresh.embeddings) if self._matcher else [None] * len(fresh)
        settled, over = frames.settled[::STEP_FRAMES].tolist(), rested(fresh, LAST_LOOK - 1)
        for match, is_settled, is_over in zip(matches, settled, over, strict=True):
            self._now += 1
            self._unsettled = self._unsettled if is_settled else self._now
            if match and (found := self._look(match)):
                yield found
            elif (is_over or self._rests) and not (self._matcher and self._matcher.leading):
                yield from filter(None, [self._unmatched()])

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
        if match.contested:
            return None
        if self._time_s(span.start) < self.consumed_until_s - OVERLAP_S:
            match.hopeful = False
            return None
        if not self._described or self._described[0] is not match:
            named = None
            if match.template.classified and self._model.classifier:
                first = max(0, span.start - BEFORE_FRAMES // STEP_FRAMES)
                frames = self._between(first, min(self._now, span.stop + AFTER_FRAMES // STEP_FRAMES))
                motion = Motion.cut(
                    frames, (span.start - first) * STEP_FRAMES, (span.stop - first) * STEP_FRAMES
                )
                named = self._model.classifier.judge(motion)
            self._described = match, describe_match(match, self._until(match.stop), self._stream), named
        _, inputs, named = self._described
        look = min(waited, LAST_LOOK)
        inputs = inputs + describe_end(match, self._until(match.stop + look), look)
        prediction = predict(match, float(self._score(inputs)), named)
        log_odds, margin = prediction.log_odds, EARLY_MARGIN if waited < FULL_LOOK else 0.0
        match.hopeful = self.least_log_odds - HOPELESS_LOG_ODDS < log_odds < self.sure_log_odds + margin
        if waited < LAST_LOOK and log_odds < self.least_log_odds + margin:
            return None
        return self._candidate(prediction, span, waited >= LAST_LOOK, margin=margin)

    def _unmatched(self) -> Candidate | None:
        """A motion that no template matches goes to a classifier that has none, or is reported as unknown."""
        if self._rests:
            due = self._rests.step(self._now)
            return self._candidate(due[0], due[1], True) if due else None
        row = self._now - self._encoded - 1
        if (span := rested_span(self._steps, row, self._now, LAST_LOOK - 1)) and span.start >= self._offered:
            self._offered = span.stop
            return self._candidate(UNKNOWN, span, True)
        return None

    def _candidate(
        self, prediction: Prediction, span: slice, final: bool, flaw: str | None = None, margin: float = 0.0
    ) -> Candidate:
        if (span.start, span.stop) not in self._measured:
            frames = self._between(span.start, span.stop)
            fault: str | None = None
            if span.start < self._unsettled + CUT_OFF_STEPS:
                fault = Reason.CUT_OFF
            elif self._model.quadrature and prediction is not UNKNOWN and circularity(frames) is None:
                fault = Reason.ONE_CHANNEL
            self._measured = {(span.start, span.stop): (frames.strength_db, fault)}
        strength_db, fault = self._measured[span.start, span.stop]
        times_s = self._time_s(span.start), self._time_s(span.stop), self._emitted_s
        nearest = prediction.gesture
        if nearest == NO_GESTURE and self._matcher:
            nearest = self._matcher.nearest
        nearest = self._model.labels[0] if nearest == NO_GESTURE else nearest
        return Candidate(prediction, nearest, *times_s, strength_db, final, flaw or fault, margin)

    def _between(self, start_step: int, stop_step: int) -> Frames:
        parts = self._frames.between(start_step * STEP_FRAMES, stop_step * STEP_FRAMES)
        return parts[0] if len(parts) == 1 else join(parts)

    def _until(self, step: int) -> Steps:
        return self._steps[: len(self._steps) + step - self._encoded]

    def _time_s(self, step: int) -> float:
        """At which that step begins."""
        return self._start_s + step * self._step_s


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
