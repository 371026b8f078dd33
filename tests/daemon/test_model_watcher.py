import psutil
import pytest

from radard.learning.teaching.teacher import Teacher
from tests.rig.daemon import Daemon
from tests.rig.lessons import teach, toy_sensor

pytestmark = pytest.mark.realtime


def wait_until_up_to_date(daemon, rebuilds):
    def settled():
        (sensor,) = daemon.control.status().sensors
        return sensor.model and not sensor.status.rebuilding and sensor

    daemon.wait_for(lambda: daemon.log.count("rebuilding the taught model") == rebuilds)
    return daemon.wait_for(settled, 120)


def test_teaching_survives_a_lost_model_a_swap_and_a_new_name(tmp_path, board):
    sensor = {key: value for key, value in board.sensor.items() if key != "model"}
    taught = toy_sensor(tmp_path / "radard-state")
    teach(Teacher(taught), "on", "push")
    teach(Teacher(taught), "off", "pull")
    taught.taught_model.unlink()
    with Daemon(tmp_path, [sensor], {"PYTHONPROFILEIMPORTTIME": "1"}, service={"max_delay_s": 60}) as daemon:
        assert wait_until_up_to_date(daemon, 1).labels == ("off", "on")
        daemon.control.pause()
        daemon.configure([sensor | {"name": "office", "swap_iq": True}], service={"max_delay_s": 60})
        daemon.reload()
        report = wait_until_up_to_date(daemon, 2)
        assert (report.status.paused, report.folder) == (True, str(daemon.state_folder / "office"))
        assert daemon.control.resume().unused_folders == ()
        board.hurry(["push"])
        assert daemon.wait_gestures(1, "office") == ["on"]
        assert "radard.learning.training" not in daemon.log
        assert not psutil.Process(daemon.process.pid).children()


def test_status_names_teaching_that_no_sensor_uses(tmp_path, board):
    (tmp_path / "radard-state" / "hall" / "examples").mkdir(parents=True)
    with Daemon(tmp_path, [board.sensor]) as daemon:
        shown = daemon.cli("status", "--config", daemon.config, check=False).stdout
        assert f"no sensor uses {daemon.state_folder / 'hall'}" in shown
