from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pytest

from radard.daemon.control.client import NotRunningError, RoomMoments
from radard.daemon.settings.taught import RoomLearning
from radard.errors import RadardError
from radard.learning.teaching import revisions
from radard.learning.teaching import teacher as teacher_module
from radard.learning.teaching.findings import TooAlike
from radard.learning.teaching.folder import write_json
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.listener import motions_in_file
from radard.learning.teaching.overview import overview
from radard.learning.teaching.refresh import finish_room_learning
from radard.learning.teaching.room import (
    cancel_room_learning,
    hardest_moments,
    sample_of,
    start_room_learning,
)
from radard.learning.teaching.teacher import Teacher
from radard.recordings.recording import Annotation
from radard.simulator import Scene, simulate
from tests.rig.lessons import announced, gestures_in, taps_take, teach, toy_sensor
from tests.rig.toy_gestures import perform


@dataclass
class Room:
    """Stands in for a daemon that has kept these motions."""

    motions: list

    def room_moments(self, _, seconds):
        takes = [
            perform([motion], seed, rest_s=1.5) if isinstance(motion, str) else motion
            for seed, motion in enumerate(self.motions)
        ]
        return RoomMoments(takes, seconds)

    def status(self, *_):
        raise NotRunningError

    load_model = status


def watched(teacher, *motions):
    return Teacher(replace(teacher.sensor, daemon=Room(motions)))


def let_time_pass(sensor, overdue_s):
    until = datetime.now(UTC) - timedelta(seconds=overdue_s)
    write_json(sensor.folder / "room.json", RoomLearning(30, until.isoformat()))


def learn_room(teacher, *motions):
    sensor = watched(teacher, *motions).sensor
    return teacher.learn_room(hardest_moments(sensor))


def test_the_last_hour_is_learned_undone_and_forgotten(shipped):
    proposal = learn_room(shipped, "wave", "wave")
    assert not proposal.risks
    assert proposal.commit().lines[0].endswith("learn from 2 motions in 60 minutes of the room.")
    shipped.undo().commit()
    assert overview(shipped.sensor).room_examples == 0
    shipped.redo().commit()
    teach(shipped, "none", "wave", count=1)
    assert overview(shipped.sensor).room_examples == 2
    shipped.forget_room().commit()
    assert (overview(shipped.sensor).room_examples, overview(shipped.sensor).no_gesture_examples) == (0, 1)
    with pytest.raises(RadardError, match="nothing to learn"):
        learn_room(shipped)
    with pytest.raises(RadardError, match="1 to 60 minutes"):
        hardest_moments(watched(shipped).sensor, 61)


@pytest.mark.parametrize("count", [1, 6])
def test_real_taps_in_the_rooms_hour_do_not_deafen_the_shipped_gesture(tmp_path, count):
    take = taps_take("tap_in")
    teacher = Teacher(toy_sensor(tmp_path, "taps", format=take.format))
    taps = [each.recording for each in motions_in_file(take, "tap_in", 1 + count)[1:]]
    other = simulate(Scene("taps", take.format, distractions=1, chores=True), duration_s=8)
    moments = [*taps, replace(other, annotations=(Annotation(4000, 6000),))]
    heard = gestures_in(take, teacher.sensor.model_in_use()).count("tap_in")
    teacher.learn_room(sample_of(teacher.sensor, moments, 3600)).commit()
    assert gestures_in(take, teacher.sensor.model_in_use()).count("tap_in") >= 0.95 * heard > 30


def test_only_with_a_yes_is_what_gives_a_gesture_ignored(shipped):
    proposal = shipped.ignore_room(hardest_moments(watched(shipped, "pull", "wave", "pull").sensor))
    assert proposal.risks == [TooAlike("none", "pull", 2, 2)]
    proposal.commit()
    assert announced(shipped.sensor) == ["push"]


def test_the_rooms_examples_take_bounded_space_and_the_users_own_stay(shipped, monkeypatch):
    monkeypatch.setattr(teacher_module, "MAX_ROOM_EXAMPLES", 3)
    monkeypatch.setattr(revisions, "UNDO_STEPS", 1)
    teach(shipped, "none", "wave", count=1)
    for _ in range(5):
        learn_room(shipped, "wave", "wave").commit()
    assert overview(shipped.sensor).no_gesture_examples == 1 + 3
    assert len(list(shipped.sensor.folder.glob("examples/*-data"))) == 1 + 3 + 2
    assert not shipped.undo().risks


def test_the_next_hour_is_learned_when_it_is_over_unless_cancelled(shipped):
    sensor = watched(shipped, "wave", "wave").sensor
    assert "for 30 minutes" in start_room_learning(sensor, 30)
    finish_room_learning(sensor)
    assert overview(sensor).room.until
    cancel_room_learning(sensor)
    assert overview(sensor).room is None
    assert announced(sensor) == ["push", "pull"]

    let_time_pass(sensor, 3000)
    finish_room_learning(sensor)
    assert "was not running" in overview(sensor).room.result
    let_time_pass(sensor, 1)
    finish_room_learning(sensor)
    assert overview(sensor).room.result.startswith("Done: learn from 2 motions in 30 minutes")


def test_with_nobody_to_ask_what_would_cost_a_gesture_is_left_out(tmp_path):
    take = taps_take("tap_in")
    teacher, lesson = Teacher(toy_sensor(tmp_path, format=take.format)), Lesson("lamp", 5)
    taps = motions_in_file(take, "tap_in", 9)
    lesson.add(taps[1:6])
    teacher.learn(lesson).commit()
    other = motions_in_file(taps_take("wiggle"), "wiggle", 2)[1]
    let_time_pass(teacher.sensor, 1)
    finish_room_learning(watched(teacher, *(each.recording for each in (*taps[6:], other))).sensor)
    assert "3 motions were left out as too like “lamp”" in overview(teacher.sensor).room.result
    assert overview(teacher.sensor).room_examples == 1
    assert gestures_in(take, teacher.sensor.model_in_use()).count("lamp") >= 0.9 * len(take.annotations)
