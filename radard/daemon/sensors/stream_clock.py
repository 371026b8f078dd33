"""Works out when samples were taken from when they arrive.

After a stall, samples come later than their count says they should. Either the missing ones were never
taken, and these are new; or they waited somewhere, and these are old. Only the rate tells which: a backlog
arrives faster than the sensor ever ran. Until that is known, the samples count as old.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

# Blocks that arrive this close together came in one read.
SAME_READ_S = 0.01
# Samples with no more lag than this are prompt.
JITTER_S = 0.1
# The rate is judged over the shortest of these spans that settles the matter.
SPANS_S = (0.6, 0.9, 1.3, 1.8, 2.5, 3.5, 5.0, 7.0, 10.0)
FEWEST_ARRIVALS = 4
# How far a sensor's own rate wanders, as a share of real time.
WANDER = 0.01
# Most backlogs catch up by at least this share of real time.
USUAL_GAIN = 0.03
LARGEST_CLOCK_ERROR = 0.1
PROMPT_EVERY_S = 0.25

# When a read arrived, and the origin that it would show if it had not waited.
Arrival = tuple[float, float]


class StreamClock:
    """The origin is the clock's reading at stream time zero. It drifts, as no two clocks agree."""

    def __init__(self, sample_rate_hz: float) -> None:
        # How old the newest samples are, and how long a backlog that has been seen will still last.
        self.lag_s = self.draining_s = 0.0
        self._rate_hz = sample_rate_hz
        self._stream_s = self._drift = 0.0
        self._origin_s = math.inf
        self._latest: Arrival | None = None
        self._read_began_s = self._origin_at_s = self._gained_s = self._last_taken_s = -math.inf
        self._prompt: deque[Arrival] = deque(maxlen=240)
        self._lagging: deque[Arrival] = deque(maxlen=1000)
        self._lagging_since_s = math.inf
        self._probably_new = False

    def skip(self, lost_samples: int) -> None:
        self._stream_s += lost_samples / self._rate_hz

    def reopen(self) -> None:
        """The device has been opened again, which may or may not have dropped its backlog."""
        self._lagging.clear()
        self._lagging_since_s, self.draining_s = math.inf, 0.0

    def arrive(self, samples: int, now_s: float) -> float:
        """When the first of these samples was taken."""
        if now_s - self._read_began_s > SAME_READ_S:
            if self._latest:
                self._learn(*self._latest)
            self._read_began_s = now_s
        first_s = self._stream_s
        self._stream_s += samples / self._rate_hz
        shown_s = now_s - self._stream_s
        if self._latest is None:
            self._origin_s, self._origin_at_s = shown_s, now_s
        self._latest = now_s, shown_s
        origin_s = self._lagging[-1][1] if self._probably_new and self._lagging else self._origin(now_s)
        self.lag_s = max(0.0, shown_s - origin_s)
        taken_s = shown_s - self.lag_s + first_s
        # A stream that runs faster than its stated rate is still no older than the block before.
        earliest_s, self._last_taken_s = self._last_taken_s, now_s - self.lag_s
        return taken_s if self.lag_s else max(taken_s, earliest_s)

    def _origin(self, now_s: float) -> float:
        return self._origin_s + self._drift * (now_s - self._origin_at_s)

    def _learn(self, at_s: float, shown_s: float) -> None:
        origin_s = self._origin(at_s)
        lag_s = shown_s - origin_s
        if lag_s < JITTER_S:
            self._settle(at_s, min(shown_s, origin_s + WANDER * (at_s - self._origin_at_s)))
            if not self._prompt or at_s - self._prompt[-1][0] > PROMPT_EVERY_S:
                self._prompt.append((at_s, shown_s))
            return
        if not self._lagging:
            self._lagging_since_s = at_s
            drift, uncertainty = _slope(self._prompt)
            if abs(drift) < LARGEST_CLOCK_ERROR and uncertainty < WANDER:
                self._drift = drift
        self._lagging.append((at_s, shown_s))
        if self._runs_at_its_own_pace(at_s, lag_s):
            self._settle(at_s, shown_s)
            self._prompt.clear()

    def _settle(self, at_s: float, origin_s: float) -> None:
        self._origin_s, self._origin_at_s, self._probably_new = origin_s, at_s, False
        self.reopen()

    def _runs_at_its_own_pace(self, now_s: float, lag_s: float) -> bool:
        self._probably_new = False
        arrivals = np.array(self._lagging)
        for span_s in SPANS_S:
            if now_s - self._lagging_since_s < span_s:
                return False
            slope, uncertainty = _slope(arrivals[arrivals[:, 0] >= now_s - span_s])
            gain = self._drift - slope
            if gain - uncertainty > WANDER:
                self._probably_new, self.draining_s, self._gained_s = False, lag_s / gain, now_s
                return False
            # A second stall looks like a slow rate, but fits a line badly.
            most_gain = max(gain, 0.0) + uncertainty
            if most_gain < WANDER:
                return True
            self._probably_new |= most_gain < USUAL_GAIN and not self.draining_s
        return now_s - self._gained_s > SPANS_S[-1]


def _slope(arrivals: ArrayLike) -> tuple[float, float]:
    """The slope of a line through them, and how far wrong that could be."""
    points = np.asarray(arrivals, float)
    if len(points) < FEWEST_ARRIVALS:
        return 0.0, math.inf
    times_s, origins_s = (points - points.mean(axis=0)).T
    spread = times_s @ times_s
    slope = times_s @ origins_s / spread
    misfit = origins_s - slope * times_s
    freedom = len(points) - 2
    # The test is made again at every read, and a few points can line up by chance.
    return float(slope), (3.5 + 10 / freedom) * math.sqrt(misfit @ misfit / freedom / spread)
