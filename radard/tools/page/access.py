"""Who may use the page: whoever has its token. Other users of the machine and other web sites may not."""

import hmac
import re
import secrets
import socket
import stat
import tempfile
from collections.abc import Iterable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from radard.daemon.settings.state import make_private_folder
from radard.errors import RadardError

TOKEN_FILE = "page-token"
TOKEN = re.compile(r"[\w.~=+/-]{16,200}", re.ASCII)
# The same for every installation, so they tell nothing about this one.
PUBLIC_ROUTES = {"index", "static", "picture", "proof"}
# Long enough for systemd to start the page's service on a small board.
PROOF_TIMEOUT_S = 20.0
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "strict-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


def read_token(path: Path) -> str:
    with path.open("rb") as file:
        token = file.read(1000).decode("utf-8-sig", "replace").strip()
    if not TOKEN.fullmatch(token):
        raise RadardError(f"{path} must hold one token of 16 to 200 letters and digits, saved as UTF-8")
    return token


def lasting_token(state_folder: Path) -> str:
    """Readable by those who may use the daemon. One that others could have read or written is replaced."""
    path, token = state_folder / TOKEN_FILE, secrets.token_urlsafe(18)
    # On a full disk the page must still open; its token then lasts for this run.
    with suppress(OSError):
        make_private_folder(state_folder)
        mode = 0o660 if state_folder.stat().st_mode & stat.S_ISGID else 0o600
        with suppress(FileNotFoundError, RadardError):
            if not stat.S_IMODE(path.stat().st_mode) & ~mode:
                return read_token(path)
        with tempfile.TemporaryDirectory(dir=state_folder, prefix=".", suffix=".partial") as private:
            fresh = Path(private, TOKEN_FILE)
            fresh.write_text(f"{token}\n")
            fresh.chmod(mode)
            fresh.replace(path)
    return token


def token_of_running_page(host: str, port: int, token_file: Path) -> str | None:
    """The file's token, if the server on this port knows it too. A stranger there learns nothing."""
    challenge = secrets.token_hex(16)
    with (
        suppress(OSError, HTTPException, RadardError),
        closing(HTTPConnection(host, port, PROOF_TIMEOUT_S)) as connection,
    ):
        connection.request("GET", f"/proof/{challenge}")
        answer = connection.getresponse().read(100)
        # Only now: the request may have started the service, which makes the file.
        token = read_token(token_file)
        if hmac.compare_digest(answer, _proof(token, port, challenge)):
            return token
    return None


class Access:
    def __init__(self, bind: str, port: int, token: str, names: Iterable[str] = ()) -> None:
        names = {name.lower() for name in names}
        self._local, self._port, self._token = is_loopback(bind), port, token
        machine = socket.gethostname().lower()
        self._names = names if self._local else {*names, bind.lower(), machine, f"{machine}.local"}

    def answers_to(self, host_header: str) -> bool:
        """A stranger's name that resolves to this machine would make his page the same origin as ours."""
        try:
            host = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return is_loopback(host) or host in self._names or (not self._local and _is_address(host))

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.answers_to(request.headers.get("Host", "")):
            raise web.HTTPForbidden(text="radard does not answer to this name; allow it with --name.")
        origin = request.headers.get("Origin")
        acts = request.method not in ("GET", "HEAD") or "Upgrade" in request.headers
        if (acts or origin) and origin not in (f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="radard takes requests only from its own page.")
        resource = request.match_info.route.resource
        if not (resource and resource.name in PUBLIC_ROUTES) and not self._has_token(request):
            raise web.HTTPForbidden(
                text="This page is locked. Run `radard ui` on the sensor's computer, and open the whole"
                " address that it prints."
            )
        return await handler(request)

    async def prove(self, request: web.Request) -> web.Response:
        return web.Response(body=_proof(self._token, self._port, request.match_info["challenge"]))

    def _has_token(self, request: web.Request) -> bool:
        """Not in a cookie, which a browser would also send to other users' servers on other ports."""
        bearer = request.headers.get("Authorization", "").partition("Bearer ")[2]
        # A browser cannot add a header to a WebSocket's request.
        given = bearer or request.query.get("token", "")
        return given.isascii() and secrets.compare_digest(given, self._token)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _proof(token: str, port: int, challenge: str) -> bytes:
    return hmac.digest(token.encode(), f"{port} {challenge}".encode(errors="replace"), "sha256")


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
