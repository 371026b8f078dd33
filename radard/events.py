"""What the pipeline finds. Times are seconds of stream time."""

from dataclasses import dataclass, field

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
class WindowVerdict(Finding):
    """The verdict on the last second; `gesture` may be NO_GESTURE."""


def reject(finding: Finding, reason: str) -> Rejection:
    found = finding.gesture, finding.confidence, finding.start_s, finding.end_s, finding.emitted_s
    return Rejection(*found, reason, strength_db=finding.strength_db)
