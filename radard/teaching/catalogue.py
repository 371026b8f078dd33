"""Which example recordings count, and as what. Recordings never change, so every change can be undone."""

import os
import stat
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from radard.classify.model import Model
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.lock import take_lock
from radard.recordings.reader import open_recording
from radard.recordings.sigmf import META_SUFFIX

FORMAT_VERSION = 1
CATALOGUE_FILE = "teaching.json"
EXAMPLES_FOLDER = "examples"
UNDO_STEPS = 30
LOCK_WAIT_S = 60.0


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    recording: str
    label: str
    # The clip that it corrects.
    clip: str | None = None


class Revision(msgspec.Struct, frozen=True):
    # What was done, in words.
    change: str = ""
    examples: tuple[Entry, ...] = ()
    # New names for gestures of the configured model; None where one is forgotten.
    renamed: dict[str, str | None] = {}

    @property
    def is_blank(self) -> bool:
        return not self.examples and not self.renamed

    def base_names(self, base: Model | None) -> dict[str, str]:
        names = {label: self.renamed.get(label, label) for label in (base.labels if base else ())}
        return {label: name for label, name in names.items() if name is not None}

    def gestures(self, base: Model | None) -> list[str]:
        taught = {entry.label for entry in self.examples} - {NO_GESTURE}
        return sorted(taught.union(self.base_names(base).values()))

    def relabelled(self, names: Mapping[str, str | None], base: Model | None) -> "Revision":
        """A gesture whose new name is None is forgotten."""
        examples = tuple(
            msgspec.structs.replace(entry, label=label)
            for entry in self.examples
            if (label := names.get(entry.label, entry.label))
        )
        renamed = {label: names[name] for label, name in self.base_names(base).items() if name in names}
        return Revision(self.change, examples, self.renamed | renamed)

    def fingerprint(self, configured_model: str | None) -> bytes:
        """Kept in the taught model, to show what it was built from."""
        return b"%08x" % zlib.crc32(msgspec.json.encode((self.examples, self.renamed, configured_model)))


class Catalogue(msgspec.Struct, frozen=True):
    version: int
    current: Revision
    # The newest last.
    earlier: tuple[Revision, ...] = ()

    def advanced(self, revision: Revision) -> "Catalogue":
        return Catalogue(FORMAT_VERSION, revision, (*self.earlier, self.current)[-UNDO_STEPS:])

    def undone(self) -> "Catalogue":
        if not self.earlier:
            raise RadardError("there is no change left to undo")
        return Catalogue(FORMAT_VERSION, self.earlier[-1], self.earlier[:-1])


class _Version(msgspec.Struct):
    version: int


def read_catalogue(folder: Path) -> Catalogue:
    path = folder / CATALOGUE_FILE
    if not path.exists():
        return Catalogue(FORMAT_VERSION, Revision("", tuple(_as_recorded(folder / EXAMPLES_FOLDER))))
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Version).version > FORMAT_VERSION:
            raise RadardError(f"a newer radard wrote {path}; upgrade radard")
        return msgspec.json.decode(content, type=Catalogue)
    except (ValueError, RecursionError) as error:
        raise RadardError(
            f"{path} is damaged ({error}); remove it and run `radard gestures rebuild`,"
            " which takes every example as it was first taught"
        ) from None


def _as_recorded(examples_folder: Path) -> Iterator[Entry]:
    for path in sorted(examples_folder.glob(f"*{META_SUFFIX}")):
        if label := next((mark.label for mark in open_recording(path).annotations if mark.label), None):
            yield Entry(path.stem, label)


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """One client at a time changes a sensor's folder; the others wait their turn."""
    _share_with_group(folder)
    (folder / EXAMPLES_FOLDER).mkdir(parents=True, exist_ok=True)
    deadline_s = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            lock = take_lock(folder / "teaching.lock", "someone else is changing the gestures; try again")
            break
        except RadardError:
            if time.monotonic() > deadline_s:
                raise
            time.sleep(0.05)
    with lock:
        yield


def _share_with_group(folder: Path) -> None:
    """In the service's folder, the daemon and other members need our files, whatever our umask says."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if nearest.stat().st_mode & stat.S_ISGID:
        os.umask(os.umask(0o007) & ~stat.S_IRWXG)
