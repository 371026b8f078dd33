"""What a sensor's folder says of its teaching. The daemon reads this too; only teaching writes it.

The catalogue says which example recordings count, and as what. It alone is the truth: the taught model
records what it was built from, and is built again whenever that no longer holds.
"""

import zlib
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, Self

import msgspec
from msgspec import structs

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.recognition.model import Model
from radard.stream import StreamFormat

FORMAT_VERSION = 1
CATALOGUE_FILE = "teaching.json"
BACKUP_FILE = "teaching.backup.json"
EXAMPLES_FOLDER = "examples"
ROOM_FILE = "room.json"
# Ends the name of an example that was taken while learning a room.
ROOM_SUFFIX = "-room"
BUILT_FROM_PART = "built-from"
# These drivers know the true value. With the others it is the user's word, which may be corrected later.
KNOWS_CARRIER = frozenset({"sonar", "simulate", "a121", "kld7"})
KNOWS_RATE = KNOWS_CARRIER | {"soundcard"}


class LostCatalogueError(RadardError):
    """Neither the catalogue nor its backup can be read."""


class Origin(Protocol):
    """A sensor's settings, its report or its live stream."""

    @property
    def driver(self) -> str: ...
    @property
    def swap_iq(self) -> bool: ...
    @property
    def swap_receivers(self) -> bool: ...


class Setup(msgspec.Struct, frozen=True):
    """The settings that decide what motion a sensor's samples stand for."""

    driver: str
    swap_iq: bool
    swap_receivers: bool
    # None where it did not come from the settings, and so cannot have been set wrongly.
    sample_rate: float | None = None
    carrier_hz: float | None = None

    @classmethod
    def of(cls, source: Origin, stream: StreamFormat) -> Self:
        rate_hz = None if source.driver in KNOWS_RATE else float(stream.sample_rate_hz)
        carrier_hz = None if source.driver in KNOWS_CARRIER else float(stream.carrier_hz)
        return cls(source.driver, source.swap_iq, source.swap_receivers, rate_hz, carrier_hz)

    @classmethod
    def from_tags(cls, tags: Mapping[str, str]) -> Self | None:
        try:
            return msgspec.convert(dict(tags), cls, strict=False)
        except msgspec.ValidationError:
            return None

    def tags(self) -> dict[str, str]:
        values = {key: value for key, value in structs.asdict(self).items() if value is not None}
        return {key: str(value).lower() if key != "driver" else value for key, value in values.items()}


class CatalogueEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    recording: str
    label: str
    # The clip that it corrects.
    clip: str | None = None

    @property
    def id(self) -> str:
        return short_id(self.recording)

    @property
    def from_room(self) -> bool:
        return self.recording.endswith(ROOM_SUFFIX)


class Revision(msgspec.Struct, frozen=True):
    # What was done, in words.
    change: str = ""
    examples: tuple[CatalogueEntry, ...] = ()
    # New names for gestures of the configured model; None where one is forgotten.
    renamed: dict[str, str | None] = {}
    # A taught gesture's id is its first example. This maps a later example to it, once the first is removed.
    inherited_ids: dict[str, str] = {}

    @property
    def is_blank(self) -> bool:
        return not self.examples and not self.renamed

    def base_names(self, base: Model | None) -> dict[str, str]:
        names = {label: self.renamed.get(label, label) for label in (base.labels if base else ())}
        return {label: name for label, name in names.items() if name is not None}

    def gestures(self, base: Model | None) -> list[str]:
        taught = {entry.label for entry in self.examples} - {NO_GESTURE}
        return sorted(taught.union(self.base_names(base).values()))

    def gesture_ids(self, base: Model | None) -> dict[str, str]:
        """By name. An id stays with its gesture through renaming, undo and reset, and no other gets it."""
        in_model = {name: label for label, name in self.base_names(base).items()}
        ids = self.taught_ids() | in_model
        return {name: ids[name] for name in self.gestures(base)}

    def taught_ids(self) -> dict[str, str]:
        return {name: self.inherited_ids.get(first, first) for name, first in self.first_examples().items()}

    def first_examples(self) -> dict[str, str]:
        return {entry.label: entry.recording for entry in reversed(self.examples)}

    def fingerprint(self, setup: Setup, stream: StreamFormat) -> str:
        """Differs wherever a model would give other gestures for the same motion."""
        return digest((self.examples, self.renamed, setup, stream.receivers, stream.quadrature))


