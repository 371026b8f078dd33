"""What recognition finds, and why it rejects a motion. Times are seconds of stream time."""

from dataclasses import dataclass, field
from enum import StrEnum

NO_GESTURE = "none"


@dataclass(frozen=True)
class Finding:
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    # The newest sample that the decision used.
    emitted_s: float
    # The echo over the noise.
    strength_db: float = field(default=0.0, kw_only=True)


@dataclass(frozen=True)
class Gesture(Finding):
    """An accepted gesture."""


@dataclass(frozen=True)
class Rejection(Finding):
    """Motion that was seen and not accepted; `gesture` is the nearest one."""

    reason: str


@dataclass(frozen=True)
class Window(Finding):
    """The prediction on the last second; `gesture` may be NO_GESTURE."""


def reject(finding: Finding, reason: str) -> Rejection:
    found = finding.gesture, finding.confidence, finding.start_s, finding.end_s, finding.emitted_s
    return Rejection(*found, reason, strength_db=finding.strength_db)


class Reason(StrEnum):
    """The values are published, so they never change."""

    # The match was not good enough.
    UNKNOWN = "unknown"
    AMBIGUOUS = "ambiguous"
    NO_GESTURE = "no_gesture"
    IGNORED = "ignored"
    # Flaws of the motion or of the signal.
    CUT_OFF = "cut_off"
    ONE_CHANNEL = "one_channel"
    I_EQUALS_Q = "i_equals_q"
    DEAD_CHANNEL = "dead_channel"
    CLIPPING = "clipping"
    # A gesture that the daemon does not pass on.
    STALE = "stale"
    DISABLED = "disabled"
    NOT_ARMED = "not_armed"
    DUPLICATE = "duplicate"
    REPEAT = "repeat"
    DIAL = "dial"
    PAUSED = "paused"
    MUTED = "muted"


# These hold whatever the model says, so no example could change them.
FLAWS: dict[str, str] = {
    Reason.CUT_OFF: "cut off by a break in the signal",
    Reason.ONE_CHANNEL: "I and Q carry the same signal",
    Reason.I_EQUALS_Q: "I and Q carry the same signal",
    Reason.DEAD_CHANNEL: "a channel is dead",
    Reason.CLIPPING: "the signal was clipping",
}
WORDS: dict[str, str] = {
    Reason.UNKNOWN: "not like any gesture",
    Reason.AMBIGUOUS: "between two gestures",
    Reason.NO_GESTURE: "it looks like everyday motion, or one to ignore",
    Reason.IGNORED: "it is like a motion that radard was taught to ignore",
    **FLAWS,
    Reason.STALE: "recognised too late",
    Reason.DISABLED: "this gesture is switched off",
    Reason.NOT_ARMED: "no arming gesture came first",
    Reason.DUPLICATE: "another sensor of its group gave this gesture",
    Reason.REPEAT: "the same gesture had only just been made",
    Reason.DIAL: "the dial was in use",
    Reason.PAUSED: "the sensor was paused",
    Reason.MUTED: "held back during a lesson, a trial or a check",
}


def describe_reason(reason: str) -> str:
    """A clip may hold a reason of a later release."""
    return WORDS.get(reason, reason.replace("_", " "))
