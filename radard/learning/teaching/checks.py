"""Whether new examples work, and what they would do to the gestures that already do, in words for the user.

Every judgement runs whole recordings through the recogniser, as the daemon would.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from radard.daemon.settings.taught import CatalogueEntry
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching.draft import Draft
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.listener import FAINT_BELOW_DB, Measurement
from radard.learning.teaching.words import counted, lasting, listed, spoken, times
from radard.recognition.model import Model

# A lesson works when this share is heard, and no more than the second fires twice or as another gesture.
HEARD_SHARE = 0.75
MISFIRED_SHARE = 0.1
# One mix-up may be one bad repetition.
LEAST_MIX_UPS = 2
LOST_SHARE = 1 / 3


@dataclass(frozen=True)
class LessonScore:
    """Each checked repetition counts once. For motion to ignore, `heard` is what gave no gesture."""

    checked: int
    heard: int
    twice: int
    wrong: int
    missed: int
    # How often the room's recent motion would have set the gesture off, and over how long.
    room_events: int = 0
    room_s: float = 0.0


@dataclass(frozen=True)
class Assessment:
    score: LessonScore
    report: list[str]
    # Why it does not work, if it does not.
    failure: str | None
    warnings: list[str]


@dataclass(frozen=True)
class RoomSample:
    """The marked parts of these stand for the last `watched_s` of the room."""

    moments: Sequence[Excerpt]
    watched_s: float


def expected(label: str) -> list[str]:
    return [] if label == NO_GESTURE else [label]


def assess_gesture(
    name: str,
    entries: Sequence[CatalogueEntry],
    motions: Sequence[Measurement],
    draft: Draft,
    before: Model | None,
    rooms: Sequence[RoomSample],
) -> Assessment:
    """`entries` are the repetitions to check. Raises for a lesson that fails for want of an echo."""
    sensitivity = draft.sensor.sensitivity
    outcomes = []
    for entry in entries:
        given = draft.examples[entry].gestures(draft.model, sensitivity)
        if given == [name] and entry in draft.held_out:
            given = draft.examples[entry].gestures(draft.held_out[entry], sensitivity)
        outcomes.append(given)
    others = Counter(other for given in outcomes for other in set(given) - {name})
    heard, missed = outcomes.count([name]), outcomes.count([])
    wrong = sum(bool(set(given) - {name}) for given in outcomes)
    # The samples overlap in time, so their events cannot be added up.
    room_events = max(
        (_new_events(name, each, draft.model, before, sensitivity) for each in rooms), default=0
    )
    room_s = max((each.watched_s for each in rooms), default=0.0)
    checked, twice = len(outcomes), len(outcomes) - heard - missed - wrong
    score = LessonScore(checked, heard, twice, wrong, missed, room_events, room_s)
    fails = heard < HEARD_SHARE * checked or twice + wrong > MISFIRED_SHARE * checked
    strength_db = median(each.strength_db for each in motions)
    if fails and strength_db < FAINT_BELOW_DB:
        raise RadardError(
            f"this lesson is too faint to work: its echo is only {strength_db:.0f} dB over the noise, and"
            f" {heard} of its {checked} repetitions were heard. Move closer to the sensor, make the motion"
            " larger or raise the sensor's gain, and teach it again"
        )
    how = ", each by a model that had not seen it" if entries[0] in draft.held_out else ""
    mixed_up = f"; {wrong} gave {listed(others)}" if wrong else ""
    report = [
        f"{heard} of {counted(checked, 'repetition')} {'was' if heard == 1 else 'were'} heard{how}.",
        f"{missed} missed, {twice} fired twice{mixed_up}.",
        _describe_room(score),
        *(_advice(score, others) if fails else ()),
    ]
    warnings = []
    if room_events:
        report.append(
            "If you were only practising it then, that is no fault. Otherwise choose a motion that is"
            " less like everyday movement, or save it and then learn the room."
        )
    if room_events >= LEAST_MIX_UPS:
        warnings.append(f"the room's recent motion would have set {spoken(name)} off {times(room_events)}")
    failure = f"only {heard} of {counted(checked, 'repetition')} gave {spoken(name)} exactly once"
    return Assessment(score, report, failure if fails else None, warnings)


def assess_ignored(
    entries: Sequence[CatalogueEntry], draft: Draft, before: Model | None, what: str
) -> Assessment:
    """Motions to ignore need not be alike, so only the model that has seen them all must be silent."""
    sensitivity, excerpts = draft.sensor.sensitivity, [draft.examples[entry] for entry in entries]
    fired = [given for each in excerpts if (given := each.gestures(before, sensitivity))]
    still = sum(bool(each.gestures(draft.model, sensitivity)) for each in excerpts)
    checked, names = len(entries), listed(sorted({name for given in fired for name in given}))
    report = [f"Of the {counted(checked, what)}, 0 gave a gesture before, and {still} would now."]
    if fired:
        report = [
            f"Of the {counted(checked, what)}, {len(fired)} gave {names} before, and {still} would now.",
            "A gesture that you mean will be ignored too if it is very like these.",
        ]
    if draft.held_out:
        unseen = sum(
            not draft.examples[e].gestures(model, sensitivity) for e, model in draft.held_out.items()
        )
        report.insert(1, f"{unseen} of {len(draft.held_out)} were ignored by a model that had not seen them.")
    failure = None
    if still > (1 - HEARD_SHARE) * checked:
        failure = f"{still} of the {counted(checked, what)} would still give a gesture"
        report.append("They are too like the gesture. Teach it as a more distinct motion, or switch it off.")
    return Assessment(LessonScore(checked, checked - still, 0, still, 0), report, failure, [])


def taken_over(
    name: str, excerpts: Sequence[Excerpt], before: Model | None, sensitivity: float
) -> dict[str, int]:
    """The other gestures that most of these motions pass for now, and how many do."""
    counts = Counter(other for each in excerpts for other in set(each.gestures(before, sensitivity)) - {name})
    return {other: count for other, count in counts.most_common() if 2 * count >= len(excerpts)}


def still_heard(entries: Sequence[CatalogueEntry], draft: Draft) -> bool:
    """Whether a gesture's own examples, each held out, show that it still works. With too few they cannot."""
    heard = [
        draft.examples[entry].gestures(draft.held_out[entry], draft.sensor.sensitivity) == [entry.label]
        for entry in entries
        if entry in draft.held_out
    ]
    return len(heard) > LEAST_MIX_UPS and sum(heard) >= HEARD_SHARE * len(heard)