class Catalogue(msgspec.Struct, frozen=True):
    version: int = FORMAT_VERSION
    current: Revision = Revision()
    # What undo and redo lead to, the nearest last.
    earlier: tuple[Revision, ...] = ()
    later: tuple[Revision, ...] = ()
    # The latest settings of each driver, so that corrections still hold after a change to another one.
    setups: dict[str, Setup] = {}
    # For examples that do not say what they were taken under: the settings when they were first met.
    assumed: Setup | None = None

    @property
    def token(self) -> str:
        """Changes with every change, undo and redo."""
        return digest((self.current, self.earlier[-1:], self.later[-1:]))

    def under(self, setup: Setup) -> "Catalogue":
        assumed = self.assumed or setup
        return structs.replace(self, setups=self.setups | {setup.driver: setup}, assumed=assumed)


class BuiltFrom(msgspec.Struct, frozen=True, rename={"fingerprint": "meaning"}):
    """A part of every taught model."""

    fingerprint: str
    # Of the configured model's file.
    base: str | None
    builder: int
    # The examples that could not be used, each with the size that its files had.
    left_out: dict[str, int] = {}
    warning: str | None = None


class RoomLearning(msgspec.Struct, frozen=True):
    """The user's word that no gesture is meant for a while, and what came of it."""

    minutes: float
    # UTC, ISO 8601; None once it is over.
    until: str | None = None
    result: str | None = None
    # One of the examples that it saved.
    example: str | None = None

    @property
    def overdue_s(self) -> float | None:
        """Negative while it lasts."""
        return (
            (datetime.now(UTC) - datetime.fromisoformat(self.until)).total_seconds() if self.until else None
        )


class _Version(msgspec.Struct):
    version: int
    current: msgspec.Raw = msgspec.Raw()


def digest(content: object) -> str:
    return f"{zlib.crc32(content if isinstance(content, bytes) else msgspec.json.encode(content)):08x}"


def short_id(name: str) -> str:
    return digest(name.encode())[:7]


def example_bytes(folder: Path, recording: str) -> int:
    paths = (folder / EXAMPLES_FOLDER / f"{recording}.sigmf-{part}" for part in ("meta", "data"))
    return sum(path.stat().st_size for path in paths if path.is_file())


def read_catalogue(folder: Path) -> Catalogue:
    """From the backup, where the file itself is missing or damaged."""
    damaged = False
    for path in (folder / CATALOGUE_FILE, folder / BACKUP_FILE):
        try:
            content = path.read_bytes()
            head = msgspec.json.decode(content, type=_Version)
            if head.version > FORMAT_VERSION:
                raise RadardError(f"a newer radard wrote {path}; upgrade radard")
            if head.current:
                return msgspec.json.decode(content, type=Catalogue)
            damaged = True
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (ValueError, RecursionError):
            damaged = True
    state = "damaged" if damaged else "missing"
    if damaged or any((folder / EXAMPLES_FOLDER).glob("*.sigmf-meta")):
        raise LostCatalogueError(
            f"the list of what was taught, {folder / CATALOGUE_FILE}, is {state};"
            " rebuild it from the examples, or reset to start afresh (`radard gestures rebuild` or `reset`)"
        )
    return Catalogue()


def read_room_learning(folder: Path) -> RoomLearning | None:
    """A damaged file asks for nothing."""
    try:
        room = msgspec.json.decode((folder / ROOM_FILE).read_bytes(), type=RoomLearning)
        _ = room.overdue_s
    except (OSError, ValueError, TypeError, RecursionError):
        return None
    return room
