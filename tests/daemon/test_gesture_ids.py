"""A switch belongs to a gesture, whatever that is called."""

import pytest

from radard.learning.teaching.overview import examples, overview
from radard.learning.teaching.sensor import find_sensor
from radard.learning.teaching.teacher import Teacher
from tests.rig.daemon import Daemon, as_toml
from tests.rig.lessons import sensor_report, teach, toy_lesson, warnings_of
from tests.rig.toy_gestures import write_model


@pytest.fixture
def stopped(tmp_path, board, monkeypatch):
    """Gives the teacher of a sensor with no daemon, whose model knows push and pull."""
    for name in ("XDG_RUNTIME_DIR", "RUNTIME_DIRECTORY"):
        (tmp_path / "radard-run").mkdir(exist_ok=True)
        monkeypatch.setenv(name, str(tmp_path / "radard-run"))
    board.sensor["model"] = write_model(tmp_path / "base.model", ("push", "pull"))
    (tmp_path / "radard.toml").write_text(as_toml([board.sensor]))
    return lambda: Teacher(find_sensor(tmp_path / "radard.toml"))


def off(teacher):
    return [each.name for each in overview(teacher.sensor).gestures if not each.enabled]


@pytest.mark.realtime
def test_a_switch_follows_its_gesture_through_every_change(tmp_path, board, stopped):
    def off_after(change):
        change(stopped()).commit()
        report = daemon.control.load_model().sensors[0]
        assert list(report.status.gestures_off) == off(stopped())
        return off(stopped())

    teach(stopped(), "wave")
    # As the last release stored it.
    (tmp_path / "radard-state/desk/switches.json").write_text('{"version":1,"gestures":{"wave":false}}')
    with Daemon(tmp_path, [board.sensor]) as daemon:
        daemon.control.switch_gesture("push", False)
        daemon.stop()
        stopped().rename("push", "lamp").commit()
        stopped().rename("wave", "push").commit()
        daemon.start()
        assert sensor_report(daemon).status.gestures_off == ("lamp", "push")
        first = examples(stopped().sensor, "push")[-1]
        assert off_after(lambda teacher: teacher.remove_examples([first.id])) == ["lamp", "push"]
        daemon.control.switch_gesture("lamp", True)
        assert off_after(Teacher.reset) == []
        assert off_after(Teacher.undo) == ["push"]
        assert off_after(lambda teacher: teacher.forget(["push"])) == []
        assert off_after(lambda teacher: teacher.rename("pull", "push")) == []


def test_a_rename_in_place_of_a_lesson_switches_the_gesture_on(tmp_path, stopped):
    (tmp_path / "radard-state/desk").mkdir(parents=True)
    (tmp_path / "radard-state/desk/switches.json").write_text('{"gestures":{"push":false,"pull":false}}')
    assert "To enable “pull”" in stopped().learn(toy_lesson("pull", ["pull"] * 4)).commit().lines[-1]
    assert "has been switched on" in stopped().rename_instead("push", "lamp").commit().lines[-1]
    assert off(stopped()) == ["pull"]


def test_a_change_that_leaves_an_action_without_its_gesture_is_asked_about(tmp_path, board, stopped):
    action = [{"name": "lamp", "gesture": "push", "command": ["true"]}]
    (tmp_path / "radard.toml").write_text(as_toml([board.sensor], action=action))
    for proposal in (stopped().forget(["push"]), stopped().rename("push", "shove")):
        [warning] = warnings_of(proposal)
        assert "action lamp waits for “push”" in warning
    assert not stopped().rename("pull", "tug").risks
