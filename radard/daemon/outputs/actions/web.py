"""An action that calls a URL. It uses no proxy and follows no redirect, so a token goes to one host only."""

import http.client
import socket
import ssl
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from urllib.parse import quote, unquote_to_bytes, urlsplit

import msgspec

from radard import __version__
from radard.daemon.outputs.actions.events import Facts
from radard.daemon.outputs.actions.settings import HEADER, PLACEHOLDER, ActionSettings
from radard.daemon.outputs.secrets import credential_path, read_secret, tls_context
from radard.errors import RadardError

URL_PUNCTUATION = "!#$%&'()*+,/:;=?@[]"
FORM = "application/x-www-form-urlencoded"
_escape_for_url = partial(quote, safe="")


class WebRequest:
    def __init__(self, action: ActionSettings) -> None:
        self._action = action
        self._url = urlsplit(action.url or "")

    def check(self) -> None:
        if self._action.ca_file:
            _ = self._tls
        # Last, since outside the service its credential is not to be had.
        self._headers()

    def perform(self, facts: Facts, start_by_s: float) -> None:
        """Returns when the server has said yes, or raises RadardError."""
        end_by_s = time.monotonic() + self._action.time_limit_s
        headers = self._headers()
        body = self._body(facts, headers)
        target = (self._url.path or "/") + f"?{self._url.query}" * bool(self._url.query)
        target = quote(_fill(target, facts, _escape_for_url), safe=URL_PUNCTUATION)
        host = self._url.hostname
        try:
            with (
                closing(self._connect(min(start_by_s, end_by_s))) as connection,
                self._cut_off(connection.sock, end_by_s),
            ):
                connection.request(self._action.method or "POST", target, body, headers)
                with connection.getresponse() as response:
                    status = response.status
        except ssl.SSLCertVerificationError as error:
            cause = error.verify_message.rstrip(".")
            raise RadardError(f"{host}'s certificate is not trusted ({cause}); check ca_file") from None
        except (http.client.HTTPException, ssl.SSLError):
            raise RadardError(f"{host} gave no proper answer; check the port, and http or https") from None
        except OSError as error:
            raise RadardError(f"cannot reach {host} ({error.strerror or 'timed out'})") from None
        if status >= 300:
            cure = "; give the address that it redirects to" if status < 400 else ""
            raise RadardError(f"{host} answered {status} {http.client.responses.get(status, '')}{cure}")

    @contextmanager
    def _cut_off(self, link: socket.socket, end_by_s: float) -> Iterator[None]:
        """A socket's own timeout would not end an answer that trickles in."""

        def cut() -> None:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(end_by_s - time.monotonic(), cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if time.monotonic() >= end_by_s:
                raise RadardError(self._action.timed_out) from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._action.ca_file, "ca_file")

    def _connect(self, start_by_s: float) -> http.client.HTTPConnection:
        kind: Callable[..., http.client.HTTPConnection] = http.client.HTTPConnection
        port = http.client.HTTP_PORT
        if self._url.scheme == "https":
            kind, port = partial(http.client.HTTPSConnection, context=self._tls), http.client.HTTPS_PORT
        connection = kind(
            self._url.hostname, self._url.port or port, timeout=max(0.01, start_by_s - time.monotonic())
        )
        try:
            connection.connect()
            # Looking up a name obeys no timeout.
            if time.monotonic() > start_by_s:
                raise TimeoutError
        except OSError:
            connection.close()
            raise
        connection.sock.settimeout(None)
        return connection

    def _headers(self) -> dict[str, str]:
        """The file is read for each request, so a renewed token needs no restart."""
        action, url = self._action, self._url
        headers = {"User-Agent": f"radard/{__version__}"}
        if url.username is not None:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        headers |= action.headers or {}
        path = action.headers_file
        if action.headers_credential:
            path = credential_path(action.headers_credential, "headers_credential", "headers_file")
        for line in read_secret(path, "headers_file").splitlines() if path else ():
            if header := HEADER.fullmatch(line.strip()):
                headers[header[1]] = header[2]
            elif line.strip():
                raise RadardError("each line of the headers' file must be like `Authorization: Bearer 123`")
        return {name.title(): value for name, value in headers.items()}

    def _body(self, facts: Facts, headers: dict[str, str]) -> bytes | None:
        """Sets the Content-Type, unless the user has."""
        if self._action.method == "GET":
            return None
        body: object = self._action.body
        if isinstance(body, str):
            try:
                body = msgspec.json.decode(body, type=dict | list)
            except msgspec.DecodeError:
                kind = headers.setdefault("Content-Type", "text/plain; charset=utf-8")
                return _fill(str(body), facts, _escape_for_url if kind.startswith(FORM) else str).encode()
        headers.setdefault("Content-Type", "application/json")
        return msgspec.json.encode(facts if body is None else _fill_json(body, facts))


def _fill(template: str, facts: Facts, escape: Callable[[str], str] = str) -> str:
    """In one pass, so that a name which looks like a placeholder stays text."""
    return PLACEHOLDER.sub(
        lambda found: "" if (fact := facts[found[1]]) is None else escape(str(fact)), template
    )


def _fill_json(value: object, facts: Facts) -> object:
    if isinstance(value, dict):
        return {_fill(key, facts): _fill_json(each, facts) for key, each in value.items()}
    if isinstance(value, list):
        return [_fill_json(each, facts) for each in value]
    if isinstance(value, str):
        # Alone in its quotes, a number stays a number.
        return facts[whole[1]] if (whole := PLACEHOLDER.fullmatch(value)) else _fill(value, facts)
    return value
