"""A trial: asks for gestures in random order, then for ordinary activity, and counts what the sensor did.

It runs on the sensor's samples and their own clock, through a recogniser like the daemon's.
"""

import random
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from radard.daemon.pipeline import LonePipeline
from radard.daemon.policy import Rules
from radard.daemon.sensors.recent import RecentSamples
from radard.errors import RadardError
from radard.events import FLAWS, NO_GESTURE, Finding, Gesture, Reason, Rejection, describe_reason
from radard.learning.teaching.excerpts import LEAD_IN_S, TAIL_S, Excerpt
from radard.learning.teaching.lesson import unusable
from radard.learning.teaching.listener import measure, motion_spans_s
from radard.learning.teaching.review import NOTHING_MOVED, whole_motion
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.words import counted, known_name, lasting, listed, spoken
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Recording
from radard.stream import Gap, Samples

USUAL_ROUNDS = 3
SETTLING_S = 2.0
# To read the prompt and make the slowest gesture.
ANSWER_S = 10.0
# After a gesture, a second one for the same motion would come within this.
AFTER_S = TAIL_S
# The sensor publishes no gestures meanwhile.
LONGEST_S = 570.0
MAX_FALSE_EVENTS_KEPT = 20
# A trial is passed with this share of its gestures heard, and no wrong, double or false event.
PASSING_SHARE = 0.9


@dataclass(frozen=True)
class Mistake:
    number: int
    # A gesture, or NO_GESTURE.
    wanted: str
    description: str
    learnable: bool


@dataclass(frozen=True)
class TrialReport:
    # Each gesture that was asked for counts as one of the next four.
    asked: int
    hits: int
    misses: int
    wrong: int
    twice: int
    # During `quiet_s` of ordinary activity.
    false_events: int
    quiet_s: float
    # None where nothing was tried.
    passed: bool | None
    verdict: str
    next_step: str
    lines: list[str]
    mistakes: list[Mistake]


@dataclass
class _Step:
    """What is asked for: a gesture, NO_GESTURE for ordinary activity, or None for keeping still."""

    wanted: str | None
    start_s: float
    end_s: float
    findings: list[Finding] = field(default_factory=list)


