"""The state folder: who may read it, and which folder in it belongs to which sensor."""

import os
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import msgspec

from radard.daemon.settings.sensor import CLIPS_FOLDER, TAUGHT_MODEL, SensorSettings
from radard.errors import RadardError
from radard.files import write_atomically

PAUSE_FILE = "paused"
SWITCHES_FILE = "switches.json"
STATE_NAMES = (TAUGHT_MODEL, "teaching.json", "examples", CLIPS_FOLDER, PAUSE_FILE, SWITCHES_FILE)
# Which device each folder was last used for. No sensor's name starts with a dot.
OWNERS_FILE = ".sensors.json"
# The drivers' keys that tell one device from another.
DEVICE_KEYS = ("device", "channels", "path")


def keep_files_private(folder: Path) -> int:
    """Set the umask for what is written under this folder, and return it. Clips show when someone was there.

    Under a set-group-id folder, such as the service's, the group shares everything.
    """
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    closed = stat.S_IRWXO if nearest.stat().st_mode & stat.S_ISGID else stat.S_IRWXO | stat.S_IRWXG
    os.umask(closed)
    return closed


def make_private_folder(folder: Path) -> None:
    """Make it, or close it if it is open, and set the umask for what follows."""
    closed = keep_files_private(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if (mode := stat.S_IMODE(folder.stat().st_mode)) & closed:
        # Only the folder's owner may change its mode, and the owner's next run does.
        with suppress(PermissionError):
            folder.chmod(mode & ~closed)


class _Owner(msgspec.Struct, frozen=True):
    settings_file: str
    device: str


def follow_renames(
    settings_file: Path, state_folder: Path, sensors: tuple[SensorSettings, ...]
) -> tuple[SensorSettings, ...]:
    """Give a sensor that has nothing stored the folder of its former name, where that is certain."""
    new = [each for each in sensors if not _holds_state(each.folder)]
    unused = unused_folders(settings_file, state_folder, sensors) if new else ()
    owners = _read_owners(state_folder) if unused else {}

    def same_name(sensor: SensorSettings, folder: Path) -> bool:
        return unicodedata.normalize("NFC", folder.name).casefold() == sensor.name.casefold()

    def same_device(sensor: SensorSettings, folder: Path) -> bool:
        return folder.name in owners and owners[folder.name].device == _device(sensor)

    former: dict[str, Path] = {}
    for fits in (same_name, same_device):
        pairs = [
            (sensor.name, folder)
            for sensor, folder in product(new, unused)
            if sensor.name not in former and folder not in former.values() and fits(sensor, folder)
        ]
        uses = Counter(chain.from_iterable(pairs))
        former |= {name: folder for name, folder in pairs if uses[name] == uses[folder] == 1}
    return tuple(replace(each, folder=former.get(each.name, each.folder)) for each in sensors)


def claim_folders(
    settings_file: Path, state_folder: Path, sensors: tuple[SensorSettings, ...]
) -> tuple[SensorSettings, ...]:
    """For the daemon: name each folder after its sensor, close it to others, and note whose it is.

    A folder is made now, as a full disk would not allow that later. What fails is left as it was.
    """
    claimed = []
    for sensor in sensors:
        with suppress(OSError):
            if sensor.folder.name != sensor.name:
                sensor = replace(sensor, folder=sensor.folder.rename(state_folder / sensor.name))
        with suppress(OSError):
            make_private_folder(sensor.folder)
        claimed.append(sensor)
    known = _read_owners(state_folder)
    owners = {name: owner for name, owner in known.items() if _holds_state(state_folder / name)}
    owners |= {each.folder.name: _Owner(str(settings_file.resolve()), _device(each)) for each in claimed}
    if owners != known:
        with (
            suppress(OSError, RadardError),
            write_atomically(state_folder / OWNERS_FILE, overwrite=True) as file,
        ):
            file.write(msgspec.json.encode(owners))
    return tuple(claimed)


def unused_folders(
    settings_file: Path, state_folder: Path, sensors: Iterable[SensorSettings]
) -> tuple[Path, ...]:
    """Those that hold something, and belong neither to these sensors nor to another settings file."""
    try:
        others = set(state_folder.iterdir()) - {each.folder for each in sensors}
    except OSError:
        return ()
    folders = sorted(filter(_holds_state, others))
    owners = _read_owners(state_folder) if folders else {}

    def is_anothers(folder: Path) -> bool:
        file = owners[folder.name].settings_file if folder.name in owners else ""
        return os.path.exists(file) and file != str(settings_file.resolve())  # noqa: PTH110

    return tuple(folder for folder in folders if not is_anothers(folder))


def describe_unused(folder: Path | str) -> str:
    return (
        f"no sensor uses {folder}, which holds teaching, clips or a pause;"
        " remove it, or stop radard and give it a sensor's name with `mv -T`"
    )


def _holds_state(folder: Path) -> bool:
    # Unlike Path.exists, this takes a folder that is closed to us for an empty one.
    return any(os.path.exists(folder / name) for name in STATE_NAMES)  # noqa: PTH110


def _device(sensor: SensorSettings) -> str:
    keys = (getattr(sensor.driver_settings, key, None) for key in DEVICE_KEYS)
    return " ".join(str(each) for each in (sensor.common.driver, *keys) if each)


def _read_owners(state_folder: Path) -> dict[str, _Owner]:
    try:
        return msgspec.json.decode((state_folder / OWNERS_FILE).read_bytes(), type=dict[str, _Owner])
    except (OSError, ValueError, RecursionError):
        return {}
