"""One state of a sensor's gestures, worked out in memory and then saved whole or not at all."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

import msgspec
from msgspec import structs

from radard.daemon.settings import taught
from radard.daemon.settings.models import BUILDER_VERSION, built_from, stored_model
from radard.daemon.settings.sensor import TAUGHT_MODEL
from radard.daemon.settings.taught import (
    BUILT_FROM_PART,
    EXAMPLES_FOLDER,
    BuiltFrom,
    Catalogue,
    CatalogueEntry,
)
from radard.errors import RadardError
from radard.learning.teaching.build import build_with_held_out
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.findings import ExamplesUnusable
from radard.learning.teaching.folder import back_up, remove_unused_room_examples, write_json
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.wording import describe_risk
from radard.recognition.model import Model, save_model
from radard.recordings.reader import open_recording
from radard.recordings.recording import Recording
from radard.recordings.sigmf import META_SUFFIX, sigmf_paths, write_sigmf

NEXT_MODEL = f".{TAUGHT_MODEL}.next"


@dataclass(frozen=True)
class Draft:
    sensor: TaughtSensor
    catalogue: Catalogue
    # What the sensor would use.
    model: Model | None
    # The recordings that the catalogue names and the disk does not have yet.
    fresh: Mapping[str, Excerpt] = field(default_factory=dict)
    # The rest are known only where the model was built. Examples are as the sensor would give them now.
    examples: Mapping[CatalogueEntry, Excerpt] = field(default_factory=dict)
    # Why each of these cannot be used. They stay in the catalogue, and count again once they can.
    left_out: Mapping[CatalogueEntry, str] = field(default_factory=dict)
    # For an example, a model that was built without it.
    held_out: Mapping[CatalogueEntry, Model | None] = field(default_factory=dict)

    @classmethod
    def build(
        cls,
        sensor: TaughtSensor,
        catalogue: Catalogue,
        fresh: Mapping[str, Excerpt] | None = None,
        hold_out: Collection[str] = (),
        earlier: Model | None = None,
    ) -> Self:
        catalogue, fresh = catalogue.under(sensor.setup), fresh or {}
        revision = catalogue.current
        if revision.is_blank:
            return cls(sensor, catalogue, sensor.base)
        examples = {}
        left_out = {}
        for entry in revision.examples:
            try:
                examples[entry] = open_example(sensor, catalogue, entry, fresh.get(entry.recording))
            except RadardError as error:
                if entry.recording in fresh:
                    raise
                left_out[entry] = str(error)
        held = {at: entry for at, entry in enumerate(examples) if entry.recording in hold_out}
        recordings = [to_learn_from(entry, each) for entry, each in examples.items()]
        model, without = build_with_held_out(
            recordings, sensor.base, revision.base_names(sensor.base), [*held], earlier
        )
        if not model and left_out and revision.gestures(sensor.base):
            cause = next(iter(left_out.values()))
            raise RadardError(f"no example of a gesture can be used, so nothing was changed: {cause}")
        if not model and sensor.base:
            raise RadardError("that would leave the sensor with no gesture; teach another first, or pause it")
        sizes = {entry.recording: taught.example_bytes(sensor.folder, entry.recording) for entry in left_out}
        fingerprint = revision.fingerprint(sensor.setup, sensor.format)
        stamp = BuiltFrom(fingerprint, sensor.base_digest, BUILDER_VERSION, sizes, _warning(sensor, left_out))
        held_out = dict(zip(held.values(), without, strict=True))
        return cls(sensor, catalogue, model and _stamped(model, stamp), fresh, examples, left_out, held_out)

    @classmethod
    def renamed(cls, sensor: TaughtSensor, before: Catalogue, after: Catalogue, old: str, new: str) -> Self:
        """With no build, if the stored model is that of `before`."""
        choice = sensor.taught_choice()
        model = choice.model if choice and not choice.outdated else None
        stamp = built_from(model) if model else None
        fingerprints = [each.current.fingerprint(sensor.setup, sensor.format) for each in (before, after)]
        if not (model and stamp) or stamp.fingerprint != fingerprints[0] or after.current.is_blank:
            return cls.build(sensor, after)
        model = _stamped(model.renamed({old: new}), structs.replace(stamp, fingerprint=fingerprints[1]))
        return cls(sensor, after.under(sensor.setup), model)

    @property
    def gestures(self) -> list[str]:
        return sorted(self.model.labels) if self.model else []

    def save(self) -> None:
        """The caller holds the folder's lock.

        Replacing the catalogue makes the change count. Killed before that, it has changed nothing;
        killed after it, the model shows as out of date, and is built again before it is used.
        """
        folder = self.sensor.folder
        refuse_foreign_model(self.sensor)
        wants_model = self.model and not self.catalogue.current.is_blank
        if self.fresh and not (folder / taught.CATALOGUE_FILE).exists():
            # Without one, the examples of a killed first lesson would pass for teaching that lost its list.
            write_json(folder / taught.CATALOGUE_FILE, taught.read_catalogue(folder))
        with ExitStack() as unsaved:
            for name, excerpt in self.fresh.items():
                for path in sigmf_paths(write_sigmf(folder / EXAMPLES_FOLDER / name, excerpt.recording)):
                    unsaved.callback(path.unlink)
            if self.model and wants_model:
                save_model(self.model, folder / NEXT_MODEL, overwrite=True)
                unsaved.callback((folder / NEXT_MODEL).unlink)
            write_json(folder / taught.CATALOGUE_FILE, self.catalogue)
            unsaved.pop_all()
        if wants_model:
            (folder / NEXT_MODEL).replace(self.sensor.taught_model)
        else:
            self.sensor.taught_model.unlink(missing_ok=True)
        back_up(folder, self.catalogue)
        remove_unused_room_examples(folder, self.catalogue)


def open_example(
    sensor: TaughtSensor, catalogue: Catalogue, entry: CatalogueEntry, fresh: Excerpt | None = None
) -> Excerpt:
    """Under today's name and settings."""
    path = sensor.folder / EXAMPLES_FOLDER / f"{entry.recording}{META_SUFFIX}"
    try:
        recording = fresh.recording if fresh else open_recording(path)
        marks = [mark for mark in recording.annotations if mark.label]
        if not marks or any(not mark.start < mark.stop <= len(recording.samples) for mark in marks):
            raise RadardError(f"{recording.name} does not hold the motion that it should")
        # A file that cannot be read shows now, and not in the middle of a build.
        recording.samples[:1]
    except OSError as error:
        raise RadardError(f"{path}: {error.strerror}") from None
    return Excerpt(sensor.view_of(recording, catalogue)).labelled(entry.label)


