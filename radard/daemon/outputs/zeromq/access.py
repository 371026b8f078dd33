"""Who may subscribe. CURVE alone encrypts but admits anyone, so the list needs an authenticator."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from radard.daemon.outputs.zeromq.keys import read_key_pair, read_public_key

log = logging.getLogger(__name__)


class CurveAccess:
    def __init__(self, secret_key_file: Path, allowed_clients: Iterable[Path]) -> None:
        self.keys = read_key_pair(secret_key_file)
        self.allowed = frozenset(map(read_public_key, allowed_clients))

    def widen_to(self, other: "CurveAccess") -> bool:
        """Admit the other's clients too, if that is all that differs."""
        widens = other.keys == self.keys and other.allowed >= self.allowed
        if widens:
            self.allowed = other.allowed
        return widens

    def callback(self, _domain: str, client_key: bytes) -> bool:
        """The authenticator's question."""
        if client_key not in self.allowed:
            log.warning("refused a subscriber whose public key is not in allowed_clients")
        return client_key in self.allowed

    @contextmanager
    def guarding(self, socket: "zmq.Socket[bytes]") -> Iterator[None]:
        # The library's own log would have a line for every attempt.
        silent = logging.Logger("zmq.auth", logging.CRITICAL)
        authenticator = ThreadAuthenticator(socket.context, log=silent)
        authenticator.configure_curve_callback("*", self)
        authenticator.start()
        try:
            socket.curve_secretkey, socket.curve_publickey = self.keys.secret, self.keys.public
            socket.curve_server = True
            yield
        finally:
            authenticator.stop()
