"""What the page can ask and do. These may take a while, so they run beside the event loop.

A request is named after its function, and its fields are that function's parameters after the context.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import takewhile
from pathlib import Path
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from radard.daemon.control.client import ControlClient
from radard.daemon.control.protocol import DaemonReport
from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import Filter, History, Kind
from radard.daemon.outputs.messages import StatusMessage, utc_now
from radard.daemon.settings import load_settings
from radard.daemon.settings.sensor import CLIP_FILE, CLIPS_FOLDER
from radard.daemon.settings.taught import short_id
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching import overview, review, room
from radard.learning.teaching.sensor import MISSED_FOLDER, TaughtSensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.wording import describe_findings
from radard.recordings.sigmf import META_SUFFIX
from radard.tools.page.session import TeachingSession
from radard.tools.page.views import View, clip_view, entry_view, finding_view, gestures_view, strips_of

ENTRIES_AT_ONCE = 25
EXAMPLES_LISTED = 100

EntryId = Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Envelope(msgspec.Struct, frozen=True, kw_only=True):
    """What any request may hold, beside its own fields."""

    sensor: str | None = None
    # The revision of the teaching that the user was looking at.
    seen: str | None = None
    # With this, the same request again gets the same reply and does nothing. So a lost reply is harmless.
    once: str | None = None


@dataclass(frozen=True)
class Context:
    settings_path: Path
    sensor: TaughtSensor
    teacher: Teacher
    session: TeachingSession

    @property
    def daemon(self) -> ControlClient:
        return self.sensor.running_daemon()

    @property
    def history(self) -> History:
        return History(self.sensor.folder.parent)


@dataclass(frozen=True)
class Handler:
    function: Callable[..., object]
    request_type: type[Envelope]

    def __call__(self, context: Context, request: Envelope) -> object:
        own = set(request.__struct_fields__).difference(Envelope.__struct_fields__)
        return self.function(context, **{name: getattr(request, name) for name in own})


HANDLERS: dict[str, Handler] = {}
Function = TypeVar("Function", bound=Callable[..., object])


def handler(function: Function) -> Function:
    _, *parameters = inspect.signature(function).parameters.values()
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    request_type = msgspec.defstruct(
        "Request", fields, bases=(Envelope,), frozen=True, kw_only=True, forbid_unknown_fields=True
    )
    assert issubclass(request_type, Envelope)
    HANDLERS[function.__name__.replace("_", "-")] = Handler(function, request_type)
    return function


# Switches. Each replies with the sensor's status after it.


def _status(report: DaemonReport) -> StatusMessage:
    return report.sensors[0].status


@handler
def pause(context: Context, for_s: float | None = None) -> StatusMessage:
    return _status(context.daemon.pause(context.sensor.name, for_s))


@handler
def resume(context: Context) -> StatusMessage:
    return _status(context.daemon.resume(context.sensor.name))


@handler
def keep_clips(context: Context, on: bool) -> StatusMessage:
    return _status(context.daemon.keep_clips(on, context.sensor.name))


@handler
def sensitivity(context: Context, value: float | None) -> StatusMessage:
    return _status(context.daemon.set_sensitivity(value, context.sensor.name))


@handler
def switch_gesture(context: Context, name: str, on: bool) -> StatusMessage:
    return _status(context.daemon.switch_gesture(name, on, context.sensor.name))


# The history and the clips


@handler
def history(
    context: Context,
    kinds: tuple[str, ...] = (),
    gesture: str = "",
    since: Moment | None = None,
    until: Moment | None = None,
    before: EntryId | None = None,
    after: EntryId = 0,
    zone: str = "",
    count_since: Moment | None = None,
) -> View:
    """The page already has the entries up to `after`, and the days' totals before `count_since`."""
    stored, name = context.history, context.sensor.name
    wanted = Filter(name, kinds, gesture or None, since, until)
    entries = list(
        takewhile(lambda entry: entry.id > after, stored.entries(wanted, before, ENTRIES_AT_ONCE + 1))
    )
    settings = HistorySettings()
    # The daemon goes on with its old settings while the file has a mistake in it.
    with suppress(RadardError):
        settings = load_settings(context.settings_path).history
    return {
        "entries": [entry_view(entry) for entry in entries[:ENTRIES_AT_ONCE]],
        "older": len(entries) > ENTRIES_AT_ONCE,
        # The page drops its rows from before this one, which have been cleared.
        "first": next((entry.id for entry in stored.entries(wanted, limit=1, newest_first=False)), None),
        "days": stored.days(Filter(name, since=count_since), _zone(zone)),
        "enabled": settings.enabled,
        "keep_days": settings.keep_days,
        "now": utc_now(),
    }


