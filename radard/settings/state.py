"""The state folder: who may read it, and which folder in it belongs to which sensor."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Make or close the folder, and set the umask for what follows: clips show when someone was there.

    Under a set-group-id folder, such as the service's, the group shares everything.
    """
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    closed = stat.S_IRWXO if nearest.stat().st_mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG
    os.umask(closed)
    folder.mkdir(parents=True, exist_ok=True)
    if (mode := stat.S_IMODE(folder.stat().st_mode)) & closed:
        # Only its owner can, who will at the next use.
        with suppress(PermissionError):
            folder.chmod(mode & ~closed)
