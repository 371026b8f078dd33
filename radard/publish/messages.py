"""The payloads that outside programs rely on, and their topics."""

import os
from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum
from typing import ClassVar

import msgspec

from radard.events import Finding, Rejection, WindowVerdict

SCHEMA_VERSION = 1


class State(StrEnum):
    """A faulty signal has the kind of its `health.Problem` as its state instead."""

    OK = "ok"
    STARTING = "starting"
    UNAVAILABLE = "unavailable"
    NO_MODEL = "no_model"
    FAILED = "failed"
    ENDED = "ended"
    STOPPED = "stopped"


class Message(msgspec.Struct, frozen=True, kw_only=True):
    kind: ClassVar[str]
    sensor: str
    time: str
    # Counts this kind of message, over all sensors, from 1.
    seq: int
    run: str
    v: int = SCHEMA_VERSION

    @property
    def topic(self) -> str:
        return topic_of(self.kind, self.sensor)

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


class FindingMessage(Message, frozen=True, kw_only=True):
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    emitted_s: float


class GestureMessage(FindingMessage, frozen=True, kw_only=True):
    kind = "gesture"

    @property
    def topic(self) -> str:
        return topic_of(self.kind, self.sensor, self.gesture)


class WindowMessage(FindingMessage, frozen=True, kw_only=True):
    kind = "window"


class RejectedMessage(FindingMessage, frozen=True, kw_only=True):
    kind = "rejected"
    reason: str


class Counters(msgspec.Struct, kw_only=True):
    """Totals since the daemon started."""

    samples: int = 0
    gestures: int = 0
    rejected: dict[str, int] = {}
    stale: int = 0
    gaps: int = 0
    lost_samples: int = 0
    overruns: int = 0
    reconnects: int = 0


class StatusMessage(Message, frozen=True, kw_only=True):
    kind = "status"
    state: str
    problem: str | None = None
    # Something amiss that does not stop gestures, such as a full disk.
    warning: str | None = None
    paused: bool = False
    # True while a client, such as `radard teach`, holds the gestures back.
    muted: bool = False
    # None where the sensor has no arming gesture.
    armed: bool | None = None
    model: str | None = None
    taught: bool = False
    keeping_clips: bool = False
    stream_s: float = 0.0
    counters: Counters = msgspec.field(default_factory=Counters)


MESSAGE_TYPES: dict[str, type[Message]] = {
    each.kind: each for each in (GestureMessage, WindowMessage, RejectedMessage, StatusMessage)
}


def topic_of(*parts: str) -> str:
    """A name that holds a slash still makes one level of the topic."""
    return "".join(f"{part.replace('%', '%25').replace('/', '%2F')}/" for part in parts)


def decode_message(topic: str, payload: bytes) -> Message | None:
    """None for a kind of message that this release does not know."""
    message_type = MESSAGE_TYPES.get(topic.partition("/")[0])
    return msgspec.json.decode(payload, type=message_type) if message_type else None


class Stamper:
    """Makes the messages of one run, and numbers them."""

    def __init__(self) -> None:
        self.run = os.urandom(8).hex()
        self._sent: Counter[str] = Counter()

    def message(self, sensor: str, finding: Finding) -> FindingMessage:
        message_type: type[FindingMessage] = GestureMessage
        extra = {}
        if isinstance(finding, Rejection):
            message_type, extra = RejectedMessage, {"reason": finding.reason}
        elif isinstance(finding, WindowVerdict):
            message_type = WindowMessage
        return message_type(
            sensor=sensor,
            time=utc_now(),
            seq=self.next_seq(message_type),
            run=self.run,
            v=SCHEMA_VERSION,
            gesture=finding.gesture,
            confidence=round(float(finding.confidence), 4),
            start_s=round(float(finding.start_s), 4),
            end_s=round(float(finding.end_s), 4),
            emitted_s=round(float(finding.emitted_s), 4),
            **extra,
        )

    def next_seq(self, message_type: type[Message]) -> int:
        self._sent[message_type.kind] += 1
        return self._sent[message_type.kind]


def utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
