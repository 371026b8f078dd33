"""The daemon's end of the control socket. It never waits for a client."""

import selectors
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from radard.daemon.control.address import make_socket_folder, socket_name
from radard.daemon.control.protocol import MAX_REQUEST_BYTES, Refusal, Reply, Request, encode_line
from radard.errors import RadardError
from radard.files import take_lock

MAX_CLIENTS = 32
# About fifteen seconds of a sound card's samples.
MAX_BACKLOG_BYTES = 2 << 20
REQUEST_TIMEOUT_S = 10.0
STALL_S = 2.0


class Client:
    """One connection: a request, then a reply or a live stream."""

    def __init__(self, connection: socket.socket, server: "ControlServer") -> None:
        self.closed = False
        self.on_close: Callable[[Client], object] = lambda _: None
        self.spoke_s = time.monotonic()
        self.has_asked = False
        self._socket, self._server = connection, server
        self._received = b""
        self._backlog = bytearray()
        self._finishing = False
        self._took_s = time.monotonic()
        self._events = selectors.EVENT_READ
        connection.setblocking(False)
        server.selector.register(connection, self._events, self._serve)

    @property
    def stalled(self) -> bool:
        """It has stopped reading, as a suspended program does."""
        return bool(self._backlog) and time.monotonic() - self._took_s > STALL_S

    def has_given_up(self, now_s: float) -> bool:
        """It has not sent its request, or does not take its reply."""
        return (self._finishing or not self.has_asked) and now_s - self._took_s > REQUEST_TIMEOUT_S

    def offer(self, reply: Reply) -> None:
        """Send it, unless the client is too far behind."""
        if not self.closed and len(self._backlog) < MAX_BACKLOG_BYTES:
            self._backlog += encode_line(reply)
            self._flush()

    def finish(self, reply: Reply) -> None:
        if self.closed:
            return
        self._backlog += encode_line(reply)
        self._finishing, self._took_s = True, time.monotonic()
        self._flush()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._server.selector.unregister(self._socket)
            self._server.clients.remove(self)
            self._socket.close()
            self._backlog.clear()
            self.on_close(self)

    def _serve(self) -> None:
        self._flush()
        if self.closed:
            return
        try:
            more = self._socket.recv(MAX_REQUEST_BYTES)
        except BlockingIOError:
            return
        except OSError:
            more = b""
        if not more:
            self.close()
            return
        self.spoke_s = time.monotonic()
        if not self.has_asked:
            self._received += more
            if b"\n" in self._received or len(self._received) > MAX_REQUEST_BYTES:
                self.has_asked = True
                self._obey(self._received.partition(b"\n")[0][:MAX_REQUEST_BYTES])

    def _obey(self, line: bytes) -> None:
        try:
            request = msgspec.json.decode(line, type=Request)
        except (ValueError, RecursionError) as error:
            self.finish(Refusal(f"the daemon did not understand the request: {error}"))
            return
        try:
            self._server.handle(request, self)
        except RadardError as error:
            self.finish(Refusal(str(error)))

    def _flush(self) -> None:
        if self.closed:
            return
        try:
            with suppress(BlockingIOError):
                if self._backlog:
                    del self._backlog[: self._socket.send(self._backlog)]
                    self._took_s = time.monotonic()
        except OSError:
            self.close()
            return
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._backlog else 0)
        if self._finishing and not self._backlog:
            self.close()
        elif events != self._events:
            self._events = events
            self._server.selector.modify(self._socket, events, self._serve)


class ControlServer:
    def __init__(
        self, settings_path: Path, selector: selectors.BaseSelector, handle: Callable[[Request, Client], None]
    ) -> None:
        self.selector, self.handle = selector, handle
        self.clients: set[Client] = set()
        self.path = make_socket_folder() / socket_name(settings_path)
        running = f"radard is already running with {settings_path}; see `radard status`, or `radard reload`"
        with ExitStack() as stack:
            stack.enter_context(take_lock(self.path.with_suffix(".lock"), running))
            self.path.unlink(missing_ok=True)
            self._listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            try:
                self._listener.bind(str(self.path))
            except OSError as error:
                raise RadardError(f"cannot make the control socket {self.path}: {error}") from None
            stack.callback(self.path.unlink, missing_ok=True)
            # Nobody can connect before listen(), so the mode is in force from the first client on.
            self.path.chmod(0o660)
            self._listener.listen(MAX_CLIENTS)
            self._listener.setblocking(False)
            selector.register(self._listener, selectors.EVENT_READ, self._accept)
            self._resources = stack.pop_all()

    def drop_idle_clients(self, now_s: float) -> None:
        for client in list(self.clients):
            if client.has_given_up(now_s):
                client.close()

    def close(self) -> None:
        for client in list(self.clients):
            client.close()
        self._resources.close()

    def _accept(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            client = Client(self._listener.accept()[0], self)
            self.clients.add(client)
            if len(self.clients) > MAX_CLIENTS:
                client.finish(Refusal(f"the daemon already has {MAX_CLIENTS} clients; close some"))