def losses(
    excerpts: Iterable[Excerpt], what: str, spared: str | None, before: Model | None, draft: Draft
) -> Iterator[str]:
    """Which of these motions would stop giving the gesture that they give now, `spared` aside."""
    had: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    sensitivity = draft.sensor.sensitivity
    for excerpt in excerpts if before else ():
        if len(was := excerpt.gestures(before, sensitivity)) == 1 and was != [spared]:
            had[was[0]] += 1
            lost[was[0]] += excerpt.gestures(draft.model, sensitivity) != was
    for label, count in lost.most_common():
        if count >= max(LEAST_MIX_UPS, LOST_SHARE * had[label]):
            yield f"{count} of the {had[label]} {what} of {spoken(label)} would no longer count as that"


def _new_events(
    name: str, room: RoomSample, model: Model | None, before: Model | None, sensitivity: float
) -> int:
    """Where the gesture was heard already, it was probably meant."""
    counts = ([each.gestures(m, sensitivity).count(name) for m in (model, before)] for each in room.moments)
    return sum(max(0, now - earlier) for now, earlier in counts)


def _describe_room(score: LessonScore) -> str:
    if not score.room_s:
        return "There is no recent motion of the room to try it on."
    motion = f"The motion that was kept from the last {lasting(score.room_s)} of the room"
    if not score.room_events:
        return f"{motion} would not have set it off."
    return f"{motion} would have set it off at least {times(score.room_events)}."


def _advice(score: LessonScore, others: Iterable[str]) -> Iterator[str]:
    if score.missed:
        yield "The repetitions differ too much. Make the motion the same way each time, and add more."
    if score.twice:
        yield "Its parts pass for whole gestures. Make it one flowing motion, and then keep still."
    if score.wrong:
        yield f"It is too like {listed(others)}. Choose a motion that differs in direction, rhythm or length."
