"""Puts a backup back. Nothing is written until all of it has been read and checked."""

import filecmp
import gzip
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath

import msgspec

from radard.daemon.outputs.history.store import History
from radard.daemon.settings.loader import default_state_folder, read_toml
from radard.daemon.settings.state import keep_files_private, make_private_folder
from radard.daemon.settings.tables import convert
from radard.errors import RadardError
from radard.files import write_atomically
from radard.tools.backup import layout
from radard.tools.backup.layout import NamedFile

MAX_FILES = 200_000
MAX_HEADER_BYTES = 4096
CONFLICTS_NAMED = 5


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A private folder that holds the archive's files. It is in /var/tmp, as /tmp may be in memory."""
    with tempfile.TemporaryDirectory(prefix="radard-", dir=os.environ.get("TMPDIR", "/var/tmp")) as scratch:
        try:
            with gzip.open(path) as stream:
                with tarfile.open(fileobj=stream, mode="r|") as archive:
                    _unpack(archive, Path(scratch), path)
                # The checksum comes last.
                while stream.read(1 << 20):
                    pass
            if not (Path(scratch) / layout.SETTINGS).is_file():
                raise ValueError("it holds no settings")
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError) as error:
            raise RadardError(
                f"{path} is damaged, or is no backup of radard ({error}); nothing was restored"
            ) from None
        yield Path(scratch)


def _unpack(archive: tarfile.TarFile, scratch: Path, path: Path) -> None:
    for number, member in enumerate(archive):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
            raise RadardError(
                f"{path} points outside its own folders, with {member.name!r}; nothing was restored"
            )
        if number > MAX_FILES or member.size > shutil.disk_usage(scratch).free / 2:
            raise RadardError(
                f"{path} holds over {MAX_FILES} files, or more than {scratch.parent} has room for"
            )
        if source := archive.extractfile(member):
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            with (scratch / name).open("wb") as file:
                shutil.copyfileobj(source, file)
            (scratch / name).chmod(0o600 | member.mode & 0o100)
    header = scratch / layout.HEADER
    if not header.is_file() or header.stat().st_size > MAX_HEADER_BYTES:
        raise ValueError(f"it has no {layout.HEADER}")
    if msgspec.json.decode(header.read_bytes(), type=layout.BackupHeader).version > layout.FORMAT_VERSION:
        raise RadardError(f"a newer radard wrote {path}; upgrade radard")


