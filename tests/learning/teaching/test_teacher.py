from dataclasses import replace

import pytest

from radard.errors import RadardError
from radard.learning.teaching import draft
from radard.learning.teaching.lesson import discard_lesson, store_lesson, stored_lesson
from radard.learning.teaching.overview import examples, overview
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.words import ChangedError, plain_words
from radard.learning.training import train
from radard.recordings.reader import open_recordings
from tests.rig.lessons import announced, gestures_in, teach, toy_lesson, warnings_of
from tests.rig.toy_gestures import FORMAT, perform, write_model

AWKWARD = "../<script>/ü ✋"


def test_a_first_gesture_is_added_to_the_configured_ones(shipped):
    assert announced(shipped.sensor) == ["push", "pull"]
    assert not teach(shipped, AWKWARD, "wave").risks
    assert announced(shipped.sensor) == ["push", "pull", AWKWARD]
    assert sorted(path.name for path in shipped.sensor.folder.parent.iterdir()) == ["base.model", "desk"]


def test_gestures_are_renamed_and_forgotten_and_each_change_is_undone_and_redone(shipped):
    sensor = shipped.sensor
    teach(shipped, "wave")
    shipped.rename("PUSH", "lamp on").commit()
    shipped.rename("wave", "push").commit()
    assert announced(sensor) == ["lamp on", "pull", "push"]
    assert "no longer announces “pull”" in shipped.forget(["pull"]).commit().lines[-1]
    assert announced(sensor) == ["lamp on", "push"]
    shipped.forget(["lamp on"]).commit()
    assert announced(sensor) == ["push"]
    with pytest.raises(RadardError, match="no gesture; teach another"):
        shipped.forget(["push"])
    shipped.reset().commit()
    assert not sensor.taught_model.exists()
    for _ in range(6):
        shipped.undo().commit()
    assert announced(sensor) == ["push", "pull"]
    with pytest.raises(RadardError, match="no change left"):
        shipped.undo()
    assert shipped.redo().commit().lines[0] == "Redone: teach “wave” from 4 repetitions."
    assert announced(sensor) == ["push", "pull", "wave"]
    assert overview(sensor).next_change == "rename “push” to “lamp on”"
    shipped.rename("pull", "off").commit()
    with pytest.raises(RadardError, match="no undone change"):
        shipped.redo()


def test_a_rename_and_its_undo_open_no_example(shipped, monkeypatch):
    teach(shipped, "wave")
    monkeypatch.delattr(draft, "open_example")
    shipped.rename("wave", "hello").commit()
    shipped.rename("push", "wave").commit()
    assert announced(shipped.sensor) == ["wave", "pull", "hello"]
    shipped.undo().commit()
    assert announced(shipped.sensor) == ["push", "pull", "hello"]
    assert not overview(shipped.sensor).stale


@pytest.mark.parametrize(("new", "cause"), [("None", "reserved"), ("Pull", "already")])
def test_a_taken_name_is_refused(shipped, new, cause):
    with pytest.raises(RadardError, match=cause):
        shipped.rename("push", new)


def test_a_confirmation_acts_on_what_it_showed_or_refuses(shipped):
    shipped.rename("push", "on").commit()
    shown, undo = overview(shipped.sensor), shipped.undo()
    teach(shipped, "wave")
    with pytest.raises(ChangedError):
        undo.commit()
    with pytest.raises(ChangedError):
        Teacher(shipped.sensor, shown.revision).undo()
    assert announced(shipped.sensor) == ["on", "pull", "wave"]
    assert Teacher(shipped.sensor, overview(shipped.sensor).revision).undo().change.startswith("teach")


def test_a_lesson_is_saved_only_as_it_was_shown(blank):
    sensor, lesson = blank.sensor, toy_lesson("push", ["push"] * 4)
    store_lesson(sensor, lesson)
    proposal = blank.learn(lesson)
    lesson.choose(1)
    with pytest.raises(ChangedError, match="lesson has changed"):
        proposal.commit()
    lesson.choose(1)
    discard_lesson(sensor)
    with pytest.raises(ChangedError, match="lesson has changed"):
        proposal.commit()
    store_lesson(sensor, lesson)
    proposal.commit()
    assert stored_lesson(sensor) is None


def test_examples_are_listed_and_removed(blank):
    teach(blank, "push")
    teach(blank, "wave")
    first, second, *_ = listed = examples(blank.sensor, "PUSH")
    assert [(each.gesture, each.source) for each in listed] == [("push", "a lesson")] * 4
    assert max(first.outline_mps) == pytest.approx(0.8, rel=0.15)
    removal = blank.remove_examples([first.id])
    assert not removal.risks
    removal.commit()
    assert first.id not in [each.id for each in examples(blank.sensor, None)]
    assert "2 examples left" in warnings_of(blank.remove_examples([second.id]))[0]
    with pytest.raises(RadardError, match="no such example") as refusal:
        blank.remove_examples([first.id])
    assert plain_words(refusal.value) == "there is no such example"
    blank.undo().commit()
    assert examples(blank.sensor, "push") == listed


def test_changes_that_the_settings_would_not_follow_are_announced(shipped):
    teacher = Teacher(replace(shipped.sensor, enabled=("push",), arming_gesture="pull"))
    assert "To enable “wave”" in teacher.learn(toy_lesson("wave", ["wave"] * 4)).commit().lines[-1]
    assert "arming_gesture is “pull”" in warnings_of(teacher.rename("pull", "arm"))[0]


def test_a_new_gesture_needs_three_repetitions(blank):
    with pytest.raises(RadardError, match="at least 3"):
        blank.plan_lesson("push", 2)
    with pytest.raises(RadardError, match="at least 3"):
        teach(blank, "push", count=2)


def test_a_one_channel_sensor_is_taught_without_the_two_channel_model(shipped):
    mono = replace(FORMAT, quadrature=False)
    teacher = Teacher(replace(shipped.sensor, format=mono))
    teach(teacher, "push")
    teach(teacher, "wave")
    model = teacher.sensor.model_in_use()
    assert gestures_in(replace(perform(["wave", "pull"], 9), format=mono), model) == ["wave", "push"]
    assert "direction is lost" in overview(teacher.sensor).notes[0]


def test_a_model_that_teaching_did_not_make_is_never_replaced(blank):
    model = write_model(blank.sensor.taught_model).read_bytes()
    with pytest.raises(RadardError, match="not made by teaching"):
        teach(blank, "push")
    assert blank.sensor.taught_model.read_bytes() == model


def test_exported_examples_train_a_model_under_todays_names(blank, tmp_path):
    for name in ("push", "pull", "wave"):
        teach(blank, name)
    blank.rename("push", "lamp on").commit()
    blank.forget(["pull"]).commit()
    assert blank.export(tmp_path / "out") == 8
    model = train(open_recordings([tmp_path / "out"]))
    assert gestures_in(perform(["push", "pull", "wave"], 9), model) == ["lamp on", "wave"]
    with pytest.raises(RadardError, match="not empty"):
        blank.export(tmp_path / "out")
