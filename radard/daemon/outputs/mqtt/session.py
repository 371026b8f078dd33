"""One connection to the broker, run by the network thread.

A gesture written to a frozen broker would be delivered when it thaws, whatever its QoS. So gestures go
out at QoS 0, which nothing stores or repeats, and only just after the broker has answered a probe.
Nothing else is written while a probe is unanswered, so a slow broker builds no queue either.
"""

import math
import select
import socket
import ssl
import struct
import time
from collections import deque
from collections.abc import Callable

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from radard.daemon.outputs.mqtt.credentials import Credentials
from radard.daemon.outputs.mqtt.home_assistant import DiscoveryMessages, identifier
from radard.daemon.outputs.mqtt.outbox import Outbox, Waiting
from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.daemon.outputs.mqtt.topics import OFFLINE, ONLINE, Claim
from radard.errors import RadardError

KEEPALIVE_S = 15
IDLE_WAKE_S = 5.0
ANSWER_S = 5.0
# After this the connection is reset, so that TCP stops trying to deliver the gesture.
GESTURE_ANSWER_S = 1.0
MAX_REMEMBERED_DELETIONS = 1000
DISCARD_UNSENT = struct.pack("ii", 1, 0)


class BrokerError(RadardError):
    """Why the connection ended, in words for the user."""


