"""Turns frames into gestures and rejections: each motion is judged as it comes to rest."""

from collections import deque

import numpy as np

from radard.classify.model import Model
from radard.pipeline import segment
from radard.pipeline.history import History
from radard.pipeline.judge import Judge, Ruling
from radard.pipeline.motion import MARGIN_FRAMES, Motion


class Detector:
    """Works on one unbroken run of frames, which it finds in `history`."""

    def __init__(self, model: Model, judge: Judge, history: History, hop_s: float) -> None:
        self._judge, self._history = judge, history
        self._pause_frames = max(MARGIN_FRAMES, round(model.header.pause_s / hop_s))
        holds = zip(model.labels, model.header.holds_s, strict=True)
        self._hold_frames = {label: round(hold_s / hop_s) for label, hold_s in holds}
        self._shortest_frames = round(segment.SHORTEST_S / hop_s)
        self._longest_frames = round(segment.LONGEST_S / hop_s)
        self._activity: deque[float] = deque(maxlen=self._longest_frames + 2 * self._pause_frames)
        self._segmenter = segment.Segmenter()
        self._frames = 0
        # Where the last motion that was reported stopped; None before the first.
        self._reported: int | None = None
        self._pending: Ruling | None = None

    @property
    def moving(self) -> bool:
        return self._segmenter.peak >= segment.LEAST_PEAK

    def step(self, activity: float) -> Ruling | None:
        self._frames += 1
        self._activity.append(activity)
        quiet = self._segmenter.step(activity)
        if quiet < MARGIN_FRAMES:
            self._pending = None
            return None
        if quiet == MARGIN_FRAMES:
            self._pending = self._consider(self._frames - quiet)
        ruling = self._pending
        accepted = ruling is not None and ruling.reason is None
        if quiet < (self._hold_frames[ruling.gesture] if ruling and accepted else self._pause_frames):
            return None
        self._segmenter.close()
        self._pending = None
        if ruling:
            self._reported = self._frames - quiet
        return ruling

    def interrupt(self) -> Ruling | None:
        """The stream breaks off, so nobody knows how the open motion would have ended."""
        return self._consider(self._frames, "cut_off")

    def _consider(self, stop: int, flaw: str | None = None) -> Ruling | None:
        if not self.moving:
            return None
        first = self._frames - len(self._activity)
        activity = np.array(self._activity, np.float32)
        level = segment.threshold(self._segmenter.peak)
        runs = segment.bursts(activity, level, self._pause_frames) + first
        start = int(runs[-1, 0]) if len(runs) else first
        start, stop = (first + at for at in segment.without_twitches(activity, start - first, stop - first))
        if self._reported is not None and start < self._reported:
            # It runs on from the motion before: a hand that settles or withdraws.
            return None
        if stop - start < self._shortest_frames:
            return None
        if stop - start > self._longest_frames:
            start, flaw = stop - self._longest_frames, flaw or "too_long"
        elif start < self._pause_frames:
            flaw = "cut_off"
        first = max(0, start - MARGIN_FRAMES)
        frames = self._history.between(first, self._frames)
        return self._judge.rule(Motion.cut(frames, start - first, stop - first), flaw)
