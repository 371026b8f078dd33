"""Receiving a daemon's messages in Python."""

import math
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from socket import socketpair
from typing import Self

import zmq

from radard.daemon.outputs.messages import DialMessage, Message, StatusMessage, decode_message, steady_now_s
from radard.daemon.outputs.zeromq.settings import DEFAULT_ADDRESS
from radard.errors import RadardError

DEFAULT_MAX_AGE_S = 2.0
MAX_WAITING = 10_000
STATUS_PREFIX = "status/"
# How fast two machines' clocks may drift apart.
DRIFT = 0.001
# A delay that stays this steady for this long is no backlog: one of the clocks has stood still.
STEADY_WITHIN_S = 0.5
STEADY_FOR_S = 3.0


class TransitClock:
    """How long a message was on its way, beyond the quickest one. The two clocks need not agree."""

    def __init__(self) -> None:
        self._run = ""
        # Our clock less the daemon's: the least that was seen, and what is seen lately. Each with its time.
        self._least_s = self._least_at_s = self._lately_s = self._lately_since_s = 0.0

    def delay_s(self, message: Message, now_s: float) -> float:
        if message.uptime_s is None:
            return 0.0
        offset_s = now_s - message.uptime_s
        if message.run != self._run or abs(offset_s - self._lately_s) > STEADY_WITHIN_S:
            self._lately_s, self._lately_since_s = offset_s, now_s
        least_s = self._least_s + DRIFT * (now_s - self._least_at_s)
        if message.run != self._run or now_s - self._lately_since_s > STEADY_FOR_S:
            least_s, self._lately_since_s = offset_s, now_s
        self._run, self._least_s, self._least_at_s = message.run, min(least_s, offset_s), now_s
        return offset_s - self._least_s


class _Receiver(threading.Thread):
    """Takes messages as they come, whatever the program is doing, so that each one's age is known."""

    def __init__(self, socket: "zmq.Socket[bytes]", topics: tuple[str, ...]) -> None:
        super().__init__(name="radard subscription", daemon=True)
        # Each with the time at which it was sent.
        self.waiting: deque[tuple[Message | RadardError, float]] = deque(maxlen=MAX_WAITING)
        self.changed = threading.Condition()
        self.closed = False
        self._socket, self._topics, self._clock = socket, topics, TransitClock()
        self._stop_reader, self._stop_writer = socketpair()

    def run(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._stop_reader.fileno(), zmq.POLLIN)
        try:
            while self._stop_reader.fileno() not in dict(poller.poll()):
                self._take(self._socket.recv_multipart())
        except zmq.ContextTerminated:
            pass
        finally:
            self._socket.close()
            self._stop_reader.close()
            with self.changed:
                self.closed = True
                self.changed.notify_all()

    def close(self) -> None:
        with self._stop_writer, suppress(ConnectionError):
            self._stop_writer.send(b"\0")
        if threading.current_thread() is not self:
            self.join()

    def _take(self, frames: list[bytes]) -> None:
        topic, sent_s = frames[0].decode(errors="replace"), steady_now_s()
        item: Message | RadardError | None
        try:
            if item := decode_message(topic, frames[-1]):
                sent_s -= self._clock.delay_s(item, sent_s)
        except (ValueError, RecursionError) as error:
            item = RadardError(f"the publisher at this address is not radard: {error}")
        if item and topic.startswith(self._topics):
            with self.changed:
                self.waiting.append((item, sent_s))
                self.changed.notify()


class Subscription:
    """Iterate over it, or call `receive`. It connects in the background, and again after a restart."""

    def __init__(self, socket: "zmq.Socket[bytes]", topics: tuple[str, ...], max_age_s: float) -> None:
        # How many messages were too old to hand over.
        self.dropped = 0
        # When the last one that was handed over gets too old, on the clock of `steady_now_s`.
        self.expires_s = math.inf
        self._max_age_s = max_age_s
        self._receiver = _Receiver(socket, topics)
        self._receiver.start()
        self._close = weakref.finalize(self, self._receiver.close)
        # Or the exit of a forked child would end its parent's subscription.
        self._close.atexit = False

    def receive(self, timeout_s: float = math.inf) -> Message | None:
        """The next message that is not too old, or None if none came in time."""
        receiver, deadline_s = self._receiver, steady_now_s() + timeout_s
        while True:
            with receiver.changed:
                left_s = None if math.isinf(timeout_s) else deadline_s - steady_now_s()
                receiver.changed.wait_for(lambda: receiver.waiting or receiver.closed, left_s)
                if not receiver.waiting:
                    return None
                item, sent_s = receiver.waiting.popleft()
            if isinstance(item, RadardError):
                raise item
            # These two report a state, so they are useful even when late.
            lasting = isinstance(item, StatusMessage) or (
                isinstance(item, DialMessage) and item.phase == "stop"
            )
            self.expires_s = math.inf if lasting else sent_s + self._max_age_s
            if steady_now_s() <= self.expires_s:
                return item
            self.dropped += 1

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def subscribe(
    address: str = DEFAULT_ADDRESS,
    topics: str | Iterable[str] = "gesture/",
    *,
    max_age_s: float = DEFAULT_MAX_AGE_S,
    server_key_file: Path | str | None = None,
    secret_key_file: Path | str | None = None,
) -> Subscription:
    """Topics are prefixes, such as "gesture/desk/" or "status/". The key files are for CURVE.

    A gesture that has waited for longer than `max_age_s` is dropped; `math.inf` keeps every one.
    """
    if not max_age_s > 0:
        raise RadardError(f"the greatest age must be over 0 seconds, not {max_age_s:g}; inf keeps everything")
    if bool(server_key_file) != bool(secret_key_file):
        raise RadardError("CURVE needs both the daemon's public key file and this client's secret key file")
    options: dict[int, int | bytes] = {zmq.LINGER: 0, zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 10}
    if server_key_file and secret_key_file:
        from radard.daemon.outputs.zeromq.keys import read_key_pair, read_public_key

        keys = read_key_pair(Path(secret_key_file))
        options[zmq.CURVE_SERVERKEY] = read_public_key(Path(server_key_file))
        options |= {zmq.CURVE_PUBLICKEY: keys.public, zmq.CURVE_SECRETKEY: keys.secret}
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
    socket.ipv6 = "[" in address
    for option, value in options.items():
        socket.set(option, value)
    wanted = (topics,) if isinstance(topics, str) else tuple(topics)
    for topic in wanted:
        socket.subscribe(topic)
    if not STATUS_PREFIX.startswith(wanted):
        # The status comes every second, and so measures how long messages take.
        socket.subscribe(STATUS_PREFIX)
    try:
        socket.connect(address)
    except zmq.ZMQError:
        socket.close()
        raise RadardError(f"{address!r} is not an address like {DEFAULT_ADDRESS}") from None
    return Subscription(socket, wanted, max_age_s)