class Session:
    def __init__(
        self,
        settings: MqttSettings,
        credentials: Credentials,
        discovery: DiscoveryMessages,
        outbox: Outbox,
        claim: Claim,
        *,
        on_online: Callable[[], None],
        on_problem: Callable[[str], None],
        on_command: Callable[[str, bytes], None],
    ) -> None:
        self._settings, self._discovery, self._outbox = settings, discovery, outbox
        self._topics, self._claim = discovery.topics, claim
        self._on_online, self._on_problem, self._on_command = on_online, on_problem, on_command
        self._at_broker: dict[str, bytes | None] = {}
        self._deleted: deque[str] = deque(maxlen=MAX_REMEMBERED_DELETIONS)
        self._answer_due_s: float | None = None
        self._unconfirmed: list[Waiting] = []
        self._accepted = False
        self._online = False
        self._looks_taken = self._gave_way = False
        self._holds_node = False
        self._take_at_s = math.inf
        self._refusal: ReasonCode | None = None

        # With a fixed id the broker ends our old connection, and sends its will, before it takes the new one.
        client_id = identifier(settings.node, claim.name.decode())
        client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.will_set(self._topics.availability, OFFLINE, retain=True)
        client.username_pw_set(settings.username, credentials.password)
        if credentials.tls:
            client.tls_set_context(credentials.tls)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        client.on_unsubscribe = lambda *_: self._answered()
        client.on_message = lambda _client, _data, message: self._received(message)
        self._client = client

    def run(self) -> None:
        """Return once the outbox is closing and empty, or raise BrokerError or OSError."""
        self._client.connect(self._settings.host, self._settings.broker_port, KEEPALIVE_S)
        link = self._client.socket()
        if not isinstance(link, socket.socket):
            raise self._ended()
        try:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._answer_due_s = time.monotonic() + ANSWER_S
            while not (self._outbox.closing and self._answer_due_s is None and not self._has_events()):
                self._exchange(link)
                if time.monotonic() >= self._take_at_s:
                    self._take_node()
                elif self._answer_due_s is None and (self._send_retained() or self._has_events()):
                    self._probe()
            if self._holds_node:
                self._send_retained()
                # A clean disconnect sends no will.
                self._client.publish(self._topics.availability, OFFLINE, retain=True)
            self._client.disconnect()
        finally:
            self._outbox.count_lost(sum(event.counted for event in self._unconfirmed))
            if link.fileno() >= 0:
                link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, DISCARD_UNSENT)
                link.close()

    def _exchange(self, link: socket.socket) -> None:
        """Sleep until there is something to do, and let paho read and write."""
        decrypted = isinstance(link, ssl.SSLSocket) and link.pending()
        due_s = self._answer_due_s
        wake_s = due_s or (self._outbox.moves_due_s if self._holds_node else self._take_at_s)
        timeout_s = 0 if decrypted else min(IDLE_WAKE_S, max(0, wake_s - time.monotonic()))
        writers = [link] if self._client.want_write() else []
        readable, writable, _ = select.select([link.fileno(), self._outbox.fileno()], writers, [], timeout_s)
        self._outbox.clear_wake_up()
        if decrypted or link.fileno() in readable:
            self._client.loop_read()
        elif due_s is not None and time.monotonic() >= due_s:
            raise BrokerError("the broker does not answer")
        if writable:
            self._client.loop_write()
        self._client.loop_misc()
        if self._client.socket() is None:
            raise self._ended()

    def _ended(self) -> BrokerError:
        if self._refusal is not None:
            cause = str(self._refusal).lower()
            return BrokerError(f"the broker refused us ({cause}); check [mqtt] username and the password")
        if self._accepted:
            return BrokerError("the connection was lost")
        return BrokerError("the broker hung up without a word; check [mqtt] port, tls and cert_file")

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._refusal = reason
            return
        self._accepted = True
        topics = self._topics
        wanted = [*topics.any_command, topics.availability, topics.claim, self._discovery.birth]
        # Our own retained topics too, to find what an earlier run left behind.
        wanted += [*topics.any_retained, self._discovery.any_config]
        self._client.subscribe([(topic, 0) for topic in wanted])
        self._client.publish(topics.claim, self._claim.payload(holding=False))
        self._probe()

    def _take_node(self) -> None:
        self._holds_node, self._take_at_s = True, math.inf
        self._send_retained()
        # After the statuses, so that an earlier run's are not taken for current, and before any gesture.
        self._client.publish(self._topics.availability, ONLINE, retain=True)
        self._probe()

    def _has_events(self) -> bool:
        return self._holds_node and self._outbox.has_events()

    def _probe(self) -> None:
        # Every broker answers this, in order, and no other client sees it. paho offers no ping.
        self._client.unsubscribe(self._topics.root)
        self._answer_due_s = time.monotonic() + (GESTURE_ANSWER_S if self._unconfirmed else ANSWER_S)

    def _answered(self) -> None:
        self._answer_due_s = None
        if not self._holds_node:
            if not self._gave_way:
                self._take_at_s = time.monotonic() + self._claim.wait_s(self._looks_taken)
            return
        if not self._online:
            self._online = True
            self._on_online()
        # A gesture that was just enabled needs its discovery message first.
        sent_retained = self._send_retained()
        events = self._outbox.take_events()
        self._unconfirmed = events
        for event in events:
            self._client.publish(event.topic, event.payload)
        if events or sent_retained:
            self._probe()

    def _send_retained(self) -> bool:
        """Make the broker's retained messages match the outbox's, and say whether any differed."""
        if not self._holds_node:
            return False
        wanted = self._outbox.retained
        # An empty payload deletes. Configs go first, so that no entity is left to read an emptied status.
        ours = f"{self._topics.root}/"
        unwanted = sorted(self._at_broker.keys() - wanted.keys(), key=lambda topic: topic.startswith(ours))
        changes = dict.fromkeys(unwanted, b"")
        changes |= {topic: now for topic, now in wanted.items() if now and now != self._at_broker.get(topic)}
        for topic, payload in changes.items():
            self._client.publish(topic, payload, retain=True)
        self._at_broker = dict(wanted)
        self._deleted.extend(unwanted)
        return bool(changes)

    def _received(self, message: MQTTMessage) -> None:
        if message.topic == self._discovery.birth:
            if message.payload == ONLINE and not message.retain:
                # Say everything again: a deletion leaves nothing retained for it to catch up on.
                self._at_broker = dict.fromkeys([*self._at_broker, *self._deleted])
                self._deleted.clear()
        elif message.topic == self._topics.claim:
            if not message.retain:
                self._hear_claim(bytes(message.payload))
        elif message.topic == self._topics.availability:
            self._looks_taken = message.payload == ONLINE
            # The will of an earlier run, whose connection the broker has only now given up.
            if self._holds_node and message.payload == OFFLINE:
                self._client.publish(self._topics.availability, ONLINE, retain=True)
            elif self._gave_way and not self._holds_node:
                self._wait_for_vacancy()
        elif any(topic_matches_sub(pattern, message.topic) for pattern in self._topics.any_command):
            # A retained command is an old one, and would be obeyed again at each reconnection.
            if self._holds_node and not message.retain:
                self._on_command(message.topic, bytes(message.payload))
        elif message.retain and not self._claim.has_given_way:
            self._at_broker.setdefault(message.topic, None)

    def _hear_claim(self, theirs: bytes) -> None:
        if not self._claim.is_rival(theirs):
            return
        ours = self._claim.payload(self._holds_node)
        if ours > theirs:
            self._client.publish(self._topics.claim, ours)
        else:
            self._claim.has_given_way = self._gave_way = True
            self._holds_node = self._online = False
            self._at_broker.clear()
            self._wait_for_vacancy()
            self._on_problem("another daemon has the same [mqtt] node; give this one a node of its own")

    def _wait_for_vacancy(self) -> None:
        self._take_at_s = math.inf if self._looks_taken else time.monotonic() + self._claim.wait_s(False)