def _zone(name: str) -> tzinfo | None:
    """The browser's, so that the days end where its clock says. None stands for this machine's."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


@handler
def last_gesture(context: Context) -> View | None:
    wanted = Filter(context.sensor.name, (Kind.GESTURE,), until=datetime.now().astimezone())
    return next(map(entry_view, context.history.entries(wanted, limit=1)), None)


def _clip_files(sensor: TaughtSensor) -> list[Path]:
    kept = [path for path in (sensor.folder / CLIPS_FOLDER).glob("*") if CLIP_FILE.fullmatch(path.name)]
    return [*kept, *(sensor.folder / MISSED_FOLDER).glob("*.sigmf-*")]


@handler
def clear_history(context: Context, with_clips: bool = False) -> None:
    context.history.clear(context.sensor.name)
    for path in _clip_files(context.sensor) if with_clips else ():
        path.unlink(missing_ok=True)


@handler
def clips(context: Context, since: Moment | None = None) -> View:
    """Opening a clip is slow, so of those before `since` it says only which are still there."""
    summaries = review.summaries(context.sensor)
    new = takewhile(lambda clip: not since or datetime.fromisoformat(clip.time) >= since, summaries)
    ids = [short_id(path.stem) for path in _clip_files(context.sensor) if path.suffix == META_SUFFIX]
    return {"fresh": [clip_view(clip) for clip in new], "kept": ids}


@handler
def missed(context: Context) -> list[review.ClipSummary]:
    return review.keep_missed(context.sensor)


@handler
def replay_clip(context: Context, id: str) -> View:
    clip = review.find_clip(context.sensor.folder, id)
    excerpt = clip.excerpt()
    [summary] = review.summaries(context.sensor, [clip])
    return vars(summary) | {
        "strips": strips_of(excerpt.recording),
        "then": finding_view(clip.finding),
        "now": describe_findings(review.replay(context.sensor, excerpt)),
    }


@handler
def mark_clip(context: Context, id: str, name: str) -> View:
    return context.session.offer(context.teacher.correct(review.find_clip(context.sensor.folder, id), name))


# The gestures. A change replies with its outcome, or with a proposal to confirm.


@handler
def gestures(context: Context) -> View:
    return gestures_view(context.sensor)


@handler
def examples(context: Context, name: str) -> View:
    """A gesture goes with its last example, and then has none."""
    known = (NO_GESTURE, *(each.name for each in overview.overview(context.sensor).gestures))
    found = overview.examples(context.sensor, name, EXAMPLES_LISTED + 1) if name in known else []
    return {"examples": found[:EXAMPLES_LISTED], "older": len(found) > EXAMPLES_LISTED}


@handler
def remove_example(context: Context, id: str) -> View:
    return context.session.offer(context.teacher.remove_examples([id]))


@handler
def rename(context: Context, name: str, new_name: str) -> View:
    return context.session.offer(context.teacher.rename(name, new_name))


@handler
def forget(context: Context, name: str) -> View:
    return context.session.offer(context.teacher.forget([name]))


@handler
def undo(context: Context) -> View:
    return context.session.offer(context.teacher.undo())


@handler
def redo(context: Context) -> View:
    return context.session.offer(context.teacher.redo())


@handler
def reset(context: Context) -> View:
    return context.session.offer(context.teacher.reset())


@handler
def rebuild(context: Context) -> View:
    return context.session.offer(context.teacher.rebuild())


@handler
def learn_room(context: Context) -> View:
    return context.session.offer(context.teacher.learn_room(room.hardest_moments(context.teacher.sensor)))


@handler
def forget_room(context: Context) -> View:
    return context.session.offer(context.teacher.forget_room())


@handler
def room_learning(context: Context, on: bool) -> str:
    return (room.start_room_learning if on else room.cancel_room_learning)(context.sensor)


@handler
def confirm(context: Context, id: str) -> View:
    return context.session.confirm(id)


@handler
def rename_instead(context: Context, id: str) -> View:
    return context.session.rename_instead(context.sensor, id)


# Lessons and trials, each known by its id


@handler
def start_lesson(context: Context, name: str, repetitions: int) -> None:
    context.session.start_lesson(context.sensor, context.teacher.plan_lesson(name, repetitions))


@handler
def more_repetitions(context: Context, id: str) -> None:
    context.session.add_more(context.sensor, id)


@handler
def choose_repetition(context: Context, id: str, number: int, on: bool) -> None:
    context.session.choose(id, number, on)


@handler
def discard_lesson(context: Context, id: str) -> None:
    context.session.discard(id)


@handler
def save_lesson(context: Context, id: str) -> View:
    return context.session.propose_lesson(context.teacher, id)


@handler
def start_trial(context: Context, rounds: int) -> None:
    context.sensor.running_daemon()
    context.session.start_trial(Trial(context.sensor, rounds or None))


@handler
def show_mistake(context: Context, id: str, number: int) -> View:
    [(_, excerpt)] = context.session.trial_of(id).examples([number])
    start_s, end_s = excerpt.span_s
    return {"strips": strips_of(excerpt.recording), "start_s": start_s, "end_s": end_s}


@handler
def learn_mistake(context: Context, id: str, number: int) -> View:
    return context.session.propose_mistake(context.teacher, id, number)


@handler
def stop(context: Context, id: str) -> None:
    context.session.stop(id)
