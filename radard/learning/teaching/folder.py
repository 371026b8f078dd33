"""Changes to a sensor's folder: one client at a time, private, and whole even after a kill."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO

import msgspec

from radard.daemon.settings import taught
from radard.daemon.settings.sensor import TAUGHT_MODEL
from radard.daemon.settings.state import make_private_folder
from radard.daemon.settings.taught import (
    BACKUP_FILE,
    CATALOGUE_FILE,
    EXAMPLES_FOLDER,
    Catalogue,
    CatalogueEntry,
    Revision,
)
from radard.errors import RadardError
from radard.files import take_lock, write_atomically
from radard.recordings.reader import open_recording
from radard.recordings.sigmf import META_SUFFIX

LESSON_FOLDER = "lesson"
# The daemon holds the lock while it builds a model, which a small computer does slowly.
LOCK_WAIT_S = 300.0


@contextmanager
def changing(folder: Path, part: str | None = None) -> Iterator[Path]:
    """The sensor's teaching or, with `part`, a subfolder that has a lock of its own. Yields that folder."""
    make_private_folder(folder)
    own = folder / (part or EXAMPLES_FOLDER)
    own.mkdir(exist_ok=True)
    with _wait_for_lock(folder / f"{part or 'teaching'}.lock"):
        # With the lock in hand, these can only be what a killed writer left.
        names = () if part else (CATALOGUE_FILE, BACKUP_FILE, TAUGHT_MODEL, taught.ROOM_FILE)
        for path in [*own.glob(".*.partial"), *(p for name in names for p in folder.glob(f".*{name}.*"))]:
            path.unlink(missing_ok=True)
        yield own if part else folder


def write_json(path: Path, content: object) -> None:
    with write_atomically(path, overwrite=True) as file:
        file.write(msgspec.json.encode(content))


def back_up(folder: Path, catalogue: Catalogue) -> None:
    """No backup is better than an old one, which would bring forgotten gestures back."""
    try:
        write_json(folder / BACKUP_FILE, catalogue)
    except OSError:
        (folder / BACKUP_FILE).unlink(missing_ok=True)


def catalogue_of_examples(folder: Path) -> Catalogue:
    """For when the catalogue is lost: every example that opens, as it was first taught."""
    entries = []
    for path in sorted((folder / EXAMPLES_FOLDER).glob(f"*{META_SUFFIX}")):
        with suppress(RadardError, OSError, StopIteration):
            entries.append(
                CatalogueEntry(path.stem, next(m.label for m in open_recording(path).annotations if m.label))
            )
    return Catalogue(current=Revision("", tuple(entries)))


def remove_unused_room_examples(folder: Path, catalogue: Catalogue) -> None:
    """Those that neither undo nor redo can reach. The user's own examples are never removed."""
    revisions = (catalogue.current, *catalogue.earlier, *catalogue.later)
    used = {entry.recording for revision in revisions for entry in revision.examples}
    for path in (folder / EXAMPLES_FOLDER).glob(f"*{taught.ROOM_SUFFIX}.sigmf-*"):
        if path.stem not in used:
            path.unlink(missing_ok=True)


def fresh_names(suffix: str = "") -> Iterator[str]:
    """Names for recordings, in order of time. A gesture's name is never part of a path."""
    prefix = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{os.urandom(3).hex()}"
    return (f"{prefix}-{number:03}{suffix}" for number in count(1))


def _wait_for_lock(path: Path) -> BinaryIO:
    deadline_s = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            return take_lock(path, "someone else is changing the gestures; try again")
        except RadardError:
            if time.monotonic() > deadline_s:
                raise
            time.sleep(0.05)
