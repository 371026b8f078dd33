"""Who may use the page. Other web sites may not, even though the user's browser can reach it."""

import secrets
import socket
from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

TOKEN_COOKIE_S = 365 * 24 * 3600
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)


class Access:
    def __init__(self, bind: str, port: int, token: str | None = None, names: Iterable[str] = ()) -> None:
        """A token is made up where one is needed and none is given."""
        names = {name.lower() for name in names}
        self._local = is_loopback(bind)
        # A name for a loopback address means a proxy in front, and so users from elsewhere.
        self.token = token or (None if self._local and not names else secrets.token_urlsafe(18))
        machine = socket.gethostname().lower()
        self._names = names if self._local else {*names, bind.lower(), machine, f"{machine}.local"}
        # Cookies do not tell ports apart.
        self._cookie = f"radard-{port}"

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
        if self.token and self._is_token(request.query.get("token")):
            # Out of the address bar, where it would be seen and shared.
            response = web.Response(status=303, headers={"Location": "/"})
            response.set_cookie(
                self._cookie, self.token, max_age=TOKEN_COOKIE_S, httponly=True, samesite="Lax"
            )
            return response
        if self.token and not self._is_token(request.cookies.get(self._cookie)):
            raise web.HTTPForbidden(text="Open the address that `radard ui` printed, with its token.")
        return await handler(request)

    def _is_token(self, given: str | None) -> bool:
        return bool(given and self.token and given.isascii() and secrets.compare_digest(given, self.token))


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
