"""What a backup holds. It is a gzipped tar of plain files:

    backup.json      the format's version
    settings.toml
    files/KEY        each file that the settings name, under its key, such as mqtt.password_file
    history.db
    page-token
    sensors/NAME/    each sensor's folder

No path of the old computer is stored. The settings alone say where each part belongs.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from radard.daemon.outputs.secrets import credential_stores
from radard.daemon.settings.loader import SYSTEM_SETTINGS
from radard.daemon.settings.taught import CATALOGUE_FILE
from radard.errors import RadardError
from radard.learning.teaching.folder import changing

FORMAT_VERSION = 1
HEADER = "backup.json"
SETTINGS = "settings.toml"
FILES = "files"
HISTORY = "history.db"
SENSORS = "sensors"
PAGE_TOKEN = "page-token"


class BackupHeader(msgspec.Struct):
    version: int
    radard: str = ""


class NamedFile(NamedTuple):
    path: Path
    # Only its owner may read a credential, since systemd hands it to the service.
    is_credential: bool = False
    # A model or a program may well be no file.
    optional: bool = False


def is_for_service(settings_path: Path) -> bool:
    return settings_path.parent == SYSTEM_SETTINGS.parent


def named_files(content: dict[str, Any], settings_path: Path) -> dict[str, NamedFile]:
    """By their names in the archive. It reads the bare TOML, whose devices and files need not exist yet."""
    folder, found = settings_path.parent, {}
    for place, key, value in _texts(content, "", ""):
        try:
            path = folder / Path(value).expanduser()
        except RuntimeError:
            continue
        if key.endswith("_credential"):
            if Path(value).name != value or value == "..":
                raise RadardError(f"{place} is a credential's name, and cannot be a path")
            user_store, system_store = credential_stores()
            found[place] = NamedFile(
                (system_store if is_for_service(settings_path) else user_store) / value, True
            )
        elif key.endswith("_file") or key == "allowed_clients":
            found[place] = NamedFile(path)
        elif key == "model":
            found[place] = NamedFile(path, optional=value.isidentifier())
        elif key == "command" and "/" in value and path.is_relative_to(folder) and ".." not in path.parts:
            # The user's own script or sound, kept with the settings.
            found[place] = NamedFile(path, optional=True)
    return {f"{FILES}/{place}": each for place, each in found.items()}


def _texts(value: object, place: str, key: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(value, str):
        yield place.removeprefix("."), key, value
    elif isinstance(value, list):
        for number, each in enumerate(value, 1):
            yield from _texts(each, f"{place}.{number}", key)
    elif isinstance(value, dict) and key not in ("body", "headers"):
        for name, each in value.items():
            yield from _texts(each, f"{place}.{name}", name)


def stored_files(folder: Path) -> dict[str, Path]:
    """Those of a sensor's folder, without its locks and what is being written."""
    paths = (each for each in sorted(folder.rglob("*")) if each.is_file() and each.suffix != ".lock")
    return {str(each.relative_to(folder)): each for each in paths if not each.name.startswith(".")}


def holding_teaching(folder: Path) -> AbstractContextManager[object]:
    """So that a catalogue, its examples and its model belong together."""
    return changing(folder) if (folder / CATALOGUE_FILE).exists() else nullcontext()
