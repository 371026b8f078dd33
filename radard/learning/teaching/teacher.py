"""Everything that can be done to a sensor's gestures. Each is worked out as a proposal, and saves nothing."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from msgspec import structs

from radard.daemon.settings.models import stored_model
from radard.daemon.settings.taught import (
    ROOM_SUFFIX,
    Catalogue,
    CatalogueEntry,
    LostCatalogueError,
    Revision,
    Setup,
    read_catalogue,
)
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching import findings as found
from radard.learning.teaching import revisions, room
from radard.learning.teaching.checks import Checker, compared, rivals
from radard.learning.teaching.draft import (
    Draft,
    open_example,
    refuse_foreign_model,
    to_learn_from,
    unusable_examples,
)
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.folder import catalogue_of_examples, changing, fresh_names
from radard.learning.teaching.lesson import Lesson, discard_lesson, stored_lesson_id
from radard.learning.teaching.overview import LOST, orphaned_settings
from radard.learning.teaching.proposal import CHANGED, Proposal
from radard.learning.teaching.review import Clip, whole_motion
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.words import (
    ChangedError,
    counted,
    known_name,
    lasting,
    listed,
    resolve_name,
    spoken,
)
from radard.learning.training.negatives import MEANT, find_near_misses
from radard.recognition.model import Model
from radard.recordings.sigmf import write_sigmf

FEWEST_FOR_A_NEW_GESTURE = 3
MAX_EXAMPLES = 1000
# Beyond this, the oldest make way.
MAX_ROOM_EXAMPLES = 120
REPETITIONS_CHECKED = 20


@dataclass(frozen=True)
class Teacher:
    sensor: TaughtSensor
    # The revision that the user was shown. With it, nothing is proposed once that has changed.
    seen: str | None = None

    def plan_lesson(self, typed: str, wanted: int) -> Lesson:
        """Whatever would keep the lesson from being saved shows now, before the user has made an effort."""
        _, known = self._read()
        lesson = Lesson(resolve_name(typed, known), wanted)
        _refuse_too_few(lesson.name, wanted, known)
        with changing(self.sensor.folder):
            return lesson

    def learn(self, lesson: Lesson) -> Proposal:
        catalogue, known = self._read()
        name, kept = resolve_name(lesson.name, known), lesson.kept
        _refuse_too_few(name, len(kept), known)
        change = f"teach {spoken(name)} from {counted(len(kept), 'repetition')}"
        entries = [CatalogueEntry(recording, name) for recording in islice(fresh_names(), len(kept))]
        checked = entries[:: math.ceil(len(entries) / REPETITIONS_CHECKED)]
        # One or two more examples are given because the model misses their like, so none is held out.
        hold_out = checked if len(kept) >= FEWEST_FOR_A_NEW_GESTURE and name != NO_GESTURE else []
        proposal, check = self._add(catalogue, change, entries, lesson.examples(), hold_out)
        proposal.taught = name
        if name == NO_GESTURE:
            proposal.add(check.ignored(checked))
        else:
            proposal.add(check.lesson(name, lesson, checked, room.recent_motion(self.sensor)))
        for risk in proposal.risks:
            if (
                isinstance(risk, found.TooAlike)
                and name not in (NO_GESTURE, *known)
                and 2 * risk.count >= risk.checked
            ):
                proposal.rename_offer = proposal.rename_offer or (risk.gesture, name)
        stored = stored_lesson_id(self.sensor) == lesson.id

        def refuse_changed() -> None:
            if lesson.kept != kept or (stored and stored_lesson_id(self.sensor) != lesson.id):
                raise ChangedError("the lesson has changed since this was shown, so nothing was saved")

        proposal.before_saving = refuse_changed
        if stored:
            proposal.after_saving = partial(discard_lesson, self.sensor)
        return proposal

    def correct(self, clip: Clip, typed: str) -> Proposal:
        """Marking a clip again replaces the earlier mark."""
        catalogue, known = self._read()
        name = NO_GESTURE if resolve_name(typed) == NO_GESTURE else known_name(typed, known)
        if refusal := clip.refusal(name, self.sensor):
            raise RadardError(refusal)
        earlier = [entry for entry in catalogue.current.examples if entry.clip == clip.name]
        entry, excerpt = CatalogueEntry(next(fresh_names()), name, clip.name), whole_motion(clip.excerpt())
        proposal, check = self._add(
            catalogue, f"mark a clip as {spoken(name)}", [entry], [excerpt], replaced=earlier
        )
        proposal.add(check.correction(entry, None, {each.label for each in earlier}))
        return proposal

    def learn_mistakes(self, trial: Trial, numbers: Iterable[int]) -> Proposal:
        catalogue, known = self._read()
        if not (numbers := list(dict.fromkeys(numbers))):
            raise RadardError("choose at least one mistake to learn from")
        names, excerpts = zip(*trial.examples(numbers), strict=True)
        if not set(names) <= {*known, NO_GESTURE}:
            raise ChangedError("a gesture has been renamed or forgotten since the trial; run it again")
        entries = [
            CatalogueEntry(recording, name) for recording, name in zip(fresh_names(), names, strict=False)
        ]
        change = f"learn from {counted(len(entries), 'mistake')} of a trial"
        proposal, check = self._add(catalogue, change, entries, excerpts)
        for entry, number in zip(entries, numbers, strict=True):
            proposal.add(check.correction(entry, number, ()))
        return proposal

    def learn_room(self, sample: room.RoomSample) -> Proposal:
        """Leaves out the moments that could cost a gesture its recall, since someone may have meant them."""
        catalogue, _ = self._read()
        if not (before := self._model_before(catalogue)):
            raise RadardError("the sensor has no gesture that the room could set off; teach one first")
        misses = find_near_misses(before, [each.as_room() for each in sample.moments])
        # Whoever made a gesture plainly may have made it less plainly too.
        meant = {each.gesture for each in misses if each.log_odds >= MEANT}
        spared = [each for each in misses if each.gesture in meant and each.log_odds >= 0]
        while True:
            out, gestures = {each.recording for each in spared}, tuple(sorted({e.gesture for e in spared}))
            if not (moments := [each for number, each in enumerate(sample.moments) if number not in out]):
                why = (
                    f"all that moved may have been {listed(gestures)}"
                    if out
                    else "nothing came near a gesture"
                )
                raise RadardError(
                    f"in the last {lasting(sample.watched_s)} {why}, so there is nothing to learn"
                )
            near = {each.gesture for each in misses if each.recording not in out}
            proposal, check = self._add_room(catalogue, moments, sample.watched_s, near)
            harmed = {each.gesture for each in proposal.risks if isinstance(each, found.RecallLost)}
            harmed |= check.marginal()
            if not (
                more := [each for each in misses if each.gesture in harmed and each.recording not in out]
            ):
                proposal.add([found.Spared(len(out), gestures)] if out else [])
                return proposal
            spared += more

    def ignore_room(self, sample: room.RoomSample) -> Proposal:
        """Makes a motion to ignore of each moment that gives a gesture, whatever that costs."""
        model, sensitivity = self._model_before(self._read()[0]), self.sensor.sensitivity
        if not (fired := [each for each in sample.moments if each.gestures(model, sensitivity)]):
            raise RadardError(f"nothing in the last {lasting(sample.watched_s)} gives a gesture now")
        lesson = Lesson(NO_GESTURE, len(fired))
        lesson.add(fired)
        return self.learn(lesson)

    def rename(self, typed_old: str, typed_new: str) -> Proposal:
        catalogue, known = self._read()
        old = known_name(typed_old, known)
        others = [name for name in known if name != old]
        new = resolve_name(typed_new, others)
        if new == NO_GESTURE:
            raise RadardError(f"{NO_GESTURE!r} is reserved for what is no gesture; choose another name")
        if new in others:
            raise RadardError(f"there is already a gesture {new!r}; choose another name, or forget that")
        revision = revisions.relabelled(catalogue.current, {old: new}, self.sensor.base)
        return self._advance(catalogue, revision, f"rename {spoken(old)} to {spoken(new)}")

    def rename_instead(self, old: str, new: str) -> Proposal:
        """In place of a lesson, so the user wants the gesture to work."""
        return replace(self.rename(old, new), switch_on=new)

    def forget(self, typed: Sequence[str]) -> Proposal:
        catalogue, known = self._read()
        taught = [entry.label for entry in catalogue.current.examples]
        names = dict.fromkeys(known_name(each, {*known, *taught}) for each in typed)
        revision = revisions.relabelled(catalogue.current, names, self.sensor.base)
        return self._advance(catalogue, revision, f"forget {listed(names)}")

    def remove_examples(self, ids: Iterable[str]) -> Proposal:
        catalogue, _ = self._read()
        wanted, revision = {each.strip().lower() for each in ids}, catalogue.current
        if not wanted or wanted - {entry.id for entry in revision.examples}:
            raise RadardError("there is no such example (`radard gestures examples` lists them)")
        left = tuple(entry for entry in revision.examples if entry.id not in wanted)
        names = dict.fromkeys(entry.label for entry in revision.examples if entry.id in wanted)
        change = f"remove {counted(len(revision.examples) - len(left), 'example')} of {listed(names)}"
        proposal = self._advance(catalogue, structs.replace(revision, examples=left), change)
        counts, in_base = (
            Counter(entry.label for entry in left),
            revision.base_names(self.sensor.base).values(),
        )
        proposal.risks += [
            found.TooFewExamples(name, counts[name])
            for name in names
            if name not in (NO_GESTURE, *in_base) and counts[name] < FEWEST_FOR_A_NEW_GESTURE
        ]
        return proposal

    def forget_room(self) -> Proposal:
        catalogue, _ = self._read()
        left = tuple(entry for entry in catalogue.current.examples if not entry.from_room)
        if left == catalogue.current.examples:
            raise RadardError("nothing has been learned from the room")
        return self._advance(catalogue, structs.replace(catalogue.current, examples=left), "forget the room")

    def undo(self) -> Proposal:
        catalogue, _ = self._read()
        return replace(
            self._move(catalogue, revisions.undone(catalogue), catalogue.current.change), done="Undone"
        )

    def redo(self) -> Proposal:
        catalogue, _ = self._read()
        after = revisions.redone(catalogue)
        return replace(self._move(catalogue, after, after.current.change), done="Redone")

    def reset(self) -> Proposal:
        catalogue, lost = self._read_or_recover()
        proposal = self._advance(catalogue, Revision(), "set aside all teaching")
        return replace(proposal, seen=LOST) if lost else proposal

    def rebuild(self) -> Proposal:
        catalogue, lost = self._read_or_recover()
        proposal = self._propose(catalogue, Draft.build(self.sensor, catalogue), "build the model again")
        if lost:
            model = stored_model(str(self.sensor.taught_model))
            back = [name for name in proposal.draft.gestures if not model or name not in model.labels]
            proposal.seen = LOST
            proposal.risks.append(found.CatalogueRecovered(tuple(back)))
        return proposal

    def export(self, folder: Path) -> int:
        """Copies the examples that count, under today's names and settings. Returns how many."""
        catalogue = read_catalogue(self.sensor.folder)
        excerpts = {
            entry: open_example(self.sensor, catalogue, entry) for entry in catalogue.current.examples
        }
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise RadardError(f"{folder} is not empty; choose a new folder")
        for entry, excerpt in excerpts.items():
            write_sigmf(
                folder / entry.recording, to_learn_from(entry, excerpt.tagged(sensor=self.sensor.name))
            )
        return len(excerpts)

    def _read(self) -> tuple[Catalogue, list[str]]:
        """The catalogue, and its gestures."""
        refuse_foreign_model(self.sensor)
        catalogue = read_catalogue(self.sensor.folder)
        if self.seen not in (None, catalogue.token):
            raise ChangedError(CHANGED)
        return catalogue, catalogue.current.gestures(self.sensor.base)

    def _read_or_recover(self) -> tuple[Catalogue, bool]:
        try:
            return self._read()[0], False
        except LostCatalogueError:
            return catalogue_of_examples(self.sensor.folder), True

    def _add(
        self,
        catalogue: Catalogue,
        change: str,
        entries: Sequence[CatalogueEntry],
        excerpts: Sequence[Excerpt],
        hold_out: Sequence[CatalogueEntry] = (),
        replaced: Sequence[CatalogueEntry] = (),
    ) -> tuple[Proposal, Checker]:
        staying = [entry for entry in catalogue.current.examples if entry not in replaced]
        if len(staying) + len(entries) > MAX_EXAMPLES:
            raise RadardError(
                f"a sensor keeps {MAX_EXAMPLES} examples at most; remove some, or forget a gesture"
            )
        fresh = {
            entry.recording: self._with_setup(excerpt).labelled(entry.label)
            for entry, excerpt in zip(entries, excerpts, strict=True)
        }
        after = revisions.advanced(
            catalogue, Revision(change, (*staying, *entries), catalogue.current.renamed)
        )
        # Only held out can the examples of the gestures that these pass for show whether those still work.
        before, sensitivity = self._model_before(catalogue), self.sensor.sensitivity
        shown = (fresh[entry.recording].recording for entry in entries if not entry.from_room)
        seen = (Excerpt(self.sensor.view_of(each, catalogue)) for each in shown)
        near = {name for each in seen for name in rivals(each, before, sensitivity)}
        hold_out = [*hold_out, *(entry for name in sorted(near) for entry in compared(staying, name))]
        draft = Draft.build(self.sensor, after, fresh, {entry.recording for entry in hold_out}, before)
        proposal, check = self._propose(catalogue, draft, change), Checker(before, draft)
        proposal.add(check.losses())
        return proposal, check

    def _add_room(
        self, catalogue: Catalogue, moments: Sequence[Excerpt], watched_s: float, near: Iterable[str]
    ) -> tuple[Proposal, Checker]:
        entries = [
            CatalogueEntry(name, NO_GESTURE) for name in islice(fresh_names(ROOM_SUFFIX), len(moments))
        ]
        older = [entry for entry in catalogue.current.examples if entry.from_room]
        replaced = older[: max(0, len(older) + len(entries) - MAX_ROOM_EXAMPLES)]
        change = f"learn from {counted(len(entries), 'motion')} in {lasting(watched_s)} of the room"
        own = [compared(catalogue.current.examples, name) for name in near]
        hold_out = [entry for each in own if len(each) >= FEWEST_FOR_A_NEW_GESTURE for entry in each]
        proposal, check = self._add(catalogue, change, entries, moments, hold_out, replaced)
        proposal.add([check.silenced(entries)])
        return proposal, check

    def _with_setup(self, excerpt: Excerpt) -> Excerpt:
        return excerpt if Setup.from_tags(excerpt.recording.tags) else excerpt.tagged(**self.sensor.tags())

    def _model_before(self, catalogue: Catalogue) -> Model | None:
        """A model that is missing or damaged must not stand in the way of the teaching that replaces it."""
        with suppress(RadardError):
            return self.sensor.model_in_use() or Draft.build(self.sensor, catalogue).model
        return None

    def _advance(self, catalogue: Catalogue, revision: Revision, change: str) -> Proposal:
        return self._move(
            catalogue, revisions.advanced(catalogue, structs.replace(revision, change=change)), change
        )

    def _move(self, before: Catalogue, after: Catalogue, change: str) -> Proposal:
        if renaming := revisions.renaming(before.current, after.current, self.sensor.base):
            return self._propose(before, Draft.renamed(self.sensor, before, after, *renaming), change)
        in_use = self._model_before(before)
        proposal = self._propose(before, draft := Draft.build(self.sensor, after, earlier=in_use), change)
        ids, later_ids = (each.current.gesture_ids(self.sensor.base) for each in (before, after))
        # After a reset, a name may stand for another gesture than it did.
        proposal.add(
            each
            for each in Checker(in_use, draft).losses()
            if ids.get(each.gesture) == later_ids.get(each.gesture)
        )
        return proposal

    def _propose(self, before: Catalogue, draft: Draft, change: str) -> Proposal:
        gestures = before.current.gestures(self.sensor.base)
        orphaned = set(orphaned_settings(self.sensor, gestures))
        proposal = Proposal(draft, before.token, gestures, change)
        proposal.add(unusable_examples(draft.left_out))
        proposal.add(each for each in orphaned_settings(self.sensor, draft.gestures) if each not in orphaned)
        proposal.add(
            found.ActionOrphaned(action, name)
            for action, name in self.sensor.action_gestures
            if name in gestures and name not in draft.gestures
        )
        return proposal


def _refuse_too_few(name: str, count: int, known: Sequence[str]) -> None:
    fewest = 1 if name in (NO_GESTURE, *known) else FEWEST_FOR_A_NEW_GESTURE
    if count < fewest:
        raise RadardError(f"{spoken(name)} needs at least {counted(fewest, 'good repetition')}, not {count}")
