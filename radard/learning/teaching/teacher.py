"""Everything that can be done to a sensor's gestures. Each is worked out as a proposal, and saves nothing."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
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
from radard.events import NO_GESTURE, Gesture
from radard.learning.teaching import checks, room
from radard.learning.teaching.draft import Draft, describe_left_out, open_example, refuse_foreign_model
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.folder import catalogue_of_examples, changing, fresh_names
from radard.learning.teaching.lesson import Lesson, discard_lesson, stored_lesson_id
from radard.learning.teaching.overview import LOST, settings_conflicts
from radard.learning.teaching.proposal import CHANGED, Proposal
from radard.learning.teaching.review import Clip, describe_findings, recent_clips, whole_motion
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
from radard.recognition.model import Model
from radard.recordings.sigmf import write_sigmf

FEWEST_FOR_A_NEW_GESTURE = 3
MAX_EXAMPLES = 1000
# Beyond this, the oldest make way.
MAX_ROOM_EXAMPLES = 120
REPETITIONS_CHECKED = 20
EXAMPLES_COMPARED_EACH = 5
CLIPS_COMPARED = 40
# A motion that a model is this sure of lies among that gesture's true ones.
PERFECT_FROM = 0.98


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
        step = math.ceil(len(entries) / REPETITIONS_CHECKED)
        checked = entries[::step]
        # One or two more examples are given because the model misses their like, so none is held out.
        hold_out = checked if len(kept) >= FEWEST_FOR_A_NEW_GESTURE else []
        excerpts, before = [each.excerpt for each in kept], self._model_before(catalogue)
        seen = [Excerpt(self.sensor.view_of(each.recording, catalogue)) for each in excerpts[::step]]
        rivals = {} if name == NO_GESTURE else checks.taken_over(name, seen, before, self.sensor.sensitivity)
        theirs = {other: _newest(catalogue.current, other) for other in rivals}
        proposal = self._add(
            catalogue, before, change, entries, excerpts, [*hold_out, *chain(*theirs.values())]
        )
        draft, proposal.taught = proposal.draft, name
        if name == NO_GESTURE:
            _take_in(proposal, checks.assess_ignored(checked, draft, before, "motion"))
        else:
            motions, recent = [each.measurement for each in kept], room.recent_motion(self.sensor)
            _take_in(proposal, checks.assess_gesture(name, checked, motions, draft, before, recent))
            proposal.warnings += checks.losses(
                self._accepted_lately(draft), "recent clips", name, before, draft
            )
        for other, count in rivals.items():
            if not (proposal.works and checks.still_heard(theirs[other], draft)):
                proposal.warnings.append(
                    f"{spoken(name)} is easily confused with {spoken(other)}: {count} of these"
                    f" {counted(len(checked), 'repetition')} pass for it now, so it may then be missed"
                )
                proposal.rename_offer = proposal.rename_offer or (None if name in known else (other, name))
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
        change = f"mark a clip as {spoken(name)}"
        proposal = self._correct(catalogue, change, [entry], [excerpt], ["The clip"], earlier)
        was = clip.finding
        perfect = isinstance(was, Gesture) and was.confidence >= PERFECT_FROM and was.gesture in known
        # With no examples of that gesture to try, the model's certainty is the only evidence.
        if name == NO_GESTURE and perfect and not _newest(catalogue.current, was.gesture):
            proposal.warnings.append(
                f"this looks just like {spoken(was.gesture)}, which may then be missed; to keep the two"
                f" apart, teach {spoken(was.gesture)} as you do it"
            )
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
        return self._correct(catalogue, change, entries, excerpts, [f"Mistake {each}" for each in numbers])

    def learn_room(self, minutes: float = room.LONGEST_MINUTES, *, promised: bool = False) -> Proposal:
        """On the user's word that no gesture was meant in these last minutes, perhaps `promised` before."""
        room.check_minutes(minutes)
        catalogue, known = self._read()
        if not known:
            raise RadardError("the sensor has no gesture that the room could set off; teach one first")
        sample = room.hardest_moments(self.sensor, minutes)
        if not sample.moments:
            raise RadardError(
                f"nothing in the last {lasting(sample.watched_s)} came near a gesture,"
                " so there is nothing to learn"
            )
        entries = [
            CatalogueEntry(name, NO_GESTURE) for name in islice(fresh_names(ROOM_SUFFIX), len(sample.moments))
        ]
        older = [entry for entry in catalogue.current.examples if entry.from_room]
        replaced = older[: max(0, len(older) + len(entries) - MAX_ROOM_EXAMPLES)]
        change = (
            f"learn to ignore {counted(len(entries), 'moment')} from {lasting(sample.watched_s)} of the room"
        )
        before = self._model_before(catalogue)
        proposal = self._add(catalogue, before, change, entries, sample.moments, replaced=replaced)
        _take_in(proposal, checks.assess_ignored(entries, proposal.draft, before, "moment"))
        # What fires even at the lowest sensitivity was probably meant. Only a taught gesture can be tested.
        sure = [name for each in sample.moments for name in each.gestures(before, 0.0)]
        sure = [name for name in sure if not _newest(catalogue.current, name)]
        if len(sure) > 1 and not promised:
            proposal.warnings.append(
                f"{len(sure)} of these look just like {listed(sorted(set(sure)))}, which may then be missed;"
                " go ahead only if nobody meant a gesture in that time"
            )
        return proposal

    def rename(self, typed_old: str, typed_new: str) -> Proposal:
        catalogue, known = self._read()
        old = known_name(typed_old, known)
        others = [name for name in known if name != old]
        new = resolve_name(typed_new, others)
        if new == NO_GESTURE:
            raise RadardError(f"{NO_GESTURE!r} is reserved for what is no gesture; choose another name")
        if new in others:
            raise RadardError(f"there is already a gesture {new!r}; choose another name, or forget that")
        revision = catalogue.current.relabelled({old: new}, self.sensor.base)
        return self._advance(catalogue, revision, f"rename {spoken(old)} to {spoken(new)}")

    def rename_instead(self, old: str, new: str) -> Proposal:
        """In place of a lesson, so the user wants the gesture to work."""
        return replace(self.rename(old, new), switch_on=new)

    def forget(self, typed: Sequence[str]) -> Proposal:
        catalogue, known = self._read()
        taught = [entry.label for entry in catalogue.current.examples]
        names = dict.fromkeys(known_name(each, {*known, *taught}) for each in typed)
        revision = catalogue.current.relabelled(names, self.sensor.base)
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
        proposal.warnings += [
            f"{spoken(name)} would have {counted(counts[name], 'example')} left, too few to work well"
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
        return replace(self._move(catalogue, catalogue.undone(), catalogue.current.change), done="Undone")

    def redo(self) -> Proposal:
        catalogue, _ = self._read()
        after = catalogue.redone()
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
            proposal.warnings.append(
                "the list of what was taught is lost, so every example would count as it was first taught,"
                f" even if it was since renamed or forgotten{f'; that gives {listed(back)}' if back else ''}"
            )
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
            write_sigmf(folder / entry.recording, excerpt.tagged(sensor=self.sensor.name).recording)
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
        before: Model | None,
        change: str,
        entries: Sequence[CatalogueEntry],
        excerpts: Sequence[Excerpt],
        hold_out: Sequence[CatalogueEntry] = (),
        replaced: Sequence[CatalogueEntry] = (),
    ) -> Proposal:
        """With a warning where the other gestures' own examples suffer."""
        staying = [entry for entry in catalogue.current.examples if entry not in replaced]
        if len(staying) + len(entries) > MAX_EXAMPLES:
            raise RadardError(
                f"a sensor keeps {MAX_EXAMPLES} examples at most; remove some, or forget a gesture"
            )
        fresh = {
            entry.recording: self._with_setup(excerpt).labelled(entry.label)
            for entry, excerpt in zip(entries, excerpts, strict=True)
        }
        after = catalogue.advanced(Revision(change, (*staying, *entries), catalogue.current.renamed))
        draft = Draft.build(self.sensor, after, fresh, {entry.recording for entry in hold_out})
        proposal = self._propose(catalogue, draft, change)
        gestures = {entry.label for entry in staying} - {NO_GESTURE}
        newest = (entry for name in sorted(gestures) for entry in _newest(catalogue.current, name))
        compared = [draft.examples[entry] for entry in newest if entry in draft.examples]
        proposal.warnings += checks.losses(compared, "examples", None, before, draft)
        return proposal

    def _correct(
        self,
        catalogue: Catalogue,
        change: str,
        entries: Sequence[CatalogueEntry],
        excerpts: Sequence[Excerpt],
        subjects: Sequence[str],
        replaced: Sequence[CatalogueEntry] = (),
    ) -> Proposal:
        before = self._model_before(catalogue)
        proposal = self._add(catalogue, before, change, entries, excerpts, replaced=replaced)
        draft, sensitivity = proposal.draft, self.sensor.sensitivity
        for entry, subject in zip(entries, subjects, strict=True):
            excerpt, name = draft.examples[entry], entry.label
            now = describe_findings(excerpt.replay(draft.model, sensitivity))
            proposal.report.append(f"{subject} now gives: {now}.")
            if excerpt.gestures(draft.model, sensitivity) != checks.expected(name):
                proposal.works = False
                proposal.warnings.append(f"{subject.lower()} would still not count as {spoken(name)}")
            others = checks.taken_over(name, [excerpt], before, sensitivity).keys() - {
                e.label for e in replaced
            }
            for other in sorted(others):
                if name == NO_GESTURE:
                    proposal.report.append(
                        f"A true {spoken(other)} that is very like it will be ignored too."
                    )
                else:
                    proposal.warnings.append(
                        f"{subject.lower()} passes for {spoken(other)} now, so a true {spoken(other)} may"
                        f" give {spoken(name)} from now on; if you do both, teach both as you do them"
                    )
        proposal.warnings += checks.losses(self._accepted_lately(draft), "recent clips", None, before, draft)
        return proposal

    def _with_setup(self, excerpt: Excerpt) -> Excerpt:
        return excerpt if Setup.from_tags(excerpt.recording.tags) else excerpt.tagged(**self.sensor.tags())

    def _model_before(self, catalogue: Catalogue) -> Model | None:
        """A model that is missing or damaged must not stand in the way of the teaching that replaces it."""
        with suppress(RadardError):
            return self.sensor.model_in_use() or Draft.build(self.sensor, catalogue).model
        return None

    def _accepted_lately(self, draft: Draft) -> Iterator[Excerpt]:
        marked = {entry.clip for entry in draft.catalogue.current.examples}
        clips = (clip for clip in recent_clips(self.sensor.folder) if isinstance(clip.finding, Gesture))
        for clip in islice((clip for clip in clips if clip.name not in marked), CLIPS_COMPARED):
            with suppress(RadardError):
                yield Excerpt(self.sensor.view_of(clip.excerpt().recording, draft.catalogue))

    def _advance(self, catalogue: Catalogue, revision: Revision, change: str) -> Proposal:
        return self._move(catalogue, catalogue.advanced(structs.replace(revision, change=change)), change)

    def _move(self, before: Catalogue, after: Catalogue, change: str) -> Proposal:
        if renaming := _renaming(before.current, after.current, self.sensor.base):
            return self._propose(before, Draft.renamed(self.sensor, before, after, *renaming), change)
        return self._propose(before, Draft.build(self.sensor, after), change)

    def _propose(self, before: Catalogue, draft: Draft, change: str) -> Proposal:
        gestures = before.current.gestures(self.sensor.base)
        known_conflicts = set(settings_conflicts(self.sensor, gestures))
        conflicts = [
            each for each in settings_conflicts(self.sensor, draft.gestures) if each not in known_conflicts
        ]
        conflicts += [
            f"action {action} waits for {spoken(name)}, so this sensor would no longer set it off;"
            " change it in the settings too"
            for action, name in self.sensor.action_gestures
            if name in gestures and name not in draft.gestures
        ]
        warnings = [*describe_left_out(draft.left_out), *conflicts]
        return Proposal(draft, before.token, gestures, change, warnings=warnings)


