"""The ZeroMQ publisher, which one thread owns, for the daemon and for `radard replay --publish`."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self

import zmq

from radard.daemon.outputs.messages import Message, Stamper, State, StatusMessage, WindowMessage, topic_of
from radard.daemon.outputs.output import Output, OutputStatus
from radard.daemon.outputs.zeromq.settings import DEFAULT_ADDRESS, IPC, ZmqSettings
from radard.errors import RadardError
from radard.files import take_lock

if TYPE_CHECKING:
    from radard.daemon.outputs.zeromq.access import CurveAccess

# What a subscriber that has stopped reading can cost. Past these, its messages are dropped.
QUEUE_MESSAGES = 1000
SEND_BUFFER_BYTES = 64 << 10
LINGER_MS = 300
# Subscribers send only their topics and the CURVE handshake.
MAX_INCOMING_BYTES = 1024
MAX_WINDOW_TOPICS = 256
MAX_SUBSCRIPTIONS_PER_TURN = 1000
WINDOW_PREFIX = WindowMessage.kind.encode()


def read_access(settings: ZmqSettings) -> "CurveAccess | None":
    if not settings.secret_key_file:
        return None
    from radard.daemon.outputs.zeromq.access import CurveAccess

    return CurveAccess(settings.secret_key_file, settings.allowed_clients)


class ZmqPublisher(Output):
    def __init__(
        self, settings: ZmqSettings, access: "CurveAccess | None" = None, keep_trying: bool = False
    ) -> None:
        """`access` stands in for the key files of the settings, where they have been read already.

        With `keep_trying`, a missing address or key is no error, but a `problem` until `retry` gets it.
        """
        self.settings = settings
        self.access = access
        self._guarded = False
        self.problem: str | None = None
        self._window_topics: set[bytes] = set()
        with ExitStack() as stack:
            context = zmq.Context()
            stack.callback(context.term)
            self._socket = context.socket(zmq.XPUB)
            self._guard = stack.enter_context(ExitStack())
            stack.callback(self._socket.close)
            # Before binding, when the listener copies it. With the default, closing can hang for ever.
            self._socket.linger = LINGER_MS
            self._socket.xpub_verbose = True
            self._socket.sndhwm = QUEUE_MESSAGES
            self._socket.sndbuf = SEND_BUFFER_BYTES
            self._socket.maxmsgsize = MAX_INCOMING_BYTES
            self._socket.tcp_keepalive = 1
            self._socket.tcp_keepalive_idle = 60
            self._resources = stack.pop_all()
        self.retry()
        if self.problem and not keep_trying:
            self.close()
            raise RadardError(self.problem)

    def retry(self) -> None:
        """Try to take the address, which is never bound without the keys that guard it."""
        try:
            self.access = self.access or read_access(self.settings)
            if self.access and not self._guarded:
                self._guard.enter_context(self.access.guarding(self._socket))
                self._guarded = True
            with ExitStack() as stack:
                self._bind(stack)
                self._resources.push(stack.pop_all())
        except RadardError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"cannot listen on {self.settings.bind}: {error.strerror}; check [zmq] bind"
        else:
            self.problem = None

    def _bind(self, stack: ExitStack) -> None:
        address = self.settings.bind
        in_use = f"{address} is in use, perhaps by another radard; stop that, or choose another [zmq] bind"
        path = Path(address.removeprefix(IPC)) if address.startswith(IPC) else None
        if path:
            if path.exists() and not path.is_socket():
                raise RadardError(f"{path} is not a socket, and would be lost; choose another [zmq] bind")
            # A second bind would silently take the path from the first.
            stack.enter_context(take_lock(path.with_name(f"{path.name}.lock"), in_use))
        self._socket.ipv6 = "[" in address
        try:
            self._socket.bind(address.replace("tcp://localhost:", "tcp://127.0.0.1:"))
        except zmq.ZMQError as error:
            if error.errno == zmq.EADDRINUSE:
                raise RadardError(in_use) from None
            raise OSError(error.errno, os.strerror(error.errno or 0)) from None
        if path:
            path.chmod(0o660)

    def publish(self, message: Message) -> None:
        if message.public:
            self._socket.send(message.topic.encode(), zmq.SNDMORE)
            self._socket.send(message.to_json())

    def fileno(self) -> int:
        """Readable when `take_subscriptions` may have news. Publishing can swallow that signal."""
        return self._socket.fileno()

    def take_subscriptions(self) -> bool:
        """Note what subscribers have asked for, and say whether anyone subscribed."""
        subscribed = False
        for _ in range(MAX_SUBSCRIPTIONS_PER_TURN):
            if not self._socket.poll(0):
                break
            request = self._socket.recv()
            joining, topic = request[:1] == b"\1", request[1:]
            subscribed |= joining
            if not joining:
                self._window_topics.discard(topic)
            elif topic.startswith(WINDOW_PREFIX) and len(self._window_topics) < MAX_WINDOW_TOPICS:
                self._window_topics.add(topic)
        return subscribed

    def wants_windows(self, sensor: str) -> bool:
        """Subscribing to everything does not count, since verdicts cost CPU."""
        topic = topic_of(WindowMessage.kind, sensor).encode()
        return topic.startswith(tuple(self._window_topics))

    def wait_for_subscriber(self, timeout_s: float) -> bool:
        """For a short-lived publisher: what is sent before anyone has subscribed is lost."""
        deadline = time.monotonic() + timeout_s
        while not self.take_subscriptions():
            if not self._socket.poll(max(0, round(1000 * (deadline - time.monotonic())))):
                return False
        return True

    def status(self) -> OutputStatus:
        return OutputStatus(name="zmq", address=self.settings.bind, problem=self.problem)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


SUBSCRIBER_WAIT_S = 5.0
# Subscribers that are already running try to connect ten times a second.
OTHER_SUBSCRIBERS_WAIT_S = 0.3
STATUS_EVERY_S = 1.0


class Broadcast(ZmqPublisher):
    def __init__(self, address: str | None, sensor: str, stamper: Stamper) -> None:
        try:
            settings = ZmqSettings(bind=address or DEFAULT_ADDRESS)
        except ValueError as error:
            raise RadardError(str(error)) from None
        super().__init__(settings)
        self._sensor, self._stamper = sensor, stamper
        self._status_due_s = 0.0

    def await_subscribers(self) -> bool:
        heard = self.wait_for_subscriber(SUBSCRIBER_WAIT_S)
        time.sleep(OTHER_SUBSCRIBERS_WAIT_S)
        return heard

    def keep_up(self, stream_s: float) -> None:
        """Call often: it notes new subscribers, and repeats the status as the daemon does."""
        if self.take_subscriptions() or time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + STATUS_EVERY_S
            self.publish(self._stamper.stamp(StatusMessage, self._sensor, state=State.OK, stream_s=stream_s))
