"""A lock file. The kernel frees it when its holder dies, so none is ever stale."""

import fcntl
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
