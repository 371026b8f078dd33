"""One change to a sensor's gestures, worked out in memory and then saved whole or not at all."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import msgspec

from radard.classify.model import Model, load_model, save_model
from radard.control.client import NotRunningError
from radard.errors import RadardError
from radard.files import write_atomically
from radard.recordings.reader import open_recording
from radard.recordings.recording import Recording
from radard.recordings.sigmf import sigmf_paths, write_sigmf
from radard.teaching.build import build_model
from radard.teaching.catalogue import CATALOGUE_FILE, EXAMPLES_FOLDER, Catalogue, Entry
from radard.teaching.excerpts import Excerpt
from radard.teaching.names import spoken
from radard.teaching.pupil import Pupil
from radard.training.examples import Example

FINGERPRINT_PART = "built-from"


class Draft:
    """`fresh` are the recordings that `catalogue` names and the disk does not have yet."""

    def __init__(
        self, pupil: Pupil, catalogue: Catalogue, fresh: Mapping[str, Excerpt] | None = None
    ) -> None:
        self._pupil, self._fresh = pupil, fresh or {}
        self.names = catalogue.current.base_names(pupil.base)
        # The newest first.
        self.examples: list[Example] = []
        self._recordings: list[Recording] = []
        self.unreadable: dict[Entry, str] = {}
        for number, entry in enumerate(reversed(catalogue.current.examples)):
            try:
                motions = (excerpt := self._excerpt(entry)).motions(pupil.base)
            except RadardError as error:
                self.unreadable[entry] = f"an example of {spoken(entry.label)} will be left out: {error}"
            else:
                self.examples += [Example(entry.label, motion, number) for motion in motions]
                marks = (replace(m, label=m.label and entry.label) for m in excerpt.recording.annotations)
                self._recordings.append(replace(excerpt.recording, annotations=tuple(marks)))
        readable = tuple(entry for entry in catalogue.current.examples if entry not in self.unreadable)
        self.revision = msgspec.structs.replace(catalogue.current, examples=readable)
        self._catalogue = msgspec.structs.replace(catalogue, current=self.revision)

    @cached_property
    def model(self) -> Model | None:
        """What the sensor would use."""
        if self.revision.is_blank:
            return self._pupil.base
        model = build_model(self._recordings, self._pupil.base, self.names)
        if not model and self._pupil.base:
            raise RadardError(
                "that would leave the sensor with no gesture; teach another first, or use `radard pause`"
            )
        return model

    def save(self) -> None:
        """The caller holds the folder's lock. The catalogue comes last, and so makes the change count."""
        pupil, model = self._pupil, self.model
        refuse_foreign_model(pupil)
        with ExitStack() as unsaved:
            for name, excerpt in self._fresh.items():
                meta_path = write_sigmf(pupil.folder / EXAMPLES_FOLDER / name, excerpt.recording)
                for path in sigmf_paths(meta_path):
                    unsaved.callback(path.unlink)
            self._write_model_and_catalogue(model)
            unsaved.pop_all()

    def _write_model_and_catalogue(self, model: Model | None) -> None:
        pupil = self._pupil
        with write_atomically(pupil.folder / CATALOGUE_FILE, overwrite=True) as file:
            file.write(msgspec.json.encode(self._catalogue))
            # A full disk shows now, before the model has changed.
            file.flush()
            if model and not self.revision.is_blank:
                stamp = {FINGERPRINT_PART: self.revision.fingerprint(pupil.configured_model)}
                save_model(Model(model.header, model.parts | stamp), pupil.taught_model, overwrite=True)
            else:
                pupil.taught_model.unlink(missing_ok=True)

    def put_to_use(self) -> str:
        """Says when the saved model takes effect."""
        if daemon := self._pupil.daemon:
            try:
                daemon.load_model(self._pupil.name)
            except NotRunningError:
                pass
            except RadardError as error:
                return f"It is saved, but the daemon has not taken it up: {error}."
            else:
                return "The daemon is using it now."
        return "It takes effect when the daemon starts."

    def _excerpt(self, entry: Entry) -> Excerpt:
        excerpt = self._fresh.get(entry.recording) or Excerpt(
            open_recording(self._pupil.folder / EXAMPLES_FOLDER / entry.recording)
        )
        return Excerpt(self._pupil.view_of(excerpt.recording))


def fresh_names() -> Iterator[str]:
    """Names for recordings, in order of time. A gesture's name is never part of a path."""
    prefix = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}"
    return (f"{prefix}-{number:03}" for number in range(1, 1000))


def refuse_foreign_model(pupil: Pupil) -> None:
    foreign = False
    with suppress(RadardError):
        foreign = FINGERPRINT_PART not in load_model(pupil.taught_model).parts
    if foreign:
        raise RadardError(
            f"{pupil.taught_model} was not made by teaching, so it could not be rebuilt; give the file"
            " another name and set `model` to it, and teaching will add to it"
        )
