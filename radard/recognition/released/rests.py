"""Offers a classifier of format 1 or 2 each motion that comes to rest, as it was trained to expect."""

from collections import deque
from collections.abc import Callable
from itertools import pairwise

from radard.events import Reason
from radard.recognition.classify import Classifier, Prediction
from radard.recognition.encoder import NOTHING, STEP_FRAMES, STEP_S, Steps, ended
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.matching import FIRST_LOOK
from radard.recognition.model import Header
from radard.recognition.motion.motion import Motion
from radard.recognition.templates import LONGEST_STEPS

# Those formats cut a stop within a motion down to twice this.
HALF_STOP_STEPS = 4


class Rests:
    def __init__(self, header: Header, classifier: Classifier, frames: Callable[[int, int], Frames]) -> None:
        assert header.timing
        self._classifier, self._frames, self._pause = classifier, frames, header.timing.pause_s / STEP_S
        self._holds = {
            name: s / STEP_S for name, s in zip(header.classes, header.timing.holds_s, strict=True)
        }
        self._bursts: deque[slice] = deque(maxlen=4)
        self.pending: tuple[Prediction, slice] | None = None

    def step(self, steps: Steps, row: int, now: int, since: int) -> tuple[Prediction, slice] | None:
        """The prediction that falls due at step `now`. Nothing before step `since` counts."""
        bursts = self._bursts
        if (span := ended(steps, row, now, FIRST_LOOK)) and (not bursts or span.stop > bursts[-1].stop + 3):
            self._consider(span, now, since)
        if not self.pending:
            return None
        prediction, span = self.pending
        wait = self._holds.get(prediction.gesture, 0) if prediction.log_odds >= 0 else self._pause
        late = now - span.stop > wait + self._pause
        if now - span.stop < wait or (steps.states[row, NOTHING] < 0.5 and not late):
            return None
        self.pending = None
        return (Prediction(prediction.gesture, -700, Reason.UNKNOWN) if late else prediction), span

    def _consider(self, last: slice, now: int, since: int) -> None:
        """The longest span that is a gesture wins."""
        spans = [[slice(max(last.start, min(since, last.stop - 1)), last.stop)]]
        for burst in reversed(self._bursts):
            first = spans[0][0]
            if (
                burst.start >= max(since, last.stop - LONGEST_STEPS)
                and -2 <= first.start - burst.stop <= self._pause
            ):
                spans.insert(0, [burst, *spans[0]])
        self._bursts.append(last)
        found = [
            (self._classifier.judge(self._motion(span, now)), slice(span[0].start, last.stop))
            for span in spans
        ]
        self.pending = max(found, key=lambda each: min(each[0].log_odds, 0))

    def _motion(self, bursts: list[slice], now: int) -> Motion:
        start, stop = bursts[0].start, bursts[-1].stop
        edges = [max(0, start - LONGEST_STEPS // 2), now]
        for before, after in pairwise(bursts):
            if (cut := after.start - before.stop - 2 * HALF_STOP_STEPS) > 0:
                edges[-1:-1] = before.stop + HALF_STOP_STEPS, after.start - HALF_STOP_STEPS
                stop -= cut
        frames = join([self._frames(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)])
        return Motion.cut(frames, (start - edges[0]) * STEP_FRAMES, (stop - edges[0]) * STEP_FRAMES)
