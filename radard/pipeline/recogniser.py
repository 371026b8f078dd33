"""The whole pipeline, as the daemon, replay and evaluation all use it."""

from collections.abc import Iterable, Iterator

import numpy as np

from radard.classify.model import Model
from radard.events import Finding, Gesture, Rejection
from radard.front_end.chain import FrontEnd
from radard.gaps import bridge
from radard.health.clipping import ClippingWatch
from radard.motion import segment
from radard.pipeline import windows
from radard.pipeline.detector import LOOK_BACK_S, Detector
from radard.pipeline.history import History
from radard.pipeline.judge import Judge, Ruling
from radard.reasons import Reason
from radard.stream import Gap, Samples, StreamFormat

# Longer blocks are taken in pieces, which bounds memory.
PIECE_S = 10.0
# A loss this brief, such as one damaged line, hides nothing, so the last sample stands in for it.
BRIDGE_S = 0.005
# No real signal is this large, and its square would overflow.
LARGEST_SAMPLE = 1e12


class Recogniser:
    """Feed it blocks of any size, and gaps; the findings are the same however they are cut."""

    def __init__(self, model: Model, stream: StreamFormat, sensitivity: float = 0.5) -> None:
        # Whether to give the sliding verdicts too; it can change at any time.
        self.windows = False
        # When anything last moved.
        self.last_motion_s: float | None = None
        self._last: Samples | None = None
        self._model = model
        self._clipping = ClippingWatch(stream)
        self._judge = Judge(model, sensitivity)
        self._front_end = FrontEnd(model.view_of(stream), model.header.transform)
        self._piece_samples = round(PIECE_S * stream.sample_rate_hz)
        self._bridge_samples = BRIDGE_S * stream.sample_rate_hz
        self._window_frames = round((windows.WINDOW_S - 2 * self._front_end.look_ahead_s) / self._hop_s) + 1
        self._restart()

    @property
    def now_s(self) -> float:
        return self._front_end.samples_seen / self._front_end.stream.sample_rate_hz

    @property
    def sensitivity(self) -> float:
        return self._judge.sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self._judge.set_sensitivity(value)

    @property
    def patience_s(self) -> float:
        """Hardly any gesture can be found sooner than this from now, so samples may wait that long."""
        return self._detector.patience_s

    @property
    def _hop_s(self) -> float:
        return self._front_end.hop_s

    def feed(self, item: Samples | Gap) -> list[Finding]:
        if isinstance(item, Gap):
            # Only real samples bridge a gap, so two in a row make a break.
            last, self._last = self._last, None
            stand_in = item if last is None else bridge(item, last, self._bridge_samples)
            return self._break(item) if isinstance(stand_in, Gap) else list(self._feed_numbers(stand_in))
        findings: list[Finding] = []
        for first in range(0, len(item), self._piece_samples):
            piece = item[first : first + self._piece_samples]
            if np.abs(piece).max() < LARGEST_SAMPLE:
                findings += self._feed_numbers(piece)
                self._last = piece[-1:].copy()
            else:
                findings += self._feed_around_faults(piece)
        return findings

    def finish(self) -> list[Finding]:
        """The stream ends or breaks here. A motion that it cuts off is rejected."""
        ruling = self._detector.interrupt()
        self._restart()
        return [self._finding(ruling, self.now_s)] if ruling else []

    def run(self, items: Iterable[Samples | Gap]) -> Iterator[Finding]:
        for item in items:
            yield from self.feed(item)
        yield from self.finish()

    def _break(self, gap: Gap) -> list[Finding]:
        findings = self.finish()
        self._front_end.skip(gap)
        self._clipping.feed(gap)
        return findings

    def _restart(self) -> None:
        self._last = None
        self._history = History(round((segment.LONGEST_S + LOOK_BACK_S + 1) / self._hop_s))
        self._detector = Detector(self._model, self._judge, self._history, self._hop_s)

    def _feed_numbers(self, samples: Samples) -> Iterator[Finding]:
        self._clipping.feed(samples)
        frames = self._front_end.feed(samples)
        if not len(frames):
            return
        if frames.activity.max() > segment.LEAST_PEAK:
            self.last_motion_s = self.now_s
        first = self._history.count
        self._history.add(frames)
        newest_s = (frames.times_s + self._front_end.look_ahead_s).tolist()
        for index, frame in enumerate(zip(frames.activity.tolist(), frames.settled.tolist(), strict=True)):
            if ruling := self._detector.step(*frame):
                yield self._finding(ruling, newest_s[index])
            if self.windows and self._window_is_due(first + index + 1):
                window = self._history.between(first + index + 1 - self._window_frames, first + index + 1)
                yield windows.window_verdict(window, self._judge, self._model.header.pause_s, newest_s[index])

    def _window_is_due(self, frames: int) -> bool:
        spare = frames - self._window_frames
        step_frames = windows.STEP_S / self._hop_s
        return spare >= 0 and (spare + 0.5) % step_frames < 1

    def _feed_around_faults(self, samples: Samples) -> Iterator[Finding]:
        """Samples that are not numbers count as a gap."""
        sound = (np.abs(samples) < LARGEST_SAMPLE).all(axis=1)
        edges = np.flatnonzero(np.diff(sound)) + 1
        for run, flags in zip(np.split(samples, edges), np.split(sound, edges), strict=True):
            yield from (
                self.feed(run) if flags[0] else self._break(Gap("samples that are not numbers", len(run)))
            )

    def _finding(self, ruling: Ruling, emitted_s: float) -> Finding:
        found = (ruling.gesture, ruling.confidence, ruling.start_s, ruling.end_s, emitted_s)
        if ruling.reason or self._clipping.spoils(ruling.start_s, ruling.end_s):
            return Rejection(*found, ruling.reason or Reason.CLIPPING, strength_db=ruling.strength_db)
        return Gesture(*found, strength_db=ruling.strength_db)
