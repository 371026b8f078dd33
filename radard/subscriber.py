"""Receiving a daemon's messages in Python."""

import math
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

import msgspec
import zmq

from radard.errors import RadardError
from radard.publish.messages import Message, decode_message
from radard.publish.zeromq.settings import DEFAULT_ADDRESS


class Subscription:
    """Iterate over it, or call `receive`. It connects in the background, and again after a restart."""

    def __init__(self, socket: "zmq.Socket[bytes]") -> None:
        self._socket = socket

    def receive(self, timeout_s: float = math.inf) -> Message | None:
        """The next message, or None if none came in time."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            left_s = max(0.0, deadline_s - time.monotonic())
            if not self._socket.poll(None if math.isinf(left_s) else math.ceil(1000 * left_s)):
                return None
            frames = self._socket.recv_multipart()
            try:
                message = decode_message(frames[0].decode(errors="replace"), frames[-1])
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise RadardError(f"the publisher at this address is not radard: {error}") from None
            if message:
                return message

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def subscribe(
    address: str = DEFAULT_ADDRESS,
    topics: str | Iterable[str] = "gesture/",
    *,
    server_key_file: Path | str | None = None,
    secret_key_file: Path | str | None = None,
) -> Subscription:
    """Topics are prefixes, such as "gesture/desk/" or "status/". The key files are for CURVE."""
    if bool(server_key_file) != bool(secret_key_file):
        raise RadardError("CURVE needs both the daemon's public key file and this client's secret key file")
    options: dict[int, int | bytes] = {zmq.LINGER: 0, zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 10}
    if server_key_file and secret_key_file:
        from radard.publish.zeromq.keys import read_key_pair, read_public_key

        keys = read_key_pair(Path(secret_key_file))
        options[zmq.CURVE_SERVERKEY] = read_public_key(Path(server_key_file))
        options |= {zmq.CURVE_PUBLICKEY: keys.public, zmq.CURVE_SECRETKEY: keys.secret}
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    socket.ipv6 = "[" in address
    for option, value in options.items():
        socket.set(option, value)
    for topic in [topics] if isinstance(topics, str) else topics:
        socket.subscribe(topic)
    try:
        socket.connect(address)
    except zmq.ZMQError:
        socket.close()
        raise RadardError(f"{address!r} is not an address like {DEFAULT_ADDRESS}") from None
    return Subscription(socket)
