"""radard ui"""

import argparse
import asyncio
import errno
import math
import os
import signal
import socket
from collections.abc import AsyncIterator
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

import radard.progress
from radard.cli.shared import add_live_options
from radard.daemon.settings.loader import choose_sensor, default_settings_path
from radard.errors import RadardError
from radard.learning.teaching.sensor import find_sensors
from radard.tools.page.access import (
    TOKEN_FILE,
    Access,
    is_loopback,
    lasting_token,
    read_token,
    token_of_running_page,
)
from radard.tools.page.server import Server

USUAL_PORT = 8556
# See sd_listen_fds(3).
SYSTEMD_SOCKET_FD = 3
# The service then gives its memory back, and systemd starts it again for the next visitor.
SERVICE_IDLE_S = 600.0


def add_ui_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bind",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="0.0.0.0 lets in other devices that have the token (default 127.0.0.1)",
    )
    parser.add_argument(
        "--port", type=int, default=USUAL_PORT, help=f"0 takes any free one (default {USUAL_PORT})"
    )
    parser.add_argument("--token-file", type=Path, metavar="FILE", help="a token of your own choice")
    parser.add_argument(
        "--name", action="append", default=[], metavar="HOST", help="another name that the page is reached by"
    )
    add_live_options(parser)


def run_ui(args: argparse.Namespace) -> None:
    # The page says when it is working.
    radard.progress.QUIET_S = math.inf
    sensors = find_sensors(args.config, args.sensor)
    first = sensors[choose_sensor(args.sensor or next(iter(sensors)), list(sensors))]
    state_folder = first.folder.parent
    # Fixed now, so that this daemon's token never opens another daemon.
    settings_path = args.config or (
        Path(first.daemon.status().settings_file) if first.daemon else default_settings_path()
    )
    as_service = os.environ.get("LISTEN_PID") == str(os.getpid())
    listener = socket.socket(fileno=SYSTEMD_SOCKET_FD) if as_service else _listen(args.bind, args.port)
    if not listener:
        _point_to_running_page(args, args.token_file or state_folder / TOKEN_FILE)
        return
    with listener:
        address, port = listener.getsockname()[:2]
        token = read_token(args.token_file) if args.token_file else lasting_token(state_folder)
        access = Access(address if as_service else args.bind, port, token, args.name)
        server = Server(settings_path, args.sensor, access)
        if as_service:
            # Its output goes to the journal, which is no place for the token.
            server.app.cleanup_ctx.append(lambda _: _stopping_when_idle(server))
        else:
            _print_address(
                socket.gethostname() if ip_address(address).is_unspecified else args.bind, port, token
            )
            if not is_loopback(address):
                print(
                    "This machine's IP address works too. Nothing is encrypted, so use a network you trust."
                )
            print("Ctrl-C stops it.", flush=True)
        web.run_app(server.app, sock=listener, print=None, access_log=None, shutdown_timeout=2)


def _point_to_running_page(args: argparse.Namespace, token_file: Path) -> None:
    """Asked for more than the default, the user must not think that the running page gives it."""
    plain = is_loopback(args.bind) and not args.name
    if not (token := plain and token_of_running_page(args.bind, args.port, token_file)):
        raise RadardError(
            f"port {args.port} is in use, perhaps by another `radard ui` or by the page's service; try --port"
        )
    _print_address(
        args.bind, args.port, token, f"#{urlencode({'sensor': args.sensor})}" if args.sensor else ""
    )
    print("It is already running, so this terminal can be closed.")


def _print_address(host: str, port: int, token: str, fragment: str = "") -> None:
    host = f"[{host}]" if ":" in host else host
    print(f"The page is at http://{host}:{port}/?{urlencode({'token': token})}{fragment}")


async def _stopping_when_idle(server: Server) -> AsyncIterator[None]:
    async def stop() -> None:
        await server.until_idle(SERVICE_IDLE_S)
        signal.raise_signal(signal.SIGTERM)

    task = asyncio.create_task(stop())
    yield
    task.cancel()


def _listen(host: str, port: int) -> socket.socket | None:
    """None if the port is in use."""
    if not 0 <= port <= 65535:
        raise RadardError(f"there is no port {port}; they run from 0 to 65535")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return None
        cause = str(error.strerror).partition(" (")[0]
        raise RadardError(f"cannot listen on {host}, port {port}: {cause}; see --bind") from None
