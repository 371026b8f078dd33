"""What the page can ask and do. These may take a while, so they run beside the event loop."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import takewhile
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec

from radard.daemon.control.client import ControlClient
from radard.daemon.control.protocol import DaemonReport
from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import Filter, History
from radard.daemon.settings import load_settings
from radard.errors import RadardError
from radard.learning.teaching.overview import examples
from radard.learning.teaching.proposal import Proposal
from radard.learning.teaching.review import describe_findings, find_clip, keep_missed, replay, summaries
from radard.learning.teaching.room import cancel_room_learning, start_room_learning
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.trial import Trial
from radard.tools.page.session import TeachingSession
from radard.tools.page.views import LivePicture, View, clip_view, entry_view, finding_view, gestures_view

ENTRIES_AT_ONCE = 25
EXAMPLES_LISTED = 100

EntryId = Annotated[int, msgspec.Meta(gt=0, lt=2**53)]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Fields(msgspec.Struct, frozen=True):
    """Those of every request; each handler reads the ones that it needs."""

    sensor: str | None = None
    # The revision of the teaching that the user was looking at.
    seen: str | None = None
    # Of a lesson, a trial, a proposal, a clip or an example.
    id: str = ""
    name: str = ""
    new_name: str = ""
    number: int = 0
    on: bool = True
    value: float | None = None
    # For the history.
    kinds: tuple[str, ...] = ()
    since: Moment | None = None
    until: Moment | None = None
    before: EntryId | None = None
    after: EntryId | None = None
    zone: str = ""
    # The page already has the day counts, or the clips, from before this.
    known_until: Moment | None = None


@dataclass(frozen=True)
class Context:
    settings_path: Path
    sensor: TaughtSensor
    teacher: Teacher
    session: TeachingSession

    @property
    def history(self) -> History:
        return History(self.sensor.folder.parent)


Handler = Callable[[Fields, Context], object]


def _change(propose: Callable[[Fields, Teacher], Proposal]) -> Handler:
    return lambda fields, context: context.session.offer(propose(fields, context.teacher))


def _command(send: Callable[[Fields, ControlClient, str], DaemonReport]) -> Handler:
    """The reply is the sensor's status after it."""

    def handle(fields: Fields, context: Context) -> object:
        name = context.sensor.name
        report = send(fields, context.sensor.running_daemon(), name)
        return next(each.status for each in report.sensors if each.name == name)

    return handle


def _history(fields: Fields, context: Context) -> View:
    history, name = context.history, context.sensor.name
    wanted = Filter(name, fields.kinds, fields.name or None, fields.since, fields.until)
    newest_first = history.entries(wanted, fields.before, ENTRIES_AT_ONCE + 1)
    entries = list(takewhile(lambda entry: entry.id > (fields.after or 0), newest_first))
    settings = HistorySettings()
    # The daemon goes on with its old settings while the file has a mistake in it.
    with suppress(RadardError):
        settings = load_settings(context.settings_path).history
    return {
        "entries": [entry_view(entry) for entry in entries[:ENTRIES_AT_ONCE]],
        "older": len(entries) > ENTRIES_AT_ONCE,
        # The page drops its rows from before this one, which have been cleared.
        "first": next((entry.id for entry in history.entries(wanted, limit=1, newest_first=False)), None),
        "days": history.days(
            Filter(name, wanted.kinds, wanted.gesture, fields.known_until), _zone(fields.zone)
        ),
        "enabled": settings.enabled,
        "keep_days": settings.keep_days,
    }


def _zone(name: str) -> tzinfo | None:
    """The browser's, so that the days end where its clock says. None stands for this machine's."""
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _examples(fields: Fields, context: Context) -> View:
    found = examples(context.sensor, fields.name, EXAMPLES_LISTED + 1)
    return {"examples": found[:EXAMPLES_LISTED], "older": len(found) > EXAMPLES_LISTED}


