"""What the checks find out about a change. A Risk needs the user's yes, and a Note only informs."""

from dataclasses import dataclass
from enum import Enum, auto

from radard.events import Finding

# Something works if it does so in this share of its tries.
WORKING_SHARE = 0.75


def most(count: int, checked: int) -> bool:
    return count >= WORKING_SHARE * checked


@dataclass(frozen=True)
class LessonScore:
    """Each checked repetition counts once."""

    checked: int
    heard: int
    twice: int
    wrong: int
    missed: int
    # Whether each was tried on a model that had not seen it.
    held_out: bool = True


@dataclass(frozen=True)
class Rehearsed:
    """How many repetitions are heard with simulated company, and from a hand that leaves at once."""

    checked: int
    in_company: int
    leaving: int


@dataclass(frozen=True)
class RoomTried:
    """How often the room's recent motion would have set a new gesture off."""

    events: int
    watched_s: float


@dataclass(frozen=True)
class Silenced:
    """Of some motions to ignore, how many gave which gestures before, and how many still would."""

    checked: int
    before: int
    gestures: tuple[str, ...]
    still: int


@dataclass(frozen=True)
class Spared:
    """Moments of the room that are not learned, since that could cost these gestures their recall."""

    count: int
    gestures: tuple[str, ...]


@dataclass(frozen=True)
class NowGives:
    # The number of a trial's mistake, or None for a clip.
    mistake: int | None
    findings: tuple[Finding, ...]


class Cause(Enum):
    VARIED = auto()
    INDISTINCT = auto()
    IN_PARTS = auto()
    LIKE_ANOTHER = auto()
    LIKE_IGNORED = auto()


@dataclass(frozen=True)
class LessonFails:
    gesture: str
    score: LessonScore
    cause: Cause


@dataclass(frozen=True)
class StillFires:
    still: int
    checked: int


@dataclass(frozen=True)
class StillWrong:
    mistake: int | None
    wanted: str


@dataclass(frozen=True)
class RoomSetsOff:
    gesture: str
    events: int


@dataclass(frozen=True)
class TooAlike:
    """So many of the motions to be learned as `label` pass for a working gesture."""

    label: str
    gesture: str
    count: int
    checked: int


class Evidence(Enum):
    EXAMPLES = auto()
    CLIPS = auto()
    SIMULATED = auto()


@dataclass(frozen=True)
class RecallLost:
    gesture: str
    evidence: Evidence
    lost: int
    had: int


@dataclass(frozen=True)
class TooFewExamples:
    gesture: str
    left: int


@dataclass(frozen=True)
class ExamplesUnusable:
    label: str
    count: int
    error: str


@dataclass(frozen=True)
class SettingOrphaned:
    key: str
    gesture: str


@dataclass(frozen=True)
class ActionOrphaned:
    action: str
    gesture: str


@dataclass(frozen=True)
class CatalogueRecovered:
    # The gestures that this brings back.
    gestures: tuple[str, ...]


Note = LessonScore | Rehearsed | RoomTried | Silenced | Spared | NowGives
Risk = (
    LessonFails
    | StillFires
    | StillWrong
    | RoomSetsOff
    | TooAlike
    | RecallLost
    | TooFewExamples
    | ExamplesUnusable
    | SettingOrphaned
    | ActionOrphaned
    | CatalogueRecovered
)
# With these, the change does not do what it is for.
FAILURES = (LessonFails, StillFires, StillWrong)
