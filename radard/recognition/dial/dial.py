"""When the dial starts, what it reports, and when it ends."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from radard.errors import RadardError
from radard.events import Finding
from radard.recognition.dial.features import DialAnalyser
from radard.recognition.dial.network import DialNetwork
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import MAX_MAGNITUDE

# Enough for the tracker's history, and for a block that runs on 2 s past the gesture's announcement.
KEEP_S = 5.5
LONGEST_GAP_S = 0.1
HOPS_PER_STEP = 2
SMALLEST_STEP_M = 0.0005
# A hand that stays within REST_M for REST_S is at rest.
REST_M = 0.005
REST_S = 1.0
# Longer before the first move, so that the user has time to begin.
FIRST_REST_S = 1.5
# Without a mean speed over this long, a slow hand that turns round would seem to rest.
TURN_S = 0.3
LONGEST_S = 60.0
# Under this, there is no echo to follow, and the network's guesses would make the value creep.
LEAST_SNR = 8.0
# A stroke ends where the hand's mean speed over this long falls under STROKE_END_MPS, or turns.
STROKE_END_S = 0.15
STROKE_END_MPS = 0.01
# A longer stroke is a reach or a hand that leaves, and not dialling.
LONGEST_STROKE_M = 0.35
# About the span of an arm's movement.
LONGEST_TRAVEL_M = 0.5
# While the probability that the hand is lost is above this, no value is confirmed.
MAYBE_LOST = 0.3
# Above this probability, the dial ends.
SURELY_LOST = 0.75
# A flick of the wrist begins as leaving does, so a moving hand is given this far to turn back.
LEAVING_M = 0.1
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
        self._stream, self._rate_hz = stream, stream.sample_rate_hz
        self._blocks: deque[Samples] = deque()
        # Stream positions: of the first sample held, and after the last.
        self._first = self._position = round(start_s * self._rate_hz)
        self._tracker: _Tracker | None = None
        self._started_s = self._stopped_s = -math.inf

    @property
    def active(self) -> bool:
        return self._tracker is not None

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
        return self._follow(item)

    def start(self, gesture: Finding) -> list[DialStep]:
        """Call it after feeding the block in which the gesture was found. Travel counts from `emitted_s`."""
        now = min(round(gesture.emitted_s * self._rate_hz), self._position)
        if self.active or now <= self._first:
            return []
        history, rest = np.split(np.concatenate(self._blocks), [now - self._first])
        self._started_s = now / self._rate_hz
        self._tracker = _Tracker(self._stream, _finite(history), gesture.start_s, self._started_s)
        return [DialStep("start", 0.0, 0.0, self._started_s), *self._follow(rest)]

    def stop(self, reason: str) -> list[DialStep]:
        """It keeps the last value that it reported."""
        if not self._tracker:
            return []
        step = DialStep("stop", self._tracker.reported_m, 0.0, self._position / self._rate_hz, reason)
        self._tracker, self._stopped_s = None, step.emitted_s
        return [step]

    def _follow(self, samples: Samples) -> list[DialStep]:
        steps = self._tracker.feed(_finite(samples)) if self._tracker else []
        if steps and steps[-1].reason:
            self._tracker, self._stopped_s = None, steps[-1].emitted_s
        return steps


def _finite(samples: Samples) -> Samples:
    """One sample that is no number would stay in the tracker's sums for good."""
    return np.where(np.abs(samples) < MAX_MAGNITUDE, samples, 0)


class _Tracker:
    """One use of the dial, from its start to its stop.

    The travel of a stroke is provisional, in either direction, until the stroke has ended as dialling does.
    A hand that is lost takes the dial back to the last value that was confirmed in this way.
    """

    def __init__(
        self, stream: StreamFormat, history: Samples, gesture_start_s: float, start_s: float
    ) -> None:
        self._analyser, self._network = DialAnalyser(stream), DialNetwork()
        wanted = self._analyser.history_samples
        # Soon after a gap, the past is made up from what there is.
        history = np.pad(history[-wanted:], ((max(0, wanted - len(history)), 0), (0, 0)), "reflect")
        self._network.feed(self._analyser.start(history, start_s - gesture_start_s))
        self._start_s, self._hop_s, self._hops = start_s, self._analyser.hop_s, 0
        self._path_m = deque([0.0], maxlen=round(REST_S / self._hop_s) + 1)
        self.reported_m = self._confirmed_m = 0.0
        # Since the last value was confirmed.
        self._most_lost = 0.0
        self._moved = False

    def feed(self, samples: Samples) -> list[DialStep]:
        steps = []
        features = self._analyser.feed(samples)
        for speed_mps, lost in self._network.feed(features) if features else ():
            self._hops += 1
            step_m = speed_mps * self._hop_s if self._analyser.snr > LEAST_SNR else 0.0
            self._path_m.append(self._path_m[-1] + step_m)
            if not self._hops % HOPS_PER_STEP and (step := self._decide(lost)):
                steps.append(step)
                if step.reason:
                    break
        return steps

    def _decide(self, lost: float) -> DialStep | None:
        travel_m = self._path_m[-1]
        stroke_m = travel_m - self._confirmed_m
        self._moved |= abs(travel_m) > REST_M
        resting = self._is_at_rest()
        too_far = abs(stroke_m) > LONGEST_STROKE_M or abs(travel_m) > LONGEST_TRAVEL_M
        self._most_lost = max(self._most_lost, lost)
        leaving = self._most_lost > SURELY_LOST and abs(stroke_m) > LEAVING_M
        if too_far or leaving or (resting and lost > MAYBE_LOST):
            return self._report("stop", self._confirmed_m, "left")
        if resting or self._hops * self._hop_s >= LONGEST_S:
            return self._report("stop", self.reported_m, "rest" if resting else "too_long")
        step = None
        if self._moved and abs(travel_m - self.reported_m) >= SMALLEST_STEP_M:
            step = self._report("move", travel_m)
        onward_mps = self._mean_speed_mps(STROKE_END_S) * math.copysign(1, stroke_m)
        if onward_mps < STROKE_END_MPS and lost < MAYBE_LOST:
            self._confirmed_m, self._most_lost = self.reported_m, 0.0
        return step

    def _is_at_rest(self) -> bool:
        return (
            self._hops * self._hop_s >= (REST_S if self._moved else FIRST_REST_S)
            and max(self._path_m) - min(self._path_m) < REST_M
            and abs(self._mean_speed_mps(TURN_S)) < REST_M / REST_S
        )

    def _mean_speed_mps(self, span_s: float) -> float:
        hops = min(round(span_s / self._hop_s), len(self._path_m) - 1)
        return (self._path_m[-1] - self._path_m[-1 - hops]) / span_s

    def _report(self, phase: str, travel_m: float, reason: str | None = None) -> DialStep:
        before_m, self.reported_m = self.reported_m, round(travel_m, 4)
        now_s = round(self._start_s + self._hops * self._hop_s, 4)
        return DialStep(phase, self.reported_m, round(self.reported_m - before_m, 4), now_s, reason)