class Trial:
    def __init__(
        self,
        sensor: TaughtSensor,
        rounds: int | None = None,
        gestures: Sequence[str] | None = None,
        quiet_s: float = 60.0,
        seed: int | None = None,
    ) -> None:
        if not (model := sensor.model_in_use()):
            raise RadardError("the sensor has no gesture to try; teach one first")
        self._on = list(filter(sensor.enables, model.labels))
        names = list(dict.fromkeys(known_name(each, model.labels) for each in gestures or self._on))
        if off := [name for name in names if name not in self._on]:
            raise RadardError(f"{listed(off)} is switched off; switch it on first")
        order = names * _rounds(rounds, len(names), quiet_s)
        random.Random(seed).shuffle(order)
        self._plan: list[str] = [*order, *([NO_GESTURE] if quiet_s else [])]
        self._sensor, self._quiet_s = sensor, quiet_s
        # Arming is left out: a trial tests the gestures themselves.
        rules = Rules(frozenset(model.labels).difference(self._on), hold_s=model.longest_hold_s)
        self._pipeline = LonePipeline(
            sensor.format, Recogniser(model, sensor.format, sensor.sensitivity), rules
        )
        self.steps, self.step, self.over = len(self._plan), 0, False
        # What came of the last gesture that was asked for.
        self.feedback = ""
        self._step = _Step(None, 0, SETTLING_S)
        self._outcomes: list[tuple[str, str]] = []
        self._false_events: Counter[str] = Counter()
        self._quiet_done_s, self._completed = 0.0, False
        # Misses in which nothing moved.
        self._unseen = 0
        # False events that wait for their tail.
        self._waiting: deque[Gesture] = deque()
        self._mistakes: list[tuple[Mistake, Excerpt | None]] = []
        self._recent = RecentSamples(sensor.format, 0.0, LEAD_IN_S + ANSWER_S + 2 * AFTER_S)

    @property
    def _now_s(self) -> float:
        return self._pipeline.now_s

    @property
    def asked(self) -> str | None:
        """The gesture to make now."""
        return None if self.over or self._step.wanted == NO_GESTURE else self._step.wanted

    @property
    def prompt(self) -> str:
        if self.over:
            return "The trial is over."
        if self._step.wanted == NO_GESTURE:
            return f"Now move about as you usually do for {lasting(self._quiet_s)}, and make no gesture."
        if not self.asked:
            return "Keep still for a moment."
        return f"Do {spoken(self.asked)} ({self.step} of {self.steps - bool(self._quiet_s)})."

    def feed(self, item: Samples | Gap) -> bool:
        """Whether there is a new prompt."""
        step, rate_hz = self.step, self._sensor.format.sample_rate_hz
        # A step ends between two pieces, so a long block must not carry it over.
        piece = round(0.1 * rate_hz)
        for each in (
            [item] if isinstance(item, Gap) else [item[at : at + piece] for at in range(0, len(item), piece)]
        ):
            if self.over:
                return self.step != step
            self._recent.add(each)
            self._pipeline.feed(each)
            self._hear([found for found in self._pipeline.take() if isinstance(found, Finding)])
            self._keep_false_events(self._now_s - TAIL_S)
            if self._now_s >= self._step.end_s:
                self._advance()
        return self.step != step or self.over

    def stop(self) -> None:
        """Ends it early. A gesture that was still awaited does not count."""
        if not self.over:
            if self._step.wanted == NO_GESTURE or self._answer():
                self._close_step()
            self.over = True

    def report(self) -> TrialReport:
        kinds = Counter(kind for _, kind in self._outcomes)
        asked, false_events = len(self._outcomes), self._false_events.total()
        lines = [
            f"{kinds['hit']} of {counted(asked, 'gesture')} heard: {kinds['miss']} missed,"
            f" {kinds['wrong']} taken for another, {kinds['twice']} fired twice."
        ]
        for name, count in sorted(Counter(name for name, _ in self._outcomes).items()):
            lines.append(f"{spoken(name)}: {self._outcomes.count((name, 'hit'))} of {count}.")
        if self._quiet_done_s:
            which = f": {listed(self._false_events)}" if false_events else ""
            activity = f"{lasting(self._quiet_done_s)} of ordinary activity"
            lines.append(f"{counted(false_events, 'false event')} in {activity}{which}.")
        counts = (kinds["hit"], kinds["miss"], kinds["wrong"], kinds["twice"], false_events)
        mistakes = [each for each, _ in self._mistakes]
        return TrialReport(asked, *counts, self._quiet_done_s, *self._verdict(kinds), lines, mistakes)

    def _verdict(self, kinds: Counter[str]) -> tuple[bool | None, str, str]:
        """Whether it is passed, that in words, and what to do next. The worst kind of mistake decides."""
        asked = len(self._outcomes)

        def failed(*among: str) -> str:
            return listed(sorted({name for name, kind in self._outcomes if kind in among}))

        if self._false_events:
            verdict = f"Not dependable yet: ordinary activity set off {listed(self._false_events)}."
            step = "Learn from the false events, or let the sensor learn the room."
        elif kinds["wrong"] or kinds["twice"]:
            verdict = f"Not dependable yet: {failed('wrong', 'twice')} gave a wrong or a second event."
            step = "Teach it as you make it, or switch off the gesture that it is taken for."
        elif not asked:
            return None, "No gesture was tried, so there is no verdict.", "Run the trial to its end."
        elif kinds["hit"] < PASSING_SHARE * asked:
            verdict = f"Not dependable yet: {failed('miss')} was missed too often."
            step = "Teach it as you make it, or raise the sensitivity."
            if 2 * self._unseen > kinds["miss"]:
                step = "The sensor saw no motion, so move it closer and point it at your hand."
        elif not self._completed or not self._quiet_s:
            return (
                None,
                "Good so far, but not everything was tried.",
                "Run a whole trial, with ordinary activity.",
            )
        else:
            return True, "The gestures work.", "Use them, and run a trial again if you move the sensor."
        return False, verdict, f"{step} Then run the trial again."

    def examples(self, numbers: Iterable[int]) -> Iterator[tuple[str, Excerpt]]:
        """What these mistakes should have been, and their motions."""
        for number in dict.fromkeys(numbers):
            if not 1 <= number <= len(self._mistakes):
                raise RadardError(f"the trial has no mistake {number}")
            mistake, excerpt = self._mistakes[number - 1]
            if not excerpt:
                raise RadardError(f"nothing can be learned from mistake {number}: {mistake.description}")
            yield mistake.wanted, excerpt

    def _answer(self) -> list[Finding]:
        return [each for each in self._step.findings if isinstance(each, Gesture)]

    def _hear(self, findings: list[Finding]) -> None:
        step = self._step
        for finding in findings:
            switched_off = isinstance(finding, Rejection) and finding.reason == Reason.DISABLED
            # A motion that was over before the prompt is no answer to it.
            if switched_off or finding.end_s < step.start_s:
                continue
            if step.wanted == NO_GESTURE:
                if isinstance(finding, Gesture):
                    self._false_events[finding.gesture] += 1
                    self._waiting.append(finding)
            elif step.wanted:
                if isinstance(finding, Gesture) and not self._answer():
                    step.end_s = self._now_s + AFTER_S
                step.findings.append(finding)

    def _advance(self) -> None:
        self._close_step()
        self.over = self._completed = self.step == self.steps
        if not self.over:
            wanted = self._plan[self.step]
            self._step = _Step(
                wanted, self._now_s, self._now_s + (self._quiet_s if wanted == NO_GESTURE else ANSWER_S)
            )
            self.step += 1

    def _close_step(self) -> None:
        wanted, answer = self._step.wanted, self._answer()
        if wanted == NO_GESTURE:
            self._quiet_done_s, self.feedback = self._now_s - self._step.start_s, ""
            self._keep_false_events(self._now_s)
        elif wanted:
            given = [each.gesture for each in answer]
            kind = (
                "miss"
                if not given
                else "wrong"
                if set(given) != {wanted}
                else "twice"
                if given[1:]
                else "hit"
            )
            self._outcomes.append((wanted, kind))
            self.feedback = "Heard."
            if kind != "hit":
                self.feedback = f"{self._note_failed(wanted, answer)}."

    def _note_failed(self, wanted: str, answer: list[Finding]) -> str:
        excerpt = self._around(answer[0].start_s, answer[-1].end_s) if answer else self._main_motion()
        flaws = (FLAWS.get(each.reason) for each in self._step.findings if isinstance(each, Rejection))
        flaw = None if answer else next(filter(None, flaws), None)
        if answer:
            words = f"{spoken(wanted)} gave {', then '.join(spoken(each.gesture) for each in answer)}"
        elif nearest := max(self._step.findings, key=lambda each: each.confidence, default=None):
            assert isinstance(nearest, Rejection)
            words = f"{spoken(wanted)} was missed: {flaw or describe_reason(nearest.reason)}"
        else:
            self._unseen += not excerpt
            words = f"{spoken(wanted)} was missed: {'the motion gave no event' if excerpt else NOTHING_MOVED}"
        self._note(wanted, words, None if flaw else excerpt)
        return words

    def _keep_false_events(self, ended_by_s: float) -> None:
        while self._waiting and self._waiting[0].end_s <= ended_by_s:
            event = self._waiting.popleft()
            if sum(each.wanted == NO_GESTURE for each, _ in self._mistakes) < MAX_FALSE_EVENTS_KEPT:
                after_s = max(0, event.end_s - self._step.start_s)
                words = f"ordinary activity gave {spoken(event.gesture)} after {after_s:.0f} s"
                self._note(NO_GESTURE, words, self._around(event.start_s, event.end_s))

    def _note(self, wanted: str, words: str, excerpt: Excerpt | None) -> None:
        if excerpt and unusable(excerpt, measure(excerpt.recording, *excerpt.span_s)):
            excerpt = None
        self._mistakes.append((Mistake(len(self._mistakes) + 1, wanted, words, bool(excerpt)), excerpt))

    def _recording(self) -> tuple[Recording, float]:
        """The recent samples, and the stream time of the first."""
        first_s, items = self._recent.since(0.0)
        return Recording.from_blocks(
            "the trial", self._recent.format, items, tags=self._sensor.tags()
        ), first_s

    def _around(self, start_s: float, end_s: float) -> Excerpt | None:
        recording, first_s = self._recording()
        start, stop = (max(0, recording.index_at(each - first_s)) for each in (start_s, end_s))
        rate_hz = recording.format.sample_rate_hz
        if not start < min(stop, len(recording.samples)):
            return None
        excerpt = Excerpt.cut(recording, start / rate_hz, stop / rate_hz)
        whole = whole_motion(excerpt)
        # A gesture that fired twice may have a stop in it, and so be two motions.
        return max(whole, excerpt, key=lambda each: each.mark.stop - each.mark.start)

    def _main_motion(self) -> Excerpt | None:
        """Of those since the prompt, the one that went furthest."""
        recording, first_s = self._recording()
        prompt_s = recording.index_at(self._step.start_s - first_s) / recording.format.sample_rate_hz
        spans_s = motion_spans_s(recording) if len(recording.samples) else []
        motions = [Excerpt.cut(recording, *span) for span in spans_s if span[0] >= prompt_s]
        return max(motions, key=lambda each: measure(each.recording, *each.span_s).travel_m, default=None)


def _rounds(wanted: int | None, gestures: int, quiet_s: float) -> int:
    if not 0 <= quiet_s <= LONGEST_S / 2:
        raise RadardError(f"the ordinary activity may last 0 to {LONGEST_S / 2:g} s, not {quiet_s:g}")
    if not gestures:
        raise RadardError("every gesture is switched off; switch one on first")
    most = int((LONGEST_S - SETTLING_S - quiet_s) / (ANSWER_S + AFTER_S))
    rounds = max(1, min(USUAL_ROUNDS, most // gestures)) if wanted is None else wanted
    if not 1 <= rounds * gestures <= most:
        raise RadardError(f"a trial asks for 1 to {most} gestures, not {rounds * gestures}; choose fewer")
    return rounds
