"""What a sensor knows now, and the examples that it knows it from."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from radard.daemon.settings.taught import (
    Catalogue,
    CatalogueEntry,
    LostCatalogueError,
    Revision,
    RoomLearning,
    read_catalogue,
    read_room_learning,
)
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching.draft import is_foreign, open_example
from radard.learning.teaching.findings import SettingOrphaned
from radard.learning.teaching.lesson import describe_motion
from radard.learning.teaching.listener import measure
from radard.learning.teaching.sensor import ONE_CHANNEL, TaughtSensor
from radard.learning.teaching.wording import describe_risk
from radard.learning.teaching.words import counted, known_name, plain_words

# The revision of a sensor whose catalogue is lost.
LOST = "lost"


@dataclass(frozen=True)
class KnownGesture:
    name: str
    examples: int
    # Its name in the configured model, if it comes from there.
    in_model: str | None
    enabled: bool
    source: str


@dataclass(frozen=True)
class Overview:
    sensor: str
    # Give it to a Teacher, and it will act on this state or refuse.
    revision: str
    gestures: list[KnownGesture]
    # Those of the room are among them.
    no_gesture_examples: int
    room_examples: int
    room: RoomLearning | None
    usual_repetitions: int
    # The change that undo would take back, and the one that redo would make again.
    last_change: str | None
    next_change: str | None
    # The taught model is not what the examples and the settings would now give.
    stale: bool
    # The list of examples is lost, so only a rebuild or a reset can be done.
    damaged: bool
    notes: list[str]


@dataclass(frozen=True)
class ExampleSummary:
    id: str
    gesture: str
    # UTC, ISO 8601.
    time: str | None
    source: str
    summary: str
    # Why it cannot be used.
    problem: str | None
    outline_mps: tuple[float, ...]
    hop_s: float


def overview(sensor: TaughtSensor) -> Overview:
    lost, choice = None, sensor.taught_choice()
    # Read before the catalogue, as it is written after it, or what was just learned would seem undone.
    room = read_room_learning(sensor.folder)
    try:
        catalogue = read_catalogue(sensor.folder)
    except LostCatalogueError as error:
        catalogue, lost = Catalogue(), plain_words(error)
    revision = catalogue.current
    counts = Counter(entry.label for entry in revision.examples)
    in_model = {name: label for label, name in revision.base_names(sensor.base).items()}
    gestures = [
        KnownGesture(
            name,
            counts[name],
            in_model.get(name),
            sensor.enables(name),
            _source(name, counts[name], in_model.get(name), sensor.configured_model),
        )
        for name in (sorted(choice.labels) if lost and choice else revision.gestures(sensor.base))
    ]
    remarks = [
        lost or (choice and choice.warning),
        *map(describe_risk, orphaned_settings(sensor, [each.name for each in gestures])),
    ]
    if choice and choice.outdated:
        remarks.insert(0, f"the taught model must be built again, since {choice.outdated}")
    if foreign := is_foreign(sensor):
        remarks.insert(0, f"the sensor uses {sensor.taught_model}, which teaching did not make")
    notes = [f"Note that {plain_words(each)}." for each in remarks if each]
    return Overview(
        sensor=sensor.name,
        revision=LOST if lost else catalogue.token,
        gestures=gestures,
        no_gesture_examples=counts[NO_GESTURE],
        room_examples=sum(entry.from_room for entry in revision.examples),
        room=_unless_undone(room, revision),
        usual_repetitions=sensor.usual_repetitions,
        last_change=revision.change if catalogue.earlier else None,
        next_change=catalogue.later[-1].change if catalogue.later else None,
        stale=bool(lost or foreign or (choice and choice.outdated)),
        damaged=bool(lost),
        notes=notes + ([] if sensor.format.quadrature else [ONE_CHANNEL]),
    )


def examples(sensor: TaughtSensor, name: str | None, most: int = 100) -> list[ExampleSummary]:
    """Of one gesture or of all, the newest first."""
    catalogue = read_catalogue(sensor.folder)
    if name is not None:
        name = known_name(name, [*catalogue.current.gestures(sensor.base), NO_GESTURE])
    entries = [entry for entry in reversed(catalogue.current.examples) if name in (None, entry.label)]
    return [_summary(sensor, catalogue, entry) for entry in entries[:most]]


def orphaned_settings(sensor: TaughtSensor, gestures: Collection[str]) -> Iterator[SettingOrphaned]:
    named: dict[str, list[str | None]] = {
        "arming_gesture": [sensor.arming_gesture],
        "dial_gesture": [sensor.dial_gesture],
        "urgent_gestures": [*sensor.urgent_gestures],
        "gestures": [*(sensor.enabled or ())],
    }
    for key, names in named.items():
        yield from (SettingOrphaned(key, name) for name in names if name and name not in gestures)


def _unless_undone(room: RoomLearning | None, revision: Revision) -> RoomLearning | None:
    if room and room.example and all(entry.recording != room.example for entry in revision.examples):
        return RoomLearning(room.minutes, result="What it learned has since been undone or forgotten.")
    return room


def _source(name: str, count: int, in_model: str | None, model: str | None) -> str:
    parts = [f"{'' if in_model == name else f'{in_model} '}from the model {model}"] if in_model else []
    return " and ".join([*parts, *([f"{counted(count, 'example')} of yours"] if count else [])])


def _summary(sensor: TaughtSensor, catalogue: Catalogue, entry: CatalogueEntry) -> ExampleSummary:
    try:
        time = datetime.fromisoformat(entry.recording.partition("-")[0]).isoformat().replace("+00:00", "Z")
    except ValueError:
        time = None
    facts = (
        entry.id,
        entry.label,
        time,
        "the room" if entry.from_room else "a correction" if entry.clip else "a lesson",
    )
    try:
        excerpt = open_example(sensor, catalogue, entry)
        motion = measure(excerpt.recording, *excerpt.span_s)
    except RadardError as error:
        return ExampleSummary(*facts, "it cannot be used", plain_words(error), (), 0.0)
    return ExampleSummary(*facts, describe_motion(motion), None, motion.outline_mps, motion.hop_s)