def to_learn_from(entry: CatalogueEntry, example: Excerpt) -> Recording:
    return example.as_room() if entry.from_room else example.recording


def unusable_examples(left_out: Mapping[CatalogueEntry, str]) -> list[ExamplesUnusable]:
    errors = {entry.label: error for entry, error in left_out.items()}
    counts = Counter(entry.label for entry in left_out)
    return [ExamplesUnusable(label, count, errors[label]) for label, count in counts.items()]


def refuse_foreign_model(sensor: TaughtSensor) -> None:
    if is_foreign(sensor):
        raise RadardError(
            f"{sensor.taught_model} was not made by teaching, so it could not be rebuilt; give the file"
            " another name and make it the model in the settings, and teaching will add to it"
        )


def is_foreign(sensor: TaughtSensor) -> bool:
    model = stored_model(str(sensor.taught_model))
    return bool(model and BUILT_FROM_PART not in model.parts)


def _warning(sensor: TaughtSensor, left_out: Mapping[CatalogueEntry, str]) -> str | None:
    parts = [*map(describe_risk, unusable_examples(left_out))]
    if sensor.configured_model and not sensor.base and sensor.format.quadrature:
        parts.append(f"the model {sensor.configured_model} does not suit this sensor, so it is not used")
    return "; ".join(parts) or None


def _stamped(model: Model, stamp: BuiltFrom) -> Model:
    return Model(model.header, model.parts | {BUILT_FROM_PART: msgspec.json.encode(stamp)})
