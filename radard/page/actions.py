"""What the page can ask and do. These may take a while, so they run beside the event loop."""

from collections.abc import Callable
from itertools import islice

import msgspec

from radard.errors import RadardError
from radard.motion.spans import take_frames
from radard.page.classroom import Classroom
from radard.page.views import View, finding_view, picture
from radard.teaching.overview import overview
from radard.teaching.review import describe_findings, find_clip, keep_clips, replay, summaries
from radard.teaching.teacher import Teacher

MAX_CLIPS_LISTED = 200


class Order(msgspec.Struct, frozen=True):
    """The fields of every request; each action reads those that it needs."""

    sensor: str | None = None
    consent: bool = False
    name: str = ""
    new_name: str = ""
    clip: str = ""
    number: int = 0
    on: bool = True


Action = Callable[[Order, Teacher, Classroom], object]


def _replay_clip(order: Order, teacher: Teacher, _: Classroom) -> View:
    clip = find_clip(teacher.sensor.folder, order.clip)
    excerpt = clip.excerpt()
    recording = excerpt.recording
    frames, now = take_frames(recording, 0, len(recording.samples)), replay(teacher.sensor, excerpt)
    if not len(frames):
        raise RadardError("this clip is too short to show")
    return {"picture": picture(frames), "then": finding_view(clip.finding), "now": describe_findings(now)}


def _list_clips(order: Order, teacher: Teacher, _: Classroom) -> object:
    return list(islice(summaries(teacher.sensor), min(max(order.number, 0), MAX_CLIPS_LISTED)))


def _start_lesson(order: Order, teacher: Teacher, room: Classroom) -> None:
    teacher.sensor.running_daemon()
    room.start(teacher.plan_lesson(order.name, order.number), teacher.sensor)


def _pause(order: Order, teacher: Teacher, _: Classroom) -> None:
    daemon = teacher.sensor.running_daemon()
    (daemon.pause if order.on else daemon.resume)(teacher.sensor.name)


ACTIONS: dict[str, Action] = {
    "gestures": lambda _, teacher, __: overview(teacher.sensor),
    "rename": lambda order, teacher, _: teacher.rename(order.name, order.new_name),
    "forget": lambda order, teacher, _: teacher.forget([order.name]),
    "undo": lambda _, teacher, __: teacher.undo(),
    "reset": lambda _, teacher, __: teacher.reset(),
    "rebuild": lambda _, teacher, __: teacher.rebuild(),
    "start-lesson": _start_lesson,
    "stop-lesson": lambda _, __, room: room.stop(),
    "more-repetitions": lambda _, __, room: room.more(),
    "choose-repetition": lambda order, _, room: room.choose(order.number, order.on),
    "discard-lesson": lambda _, __, room: room.discard(),
    "save-lesson": lambda _, teacher, room: room.save(teacher),
    "clips": _list_clips,
    "keep-clips": lambda order, teacher, _: keep_clips(teacher.sensor, order.on),
    "replay-clip": _replay_clip,
    "mark-clip": lambda order, teacher, _: teacher.correct(
        find_clip(teacher.sensor.folder, order.clip), order.name
    ),
    "pause": _pause,
}