class Restoration:
    def __init__(self, source: Path, settings_path: Path) -> None:
        """`source` is an unpacked backup."""
        self._source, self._settings_path = source, settings_path
        if layout.is_for_service(settings_path) and not settings_path.parent.is_dir():
            raise RadardError("the service is not installed; run `sudo scripts/install` first")
        content = read_toml(source / layout.SETTINGS)
        service = convert(content, _StatePlace, settings_path.parent).service
        self._state_folder = service.state_folder or default_state_folder(settings_path)
        self._owns_state_folder = not service.state_folder
        places = layout.named_files(content, settings_path) | {layout.SETTINGS: NamedFile(settings_path)}
        # The settings come last, so that a daemon never finds them without their files.
        self._files = {source / name: place for name, place in places.items() if (source / name).is_file()}
        self._sensors = {
            each: self._state_folder / each.name for each in sorted(source.glob(f"{layout.SENSORS}/*/"))
        }
        known = {
            *self._files,
            *(source / name for name in (layout.HEADER, layout.HISTORY, layout.PAGE_TOKEN)),
        }
        for each in source.rglob("*"):
            if each.is_file() and each not in known and not self._sensors.keys() & set(each.parents):
                raise RadardError(
                    f"the backup holds {each.relative_to(source)}, which has no place; nothing was restored"
                )

    def conflicts(self) -> list[Path]:
        """What is there already, and differs."""
        files = [to.path for own, to in self._files.items() if to.path.exists() and not _same(own, to.path)]
        return files + [
            to for own, to in self._sensors.items() if layout.stored_files(to) and not _same(own, to)
        ]

    def carry_out(self, overwrite: bool) -> list[str]:
        """Returns a line for each part."""
        if not overwrite and (conflicts := list(dict.fromkeys(map(str, self.conflicts())))):
            more = f" and {len(conflicts) - CONFLICTS_NAMED} more" if conflicts[CONFLICTS_NAMED:] else ""
            raise RadardError(
                f"nothing was restored: it would replace {', '.join(conflicts[:CONFLICTS_NAMED])}{more};"
                " --force does that"
            )
        lines = list(self._restore_state())
        os.umask(0o077)
        for own, place in self._files.items():
            if not (place.path.exists() and _same(own, place.path)):
                self._restore_file(own, place)
            lines.append(str(place.path))
        return list(dict.fromkeys(lines))

    def _restore_state(self) -> Iterator[str]:
        state = self._state_folder
        if self._owns_state_folder or not state.exists():
            make_private_folder(state)
        keep_files_private(state)
        for own, folder in self._sensors.items():
            if not _same(own, folder):
                yield from self._restore_sensor(own, folder)
            yield str(folder)
        if (history := History(self._source)).path.exists():
            yield f"the history, with {history.copy_into(History(state))} entries added"
            _give_to_owner(state, *state.glob(f"{layout.HISTORY}*"))
        # A page that runs here has already handed out its own.
        if (token := self._source / layout.PAGE_TOKEN).exists() and not (state / token.name).exists():
            _give_to_owner(state, shutil.copyfile(token, state / token.name))

    def _restore_sensor(self, own: Path, folder: Path) -> Iterator[str]:
        """The whole folder is swapped, so that two teachings never mix."""
        state = self._state_folder
        new = state / f".restoring-{os.urandom(4).hex()}" / folder.name
        try:
            for name, path in layout.stored_files(own).items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                with write_atomically(new / name) as file, path.open("rb") as content:
                    shutil.copyfileobj(content, file)
            new.mkdir(parents=True, exist_ok=True)
            _give_to_owner(state, new, *new.rglob("*"))
            if layout.stored_files(folder):
                aside = state / f"replaced-{datetime.now():%Y%m%dT%H%M%S.%f}"
                aside.mkdir()
                with layout.holding_teaching(folder):
                    folder.rename(aside / folder.name)
                yield f"what {folder} held before is now in {aside}"
            shutil.rmtree(folder, ignore_errors=True)
            new.rename(folder)
        finally:
            shutil.rmtree(new.parent, ignore_errors=True)

    def _restore_file(self, own: Path, place: NamedFile) -> None:
        """The service reads its files through the group of its settings' folder."""
        shared = layout.is_for_service(self._settings_path) and not place.is_credential
        path = place.path.resolve()
        missing = [each for each in reversed(path.parents) if not each.exists()]
        for folder in missing:
            folder.mkdir()
        with write_atomically(path, overwrite=True) as file, own.open("rb") as content:
            shutil.copyfileobj(content, file)
        path.chmod(own.stat().st_mode)
        for each in (*missing, path) if shared else ():
            os.chown(each, -1, self._settings_path.parent.stat().st_gid)
            each.chmod(0o750 if each.stat().st_mode & 0o100 else 0o640)


class _Service(msgspec.Struct):
    state_folder: Path | None = None


class _StatePlace(msgspec.Struct):
    service: _Service = msgspec.field(default_factory=_Service)


def _same(one: Path, other: Path) -> bool:
    if one.is_file():
        return other.is_file() and filecmp.cmp(one, other, shallow=False)
    own, others = layout.stored_files(one), layout.stored_files(other)
    return own.keys() == others.keys() and all(_same(own[name], others[name]) for name in own)


def _give_to_owner(state_folder: Path, *paths: Path) -> None:
    """What root restores must belong to the daemon's user."""
    facts = state_folder.stat()
    for path in paths if os.geteuid() == 0 else ():
        os.chown(path, facts.st_uid, facts.st_gid)
