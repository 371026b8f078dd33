"""Which model a sensor uses: its taught one where it has been taught, or else the one in its settings."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec

from radard.daemon.settings import taught
from radard.daemon.settings.loader import SettingsError
from radard.daemon.settings.sensor import TAUGHT_MODEL, SensorSettings
from radard.daemon.settings.stand_in import StandIn, configured_stand_in, earlier_stand_in
from radard.daemon.settings.taught import BuiltFrom, Origin, Revision, RoomLearning, Setup
from radard.errors import RadardError, suggestion
from radard.events import NO_GESTURE
from radard.recognition.model import Model, load_model, shipped_models
from radard.recognition.recogniser import Recogniser
from radard.stream import StreamFormat

# Raise this whenever the same examples would give a better model, and every taught model is built again.
BUILDER_VERSION = 4
UNUSABLE = "it has no usable model: "

FileStamp = tuple[int, int, int] | None
# Sensors with the same model share one copy, and a reload does not read an unchanged one again.
_loaded: WeakValueDictionary[tuple[str, FileStamp], Model] = WeakValueDictionary()


@dataclass(frozen=True)
class ModelChoice:
    # A file or a shipped model's name.
    source: str | None
    stamp: FileStamp = None
    taught: bool = False
    # Either a model that suits the sensor, or why there is none.
    model: Model | None = None
    problem: str | None = None
    # Why the taught model must be built again. It stays in `model` only if its gestures are still right.
    outdated: str | None = None
    warning: str | None = None
    # What recognises in place of a withdrawn model, until that has been built again.
    stand_in: StandIn | None = None
    # By name, also while the model is withdrawn. It is empty where the list of what was taught is lost.
    gesture_ids: dict[str, str] = field(default_factory=dict)
    # Of the teaching; see `Revision.fingerprint`.
    fingerprint: str | None = None
    room_learning: RoomLearning | None = None

    @property
    def room_due(self) -> bool:
        """The time for learning the room is over, and its moments wait to be learned."""
        return _is_due(self.room_learning)

    @property
    def gestures(self) -> tuple[str, ...]:
        """The model's or, while it is withdrawn, those that it will have."""
        return self.labels or (tuple(self.gesture_ids) if self.outdated else ())

    @property
    def active_model(self) -> Model | None:
        return self.stand_in.model if self.stand_in else self.model

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.model.labels) if self.model else ()

    def recogniser(self, settings: SensorSettings, sensitivity: float | None = None) -> Recogniser | None:
        sensitivity = settings.common.sensitivity if sensitivity is None else sensitivity
        if self.stand_in:
            return self.stand_in.recogniser(settings.format, sensitivity)
        return Recogniser(self.model, settings.format, sensitivity) if self.model else None

    def unknown_gesture(self, settings: SensorSettings) -> str | None:
        """Words about a gesture that the settings name and the model lacks."""
        common = settings.common
        for name in (
            common.arming_gesture,
            common.dial_gesture,
            *common.urgent_gestures,
            *(common.gestures or ()),
        ):
            if self.model and name is not None and name not in self.labels:
                return f"the model has no gesture {name!r}; {suggestion(name, self.labels)}"
        return None


def choose_model(settings: SensorSettings) -> ModelChoice:
    """Raises only for a mistake in the settings: teaching must never keep the daemon from starting."""
    configured, setup = settings.common.model, Setup.of(settings.common, settings.format)
    try:
        choice = taught_choice(settings.folder, configured, setup, settings.format)
    except (RadardError, OSError) as error:
        raise SettingsError(f"sensor {settings.name!r}: {error}") from None
    if not choice:
        choice = _open(configured, settings.format)
        if mistake := choice.unknown_gesture(settings) or (settings.model_is_explicit and choice.problem):
            raise SettingsError(f"sensor {settings.name!r}: {mistake.removeprefix(UNUSABLE)}")
        choice = replace(choice, gesture_ids={label: label for label in choice.labels})
    return replace(choice, room_learning=_room_learning(settings.folder))


def taught_choice(
    folder: Path, configured: str | None, setup: Setup, stream: StreamFormat
) -> ModelChoice | None:
    """None where the configured model is the one to use. Raises only where that one cannot be read."""
    catalogue, trouble = taught.Catalogue(), None
    try:
        catalogue = taught.read_catalogue(folder)
    except (RadardError, OSError) as error:
        trouble = str(error)
    revision = None if catalogue == taught.Catalogue() else catalogue.current
    choice = _stored_choice(folder, configured, setup, stream, revision, trouble)
    if not (choice and revision):
        return choice
    base = _open(configured, stream).model
    choice = replace(
        choice, gesture_ids=revision.gesture_ids(base), fingerprint=revision.fingerprint(setup, stream)
    )
    if choice.model or not choice.outdated:
        return choice
    stored = stored_model(str(folder / TAUGHT_MODEL))
    built = built_from(stored) if stored else None
    earlier = earlier_stand_in(stored, built, catalogue, setup, stream) if stored and built else None
    return replace(choice, stand_in=earlier or (configured_stand_in(base, revision) if base else None))


