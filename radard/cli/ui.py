"""radard ui"""

import argparse
import errno
import re
import socket
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlencode

from aiohttp import web

from radard.cli.live_options import add_live_options
from radard.errors import RadardError
from radard.page.access import Access, is_loopback
from radard.page.server import Server
from radard.recordings.utf8 import decode
from radard.settings.loader import choose_sensor
from radard.teaching.pupil import find_pupils

USUAL_PORT = 8556
TOKEN = re.compile(r"[\w.~=+/-]{16,200}", re.ASCII)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--bind",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="0.0.0.0 lets in other devices that have the token (default 127.0.0.1)",
    )
    parser.add_argument(
        "--port", type=int, default=USUAL_PORT, help=f"0 takes any free one (default {USUAL_PORT})"
    )
    parser.add_argument("--token-file", type=Path, metavar="FILE", help="a lasting token, not a new one")
    parser.add_argument(
        "--name", action="append", default=[], metavar="HOST", help="another name that the page is reached by"
    )
    add_live_options(parser)


def run(args: argparse.Namespace) -> None:
    pupils = find_pupils(args.config, args.sensor)
    if args.sensor:
        choose_sensor(args.sensor, list(pupils))
    token = _read_token(args.token_file) if args.token_file else None
    with _listen(args.bind, args.port) as listener:
        address, port = listener.getsockname()[:2]
        access = Access(args.bind, port, token, args.name)
        server = Server(args.config, args.sensor, access)
        host = socket.gethostname() if ip_address(address).is_unspecified else args.bind
        query = f"?{urlencode({'token': access.token})}" if access.token else ""
        print(f"The page is at http://{f'[{host}]' if ':' in host else host}:{port}/{query}")
        if not is_loopback(address):
            print("This machine's IP address works too. Nothing is encrypted, so use a network you trust.")
        print("Ctrl-C stops it.", flush=True)
        web.run_app(server.app, sock=listener, print=None, access_log=None, shutdown_timeout=2)


def _read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = decode(file.read(1000)).strip()
    if not TOKEN.fullmatch(token):
        raise RadardError(f"{path} must hold one token of 16 to 200 letters and digits")
    return token


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise RadardError(f"there is no port {port}; they run from 0 to 65535")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RadardError(f"port {port} is in use, perhaps by another `radard ui`; try --port") from None
        cause = str(error.strerror).partition(" (")[0]
        raise RadardError(f"cannot listen on {host}, port {port}: {cause}; see --bind") from None
