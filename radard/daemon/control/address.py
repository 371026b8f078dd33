"""Where control sockets lie. Each is named after its daemon's settings file."""

import os
import stat
import zlib
from pathlib import Path

from radard.daemon.settings.loader import systemd_folder
from radard.errors import RadardError

SYSTEM_FOLDER = Path("/run/radard")


def socket_name(settings_path: Path) -> str:
    return f"{zlib.crc32(os.fsencode(settings_path.resolve())):08x}.sock"


def user_folder() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    # After `su`, the variable may still name the first user's folder.
    if runtime and _is_mine(Path(runtime)):
        return Path(runtime, "radard")
    return Path(f"/tmp/radard-{os.geteuid()}")


def make_socket_folder() -> Path:
    if folder := systemd_folder("RUNTIME_DIRECTORY"):
        return folder
    folder = user_folder()
    folder.mkdir(0o700, exist_ok=True)
    if not _is_private(folder):
        raise RadardError(f"{folder} is open to other users; remove it, or set XDG_RUNTIME_DIR")
    return folder


def find_sockets(settings_path: Path | None) -> list[Path]:
    """The user's own first. Some may have been left by a daemon that was killed."""
    folders = [user_folder()] if _is_private(user_folder()) else []
    if not service_is_closed_to_us():
        folders.append(_service_folder())
    pattern = socket_name(settings_path) if settings_path else "*.sock"
    return [path for folder in folders for path in sorted(folder.glob(pattern))]


def service_is_closed_to_us() -> bool:
    return _service_folder().is_dir() and not os.access(_service_folder(), os.R_OK | os.X_OK)


def _service_folder() -> Path:
    return systemd_folder("RUNTIME_DIRECTORY") or SYSTEM_FOLDER


def _is_mine(folder: Path) -> bool:
    return os.access(folder, os.W_OK) and folder.stat().st_uid == os.geteuid()


def _is_private(folder: Path) -> bool:
    return _is_mine(folder) and not folder.is_symlink() and not folder.stat().st_mode & stat.S_IWOTH
