"""The payloads that outside programs rely on, and their topics."""

import os
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar, TypeVar

import msgspec

from radard.events import Finding, Reason, Rejection, Window

SCHEMA_VERSION = 1


class State(StrEnum):
    """A faulty signal has the kind of its `health.Problem` as its state instead."""

    OK = "ok"
    STARTING = "starting"
    UNAVAILABLE = "unavailable"
    BEHIND = "behind"
    NO_MODEL = "no_model"
    FAILED = "failed"
    ENDED = "ended"
    STOPPED = "stopped"


class Message(msgspec.Struct, frozen=True, kw_only=True):
    kind: ClassVar[str]
    # False for what is meant for the daemon's own outputs, such as the history, and is never sent.
    public: ClassVar[bool] = True
    sensor: str
    time: str
    # Counts this kind of message, over all sensors, from 1.
    seq: int
    run: str
    v: int = SCHEMA_VERSION
    # Since the run began, on a clock that is never set. From it a subscriber can tell a late message.
    uptime_s: float | None = None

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
    # The echo over the noise.
    strength_db: float = 0.0
    group: str | None = None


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


class WithheldMessage(RejectedMessage, frozen=True, kw_only=True):
    """A gesture made while the sensor was paused or muted."""

    kind = "withheld"
    public = False


class DialMessage(Message, frozen=True, kw_only=True):
    kind = "dial"
    # "start", "move" or "stop".
    phase: str
    # Since the start, and since the last message. Toward the sensor is positive.
    travel_m: float
    step_m: float = 0.0
    emitted_s: float
    # Why it stopped.
    reason: str | None = None


class ChangeMessage(Message, frozen=True, kw_only=True):
    """A change that the status does not show, such as a reload. `sensor` is empty for the whole daemon."""

    kind = "change"
    public = False
    words: str


class Cue(StrEnum):
    HEARD = "heard"
    ARMED = "armed"
    NEARLY = "nearly"
    NOT_NOW = "not_now"


class FeedbackMessage(Message, frozen=True, kw_only=True):
    """How a motion was taken. ZeroMQ has the gesture or the rejection itself."""

    kind = "feedback"
    public = False
    cue: Cue
    # Only where it counted.
    gesture: str | None = None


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
    # When a timed pause ends, and when `radard room next` does. In UTC.
    paused_until: str | None = None
    learning_room_until: str | None = None
    # True while a client, such as `radard teach`, holds the gestures back.
    muted: bool = False
    # None where the sensor has no arming gesture.
    armed: bool | None = None
    model: str | None = None
    taught: bool = False
    # True while the taught model is being built again from its examples.
    rebuilding: bool = False
    # The values in force, and beside each the one in the settings.
    sensitivity: float = 0.5
    configured_sensitivity: float = 0.5
    gestures_off: tuple[str, ...] = ()
    configured_off: tuple[str, ...] = ()
    motion: bool = False
    last_motion: str | None = None
    has_dial: bool = False
    dialling: bool = False
    group: str | None = None
    keeping_clips: bool = False
    stream_s: float = 0.0
    counters: Counters = msgspec.field(default_factory=Counters)


MESSAGE_TYPES: dict[str, type[Message]] = {
    each.kind: each for each in (GestureMessage, WindowMessage, RejectedMessage, DialMessage, StatusMessage)
}
MessageT = TypeVar("MessageT", bound=Message)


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
        self._began_s = steady_now_s()
        self._sent: Counter[str] = Counter()

    def stamp(self, message_type: type[MessageT], sensor: str, **fields: Any) -> MessageT:
        self._sent[message_type.kind] += 1
        return message_type(
            sensor=sensor,
            time=utc_now(),
            seq=self._sent[message_type.kind],
            run=self.run,
            uptime_s=round(steady_now_s() - self._began_s, 3),
            **fields,
        )

    def message(self, sensor: str, finding: Finding, group: str | None = None) -> FindingMessage:
        message_type: type[FindingMessage] = GestureMessage
        extra = {}
        if isinstance(finding, Rejection):
            withheld = finding.reason in (Reason.PAUSED, Reason.MUTED)
            message_type = WithheldMessage if withheld else RejectedMessage
            extra = {"reason": finding.reason}
        elif isinstance(finding, Window):
            message_type = WindowMessage
        return self.stamp(
            message_type,
            sensor,
            gesture=finding.gesture,
            confidence=round(float(finding.confidence), 4),
            start_s=round(float(finding.start_s), 4),
            end_s=round(float(finding.end_s), 4),
            emitted_s=round(float(finding.emitted_s), 4),
            strength_db=round(float(finding.strength_db), 1),
            group=group,
            **extra,
        )


def steady_now_s() -> float:
    """On Linux, this clock also runs while the machine sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


def utc_now(ago_s: float = 0.0) -> str:
    return utc_at(time.time() - ago_s)


def utc_at(timestamp_s: float) -> str:
    return datetime.fromtimestamp(timestamp_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
