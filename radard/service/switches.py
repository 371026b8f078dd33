"""What commands have switched on a sensor. It is kept on disk, so that a restart does not undo a pause."""

from pathlib import Path

import msgspec

from radard.files import write_atomically

FILE_NAME = "switches.json"


class Switches(msgspec.Struct, frozen=True):
    version: int = 1
    paused: bool = False
    # None leaves it to the settings.
    keep_clips: bool | None = None


def load_switches(folder: Path) -> Switches:
    try:
        return msgspec.json.decode((folder / FILE_NAME).read_bytes(), type=Switches)
    except (OSError, msgspec.DecodeError):
        return Switches()


def save_switches(folder: Path, switches: Switches) -> None:
    if switches == Switches():
        # Removing works on a full disk too, so a resumed sensor stays resumed.
        (folder / FILE_NAME).unlink(missing_ok=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    with write_atomically(folder / FILE_NAME, overwrite=True) as file:
        file.write(msgspec.json.encode(switches))
