"""radard backup and restore"""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from radard.cli.shared import DEFAULT_PLACES, add_config_option
from radard.daemon.control.client import NotRunningError, find_daemon
from radard.daemon.settings import load_settings
from radard.errors import RadardError
from radard.tools.backup.restore import Restoration, unpacked
from radard.tools.backup.save import back_up


def add_backup_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the archive to write, such as radard.tar.gz")
    add_config_option(parser, f"the running daemon's, or else {DEFAULT_PLACES}")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")


def run_backup(args: argparse.Namespace) -> None:
    try:
        report = find_daemon(args.config).status()
        settings = load_settings(Path(report.settings_file))
        state_folder = Path(report.state_folder)
    except NotRunningError:
        settings = load_settings(args.config)
        state_folder = settings.state_folder
    try:
        lines = back_up(settings, state_folder, args.file, args.force)
    except PermissionError as error:
        raise RadardError(
            f"{error.filename}: {error.strerror}; no backup was written, so try again with sudo"
        ) from None
    print(f"Saved in {args.file}, which holds your secrets and which only you can read:")
    _print(lines)


def add_restore_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an archive that `radard backup` wrote")
    parser.add_argument(
        "-c",
        "--config",
        type=Path,
        required=True,
        metavar="FILE",
        help="where the settings go; the service's is /etc/radard/radard.toml",
    )
    parser.add_argument("--force", action="store_true", help="replace what is there and differs")


def run_restore(args: argparse.Namespace) -> None:
    with unpacked(args.file) as source:
        lines = Restoration(source, args.config.absolute()).carry_out(args.force)
    print("Restored:")
    _print(lines)
    with suppress(NotRunningError):
        daemon = find_daemon(args.config)
        try:
            daemon.reload()
        except RadardError as error:
            raise RadardError(f"everything is restored, but the daemon needs a restart: {error}") from None
        print("The daemon is using it now.")


def _print(lines: list[str]) -> None:
    for line in lines:
        print(f"  {line}", file=sys.stderr if line.startswith("warning") else sys.stdout)
