"""The repetitions of one gesture, and which of them to keep."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, pairwise

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.front_end.frames import join
from radard.motion import segment
from radard.motion.envelopes import envelopes
from radard.teaching.checks import held_out_verdicts
from radard.teaching.excerpts import Excerpt
from radard.training.examples import Example, repetitions

MAX_REPETITIONS = 100
# The confidence, among the other repetitions, under which a motion was something else.
ODD_BELOW = 0.05
ENOUGH_TO_COMPARE = 4

TOO_LONG = f"over {segment.LONGEST_S:g} s long; rest for a second between repetitions"
NO_DIRECTION = "I and Q carry the same signal; run `radard doctor`"
FAINT = "much fainter than the others"
ODD = "unlike the others"


@dataclass(eq=False)
class Repetition:
    excerpt: Excerpt
    # Why it is set aside, unless the user says otherwise.
    flaw: str | None = None
    choice: bool | None = None

    @property
    def kept(self) -> bool:
        return not self.flaw if self.choice is None else self.choice

    @property
    def summary(self) -> str:
        start_s, end_s = self.excerpt.span_s
        upper, lower = envelopes(self.excerpt.motion.frames)
        facts = f"{end_s - start_s:.2f} s, up to {max(upper.max(), -lower.min()):.2f} m/s"
        return facts if self.kept else f"{facts}; left out{f': {self.flaw}' if self.flaw else ''}"


class Lesson:
    def __init__(self, name: str, wanted: int) -> None:
        if not 1 <= wanted <= MAX_REPETITIONS:
            raise RadardError(f"a lesson takes 1 to {MAX_REPETITIONS} repetitions, not {wanted}")
        self.name, self.wanted = name, wanted
        self.repetitions: list[Repetition] = []
        self._most = _attempts(wanted)

    @property
    def kept(self) -> list[Excerpt]:
        return [each.excerpt for each in self.repetitions if each.kept]

    @property
    def complete(self) -> bool:
        """Also when so many motions were of no use that more would not help."""
        return len(self.kept) >= self.wanted or len(self.repetitions) >= self._most

    def add(self, excerpts: Iterable[Excerpt]) -> None:
        self.repetitions += map(Repetition, excerpts)
        self._sift()

    def ask_for_more(self) -> None:
        """Enough to make up for those dropped, and at least one."""
        if len(self.repetitions) >= MAX_REPETITIONS:
            raise RadardError(f"a lesson takes {MAX_REPETITIONS} repetitions at most; save these first")
        self.wanted = max(self.wanted, len(self.kept) + 1)
        self._most = len(self.repetitions) + _attempts(self.wanted - len(self.kept))

    def choose(self, number: int, keep: bool | None = None) -> None:
        """Keep or drop a repetition, counted from 1; by default, the opposite of now."""
        if not 1 <= number <= len(self.repetitions):
            raise RadardError(f"there is no repetition {number}; they run from 1 to {len(self.repetitions)}")
        repetition = self.repetitions[number - 1]
        keep = not repetition.kept if keep is None else keep
        if keep and repetition.flaw in (TOO_LONG, NO_DIRECTION):
            raise RadardError(f"repetition {number} cannot be used: {repetition.flaw}")
        repetition.choice = keep

    def _sift(self) -> None:
        for each in self.repetitions:
            motion = each.excerpt.motion
            start_s, end_s = each.excerpt.span_s
            each.flaw = TOO_LONG if end_s - start_s > segment.LONGEST_S else None
            if motion.frames.quadrature and not motion.has_direction:
                each.flaw = NO_DIRECTION
        # Motions that are no gesture have no reason to be alike.
        if self.name != NO_GESTURE:
            self._set_aside_faint()
            self._set_aside_odd()

    def _candidates(self) -> list[Repetition]:
        return [each for each in self.repetitions if not each.flaw and each.choice is not False]

    def _set_aside_faint(self) -> None:
        candidates = self._candidates()
        parts = [each.excerpt.motion.frames[each.excerpt.motion.moving] for each in candidates]
        if len({len(part.velocities_mps) for part in parts}) == 1:
            spans = list(pairwise(accumulate(map(len, parts), initial=0)))
            strong = repetitions(join(parts), spans)
            for each, span in zip(candidates, spans, strict=True):
                each.flaw = None if span in strong else FAINT

    def _set_aside_odd(self) -> None:
        candidates = self._candidates()
        if len(candidates) >= ENOUGH_TO_COMPARE:
            verdicts = held_out_verdicts([Example(self.name, each.excerpt.motion, 0) for each in candidates])
            odd = [each for each, v in zip(candidates, verdicts, strict=True) if v.confidence < ODD_BELOW]
            # Where most are odd, the gesture itself varies.
            for each in odd if 2 * len(odd) < len(candidates) else ():
                each.flaw = ODD


def _attempts(wanted: int) -> int:
    return min(3 * wanted + 5, MAX_REPETITIONS)
