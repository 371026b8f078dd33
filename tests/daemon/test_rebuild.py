"""While a taught model is built again. Holding the teaching's lock makes that last."""

import pytest

from radard.daemon.settings import load_settings
from radard.daemon.settings.models import choose_model
from radard.events import Gesture
from radard.learning.teaching.folder import changing
from radard.learning.teaching.teacher import Teacher
from tests.rig.daemon import Daemon, as_toml
from tests.rig.lessons import sensor_report, teach, toy_sensor
from tests.rig.toy_gestures import perform

PATIENT = {"max_delay_s": 60}


@pytest.mark.realtime
def test_a_rebuild_at_the_start_is_no_fault_and_the_configured_gestures_work_meanwhile(tmp_path, board):
    teacher = Teacher(toy_sensor(tmp_path / "radard-state", board.sensor["model"]))
    teacher.rename("push", "lamp").commit()
    teacher.forget(["wave"]).commit()
    teacher.sensor.taught_model.unlink()
    action = [{"gesture": "lamp", "command": ["true"]}]
    with (
        changing(teacher.sensor.folder),
        Daemon(tmp_path, [board.sensor], service=PATIENT, action=action) as daemon,
    ):
        board.hurry(["wave", "push", "pull"])
        assert daemon.wait_gestures(2) == ["lamp", "pull"]
        assert (daemon.status()["state"], daemon.status()["rebuilding"]) == ("ok", True)
        assert "no_model" not in {each["state"] for each in daemon.received("status/")}
        assert "there is no gesture" not in daemon.log
        assert sensor_report(daemon).labels == ("lamp", "pull")


@pytest.mark.realtime
def test_a_model_whose_file_is_lost_works_on_and_a_failed_rebuild_is_a_fault(tmp_path, board):
    sensor = {key: value for key, value in board.sensor.items() if key != "model"}
    taught = toy_sensor(tmp_path / "radard-state")
    teach(Teacher(taught), "lamp", "push")
    with Daemon(tmp_path, [sensor], service=PATIENT) as daemon:
        with changing(taught.folder):
            taught.taught_model.unlink()
            daemon.wait_for(lambda: daemon.status()["rebuilding"])
            board.hurry(["push"])
            assert daemon.wait_gestures(1) == ["lamp"]
            for path in taught.folder.glob("examples/*-data"):
                path.unlink()
        board.rest()
        assert "could not be rebuilt" in daemon.wait_state("no_model", timeout_s=90)["warning"]


def test_after_a_corrected_swap_the_old_model_gives_the_same_gestures_until_the_rebuild(tmp_path, board):
    teacher = Teacher(toy_sensor(tmp_path / "radard-state"))
    teach(teacher, "on", "push")
    teach(teacher, "off", "pull")
    sensor = {key: value for key, value in board.sensor.items() if key != "model"}
    (tmp_path / "radard.toml").write_text(as_toml([sensor | {"swap_iq": True}]))
    [settings] = load_settings(tmp_path / "radard.toml").sensors
    choice = choose_model(settings)
    assert choice.outdated
    findings = choice.recogniser(settings).run(map(settings.orient, perform(["push", "pull"], 4).blocks()))
    assert [each.gesture for each in findings if isinstance(each, Gesture)] == ["on", "off"]
