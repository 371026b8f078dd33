"""What to simulate: one person, at one place, in front of one sensor."""

from dataclasses import dataclass

from radard.errors import RadardError
from radard.simulator.vocabularies import VOCABULARIES
from radard.stream import StreamFormat

DISTANCE_LIMITS_M = (0.05, 3.0)
SIZE_LIMITS_M = (0.05, 1.0)


@dataclass(frozen=True)
class Scene:
    """Whatever is left as None is the vocabulary's own, or is drawn from the seed."""

    vocabulary: str
    format: StreamFormat | None = None
    seed: int = 0
    # The same number is the same person under any seed.
    person: int | None = None
    # Labels or variants to perform, in shuffled rounds; all the variants if empty.
    gestures: tuple[str, ...] = ()
    # Annotate with the variant's name instead of its class.
    variant_labels: bool = False
    # To the palm; for shapes, to their nearest point.
    distance_m: float | None = None
    # Of shapes.
    size_m: float | None = None
    # The share of acts that are no gesture.
    distractions: float = 0.0
    # Take the distractions from the household chores that training never uses.
    chores: bool = False
    # From 0 to 1: how likely and how strong hum, imbalance, AC coupling, clipping and stray echoes are.
    harshness: float = 0.3
    # The shortest and longest time that the hand rests between acts.
    rest_s: tuple[float, float] = (0.7, 1.4)
    # Other people, who move about all the time, whatever the user does.
    company: int = 0
    # A factor on the speed of every gesture.
    pace: float = 1.0
    # How long the hand stops where a gesture turns.
    hesitation_s: float = 0.0
    # The swing, either way, of a tremor at about 5 Hz.
    tremor_m: float = 0.0

    def __post_init__(self) -> None:
        if self.vocabulary not in VOCABULARIES:
            raise RadardError(
                f"the simulator has no vocabulary {self.vocabulary!r}; choose from {', '.join(VOCABULARIES)}"
            )
        vocabulary = VOCABULARIES[self.vocabulary]
        known = dict.fromkeys([*vocabulary.labels, *vocabulary.variants])
        for gesture in self.gestures:
            if gesture not in known:
                raise RadardError(
                    f"{self.vocabulary} has no gesture {gesture!r}; choose from {', '.join(known)}"
                )
        if self.size_m is not None and self.vocabulary != "shapes":
            raise RadardError(f"only shapes have a size; leave it out for {self.vocabulary}")
        if min(self.seed, self.person or 0) < 0:
            raise RadardError("a seed or a person is a whole number from 0 up")
        _check("a distance in metres", self.distance_m, *DISTANCE_LIMITS_M)
        _check("a size in metres", self.size_m, *SIZE_LIMITS_M)
        _check("the share of distractions", self.distractions, 0, 1)
        _check("the number of other people", self.company, 0, 20)
        _check("the pace", self.pace, 0.1, 3)
        _check("the hesitation in seconds", self.hesitation_s, 0, 3)
        _check("the tremor in metres", self.tremor_m, 0, 0.03)
        _check("harshness", self.harshness, 0, 1)
        _check("the shortest rest in seconds", self.rest_s[0], 0, 60)
        _check("the longest rest in seconds", self.rest_s[1], self.rest_s[0], 60)

    @property
    def performer(self) -> int:
        return self.seed if self.person is None else self.person

    @property
    def tags(self) -> dict[str, str]:
        """What a study may group recordings by."""
        lengths_m = {"distance": self.distance_m, "size": self.size_m}
        return {"person": str(self.performer)} | {key: f"{100 * m:g} cm" for key, m in lengths_m.items() if m}


def _check(what: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        raise RadardError(f"{what} must be from {low:g} to {high:g}, not {value:g}")
