"""What the checks find out about a change. A Risk needs the user's yes, and a Note only informs."""

from enum import Enum, auto

from msgspec import Struct

from radard.events import Finding

# Something works if it does so in this share of its tries.
WORKING_SHARE = 0.75


def most(count: int, checked: int) -> bool:
    return count >= WORKING_SHARE * checked


class LessonScore(Struct, frozen=True):
    """Each checked repetition counts once."""

    checked: int
    heard: int
    twice: int
    wrong: int
    missed: int
    # Whether each was tried on a model that had not seen it.
    held_out: bool = True


class Rehearsed(Struct, frozen=True):
    """How many repetitions are heard with simulated company, and from a hand that leaves at once."""

    checked: int
    in_company: int
    leaving: int


class RoomTried(Struct, frozen=True):
    """How often the room's recent motion would have set a new gesture off."""

    events: int
    watched_s: float


class Silenced(Struct, frozen=True):
    """Of some motions to ignore, how many gave which gestures before, and how many still would."""

    checked: int
    before: int
    gestures: tuple[str, ...]
    still: int


class Spared(Struct, frozen=True):
    """Moments of the room that are not learned, since that could cost these gestures their recall."""

    count: int
    gestures: tuple[str, ...]


class NowGives(Struct, frozen=True):
    # The number of a trial's mistake, or None for a clip.
    mistake: int | None
    findings: tuple[Finding, ...]


class Cause(Enum):
    VARIED = auto()
    INDISTINCT = auto()
    IN_PARTS = auto()
    LIKE_ANOTHER = auto()
    LIKE_IGNORED = auto()


class LessonFails(Struct, frozen=True):
    gesture: str
    score: LessonScore
    cause: Cause


class StillFires(Struct, frozen=True):
    still: int
    checked: int


class StillWrong(Struct, frozen=True):
    mistake: int | None
    wanted: str


class RoomSetsOff(Struct, frozen=True):
    gesture: str
    events: int


class TooAlike(Struct, frozen=True):
    """So many of the motions to be learned as `label` pass for a working gesture."""

    label: str
    gesture: str
    count: int
    checked: int


class Evidence(Enum):
    EXAMPLES = auto()
    CLIPS = auto()
    SIMULATED = auto()


class RecallLost(Struct, frozen=True):
    gesture: str
    evidence: Evidence
    lost: int
    had: int


class TooFewExamples(Struct, frozen=True):
    gesture: str
    left: int


class ExamplesUnusable(Struct, frozen=True):
    label: str
    count: int
    error: str


class SettingOrphaned(Struct, frozen=True):
    key: str
    gesture: str


class ActionOrphaned(Struct, frozen=True):
    action: str
    gesture: str


class CatalogueRecovered(Struct, frozen=True):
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
