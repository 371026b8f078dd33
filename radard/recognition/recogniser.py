"""The whole pipeline, as the daemon, replay and evaluation all use it."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from radard.events import NO_GESTURE, Finding, Gesture, Reason, Rejection, Window
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import Frames
from radard.recognition.judge import Judge
from radard.recognition.model import Model
from radard.recognition.spotter import Candidate, Spotter
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import Repair
from radard.stream.health.clipping import ClippingWatch

# Longer blocks are taken in pieces, which bounds memory.
PIECE_S = 10.0
# Few gestures are shorter, so one is seldom over before it is seen. More would slow a fault's diagnosis too.
LONGEST_WAIT_S = 0.48
# For a batch that comes a little short.
SLACK_S = 0.003
WINDOW_S = 1.0
WINDOW_STEP_S = 0.1
# A window is judged once most gestures that end with it would have been announced.
WINDOW_LAG_S = 0.3
# In nepers over the noise, which by itself hardly ever reaches this.
MOTION_LEVEL = 3.5


class Recogniser:
    """Feed it blocks of any size, and gaps; the findings are the same however they are cut."""

    def __init__(self, model: Model, stream: StreamFormat, sensitivity: float = 0.5) -> None:
        # Whether to give the sliding predictions too; it can change at any time.
        self.windows = False
        # When anything last moved, hand or not.
        self.last_motion_s: float | None = None
        self._model, self._judge = model, Judge(model, sensitivity)
        seen = model.view_of(stream)
        self._front_ends = [
            FrontEnd(seen, model.header.transform, time_scale=time_scale) for time_scale in model.paces
        ]
        self._repair, self._clipping = Repair(stream.sample_rate_hz), ClippingWatch(stream)
        # A match comes again at each look.
        self._is_clipped = lru_cache(maxsize=1)(self._clipping.spoils)
        self._piece_samples = round(PIECE_S * stream.sample_rate_hz)
        # Further judges of the same candidates, each with its findings.
        self._others: list[tuple[Judge, list[Finding]]] = []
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
    def batching_delay_s(self) -> float:
        """No gesture is expected sooner than this from now, so samples may wait that long."""
        return min(LONGEST_WAIT_S, min([spotter.due_s for spotter in self._spotters]) - self.now_s + SLACK_S)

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
        candidate = self._spotters[0].interrupt()
        findings = [*self._pass(replace(candidate, emitted_s=self.now_s))] if candidate else []
        self._restart()
        return findings

    def run(self, items: Iterable[Samples | Gap]) -> Iterator[Finding]:
        for item in items:
            yield from self.feed(item)
        yield from self.finish()

    def sweep(self, items: Iterable[Samples | Gap], sensitivities: Sequence[float]) -> list[list[Finding]]:
        """What `run` gives at each sensitivity, for the cost of one run."""
        self._others = [(Judge(self._model, sensitivity), []) for sensitivity in sensitivities]
        deque(self.run(items), maxlen=0)
        return [findings for _, findings in self._others]

    def _break(self, gap: Gap) -> list[Finding]:
        findings = self.finish()
        for front_end in self._front_ends:
            front_end.skip(gap)
        return findings

    def _restart(self) -> None:
        self._spotters = [
            Spotter(self._model, e.stream, e.look_ahead_s, e.time_scale) for e in self._front_ends
        ]
        self._windows_from_s: float | None = None
        self._recent: deque[Gesture | Rejection] = deque(maxlen=8)

    def _recognise(self, samples: Samples) -> list[Finding]:
        self._brief_spotters()
        frames = [front_end.feed(samples) for front_end in self._front_ends]
        found: list[Iterable[Candidate | Finding]] = [*map(Spotter.feed, self._spotters, frames)]
        if len(frames[0]) and (windows := self._watch(frames[0], self._front_ends[0].look_ahead_s)):
            found.append(windows)
        items = heapq.merge(*found, key=_due_s) if len(found) > 1 else found[0]
        return [each for item in items for each in self._pass(item)]

    def _watch(self, frames: Frames, look_ahead_s: float) -> list[Finding]:
        """Notes any motion, and gives a blank window for each one that falls due in these frames."""
        peaks = np.maximum.reduce(frames.log_snr, axis=1).tolist()
        if moving := [number for number, peak in enumerate(peaks) if peak > MOTION_LEVEL]:
            self.last_motion_s = frames.times_s.item(moving[-1])
        if self._windows_from_s is None:
            self._windows_from_s = float(frames.times_s[0]) - look_ahead_s + WINDOW_S + WINDOW_LAG_S
        if not self.windows:
            return []
        hop_s, nows_s = frames.hop_s * frames.time_scale, frames.times_s + look_ahead_s
        spare_s = nows_s - self._windows_from_s + hop_s / 2
        due_s = nows_s[(spare_s >= 0) & (spare_s % WINDOW_STEP_S < hop_s)]
        times_s = zip((due_s - WINDOW_LAG_S).tolist(), due_s.tolist(), strict=True)
        return [Window(NO_GESTURE, 1.0, end_s - WINDOW_S, end_s, now_s) for end_s, now_s in times_s]

    def _pass(self, item: Candidate | Finding) -> Iterator[Finding]:
        if isinstance(item, Finding):
            yield self._fill(item)
            return
        acceptable = not item.flaw and item.prediction.log_odds >= self._spotters[0].least_log_odds
        if acceptable and self._is_clipped(item.start_s, item.end_s):
            item = replace(item, flaw=Reason.CLIPPING)
        for judge, findings in self._others:
            findings += filter(None, [judge.feed(item)])
        if finding := self._judge.feed(item):
            self._recent.append(finding)
            yield finding
        self._brief_spotters()

    def _brief_spotters(self) -> None:
        """They need not look at what no judge would take."""
        judges = [self._judge, *(judge for judge, _ in self._others)]
        limits = [judge.least_log_odds for judge in judges]
        for spotter in self._spotters:
            spotter.consumed_until_s = min(judge.consumed_until_s for judge in judges)
            spotter.least_log_odds, spotter.sure_log_odds = min(limits), max(limits)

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


def _due_s(item: Candidate | Finding) -> float:
    """A window goes after a candidate of the same frame, however their times were rounded."""
    return item.emitted_s + 1e-4 * isinstance(item, Window)
