"""Writing and locking files so that a crash or a full disk loses nothing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from radard.errors import RadardError


def take_lock(path: Path, refusal: str) -> BinaryIO:
    """Close the result to let go. The file stays, since removing it would let two holders in."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise RadardError(refusal) from None
    return file


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Call before long work, so that the user hears of a bad output path at once."""
    if path.exists() and not overwrite:
        raise RadardError(f"{path} already exists; choose another name, or replace it with --force")
    if not path.parent.is_dir():
        raise RadardError(f"the folder {path.parent} does not exist; create it first")


@contextmanager
def write_atomically(path: Path | str, *, overwrite: bool = False) -> Iterator[BinaryIO]:
    """`path` appears whole when the block ends, or stays as it was."""
    path = Path(path)
    refuse_existing(path, overwrite)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing(path, overwrite)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