def _take_in(proposal: Proposal, assessment: checks.Assessment) -> None:
    proposal.score, proposal.report, proposal.works = (
        assessment.score,
        assessment.report,
        not assessment.failure,
    )
    proposal.warnings += [*filter(None, [assessment.failure]), *assessment.warnings]


def _newest(revision: Revision, name: str) -> list[CatalogueEntry]:
    return [entry for entry in revision.examples if entry.label == name][-EXAMPLES_COMPARED_EACH:]


def _renaming(before: Revision, after: Revision, base: Model | None) -> tuple[str, str] | None:
    """The old and the new name, where nothing else differs."""
    old, new = set(before.gestures(base)), set(after.gestures(base))
    if len(old - new) != 1 or len(new - old) != 1:
        return None
    names = (old - new).pop(), (new - old).pop()
    renamed = before.relabelled(dict([names]), base)
    same = (renamed.examples, renamed.base_names(base)) == (after.examples, after.base_names(base))
    return names if same else None


def _refuse_too_few(name: str, count: int, known: Sequence[str]) -> None:
    fewest = 1 if name in (NO_GESTURE, *known) else FEWEST_FOR_A_NEW_GESTURE
    if count < fewest:
        raise RadardError(f"{spoken(name)} needs at least {counted(fewest, 'good repetition')}, not {count}")
