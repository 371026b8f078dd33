"""Writes a backup. The daemon may run meanwhile."""

import io
import os
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from radard import __version__
from radard.daemon.outputs.history.store import History
from radard.daemon.settings import Settings
from radard.daemon.settings.loader import read_toml
from radard.daemon.settings.state import unused_folders
from radard.files import write_atomically
from radard.tools.backup import layout


def back_up(settings: Settings, state_folder: Path, path: Path, overwrite: bool) -> list[str]:
    """Returns a line for each part."""
    os.umask(0o077)
    with (
        write_atomically(path, overwrite=overwrite) as file,
        # Samples are mostly noise, so a higher level takes several times as long and saves little.
        tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as archive,
    ):
        header = msgspec.json.encode(layout.BackupHeader(layout.FORMAT_VERSION, __version__))
        archive.addfile(_member(layout.HEADER, len(header), time.time()), io.BytesIO(header))
        return [*_add_settings(archive, settings.path), *_add_state(archive, settings, state_folder)]


def _add_settings(archive: tarfile.TarFile, settings_path: Path) -> Iterator[str]:
    _add(archive, layout.SETTINGS, settings_path)
    yield str(settings_path)
    for name, named in layout.named_files(read_toml(settings_path), settings_path).items():
        if named.path.is_file():
            _add(archive, name, named.path)
            yield str(named.path)
        elif not named.optional:
            yield f"warning: {named.path} is missing, so it is not in the backup"


def _add_state(archive: tarfile.TarFile, settings: Settings, state_folder: Path) -> Iterator[str]:
    if (history := History(state_folder)).path.exists():
        with tempfile.TemporaryDirectory() as scratch:
            count = history.copy_into(History(Path(scratch)))
            _add(archive, layout.HISTORY, History(Path(scratch)).path)
        yield f"the history, with {count} entries"
    with suppress(FileNotFoundError):
        _add(archive, layout.PAGE_TOKEN, state_folder / layout.PAGE_TOKEN)
    folders = {each.name: state_folder / each.folder.name for each in settings.sensors}
    unused = {
        each.name: each for each in unused_folders(settings.path, settings.state_folder, settings.sensors)
    }
    for name, folder in (unused | folders).items():
        with suppress(FileNotFoundError):
            # A folder that is closed to us must not pass for an empty one.
            next(folder.iterdir(), None)
        with layout.holding_teaching(folder):
            files = layout.stored_files(folder)
            for inner, path in files.items():
                # A clip may have made room for a newer one.
                with suppress(FileNotFoundError):
                    _add(archive, f"{layout.SENSORS}/{name}/{inner}", path)
        if files:
            yield f"{folder}, with {len(files)} files"


def _add(archive: tarfile.TarFile, name: str, path: Path) -> None:
    with path.open("rb") as file:
        facts = os.fstat(file.fileno())
        archive.addfile(_member(name, facts.st_size, facts.st_mtime, facts.st_mode), file)


def _member(name: str, size: int, mtime: float, mode: int = 0) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mtime, member.mode = size, int(mtime), 0o600 | mode & 0o100
    return member