def _stored_choice(
    folder: Path,
    configured: str | None,
    setup: Setup,
    stream: StreamFormat,
    revision: Revision | None,
    trouble: str | None,
) -> ModelChoice | None:
    path = folder / TAUGHT_MODEL
    if not file_stamp(path):
        if not trouble and not (revision and _needs_model(revision, configured, stream)):
            return None
        _check_configured(configured, None)
        missing = ModelChoice(str(path), taught=True, problem=trouble)
        return missing if trouble else _withdrawn(missing, "the taught model is missing")
    choice = replace(_open(str(path), stream), taught=True, warning=trouble)
    stored = stored_model(str(path))
    built = built_from(stored) if stored else None
    base = _check_configured(configured, built)
    if not revision or (stored and taught.BUILT_FROM_PART not in stored.parts):
        return choice
    if not stored:
        return _withdrawn(choice, "the taught model is damaged")
    if not built:
        return replace(choice, outdated="an earlier release built the taught model")
    if built.fingerprint != revision.fingerprint(setup, stream):
        return _withdrawn(choice, "the examples or the sensor's settings have changed")
    return replace(choice, outdated=_why_old(built, base, folder), warning=built.warning)


def teaching_stamp(settings: SensorSettings) -> Hashable:
    """Changes whenever `choose_model` might choose otherwise. It costs a few system calls."""
    folder = settings.folder
    names = (TAUGHT_MODEL, taught.CATALOGUE_FILE, taught.EXAMPLES_FOLDER)
    paths = [*(f"{folder}/{name}" for name in names), settings.common.model or ""]
    return *map(file_stamp, paths), _room_learning(folder)


def setup_tags(source: Origin, stream: StreamFormat) -> dict[str, str]:
    """A recording's tags for the settings that it was taken under."""
    return Setup.of(source, stream).tags()


def file_stamp(path: os.PathLike[str] | str) -> FileStamp:
    """Changes whenever the file does. None if there is no such file."""
    try:
        facts = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def model_digest(name: str | None) -> str | None:
    """Of the content of a model's file, whatever it is called. None if there is no such model."""
    path = name and (Path(name) if Path(name).is_file() else shipped_models().get(name))
    return taught.digest(path.read_bytes()) if path else None


def built_from(model: Model) -> BuiltFrom | None:
    """None for a model that teaching did not make, or made before models said this much."""
    try:
        return msgspec.json.decode(model.parts.get(taught.BUILT_FROM_PART, b""), type=BuiltFrom)
    except (ValueError, RecursionError):
        return None


def _load(source: str) -> Model:
    key = source, file_stamp(source)
    model = _loaded[key] = _loaded.get(key) or load_model(source)
    return model


def stored_model(source: str) -> Model | None:
    """None where it is missing or damaged."""
    try:
        return _load(source)
    except (RadardError, OSError):
        return None


def _open(source: str | None, stream: StreamFormat) -> ModelChoice:
    if source is None:
        return ModelChoice(None, problem="it has no model yet; set `model`, or run `radard teach`")
    stamp = file_stamp(source)
    try:
        model = _load(source)
        Recogniser(model, stream)
    except (RadardError, OSError) as error:
        return ModelChoice(source, stamp, problem=f"{UNUSABLE}{error}")
    return ModelChoice(source, stamp, model=model)


def _check_configured(configured: str | None, built: BuiltFrom | None) -> str | None:
    """Its digest. One that the taught model was built on is known to open, and is not loaded again."""
    base = model_digest(configured)
    if configured and not (base and built and base == built.base):
        _load(configured)
    return base


def _needs_model(revision: Revision, configured: str | None, stream: StreamFormat) -> bool:
    if any(entry.label != NO_GESTURE for entry in revision.examples):
        return True
    return not revision.is_blank and bool(_open(configured, stream).model)


def _withdrawn(choice: ModelChoice, why: str) -> ModelChoice:
    return replace(choice, model=None, outdated=why, problem=f"its model must be built again, since {why}")


def _why_old(built: BuiltFrom, base: str | None, folder: Path) -> str | None:
    if built.base != base:
        return "the model in the settings has changed"
    if built.builder != BUILDER_VERSION:
        return "another release built the taught model"
    if any(taught.example_bytes(folder, name) != size for name, size in built.left_out.items()):
        return "an example that was left out has changed"
    return None


def _is_due(room: RoomLearning | None) -> bool:
    return bool(room and room.overdue_s is not None and room.overdue_s >= 0)


def _room_learning(folder: Path) -> RoomLearning | None:
    stamp = file_stamp(folder / taught.ROOM_FILE)
    return _read_room_learning(folder, stamp) if stamp else None


@lru_cache(maxsize=32)
def _read_room_learning(folder: Path, _stamp: FileStamp) -> RoomLearning | None:
    return taught.read_room_learning(folder)
