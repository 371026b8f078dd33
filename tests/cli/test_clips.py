import json

import pytest

from radard.learning.teaching.review import recent_clips
from radard.learning.teaching.teacher import Teacher
from radard.recognition.model import load_model
from radard.simulator import VOCABULARIES, Scene, simulate
from tests.rig.lessons import (
    HastyBoard,
    gestures_in,
    motion_that_misleads,
    sensor_report,
    toy_sensor,
    warnings_of,
)
from tests.rig.toy_gestures import perform, write_model

pytestmark = pytest.mark.realtime


def wait_for_clips(daemon, count):
    daemon.wait_for(lambda: len(list(daemon.state_folder.glob("desk/clips/*-meta"))) >= count)


def test_a_false_event_of_a_shipped_model_is_corrected_and_its_gestures_stay(tmp_path):
    stream, shipped = VOCABULARIES["taps"].format, load_model("taps")
    other, genuine = motion_that_misleads(shipped, stream), simulate(Scene("taps", seed=4), 16)
    with HastyBoard(tmp_path, stream) as board, board.daemon(model="taps", keep_clips=True) as daemon:
        board.send_through(daemon, other.samples)
        daemon.wait_for(lambda: any(daemon.state_folder.glob("desk/clips/*gesture.sigmf-meta")))
        clip = next(each for each in recent_clips(daemon.state_folder / "desk") if "gesture" in each.name)
        daemon.cli("clips", "mark", clip.id, "none", "--yes")
        assert "Now:  rejected" in daemon.cli("clips", "replay", clip.id).stdout
        assert sensor_report(daemon).labels == shipped.labels
        corrected = load_model(sensor_report(daemon).model)
    assert gestures_in(other, corrected) == []
    assert gestures_in(genuine, corrected) == gestures_in(genuine, shipped)


def test_a_missed_gesture_is_relabelled_and_outlives_its_clip(tmp_path):
    model = write_model(tmp_path / "toy.model", ("push", "pull"))
    with HastyBoard(tmp_path) as board, board.daemon(model=model) as daemon:
        assert "radard clips on" in daemon.cli("clips").stdout
        daemon.cli("clips", "on")
        board.send_through(daemon, perform(["push"] * 3 + ["wave"], rest_s=1.5).samples)
        wait_for_clips(daemon, 4)

        teacher = Teacher(toy_sensor(daemon.state_folder, model))
        missed, pushed, *_ = recent_clips(teacher.sensor.folder)
        assert "did you mean 'pull'" in daemon.cli("clips", "mark", missed.id, "pulll", check=False).stderr
        warning, *_ = warnings_of(teacher.correct(pushed, "none"))
        assert "2 of the 2 recent clips of “push” would no longer" in warning
        teacher.correct(missed, "none").commit()
        assert "now gives: “pull”" in daemon.cli("clips", "mark", missed.id, "pull", input="").stdout
        listed = [json.loads(line) for line in daemon.cli("clips", "--json", "-n", 2).stdout.splitlines()]
        assert [(each["reason"], each["marked"]) for each in listed] == [(None, None), ("unknown", "pull")]

        for path in teacher.sensor.folder.glob("clips/*"):
            path.unlink()
        daemon.cli("gestures", "rebuild")
        board.send_through(daemon, perform(["wave", "push"], seed=3).samples)
        assert daemon.wait_gestures(5)[3:] == ["pull", "push"]