def _clips(fields: Fields, context: Context) -> list[View]:
    known = fields.known_until
    new = takewhile(
        lambda clip: not known or datetime.fromisoformat(clip.time) >= known, summaries(context.sensor)
    )
    return [clip_view(clip) for clip in new]


def _replay_clip(fields: Fields, context: Context) -> View:
    clip = find_clip(context.sensor.folder, fields.id)
    excerpt = clip.excerpt()
    [summary] = summaries(context.sensor, [clip])
    spectrogram = LivePicture(excerpt.recording.format)
    return vars(summary) | {
        "pictures": [picture for item in excerpt.recording.blocks() if (picture := spectrogram.feed(item))],
        "then": finding_view(clip.finding),
        "now": describe_findings(replay(context.sensor, excerpt)),
    }


def _start_lesson(fields: Fields, context: Context) -> None:
    context.session.start_lesson(context.sensor, context.teacher.plan_lesson(fields.name, fields.number))


def _start_trial(fields: Fields, context: Context) -> None:
    context.sensor.running_daemon()
    context.session.start_trial(Trial(context.sensor, fields.number or None))


def _room_learning(fields: Fields, context: Context) -> str:
    return (start_room_learning if fields.on else cancel_room_learning)(context.sensor)


def _mark_clip(fields: Fields, context: Context) -> View:
    clip = find_clip(context.sensor.folder, fields.id)
    return context.session.offer(context.teacher.correct(clip, fields.name))


HANDLERS: dict[str, Handler] = {
    "pause": _command(lambda fields, daemon, name: (daemon.pause if fields.on else daemon.resume)(name)),
    "keep-clips": _command(lambda fields, daemon, name: daemon.keep_clips(fields.on, name)),
    "sensitivity": _command(lambda fields, daemon, name: daemon.set_sensitivity(fields.value, name)),
    "switch-gesture": _command(
        lambda fields, daemon, name: daemon.switch_gesture(fields.name, fields.on, name)
    ),
    "history": _history,
    "clear-history": lambda _, context: context.history.clear(context.sensor.name),
    "clips": _clips,
    "missed": lambda _, context: keep_missed(context.sensor),
    "replay-clip": _replay_clip,
    "mark-clip": _mark_clip,
    "gestures": lambda _, context: gestures_view(context.sensor),
    "examples": _examples,
    "remove-example": _change(lambda fields, teacher: teacher.remove_examples([fields.id])),
    "rename": _change(lambda fields, teacher: teacher.rename(fields.name, fields.new_name)),
    "forget": _change(lambda fields, teacher: teacher.forget([fields.name])),
    "undo": _change(lambda _, teacher: teacher.undo()),
    "redo": _change(lambda _, teacher: teacher.redo()),
    "reset": _change(lambda _, teacher: teacher.reset()),
    "rebuild": _change(lambda _, teacher: teacher.rebuild()),
    "learn-room": _change(lambda _, teacher: teacher.learn_room()),
    "forget-room": _change(lambda _, teacher: teacher.forget_room()),
    "room-learning": _room_learning,
    "confirm": lambda fields, context: context.session.confirm(fields.id),
    "rename-instead": lambda fields, context: context.session.rename_instead(context.sensor, fields.id),
    "start-lesson": _start_lesson,
    "more-repetitions": lambda fields, context: context.session.add_more(context.sensor, fields.id),
    "choose-repetition": lambda fields, context: context.session.choose(fields.id, fields.number, fields.on),
    "discard-lesson": lambda fields, context: context.session.discard(fields.id),
    "save-lesson": lambda fields, context: context.session.propose_lesson(context.teacher, fields.id),
    "start-trial": _start_trial,
    "learn-mistake": lambda fields, context: context.session.propose_mistake(
        context.teacher, fields.id, fields.number
    ),
    "stop": lambda fields, context: context.session.stop(fields.id),
}
