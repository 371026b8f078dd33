"""When the dial starts, what it reports, and when it ends."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from radard.errors import RadardError
from radard.events import Finding
from radard.recognition.dial.tracker import HOP_S, Analyser, DialFrame, Tracker
from radard.stream import Gap, Samples, StreamFormat

# Enough for the gesture, and for some quiet before it.
KEEP_S = 5.0
# The most that a block may run on past the gesture's announcement and give the same result.
BLOCK_S = 2.0
LONGEST_GAP_S = 0.1
LARGEST_SAMPLE = 1e12
HOPS_PER_STEP = 4
SMALLEST_STEP_M = 0.0005
# A hand that stays within REST_M is at rest. It gets longer to begin with.
REST_M, REST_S, FIRST_REST_S = 0.005, 1.0, 1.5
LONGEST_S = 60.0
# A hand is leaving when it goes away faster or farther than anyone dials, or when its echo has gone.
LEAVING_MPS, LEAVING_HOPS, LEAVING_M = 0.56, 3, 0.12
STROKE_M, REACH_M = 0.33, 0.5
GONE_SHARE = 0.02
# A stroke away from the sensor ends where the hand is slower than this.
STROKE_MPS = 0.01
# Gestures stay off for this long after the end, while the hand is taken away.
AFTER_S = 0.6


@dataclass(frozen=True)
class DialStep:
    # "start", "move" or "stop".
    phase: str
    # Since the start, and since the last step. Toward the sensor is positive.
    travel_m: float
    step_m: float
    emitted_s: float
    # Why it stopped: "rest", "left", "gap", "too_long", or what was given to `Dial.stop`.
    reason: str | None = None


def check_dial(stream: StreamFormat) -> None:
    if not stream.quadrature:
        raise RadardError(
            "the dial needs both I and Q, since toward and away look alike to a one-channel sensor"
        )


class Dial:
    """Feed it every block and gap. While it is idle, it only holds on to the last seconds."""

    def __init__(self, stream: StreamFormat, start_s: float = 0.0) -> None:
        check_dial(stream)
        self._rate_hz = stream.sample_rate_hz
        self._analyser = Analyser(stream)
        self._blocks: deque[Samples] = deque()
        # Stream positions: of the first sample held, and after the last.
        self._first = self._position = round(start_s * self._rate_hz)
        self._turn: _Turn | None = None
        self._started_s = self._stopped_s = -math.inf

    @property
    def active(self) -> bool:
        return self._turn is not None

    def covers(self, finding: Finding) -> bool:
        """Whether this was the hand that dialled, or was then taken away."""
        return finding.end_s > self._started_s and (
            self.active or finding.start_s < self._stopped_s + AFTER_S
        )

    def feed(self, item: Samples | Gap) -> list[DialStep]:
        if isinstance(item, Gap):
            if not (self._blocks and 0 < item.lost_samples <= LONGEST_GAP_S * self._rate_hz):
                steps = self.stop("gap")
                self._blocks.clear()
                self._first = self._position = self._position + item.lost_samples
                return steps
            item = np.repeat(self._blocks[-1][-1:], item.lost_samples, axis=0)
        if not len(item):
            return []
        while self._blocks and self._position - self._first - len(self._blocks[0]) > KEEP_S * self._rate_hz:
            self._first += len(self._blocks.popleft())
        self._blocks.append(item)
        self._position += len(item)
        return self._follow()

    def start(self, gesture: Finding) -> list[DialStep]:
        """Call it after feeding the block in which the gesture was found. Travel counts from `emitted_s`."""
        now = min(round(gesture.emitted_s * self._rate_hz), self._position)
        oldest = max(self._first, now - round((KEEP_S - BLOCK_S) * self._rate_hz)) + self._analyser.length
        if self.active or now < oldest:
            return []
        hop = HOP_S * self._rate_hz
        ends = [now - round(count * hop) for count in reversed(range(int((now - oldest) / hop) + 1))]
        samples = self._since(ends[0] - self._analyser.length)
        recent = [self._analyser.frame(samples[end - ends[0] :][: self._analyser.length]) for end in ends]
        during = max(1, round((now / self._rate_hz - gesture.start_s) / HOP_S))
        self._turn = _Turn(Tracker(self._analyser, recent[:-during], recent[-during:]))
        self._started_s = now / self._rate_hz
        return [DialStep("start", 0.0, 0.0, self._started_s), *self._follow()]

    def stop(self, reason: str) -> list[DialStep]:
        """It keeps the last value that it reported."""
        if not self._turn:
            return []
        return [self._stop(DialStep("stop", self._turn.told_m, 0.0, self._position / self._rate_hz, reason))]

    def _stop(self, step: DialStep) -> DialStep:
        self._turn, self._stopped_s = None, step.emitted_s
        return step

    def _follow(self) -> list[DialStep]:
        steps: list[DialStep] = []
        samples, first, length = None, 0, self._analyser.length
        while self._turn:
            end = round((self._started_s + (self._turn.hops + 1) * HOP_S) * self._rate_hz)
            if end > self._position:
                break
            if samples is None:
                samples, first = self._since(end - length), end
            frame = self._analyser.frame(samples[end - first :][:length])
            if step := self._turn.advance(frame, end / self._rate_hz):
                steps.append(self._stop(step) if step.reason else step)
        return steps

    def _since(self, position: int) -> Samples:
        blocks, first = [], self._position
        for block in reversed(self._blocks):
            blocks.append(block[max(0, len(block) - (first - position)) :])
            if (first := first - len(block)) <= position:
                break
        samples = np.concatenate(blocks[::-1])
        # One sample that is no number would stay in the tracker's sums for good.
        samples[~(np.abs(samples) < LARGEST_SAMPLE)] = 0
        return samples


class _Turn:
    """One use of the dial, from its start to its stop."""

    def __init__(self, tracker: Tracker) -> None:
        self.hops = 0
        self.told_m = 0.0
        self._tracker = tracker
        self._path_m = deque([0.0], maxlen=round(REST_S / HOP_S) + 1)
        self._speeds_mps = deque([0.0], maxlen=LEAVING_HOPS)
        # The value and the echo before the hand began to go away, to return to if it is leaving.
        self._set_m, self._set_echo = 0.0, tracker.echo
        self._moved = self._hurried = False

    def advance(self, frame: DialFrame, now_s: float) -> DialStep | None:
        tracker = self._tracker
        tracker.advance(frame)
        self.hops += 1
        self._path_m.append(tracker.travel_m)
        self._speeds_mps.append(tracker.speed_mps)
        self._moved |= abs(tracker.travel_m) > REST_M
        hurrying = max(self._speeds_mps) < -LEAVING_MPS
        self._hurried |= hurrying
        if self._is_leaving():
            return self._tell("stop", self._set_m, now_s, "left")
        if self.hops % HOPS_PER_STEP:
            return None
        if self._is_at_rest():
            return self._tell("stop", self.told_m, now_s, "rest")
        if self.hops * HOP_S >= LONGEST_S:
            return self._tell("stop", self.told_m, now_s, "too_long")
        step = None
        if self._moved and not hurrying and abs(tracker.travel_m - self.told_m) >= SMALLEST_STEP_M:
            step = self._tell("move", tracker.travel_m, now_s)
        if self._mean_speed_mps(0.15) > -STROKE_MPS:
            self._set_m, self._set_echo, self._hurried = self.told_m, tracker.echo, False
        return step

    def _is_leaving(self) -> bool:
        tracker = self._tracker
        return (
            self._set_m - tracker.travel_m > (LEAVING_M if self._hurried else STROKE_M)
            or abs(tracker.travel_m) > REACH_M
            or tracker.echo < GONE_SHARE * min(self._set_echo, tracker.first_echo)
        )

    def _is_at_rest(self) -> bool:
        # Without the speed, a slow hand that turns round would seem to rest.
        return (
            self.hops * HOP_S >= (REST_S if self._moved else FIRST_REST_S)
            and max(self._path_m) - min(self._path_m) < REST_M
            and abs(self._mean_speed_mps(0.3)) < REST_M / REST_S
        )

    def _mean_speed_mps(self, span_s: float) -> float:
        hops = min(round(span_s / HOP_S), len(self._path_m) - 1)
        return (self._path_m[-1] - self._path_m[-1 - hops]) / span_s

    def _tell(self, phase: str, travel_m: float, now_s: float, reason: str | None = None) -> DialStep:
        before_m, self.told_m = self.told_m, round(travel_m, 4)
        return DialStep(phase, self.told_m, round(self.told_m - before_m, 4), round(now_s, 4), reason)
