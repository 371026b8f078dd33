"""Turns frames into gestures and rejections: each motion is judged as it comes to rest."""

from collections import deque

import numpy as np

from radard.classify.model import Model
from radard.motion import segment
from radard.motion.envelopes import creep_mps
from radard.motion.motion import MARGIN_FRAMES, Motion
from radard.motion.reach import without_reach
from radard.pipeline.history import History
from radard.pipeline.judge import Judge, Ruling
from radard.reasons import Reason
from radard.stream import Floats

# After this much other motion in the last few seconds, a gesture needs a longer rest before it.
RESTLESS_S = 1.2
LOOK_BACK_S = 3.0
CALM_S = 0.5
# Early in a rest, a hand that creeps at this share of the motion's peak may only be turning round.
TURN_FRAMES = 10
TURN_SHARE = 0.16


class Detector:
    """Works on one unbroken run of frames, which it finds in `history`."""

    def __init__(self, model: Model, judge: Judge, history: History, hop_s: float) -> None:
        self._judge, self._history, self._hop_s = judge, history, hop_s
        self._pause_frames = max(MARGIN_FRAMES, round(model.header.pause_s / hop_s))
        holds = zip(model.labels, model.header.holds_s, strict=True)
        self._hold_frames = {label: round(hold_s / hop_s) for label, hold_s in holds}
        self._judge_after_frames = int(
            np.clip(min(self._hold_frames.values()), MARGIN_FRAMES, self._pause_frames)
        )
        self._shortest_s = model.header.shortest_s
        self._longest_frames = round(segment.LONGEST_S / hop_s)
        self._activity: deque[float] = deque(maxlen=round((segment.LONGEST_S + LOOK_BACK_S) / hop_s))
        self._segmenter = segment.Segmenter()
        self._frames = self._unsettled = 0
        # The frames at which the last motion that was reported, and the last gesture, stopped.
        self._reported = self._accepted = 0
        self._pending: Ruling | None = None

    @property
    def patience_s(self) -> float:
        """Hardly any gesture can be found sooner than this from now."""
        frames, quiet = self._judge_after_frames, self._segmenter.quiet_frames
        if not self._segmenter.moving:
            return self._shortest_s + frames * self._hop_s
        if quiet < frames:
            frames -= quiet
        elif self._pending and self._pending.reason is None:
            frames = min(frames, self._hold_frames[self._pending.gesture] - quiet)
        return max(1, frames) * self._hop_s

    def step(self, activity: float, settled: bool) -> Ruling | None:
        self._frames += 1
        self._activity.append(activity)
        if not settled:
            self._unsettled = self._frames
            return self.interrupt()
        before, quiet = self._segmenter.quiet_frames, self._segmenter.step(activity)
        if quiet < self._judge_after_frames or quiet == before:
            return None
        if quiet == self._judge_after_frames:
            self._pending = self._consider()
        ruling = self._pending
        accepted = ruling is not None and ruling.reason is None
        if quiet < (self._hold_frames[ruling.gesture] if ruling and accepted else self._pause_frames):
            return None
        if quiet < TURN_FRAMES and self._turning():
            return None
        self._segmenter.close()
        if ruling:
            self._reported = self._frames - quiet
            self._accepted = self._reported if accepted else self._accepted
        return ruling

    def interrupt(self) -> Ruling | None:
        """The stream breaks off, so nobody knows how the open motion would have ended."""
        ruling = self._consider(Reason.CUT_OFF)
        self._segmenter.close()
        return ruling

    def _consider(self, flaw: str | None = None) -> Ruling | None:
        if not self._segmenter.moving:
            return None
        first = self._frames - len(self._activity)
        activity = np.array(self._activity, np.float32)
        motions = segment.bursts(activity, self._segmenter.peak, self._pause_frames)
        if not motions:
            return None
        start, stop = (first + frame for frame in motions[-1])
        # What runs on from the motion before is a hand that settles or withdraws.
        if start < self._reported or not segment.worth_a_verdict(activity[slice(*motions[-1])], self._hop_s):
            return None
        if stop - start > self._longest_frames:
            start, flaw = stop - self._longest_frames, flaw or Reason.TOO_LONG
        elif start < self._unsettled + self._pause_frames // 2:
            flaw = Reason.CUT_OFF
        elif self._restless(activity[max(0, self._accepted - first) : start - first]):
            flaw = flaw or Reason.RESTLESS
        first = max(0, start - MARGIN_FRAMES)
        frames = self._history.between(first, stop + MARGIN_FRAMES)
        motion = Motion.cut(frames, start - first, stop - first)
        ruling = self._judge.rule(motion, flaw)
        if ruling.reason and not flaw and (inner := without_reach(motion)):
            second = self._judge.rule(inner)
            return ruling if second.reason else second
        return ruling

    def _turning(self) -> bool:
        latest = self._history.between(self._frames - 1, self._frames)
        return abs(creep_mps(latest)) > TURN_SHARE * self._segmenter.peak

    def _restless(self, before: Floats) -> bool:
        active = before[-round(LOOK_BACK_S / self._hop_s) :] > segment.threshold(self._segmenter.peak)
        lately = active[-round(CALM_S / self._hop_s) :]
        return bool(active.sum() * self._hop_s > RESTLESS_S and lately.sum() > segment.APART_FRAMES)
