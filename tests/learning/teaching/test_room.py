from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import pytest

from radard.daemon.control.client import NotRunningError, RoomMoments
from radard.daemon.settings import taught
from radard.daemon.settings.taught import RoomLearning
from radard.errors import RadardError
from radard.learning.teaching import teacher as teacher_module
from radard.learning.teaching.folder import write_json
from radard.learning.teaching.overview import overview
from radard.learning.teaching.refresh import finish_room_learning
from radard.learning.teaching.room import cancel_room_learning, start_room_learning
from radard.learning.teaching.teacher import Teacher
from tests.rig.lessons import announced, teach
from tests.rig.toy_gestures import perform


@dataclass
class Room:
    """Stands in for a daemon that has kept these motions."""

    motions: list

    def room_moments(self, _, seconds):
        takes = [perform([motion], seed, rest_s=1.5) for seed, motion in enumerate(self.motions)]
        return RoomMoments(takes, seconds)

    def status(self, *_):
        raise NotRunningError

    load_model = status


def watched(teacher, *motions):
    return Teacher(replace(teacher.sensor, daemon=Room(motions)))


def let_time_pass(sensor, overdue_s):
    until = datetime.now(UTC) - timedelta(seconds=overdue_s)
    write_json(sensor.folder / "room.json", RoomLearning(30, until.isoformat()))


def test_the_last_hour_is_learned_undone_and_forgotten(shipped):
    teacher = watched(shipped, "pull", "pull", "wave")
    proposal = teacher.learn_room()
    assert proposal.report[0] == "Of the 3 moments, 2 gave “pull” before, and 0 would now."
    assert "2 of these look just like “pull”" in proposal.warnings[0]
    assert proposal.commit().lines[0].endswith("learn to ignore 3 moments from 60 minutes of the room.")
    assert announced(teacher.sensor) == ["push"]
    teacher.undo().commit()
    assert announced(teacher.sensor) == ["push", "pull"]
    teacher.redo().commit()
    teach(shipped, "none", "wave", count=1)
    teacher.forget_room().commit()
    assert (overview(teacher.sensor).room_examples, overview(teacher.sensor).no_gesture_examples) == (0, 1)
    with pytest.raises(RadardError, match="nothing to learn"):
        watched(shipped).learn_room()
    with pytest.raises(RadardError, match="1 to 60 minutes"):
        teacher.learn_room(61)


def test_the_rooms_examples_take_bounded_space_and_the_users_own_stay(shipped, monkeypatch):
    monkeypatch.setattr(teacher_module, "MAX_ROOM_EXAMPLES", 3)
    monkeypatch.setattr(taught, "UNDO_STEPS", 1)
    teach(shipped, "none", "wave", count=1)
    for _ in range(5):
        watched(shipped, "wave", "wave").learn_room().commit()
    assert overview(shipped.sensor).no_gesture_examples == 1 + 3
    assert len(list(shipped.sensor.folder.glob("examples/*-data"))) == 1 + 3 + 2
    assert not shipped.undo().commit().warnings


def test_the_next_hour_is_learned_when_it_is_over_unless_cancelled(shipped):
    sensor = watched(shipped, "pull", "pull").sensor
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
    assert overview(sensor).room.result.startswith("Done: learn to ignore 2 moments from 30 minutes")
    assert announced(sensor) == ["push"]


def test_with_nobody_to_ask_a_room_that_would_cost_a_gesture_is_not_learned(blank, monkeypatch):
    teach(blank, "push")
    monkeypatch.setattr(teacher_module.checks, "losses", lambda *_: ["“push” would be lost"])
    let_time_pass(blank.sensor, 1)
    finish_room_learning(watched(blank, "push").sensor)
    assert overview(blank.sensor).room.result.startswith("The room was not learned: “push” would be lost")
    assert overview(blank.sensor).room_examples == 0
