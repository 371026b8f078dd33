"""Turns frames into gestures and rejections: each motion is judged as the hand comes to rest."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from radard.events import Gesture, Reason, Rejection, reject
from radard.recognition.front_end.frames import Frames
from radard.recognition.judge import Judge
from radard.recognition.model import Model
from radard.recognition.motion.finder import LONGEST_FRAMES, Burst, Finder, Step
from radard.recognition.motion.motion import AFTER_FRAMES
from radard.recognition.motion.network import STEP_FRAMES

MEMORY_FRAMES = 1500
# So much of the last half minute may be loud at no cost, as when the user walks up to the sensor.
LOUD_SHARE, LEAST_LOUD_FRAMES = 0.15, 75
# Slower echoes count less, since even a still hand has strong ones.
BRISK_MPS = 0.3
NOISE_MARGIN = 3.0
# Under this probability that a hand moves, nothing is about to become a gesture.
STILL, STOPPING_FRAMES = 0.3, 8
# For this long, a hand may still be settling after a gesture.
SETTLING_FRAMES = 8
# A motion that begins this soon after a break may have begun in it.
CUT_OFF_FRAMES = 8
# A motion that falls short by less than this factor gets a second look, when more of its end has been seen.
NEAR_MISS = 100.0
# A second look hardly ever overturns a gesture that is this sure.
SURE = 0.98
SECOND_LOOK_FRAMES = AFTER_FRAMES - STEP_FRAMES


class RoomLevel:
    """How much has moved lately, which a gesture has to stand out from."""

    def __init__(self) -> None:
        self._powers = np.empty(0)
        self._count = 0

    def add(self, frames: Frames) -> None:
        weights = np.minimum(np.square(frames.velocities_mps / BRISK_MPS), 1)
        echoes = np.maximum(np.square(np.abs(frames.spectra)) - NOISE_MARGIN * frames.noise, 0)
        powers = (echoes @ weights).sum(axis=1) * frames.settled
        self._powers = np.concatenate((self._powers[-2 * MEMORY_FRAMES :], powers))
        self._count += len(frames)

    def over_db(self, start: int, stop: int) -> float:
        """A motion's echo over the level that the room reached for some of the half minute before it."""
        start, stop = self._rows(start, stop)
        before = self._powers[max(0, start - MEMORY_FRAMES) : start]
        loud = max(LEAST_LOUD_FRAMES, round(LOUD_SHARE * len(before)))
        level = np.partition(before, -loud)[-loud] if len(before) >= loud else 0.0
        return 10 * math.log10((self._powers[start:stop].mean() + 1e-30) / (level + 1e-30))

    def forget(self, start: int, stop: int) -> None:
        """A gesture or a near miss is no part of the room, or each try would make the next one harder."""
        self._powers[slice(*self._rows(start, stop))] = 0

    def _rows(self, start: int, stop: int) -> tuple[int, int]:
        first = self._count - len(self._powers)
        return max(0, start - first), stop - first


