"""The room's own motion: what the daemon holds of it, and the user's word that none of it will be meant."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from radard.daemon.settings.taught import ROOM_FILE, RoomLearning, read_room_learning
from radard.errors import RadardError
from radard.learning.teaching.draft import refuse_foreign_model
from radard.learning.teaching.excerpts import UNNAMED, Excerpt
from radard.learning.teaching.folder import changing, write_json
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.words import lasting
from radard.recordings.recording import Annotation, Recording

# The daemon remembers no further back.
LONGEST_MINUTES = 60.0
MOMENTS_AT_ONCE = 40
# The recogniser spends the first of this on learning the noise.
SHORTEST_STRETCH_S = 3.0


@dataclass(frozen=True)
class RoomSample:
    """The marked parts of these stand for the last `watched_s` of the room."""

    moments: Sequence[Excerpt]
    watched_s: float


def check_minutes(minutes: float) -> None:
    if not 0 < minutes <= LONGEST_MINUTES:
        raise RadardError(
            f"a room is learned over 1 to {LONGEST_MINUTES:g} minutes at a time, not {minutes:g}"
        )


def hardest_moments(sensor: TaughtSensor, minutes: float = LONGEST_MINUTES) -> RoomSample:
    check_minutes(minutes)
    held = sensor.running_daemon().room_moments(sensor.name, 60 * minutes)
    return sample_of(sensor, held.recordings, held.watched_s)


def sample_of(sensor: TaughtSensor, recordings: Sequence[Recording], watched_s: float) -> RoomSample:
    moments = [
        Excerpt(replace(each, annotations=(replace(each.annotations[0], label=UNNAMED),), tags=sensor.tags()))
        for each in recordings
        if each.annotations
    ]
    return RoomSample(moments[:MOMENTS_AT_ONCE], watched_s)


def recent_motion(sensor: TaughtSensor) -> list[RoomSample]:
    """What there is to try a new gesture on. Only a sensor that has a model keeps moments."""
    samples = []
    with suppress(RadardError):
        samples.append(_last_minutes(sensor))
        samples.append(hardest_moments(sensor))
    return [each for each in samples if each.moments]


def _last_minutes(sensor: TaughtSensor) -> RoomSample:
    """All that the daemon holds, except for lessons and trials."""
    recent = sensor.running_daemon().recent(sensor.name)
    whole, rate_hz = recent.recording, recent.recording.format.sample_rate_hz
    muted = (
        max(0, whole.index_at(edge_s - recent.start_s)) for span_s in recent.muted_s for edge_s in span_s
    )
    edges = [0, *muted, len(whole.samples)]
    parts = [whole.cut(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    parts = [each for each in parts if len(each.samples) >= SHORTEST_STRETCH_S * rate_hz]
    marked = [replace(each, annotations=(Annotation(0, len(each.samples), UNNAMED),)) for each in parts]
    return RoomSample([Excerpt(each) for each in marked], sum(each.duration_s for each in parts))


def start_room_learning(sensor: TaughtSensor, minutes: float = LONGEST_MINUTES) -> str:
    check_minutes(minutes)
    sensor.running_daemon()
    refuse_foreign_model(sensor)
    if not sensor.model_in_use():
        raise RadardError("the sensor has no gesture that the room could set off; teach one first")
    until = datetime.now(UTC) + timedelta(minutes=minutes)
    with changing(sensor.folder):
        write_json(sensor.folder / ROOM_FILE, RoomLearning(minutes, until.isoformat()))
    return (
        f"{sensor.name} learns the room for {lasting(60 * minutes)}, until {until.astimezone():%H:%M}."
        " Use the room as usual, and make no gesture that you do not need."
    )


def cancel_room_learning(sensor: TaughtSensor) -> str:
    with changing(sensor.folder):
        if not ((room := read_room_learning(sensor.folder)) and room.until):
            raise RadardError(f"{sensor.name} is not learning the room")
        (sensor.folder / ROOM_FILE).unlink()
    return f"{sensor.name} has stopped learning the room, and has learned nothing from it."


def record_result(sensor: TaughtSensor, request: RoomLearning, result: str, example: str | None) -> None:
    with changing(sensor.folder):
        # A newer request stays.
        if read_room_learning(sensor.folder) == request:
            write_json(sensor.folder / ROOM_FILE, RoomLearning(request.minutes, None, result, example))
