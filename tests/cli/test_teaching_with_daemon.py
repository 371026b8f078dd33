"""The teaching that needs what only a running daemon holds or does."""

import json
from datetime import UTC, datetime

import pytest

from radard.daemon.settings.taught import RoomLearning
from radard.learning.teaching.folder import write_json
from radard.learning.teaching.overview import overview
from radard.learning.teaching.teacher import Teacher
from tests.rig.lessons import HastyBoard, sensor_report, start_command, teach, toy_sensor
from tests.rig.toy_gestures import perform, write_model

pytestmark = pytest.mark.realtime


def run(daemon, *args, **options):
    return daemon.cli(*args, "--config", daemon.config, **{"input": "", **options})


def test_the_room_is_tried_on_a_first_gesture_and_its_own_lesson_is_not(tmp_path):
    with HastyBoard(tmp_path) as board, board.daemon() as daemon:
        board.send_through(daemon, perform(["wave", "push", "wave"], 5, rest_s=1.5).samples)
        with start_command(daemon, "teach", "wave", "-n", "4") as lesson:
            board.send_through(daemon, perform(["wave"] * 4, rest_s=2).samples)
            said, _ = lesson.communicate("\nn\n")
        assert "would have set it off at least twice" in said
        assert "nothing was changed" in said


def test_taught_gestures_keep_their_meaning_when_swap_iq_is_set(tmp_path):
    teacher = Teacher(toy_sensor(tmp_path / "radard-state"))
    teach(teacher, "on", "push")
    teach(teacher, "off", "pull")
    with HastyBoard(tmp_path) as board, board.daemon() as daemon:
        daemon.configure([board.sensor | {"swap_iq": True}], service={"max_delay_s": 60})
        daemon.reload()
        daemon.wait_for(lambda: (now := sensor_report(daemon)).swap_iq and not now.status.rebuilding, 90)
        board.send_through(daemon, perform(["push", "pull"], 4).samples)
        assert daemon.wait_gestures(2) == ["on", "off"]


def test_a_miss_is_kept_and_learned_with_clips_off(tmp_path):
    model = write_model(tmp_path / "toy.model", ("push", "pull"))
    with HastyBoard(tmp_path) as board, board.daemon(model=model) as daemon:
        board.send_through(daemon, perform([], lead_in_s=5).samples)
        assert "saw no motion" in run(daemon, "clips", "missed").stdout
        board.send_through(daemon, perform(["wave"], rest_s=3).samples)
        line, advice = run(daemon, "clips", "missed").stdout.splitlines()
        assert "up to 0." in line
        assert "clips mark" in advice
        assert "now gives: “pull”" in run(daemon, "clips", "mark", line.split()[0], "pull").stdout
        board.send_through(daemon, perform(["wave"], 3).samples)
        assert daemon.wait_gestures(1) == ["pull"]


def test_the_daemon_learns_the_room_by_itself_and_a_trial_publishes_nothing(tmp_path):
    def learning():
        return overview(toy_sensor(daemon.state_folder, model)).room

    model = write_model(tmp_path / "toy.model", ("push", "pull"))
    with HastyBoard(tmp_path) as board, board.daemon(model=model) as daemon:
        with start_command(daemon, "trial", "push", "-n", "1", "--seconds", "0") as trial:
            board.send_through(daemon, perform(["push"], lead_in_s=3, rest_s=3).samples)
            assert "1 of 1 gesture heard" in trial.communicate("")[0]
        daemon.wait_for(lambda: not sensor_report(daemon).status.muted)
        assert "make no gesture" in run(daemon, "room", "next").stdout
        daemon.wait_for(lambda: daemon.status()["learning_room_until"] == learning().until)
        assert "learning the room until" in run(daemon, "status", check=False).stdout
        board.send_through(daemon, perform(["pull", "wave", "pull", "pull"], 2, rest_s=2).samples)
        assert daemon.wait_gestures(3) == ["pull"] * 3

        now = datetime.now(UTC).isoformat()
        write_json(daemon.state_folder / "desk/room.json", RoomLearning(60, now))
        daemon.wait_for(lambda: "left out as too like “pull”" in (learning().result or ""), 30)
        daemon.wait_for(lambda: sensor_report(daemon).status.taught and sensor_report(daemon).model)
        assert json.loads(run(daemon, "room", "--json").stdout)["examples"] >= 1
        board.send_through(daemon, perform(["pull", "push"], 6).samples)
        assert daemon.wait_gestures(5)[3:] == ["pull", "push"]
        assert daemon.status()["learning_room_until"] is None
        run(daemon, "gestures", "undo")
        assert "has since been undone" in run(daemon, "room").stdout
