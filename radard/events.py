"""What the pipeline finds. Times are seconds of stream time."""

from dataclasses import dataclass

NO_GESTURE = "none"


@dataclass(frozen=True)
class Finding:
    gesture: str
    confidence: float
    start_s: float
    end_s: float
    # The newest sample that the decision used.
    emitted_s: float


@dataclass(frozen=True)
class Gesture(Finding):
    """An accepted gesture."""


@dataclass(frozen=True)
class Rejection(Finding):
    """Motion that was seen and not accepted; `gesture` is the nearest one."""

    reason: str


@dataclass(frozen=True)
class WindowVerdict(Finding):
    """The verdict on the last second; `gesture` may be NO_GESTURE."""
