"""Everything that can be done to a sensor's gestures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from msgspec import structs

from radard.classify.model import Model
from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture, Rejection
from radard.motion.motion import Motion
from radard.reasons import FLAWS
from radard.recordings.reader import open_recording
from radard.recordings.sigmf import write_sigmf
from radard.teaching import checks
from radard.teaching.catalogue import EXAMPLES_FOLDER, Catalogue, Entry, Revision, changing, read_catalogue
from radard.teaching.clips import Clip, describe_findings, recent_clips
from radard.teaching.draft import Draft, fresh_names, refuse_foreign_model
from radard.teaching.excerpts import Excerpt
from radard.teaching.lesson import Lesson
from radard.teaching.names import counted, known_name, listed, resolve_name, spoken
from radard.teaching.overview import settings_conflicts
from radard.teaching.pupil import Pupil

FEWEST_FOR_A_NEW_GESTURE = 3
MAX_EXAMPLES = 1000
CLIPS_COMPARED = 40
CORRECTION_ROUNDS = 3


class NeedsConsentError(RadardError):
    """The change would harm what works, and nothing has been saved."""

    def __init__(self, warnings: list[str]) -> None:
        super().__init__("; ".join(warnings))
        self.warnings = warnings


@dataclass(frozen=True)
class Outcome:
    # Sentences for the user, the change itself first.
    lines: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Teacher:
    pupil: Pupil
    # Whether to go ahead despite warnings.
    consent: bool = False

    def plan_lesson(self, typed: str, wanted: int) -> Lesson:
        """Whatever would keep the lesson from being saved shows now, before the user has made an effort."""
        with self._catalogue() as (_, known):
            refuse_foreign_model(self.pupil)
            lesson = Lesson(resolve_name(typed, known), wanted)
            _refuse_too_few(lesson.name, wanted, known)
            return lesson

    def learn(self, lesson: Lesson) -> Outcome:
        with self._catalogue() as (catalogue, known):
            name, kept = resolve_name(lesson.name, known), lesson.kept
            _refuse_too_few(name, len(kept), known)
            change = f"teach {spoken(name)} from {counted(len(kept), 'repetition')}"
            return self._add(catalogue, change, name, kept)

    def correct(self, clip: Clip, typed: str) -> Outcome:
        """Marking a clip again replaces the earlier mark."""
        excerpt, finding = clip.excerpt(), clip.finding
        if isinstance(finding, Rejection) and finding.reason in FLAWS:
            raise RadardError(f"nothing can be learned from this clip: {FLAWS[finding.reason]}")
        with self._catalogue() as (catalogue, known):
            name = NO_GESTURE if resolve_name(typed) == NO_GESTURE else known_name(typed, known)
            outcome = self._add(catalogue, f"mark clip {clip.id} as {spoken(name)}", name, [excerpt], clip)
        outcome.lines.insert(1, f"The clip now gives: {describe_findings(self.replay(excerpt))}.")
        if isinstance(finding, Gesture) and finding.gesture != name:
            outcome.lines.insert(
                2, f"A true {spoken(finding.gesture)} that is very like it will give the same."
            )
        return outcome

    def replay(self, excerpt: Excerpt) -> list[Finding]:
        model = self.pupil.model_in_use()
        return excerpt.replay(model, self.pupil.sensitivity) if model else []

    def rename(self, typed_old: str, typed_new: str) -> Outcome:
        with self._catalogue() as (catalogue, known):
            old = known_name(typed_old, known)
            others = [name for name in known if name != old]
            new = resolve_name(typed_new, others)
            if new == NO_GESTURE:
                raise RadardError(f"{NO_GESTURE!r} is reserved for what is no gesture; choose another name")
            if new in others:
                raise RadardError(f"there is already a gesture {new!r}; choose another name, or forget that")
            revision = catalogue.current.relabelled({old: new}, self.pupil.base)
            return self._advance(catalogue, revision, f"rename {spoken(old)} to {spoken(new)}")

    def forget(self, typed: Sequence[str]) -> Outcome:
        with self._catalogue() as (catalogue, known):
            taught = [entry.label for entry in catalogue.current.examples]
            names = dict.fromkeys(known_name(each, {*known, *taught}) for each in typed)
            revision = catalogue.current.relabelled(names, self.pupil.base)
            return self._advance(catalogue, revision, f"forget {listed(names)}")

    def reset(self) -> Outcome:
        with self._catalogue() as (catalogue, _):
            return self._advance(catalogue, Revision(), "set aside all teaching")

    def undo(self) -> Outcome:
        with self._catalogue() as (catalogue, _):
            draft = Draft(self.pupil, catalogue.undone())
            return self._commit(catalogue, draft, f"Undone: {catalogue.current.change}.")

    def rebuild(self) -> Outcome:
        with self._catalogue() as (catalogue, _):
            return self._commit(catalogue, Draft(self.pupil, catalogue), "Done: build the model again.")

    def export(self, folder: Path) -> int:
        """Copies the examples that count, under today's names, for `radard train`. Returns how many."""
        entries = read_catalogue(self.pupil.folder).current.examples
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise RadardError(f"{folder} is not empty; choose a new folder")
        for entry in entries:
            recording = open_recording(self.pupil.folder / EXAMPLES_FOLDER / entry.recording)
            marks = tuple(replace(mark, label=mark.label and entry.label) for mark in recording.annotations)
            write_sigmf(folder / entry.recording, replace(recording, annotations=marks))
        return len(entries)

    @contextmanager
    def _catalogue(self) -> Iterator[tuple[Catalogue, list[str]]]:
        with changing(self.pupil.folder):
            catalogue = read_catalogue(self.pupil.folder)
            yield catalogue, catalogue.current.gestures(self.pupil.base)

    def _false_events(self, excerpt: Excerpt, model: Model | None) -> list[Finding]:
        findings = excerpt.replay(model, self.pupil.sensitivity) if model else []
        return [finding for finding in findings if isinstance(finding, Gesture)]

    def _model_before(self) -> Model | None:
        """A damaged model must not stand in the way of the teaching that replaces it."""
        with suppress(RadardError):
            if model := self.pupil.model_in_use():
                model.view_of(self.pupil.format)
                return model
        return None

    def _add(
        self, catalogue: Catalogue, change: str, name: str, excerpts: list[Excerpt], clip: Clip | None = None
    ) -> Outcome:
        fresh = dict(zip(fresh_names(), excerpts, strict=False))
        entries = [entry for entry in catalogue.current.examples if not clip or entry.clip != clip.name]
        entries += [Entry(recording, name, clip.name if clip else None) for recording in fresh]
        if len(entries) > MAX_EXAMPLES:
            raise RadardError(f"a sensor keeps {MAX_EXAMPLES} examples at most; forget a gesture first")
        revision = Revision(change, tuple(entries), catalogue.current.renamed)
        draft = self._draft(catalogue.advanced(revision), name, fresh, [clip.finding] if clip else [])
        warnings = list(checks.confusions(name, draft.examples))
        if base := self.pupil.base:
            motions = [each.labelled(name).motions(base)[0] for each in excerpts]
            warnings += checks.takeovers(name, motions, base, draft.names, {each.label for each in entries})
        if (before := self._model_before()) and draft.model:
            warnings += checks.losses(name, list(self._accepted_lately(revision)), before, draft.model)
        return self._commit(catalogue, draft, f"Done: {change}.", warnings)

    def _draft(
        self, catalogue: Catalogue, name: str, fresh: dict[str, Excerpt], seen: list[Finding]
    ) -> Draft:
        """With one false event gone, another part of the same motion may pass, so that is learned too."""
        false_events = {recording: list(seen) for recording in fresh}
        for _ in range(CORRECTION_ROUNDS):
            examples = {key: each.labelled(name, false_events[key]) for key, each in fresh.items()}
            draft = Draft(self.pupil, catalogue, examples)
            if name != NO_GESTURE:
                break
            left = {key: self._false_events(each, draft.model) for key, each in fresh.items()}
            if not any(left.values()):
                break
            false_events = {key: false_events[key] + left[key] for key in fresh}
        return draft

    def _accepted_lately(self, revision: Revision) -> Iterator[Motion]:
        marked = {entry.clip for entry in revision.examples}
        clips = (clip for clip in recent_clips(self.pupil.folder) if isinstance(clip.finding, Gesture))
        for clip in islice((clip for clip in clips if clip.name not in marked), CLIPS_COMPARED):
            with suppress(RadardError):
                yield from Excerpt(self.pupil.view_of(clip.excerpt().recording)).motions(self.pupil.base)

    def _advance(self, catalogue: Catalogue, revision: Revision, change: str) -> Outcome:
        draft = Draft(self.pupil, catalogue.advanced(structs.replace(revision, change=change)))
        return self._commit(catalogue, draft, f"Done: {change}.")

    def _commit(self, old: Catalogue, draft: Draft, done: str, harms: Sequence[str] = ()) -> Outcome:
        pupil = self.pupil
        before, after = old.current.gestures(pupil.base), draft.model.labels if draft.model else ()
        known_conflicts = set(settings_conflicts(pupil, before))
        conflicts = [each for each in settings_conflicts(pupil, after) if each not in known_conflicts]
        warnings = [*harms, *draft.unreadable.values(), *conflicts]
        if warnings and not self.consent:
            raise NeedsConsentError(warnings)
        draft.save()
        lines = [done, f"{pupil.name} knows {listed(after) or 'no gestures'}. {draft.put_to_use()}"]
        if gone := [name for name in before if name not in after]:
            lines.append(f"It no longer announces {listed(gone)}, so check anything that listens for that.")
        if disabled := [name for name in after if name not in before and not pupil.enables(name)]:
            lines.append(f"To enable {listed(disabled)}, add it to `gestures` in the settings and reload.")
        return Outcome(lines, warnings)


def _refuse_too_few(name: str, count: int, known: Sequence[str]) -> None:
    fewest = 1 if name in (NO_GESTURE, *known) else FEWEST_FOR_A_NEW_GESTURE
    if count < fewest:
        raise RadardError(f"{spoken(name)} needs at least {counted(fewest, 'good repetition')}, not {count}")
