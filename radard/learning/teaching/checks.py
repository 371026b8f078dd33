"""Whether new examples work, and what a change would do to the gestures that already do.

Every judgement runs whole recordings through the recogniser, as the daemon would.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from radard.daemon.settings.taught import CatalogueEntry
from radard.errors import RadardError
from radard.events import NO_GESTURE, Gesture, Reason, Rejection
from radard.learning.evaluation import evaluate
from radard.learning.teaching import findings as found
from radard.learning.teaching import rehearsal
from radard.learning.teaching.draft import Draft
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.findings import Cause, Evidence, Note, Risk, most
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.review import recent_clips
from radard.learning.teaching.room import RoomSample
from radard.recognition.model import Model

# Of a lesson that works, no more than this fires twice or as another gesture.
MISFIRED_SHARE = 0.1
# One mix-up may be one bad repetition.
LEAST_MIX_UPS = 2
# A gesture's recall has suffered when it loses this share of what was heard.
LOST_SHARE = 0.2
EXAMPLES_COMPARED_EACH = 5
CLIPS_COMPARED = 40
REPETITIONS_REHEARSED = 5
# A lesson that fails with an echo under this, over the noise, fails for want of one.
FAINT_BELOW_DB = 15.0
# The cosine similarity, on average, from which repetitions are alike.
ALIKE_FROM = 0.55


@dataclass(frozen=True)
class Checker:
    """Compares a draft with the model that is in use."""

    before: Model | None
    draft: Draft

    def lesson(
        self, name: str, lesson: Lesson, entries: Sequence[CatalogueEntry], rooms: Sequence[RoomSample]
    ) -> Iterator[Note | Risk]:
        """`entries` are the repetitions to check. Raises for a lesson that fails for want of an echo."""
        outcomes = [self._unseen(entry) for entry in entries]
        checked, heard, missed = len(entries), outcomes.count([name]), outcomes.count([])
        others = Counter(other for given in outcomes for other in set(given) - {name})
        wrong = sum(bool(set(given) - {name}) for given in outcomes)
        twice = checked - heard - missed - wrong
        yield (
            score := found.LessonScore(
                checked, heard, twice, wrong, missed, entries[0] in self.draft.held_out
            )
        )
        if most(heard, checked) and twice + wrong <= MISFIRED_SHARE * checked:
            yield self._rehearse(name, entries[:REPETITIONS_REHEARSED])
        elif lesson.strength_db < FAINT_BELOW_DB:
            raise RadardError(
                f"this lesson is too faint to work: its echo is only {lesson.strength_db:.0f} dB over the"
                f" noise, and {heard} of its {checked} repetitions were heard. Move closer to the sensor,"
                " make the motion larger or raise the sensor's gain, and teach it again"
            )
        else:
            yield found.LessonFails(name, score, self.cause(score, lesson, entries))
        if rooms:
            # The samples overlap in time, so their events cannot be added up.
            events = max(sum(self._new_events(name, each) for each in room.moments) for room in rooms)
            yield found.RoomTried(events, max(room.watched_s for room in rooms))
            if events >= LEAST_MIX_UPS:
                yield found.RoomSetsOff(name, events)
        for other, count in (others | self._passing_for(entries)).most_common():
            if other in others or (2 * count >= checked and not self._still_heard(other)):
                yield found.TooAlike(name, other, count, checked)

    def silenced(self, entries: Sequence[CatalogueEntry]) -> found.Silenced:
        """Motions to ignore need not be alike, so only the model that has seen them all must be silent."""
        excerpts = [self.draft.examples[entry] for entry in entries]
        fired = [given for each in excerpts if (given := self._gestures(each, self.before))]
        still = sum(bool(self._gestures(each, self.draft.model)) for each in excerpts)
        names = tuple(sorted({name for given in fired for name in given}))
        return found.Silenced(len(entries), len(fired), names, still)

    def ignored(self, entries: Sequence[CatalogueEntry]) -> Iterator[Note | Risk]:
        yield (silenced := self.silenced(entries))
        if not most(len(entries) - silenced.still, len(entries)):
            yield found.StillFires(silenced.still, len(entries))
        yield from self._taken_over(entries)

    def correction(
        self, entry: CatalogueEntry, mistake: int | None, was: Collection[str]
    ) -> Iterator[Note | Risk]:
        """`was` are the labels that the user gave the same motion earlier."""
        findings = self.draft.examples[entry].replay(self.draft.model, self.draft.sensor.sensitivity)
        yield found.NowGives(mistake, tuple(findings))
        given = [each.gesture for each in findings if isinstance(each, Gesture)]
        if given != [entry.label] * (entry.label != NO_GESTURE):
            yield found.StillWrong(mistake, entry.label)
        yield from (each for each in self._taken_over([entry]) if each.gesture not in was)

    def losses(self) -> Iterator[found.RecallLost]:
        """The gestures that stay, and would be heard less often."""
        if not (self.before and self.draft.model):
            return
        staying = set(self.before.labels) & set(self.draft.model.labels)
        own = [self.draft.examples[entry] for name in sorted(staying) for entry in self._examples_of(name)]
        counts = {
            # The model knows these by heart, so harm shows only once company makes them harder.
            Evidence.EXAMPLES: self._heard(rehearsal.in_company(own)),
            Evidence.CLIPS: self._heard(self._accepted_lately()),
            Evidence.SIMULATED: self._heard_of_shipped(self.before, self.draft.model),
        }
        for evidence, (had, kept) in counts.items():
            for name, lost in (had - kept).most_common():
                if name in staying and lost >= max(LEAST_MIX_UPS, LOST_SHARE * had[name]):
                    yield found.RecallLost(name, evidence, lost, had[name])

    def marginal(self) -> set[str]:
        """The gestures that miss one of their own examples when it is held out."""
        return {entry.label for entry in self.draft.held_out if self._unseen(entry) != [entry.label]}

    def _gestures(self, excerpt: Excerpt, model: Model | None) -> list[str]:
        return excerpt.gestures(model, self.draft.sensor.sensitivity)

    def _model_without(self, entry: CatalogueEntry) -> Model | None:
        return self.draft.held_out.get(entry, self.draft.model)

    def _unseen(self, entry: CatalogueEntry) -> list[str]:
        return self._gestures(self.draft.examples[entry], self._model_without(entry))

    def _rehearse(self, name: str, entries: Sequence[CatalogueEntry]) -> found.Rehearsed:
        excerpts, models = (
            [self.draft.examples[each] for each in entries],
            [*map(self._model_without, entries)],
        )
        counts = (
            [*map(self._gestures, altered, models)].count([name])
            for altered in (rehearsal.in_company(excerpts), map(rehearsal.leaving, excerpts))
        )
        return found.Rehearsed(len(entries), *counts)

    def cause(self, score: found.LessonScore, lesson: Lesson, entries: Sequence[CatalogueEntry]) -> Cause:
        if score.missed < max(score.wrong, score.twice):
            return Cause.LIKE_ANOTHER if score.wrong >= score.twice else Cause.IN_PARTS
        if lesson.similarity < ALIKE_FROM:
            return Cause.VARIED
        sensitivity = self.draft.sensor.sensitivity
        replays = (self.draft.examples[e].replay(self._model_without(e), sensitivity) for e in entries)
        reasons = {each.reason for findings in replays for each in findings if isinstance(each, Rejection)}
        if Reason.IGNORED in reasons:
            return Cause.LIKE_IGNORED
        return Cause.LIKE_ANOTHER if Reason.AMBIGUOUS in reasons else Cause.INDISTINCT

    def _new_events(self, name: str, moment: Excerpt) -> int:
        """Where the gesture was heard already, it was probably meant."""
        now = self._gestures(moment, self.draft.model).count(name)
        return now and max(0, now - self._gestures(moment, self.before).count(name))

    def _passing_for(self, entries: Sequence[CatalogueEntry]) -> Counter[str]:
        sensitivity, examples = self.draft.sensor.sensitivity, self.draft.examples
        return Counter(name for e in entries for name in rivals(examples[e], self.before, sensitivity))

    def _taken_over(self, entries: Sequence[CatalogueEntry]) -> Iterator[found.TooAlike]:
        """One example in the user's own hand outweighs any number in others', so one is enough."""
        for other, count in self._passing_for(entries).most_common():
            if not self._still_heard(other):
                yield found.TooAlike(entries[0].label, other, count, len(entries))

    def _examples_of(self, name: str) -> list[CatalogueEntry]:
        return [
            entry for entry in compared(self.draft.examples, name) if entry.recording not in self.draft.fresh
        ]

    def _still_heard(self, name: str) -> bool:
        """Whether the user's own examples of it, each held out, show that. With too few they cannot."""
        heard = [
            self._unseen(each) == [name] for each in self._examples_of(name) if each in self.draft.held_out
        ]
        return len(heard) > LEAST_MIX_UPS and all(heard)

    def _heard(self, excerpts: Iterable[Excerpt]) -> tuple[Counter[str], Counter[str]]:
        """For each label, how many may count now, and how many of those still would."""
        had, kept = Counter[str](), Counter[str]()
        for excerpt in excerpts:
            name = str(excerpt.mark.label)
            heard = self._gestures(excerpt, self.draft.model) == [name]
            had[name] += heard or self._gestures(excerpt, self.before) == [name]
            kept[name] += heard
        return had, kept

    def _heard_of_shipped(self, *models: Model) -> tuple[Counter[str], ...]:
        sensor = self.draft.sensor
        names = self.draft.catalogue.current.base_names(sensor.base)
        takes = rehearsal.shipped_examples(sensor.configured_model, sensor.format) if names else []
        confusions = (evaluate(model, takes, sensitivity=sensor.sensitivity).confusion for model in models)
        return tuple(
            Counter({name: each[label, name] for label, name in names.items()}) for each in confusions
        )

    def _accepted_lately(self) -> Iterator[Excerpt]:
        sensor, catalogue = self.draft.sensor, self.draft.catalogue
        marked = {entry.clip for entry in catalogue.current.examples}
        clips = (clip for clip in recent_clips(sensor.folder) if isinstance(clip.finding, Gesture))
        for clip in islice((clip for clip in clips if clip.name not in marked), CLIPS_COMPARED):
            with suppress(RadardError):
                excerpt = Excerpt(sensor.view_of(clip.excerpt().recording, catalogue))
                # The gesture may have had another name then.
                if len(given := self._gestures(excerpt, self.before)) == 1:
                    yield excerpt.labelled(given[0])


def compared(entries: Iterable[CatalogueEntry], name: str) -> list[CatalogueEntry]:
    """The examples that stand for a gesture."""
    return [entry for entry in entries if entry.label == name][-EXAMPLES_COMPARED_EACH:]


def rivals(example: Excerpt, model: Model | None, sensitivity: float) -> set[str]:
    """The other gestures that it passes for. A motion to ignore would silence those that it is near, too."""
    label = example.mark.label
    return set(example.gestures(model, 1.0 if label == NO_GESTURE else sensitivity)) - {label}