class Detector:
    """Works at one pace, on one unbroken run of frames."""

    def __init__(self, model: Model, judge: Judge, hop_s: float, pace: int) -> None:
        self._judge, self._header, self._rules = judge, model.header, model.header.finder
        # A model's times are at the frames' pace.
        self._life_hop_s, self._hop_s = hop_s, hop_s / pace
        self._finder = Finder(model.finder, model.header.finder)
        self._room = RoomLevel()
        self._pause_frames = round(model.header.pause_s / self._hop_s)
        holds = zip(model.labels, model.header.holds_s, strict=True)
        self._hold_frames = {label: round(hold_s / self._hop_s) for label, hold_s in holds}
        self._step = Step(0, 0.0, None)
        # The last frames at which the signal was unsettled, a gesture stopped, and a hand may have moved.
        self._unsettled = self._spent = self._stirred = 0
        self._moving_since: int | None = None
        self._burst: Burst | None = None
        self._judged_stop, self._look_again = 0, False
        # The latest finding, the frame at which its motion stopped, and whether it has still to be given.
        self._finding: Gesture | Rejection | None = None
        self._stop, self._due = 0, False
        # For how many frames the hand has moved since then.
        self._resumed = 0

    @property
    def patience_s(self) -> float:
        """Hardly any gesture can be found sooner than this from now, at the frames' pace."""
        rest_s = max(self._rules.least_rest_frames * self._hop_s, min(self._header.holds_s))
        if self._due and (self._look_again or isinstance(self._finding, Gesture)):
            frames = self._stop + self._wait_frames() - self._step.frame
            return min(rest_s, max(STEP_FRAMES, frames) * self._hop_s)
        # A hand that has only just stopped has no burst yet.
        stopping = not self._step.burst and self._step.frame - self._stirred <= STOPPING_FRAMES
        return rest_s + self._header.shortest_s * (self._step.moving < STILL and not stopping)

    def feed(self, frames: Frames, look_ahead_s: float) -> Iterator[Gesture | Rejection]:
        first, settled = self._finder.history.count, frames.settled.tolist()
        self._room.add(frames)
        least_moving = self._rules.moving_probability
        finding: Gesture | Rejection | None
        for step in self._finder.feed(frames):
            self._step, row = step, step.frame - first - 1
            self._stirred = step.frame if step.moving > STILL else self._stirred
            if not settled[row]:
                # A muted input is a break, as a gap is.
                finding, self._unsettled = self.interrupt(), step.frame
            elif step.burst or self._due or step.moving > least_moving or self._moving_since is not None:
                finding = self._follow(step)
            else:
                continue
            if finding:
                yield replace(finding, emitted_s=float(frames.times_s[row]) + look_ahead_s)

    def interrupt(self) -> Rejection | None:
        """The stream breaks off, so nobody knows how the open motion would have ended."""
        frame, since, due = self._step.frame, self._moving_since, self._due
        self._moving_since, self._due = None, False
        if due and self._finding:
            return (
                self._finding
                if isinstance(self._finding, Rejection)
                else reject(self._finding, Reason.CUT_OFF)
            )
        if since is None or frame - since < AFTER_FRAMES // 2:
            return None
        motion = self._finder.motion(((max(since, frame - LONGEST_FRAMES), frame),), frame)
        return reject(self._judge.decide(motion), Reason.CUT_OFF)

    def _follow(self, step: Step) -> Gesture | Rejection | None:
        moving = step.moving > self._rules.moving_probability
        self._moving_since = (self._moving_since or step.frame - STEP_FRAMES) if moving else None
        if step.burst and (
            step.burst is not self._burst or step.burst.stop > self._judged_stop + STEP_FRAMES
        ):
            self._burst = step.burst
            self._consider(step.burst)
        if not (self._due and self._finding):
            return None
        if self._look_again and self._burst and step.frame - self._stop >= self._wait_frames():
            self._consider(self._burst)
        self._resumed += STEP_FRAMES * moving
        if self._resumed >= self._rules.resumed_frames:
            self._look_again = False
            if isinstance(self._finding, Gesture):
                self._finding = reject(self._finding, Reason.RESTLESS)
        rested = step.frame - self._stop
        # Doubt whether the hand is at rest may delay a finding, but not for ever.
        patient = rested < self._wait_frames() + SETTLING_FRAMES
        doubtful = step.moving > self._rules.resting_probability if patient else moving
        if not self._due or doubtful or rested < self._wait_frames():
            return None
        self._due = False
        if isinstance(self._finding, Gesture):
            self._spent = self._stop
        if isinstance(self._finding, Gesture) or self._finding.reason == Reason.RESTLESS:
            frames = round((self._finding.end_s - self._finding.start_s) / self._life_hop_s)
            self._room.forget(self._stop - frames, self._stop)
        return self._finding

    def _wait_frames(self) -> int:
        """The rest after which the next thing is due: a second look, the gesture, or the rejection."""
        if self._look_again:
            return SECOND_LOOK_FRAMES
        return (
            self._hold_frames[self._finding.gesture]
            if isinstance(self._finding, Gesture)
            else self._pause_frames
        )

    def _consider(self, burst: Burst) -> None:
        """The longest span that is a gesture wins. What an earlier gesture has used cannot count again."""
        frame, findings, self._judged_stop = self._step.frame, [], burst.stop
        for span in self._finder.spans(self._pause_frames, self._spent):
            flaw = Reason.CUT_OFF if span[0][0] < self._unsettled + CUT_OFF_FRAMES else None
            over_room_db = self._room.over_db(*max(span, key=lambda burst: burst[1] - burst[0]))
            findings.append(
                finding := self._judge.decide(self._finder.motion(span, frame), flaw, over_room_db)
            )
            # A part of a motion that was cut off, or is to be ignored, is no safer than the whole.
            if isinstance(finding, Gesture) or finding.reason in (Reason.CUT_OFF, Reason.IGNORED):
                findings = [finding]
                break
        best = max(findings, key=lambda finding: finding.confidence, default=None)
        waiting = self._due and isinstance(self._finding, Gesture) and burst.stop > self._stop + STEP_FRAMES
        if waiting and not isinstance(best, Gesture) and burst.stop - self._stop <= SETTLING_FRAMES:
            return
        self._resumed *= abs(burst.stop - self._stop) <= STEP_FRAMES
        self._finding, self._stop, self._due = best, burst.stop, best is not None
        # More of the motion's end will show in a moment. It is worth a look if it may decide, or is free.
        if isinstance(best, Gesture):
            worthwhile = self._hold_frames[best.gesture] >= SECOND_LOOK_FRAMES and best.confidence < SURE
        else:
            worthwhile = best is not None and NEAR_MISS * best.confidence > self._judge.least_confidence
        self._look_again = worthwhile and frame - burst.stop < SECOND_LOOK_FRAMES
