"""Offers a classifier of format 1 or 2 each motion that comes to rest, cut as it was trained to expect.

Times are in frames, and the numbers are those of format 2.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from radard.events import Reason
from radard.recognition.classify import Classifier, Prediction
from radard.recognition.encoder import STEP_S
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.front_end.stft import STEP_FRAMES
from radard.recognition.model import Header
from radard.recognition.motion.motion import AFTER_FRAMES, BEFORE_FRAMES, Motion
from radard.recognition.released import Layers
from radard.recognition.released.segmenter import BURST_FRAMES, REST_FRAMES, Segmenter
from radard.stream import Floats

LONGEST_FRAMES = 275
# Two guesses at an edge that lie this close mean the same edge.
SAME_EDGE_FRAMES = 6
# So much is kept at either end of a stop within a motion.
HALF_STOP_FRAMES = 7
# For this long, a hand may still be settling after a gesture.
SETTLING_FRAMES = 8
ROOM_FRAMES = 1500
SECOND_LOOK_FRAMES = AFTER_FRAMES - STEP_FRAMES

# The start and stop of each burst of movement.
Span = list[tuple[int, int]]


class Rests:
    def __init__(self, header: Header, classifier: Classifier, frames: Callable[[int, int], Frames]) -> None:
        assert header.timing
        assert isinstance(classifier, Layers)
        self._layers, self._frames, self._rules = classifier, frames, classifier.rules
        self._segmenter, hop_s = Segmenter(classifier.segmenter), STEP_S / STEP_FRAMES
        self._pause = round(header.timing.pause_s / hop_s)
        holds = zip(header.classes, header.timing.holds_s, strict=True)
        self._holds = {name: round(hold_s / hop_s) for name, hold_s in holds}
        # The segmenter's outputs that are still to be looked at, and the recent frames' echo power.
        self._ahead: deque[tuple[float, float, float, Floats]] = deque()
        self._powers, self._fed = np.empty(0), 0
        # The recent bursts: where each may have started, the likeliest first, and where it stopped.
        self._bursts: deque[tuple[list[int], int]] = deque(maxlen=5)
        self._frame = self._consumed_until = self._judged_stop = self._resumed = 0
        self._look_again = False
        self.pending: tuple[Prediction, int, int] | None = None

    def step(self, now: int) -> tuple[Prediction, slice] | None:
        """The prediction that falls due at step `now`, with its span in steps."""
        if now * STEP_FRAMES > self._fed:
            self._read_ahead()
        due = None
        while self._frame < now * STEP_FRAMES:
            self._frame += STEP_FRAMES
            moving, resting, rested, lengths = self._ahead.popleft()
            if resting >= self._rules.least_probability and rested >= self._rules.least_rest_frames:
                self._note_burst(round(self._frame - rested), lengths)
            due = self._wait(moving) or due
        return due

    def _read_ahead(self) -> None:
        frames = self._frames(self._fed // STEP_FRAMES, 1 << 60)
        rests, lengths = self._segmenter.feed(frames)
        rested = rests[:, 1:] @ REST_FRAMES[1:] / (rests[:, 1:].sum(axis=1) + 1e-9)
        columns = rests[:, :2].sum(axis=1).tolist(), rests[:, 2:].sum(axis=1).tolist(), rested.tolist()
        self._ahead.extend(zip(*columns, lengths, strict=True))
        echoes = np.maximum(np.square(np.abs(frames.spectra)) - 3 * frames.noise, 0)
        powers = (echoes @ np.minimum(np.square(frames.velocities_mps / 0.3), 1)).sum(axis=1)
        self._powers = np.concatenate((self._powers[-2 * ROOM_FRAMES :], powers * frames.settled))
        self._fed += len(frames)

    def _note_burst(self, stop: int, lengths: Floats) -> None:
        known = bool(self._bursts) and stop - self._bursts[-1][1] <= SAME_EDGE_FRAMES
        if known and self._frame - self._bursts[-1][1] > AFTER_FRAMES:
            return
        starts: list[int] = []
        for _ in range(2):
            peak = int(np.convolve(lengths, (1, 1.5, 1), "same").argmax())
            near = slice(max(0, peak - 2), peak + 3)
            if (mass := lengths[near].sum()) >= self._rules.least_start_probability or not starts:
                starts.append(max(0, stop - round(lengths[near] @ BURST_FRAMES[near] / mass)))
            lengths[near] = 0
        if known:
            self._bursts.pop()
        self._bursts.append((starts, stop))
        if not known or stop > self._judged_stop + STEP_FRAMES:
            self._judge()

    def _wait(self, moving: float) -> tuple[Prediction, slice] | None:
        if self._look_again and self._frame - self._judged_stop >= SECOND_LOOK_FRAMES:
            self._judge()
        if not self.pending:
            return None
        (prediction, start, stop), rules = self.pending, self._rules
        self._resumed += STEP_FRAMES * (moving > rules.moving_probability)
        if restless := prediction.log_odds >= 0 and self._resumed >= rules.resumed_frames:
            prediction = Prediction(prediction.gesture, -math.inf, Reason.UNKNOWN)
        wait = self._holds.get(prediction.gesture, 0) if prediction.log_odds >= 0 else self._pause
        overdue = self._frame - stop - wait
        at_rest = moving <= (
            rules.resting_probability if overdue < SETTLING_FRAMES else rules.moving_probability
        )
        if overdue < 0 or self._look_again or not at_rest:
            return None
        if restless or prediction.log_odds >= 0:
            # Else each try would raise the room's level for the next.
            self._recent_powers(start, stop)[:] = 0
        self.pending, self._consumed_until = None, stop if prediction.log_odds >= 0 else self._consumed_until
        return prediction, slice(start // STEP_FRAMES, -(-stop // STEP_FRAMES))

    def _judge(self) -> None:
        """The longest span that is a gesture, or a motion to ignore, wins."""
        stop = self._judged_stop = self._bursts[-1][1]
        found, self._look_again = [], False
        for span in sorted(self._spans()):
            prediction = self._layers.judge(self._motion(span), self._over_room_db(span))
            found.append((prediction, span[0][0], stop))
            if prediction.log_odds >= 0 or prediction.reason == Reason.IGNORED:
                found = found[-1:]
                break
        best = max(found, key=lambda each: each[0].log_odds, default=None)
        moved = stop - self.pending[2] if self.pending else math.inf
        waiting = self.pending and self.pending[0].log_odds >= 0 and STEP_FRAMES < moved <= SETTLING_FRAMES
        if best and (best[0].log_odds >= 0 or not waiting):
            self.pending, self._resumed = best, self._resumed * (abs(moved) <= STEP_FRAMES)
            # More of the motion's end may decide a near miss, or a marginal gesture that must wait anyway.
            log_odds, hold = best[0].log_odds, self._holds.get(best[0].gesture, 0)
            marginal = -4.6 < log_odds < (3.9 if hold >= SECOND_LOOK_FRAMES else 0)
            self._look_again = marginal and self._frame - stop < SECOND_LOOK_FRAMES

    def _spans(self) -> Iterator[Span]:
        """The latest burst alone, and with earlier ones."""
        later: Span = []
        for starts, stop in reversed(self._bursts):
            if later and stop > later[0][0]:
                continue
            starts = [
                at for at in starts[: 1 if later else 2] if at >= self._consumed_until - SAME_EDGE_FRAMES
            ]
            if not starts or stop <= self._consumed_until:
                return
            if later and (later[0][0] - stop > self._pause or later[-1][1] - starts[0] > LONGEST_FRAMES):
                return
            yield from (spans := [[(max(at, self._consumed_until), stop), *later] for at in starts])
            later = spans[0]

    def _motion(self, span: Span) -> Motion:
        """With each long stop cut short."""
        first = max(0, span[0][0] - BEFORE_FRAMES) // STEP_FRAMES * STEP_FRAMES
        frames = self._frames(first // STEP_FRAMES, self._frame // STEP_FRAMES)
        edges, stop = [first], span[-1][1]
        for (_, before), (after, _) in pairwise(span):
            if after - before > 2 * HALF_STOP_FRAMES:
                edges += before + HALF_STOP_FRAMES, after - HALF_STOP_FRAMES
                stop -= edges[-1] - edges[-2]
        pairs = zip(edges[::2], [*edges[1::2], span[-1][1] + AFTER_FRAMES], strict=True)
        kept = join([frames[begin - first : end - first] for begin, end in pairs])
        return Motion.cut(kept, span[0][0] - first, stop - first)

    def _over_room_db(self, span: Span) -> float:
        """Its longest burst's echo over what the room reached for 15% of the half minute before."""
        start, stop = max(span, key=lambda burst: burst[1] - burst[0])
        before = np.sort(self._recent_powers(start - ROOM_FRAMES, start))
        loud = max(75, round(0.15 * len(before)))
        level = before[-loud] if len(before) >= loud else 0.0
        return 10 * math.log10((self._recent_powers(start, stop).mean() + 1e-30) / (level + 1e-30))

    def _recent_powers(self, start: int, stop: int) -> np.ndarray:
        first = self._fed - len(self._powers)
        return self._powers[max(0, start - first) : max(0, stop - first)]
