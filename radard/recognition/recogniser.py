"""The whole pipeline, as the daemon, replay and evaluation all use it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from radard.events import NO_GESTURE, Finding, Gesture, Reason, Rejection, Window, reject
from radard.recognition.detector import Detector
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import Frames
from radard.recognition.judge import Judge
from radard.recognition.model import Model
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import Repair
from radard.stream.health.clipping import ClippingWatch

# Longer blocks are taken in pieces, which bounds memory.
PIECE_S = 10.0
# A gesture that begins earlier than this before the end of another is that one, seen at another pace.
OVERLAP_S = 0.15
WINDOW_S = 1.0
WINDOW_STEP_S = 0.1
# In nepers over the noise, which by itself hardly ever reaches this.
MOTION_LEVEL = 3.5


class Recogniser:
    """Feed it blocks of any size, and gaps; the findings are the same however they are cut."""

    def __init__(self, model: Model, stream: StreamFormat, sensitivity: float = 0.5) -> None:
        # Whether to give the sliding predictions too; it can change at any time.
        self.windows = False
        # When anything last moved, hand or not.
        self.last_motion_s: float | None = None
        seen = model.view_of(stream)
        self._model, self._judge = model, Judge(model, seen, sensitivity)
        self._front_ends = [FrontEnd(seen, model.header.transform, pace=pace) for pace in model.header.paces]
        self._repair, self._clipping = Repair(stream.sample_rate_hz), ClippingWatch(stream)
        self._piece_samples = round(PIECE_S * stream.sample_rate_hz)
        self._gesture_end_s = -np.inf
        # A window is judged once a gesture that ends with it would have been announced.
        self._window_lag_s = (max(model.header.holds_s) + WINDOW_STEP_S) * max(model.header.paces)
        self._restart()

    @property
    def sensitivity(self) -> float:
        return self._judge.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self._judge.sensitivity = value

    @property
    def now_s(self) -> float:
        return self._front_ends[0].samples_seen / self._front_ends[0].stream.sample_rate_hz

    @property
    def patience_s(self) -> float:
        """Hardly any gesture can be found sooner than this from now, so samples may wait that long."""
        return min(detector.patience_s * front_end.pace for front_end, detector in self._paces)

    def feed(self, item: Samples | Gap) -> list[Finding]:
        findings: list[Finding] = []
        size = self._piece_samples
        for piece in (
            [item] if isinstance(item, Gap) else (item[at : at + size] for at in range(0, len(item), size))
        ):
            self._clipping.feed(piece)
            for repaired in self._repair.feed(piece):
                findings += self._break(repaired) if isinstance(repaired, Gap) else self._recognise(repaired)
        return findings

    def finish(self) -> list[Finding]:
        """The stream ends or breaks here. A motion that it cuts off is rejected."""
        finding = self._paces[0][1].interrupt()
        self._restart()
        return [replace(finding, emitted_s=self.now_s)] if finding else []

    def run(self, items: Iterable[Samples | Gap]) -> Iterator[Finding]:
        for item in items:
            yield from self.feed(item)
        yield from self.finish()

    def _break(self, gap: Gap) -> list[Finding]:
        findings = self.finish()
        for front_end in self._front_ends:
            front_end.skip(gap)
        return findings

    def _restart(self) -> None:
        self._paces = [
            (each, Detector(self._model, self._judge, each.hop_s, each.pace)) for each in self._front_ends
        ]
        self._windows_from_s: float | None = None
        self._recent: deque[Gesture | Rejection] = deque(maxlen=8)

    def _recognise(self, samples: Samples) -> list[Finding]:
        findings: list[Finding] = []
        for number, (front_end, detector) in enumerate(self._paces):
            if len(frames := front_end.feed(samples)):
                found = detector.feed(frames, front_end.look_ahead_s)
                # One motion is seen at every pace, and one rejection of it is enough.
                findings += (each for each in found if not number or isinstance(each, Gesture))
                findings += self._watch(frames, front_end.look_ahead_s) if not number else ()
        return [
            each for finding in sorted(findings, key=attrgetter("emitted_s")) for each in self._pass(finding)
        ]

    def _watch(self, frames: Frames, look_ahead_s: float) -> list[Finding]:
        """Notes any motion, and gives a blank window for each one that falls due in these frames."""
        if frames.picture.max() > MOTION_LEVEL:
            self.last_motion_s = float(frames.times_s[frames.picture.max(axis=1) > MOTION_LEVEL][-1])
        if self._windows_from_s is None:
            self._windows_from_s = float(frames.times_s[0]) - look_ahead_s + WINDOW_S + self._window_lag_s
        if not self.windows:
            return []
        hop_s, nows_s = frames.hop_s * frames.pace, frames.times_s + look_ahead_s
        spare_s = nows_s - self._windows_from_s + hop_s / 2
        due_s = nows_s[(spare_s >= 0) & (spare_s % WINDOW_STEP_S < hop_s)]
        times_s = zip((due_s - self._window_lag_s).tolist(), due_s.tolist(), strict=True)
        return [Window(NO_GESTURE, 1.0, end_s - WINDOW_S, end_s, now_s) for end_s, now_s in times_s]

    def _pass(self, finding: Finding) -> Iterator[Finding]:
        """In order of time, with one gesture for one motion."""
        if not isinstance(finding, Gesture | Rejection):
            yield self._fill(finding)
        elif finding.start_s >= self._gesture_end_s - OVERLAP_S:
            if isinstance(finding, Gesture) and self._clipping.spoils(finding.start_s, finding.end_s):
                finding = reject(finding, Reason.CLIPPING)
            self._recent.append(finding)
            self._gesture_end_s = finding.end_s if isinstance(finding, Gesture) else self._gesture_end_s
            yield finding

    def _fill(self, window: Finding) -> Finding:
        """With the motion that ended in it, and most of which it holds. A gesture goes before a rejection."""
        inside = [
            each
            for each in self._recent
            if window.start_s < max(each.end_s - WINDOW_S / 2, (each.start_s + each.end_s) / 2)
            and each.end_s < window.end_s + WINDOW_STEP_S
        ]
        if gestures := [each for each in inside if isinstance(each, Gesture)]:
            return replace(window, gesture=gestures[-1].gesture, confidence=gestures[-1].confidence)
        return replace(window, confidence=1 - max((each.confidence for each in inside), default=0))
