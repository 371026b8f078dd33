import numpy as np
import pytest

from tests.rig.daemon import Daemon
from tests.rig.real_taps import first_gestures, sensor_on
from tests.rig.serial_board import SerialBoard
from tests.rig.toy_gestures import ToyBoard, perform

pytestmark = pytest.mark.realtime


def noisier(samples, quiet):
    """As a sensor farther from the hand would hear it."""
    noise = np.random.default_rng(1).standard_normal((len(samples), 2)).view(complex)
    return samples + 1.5 * np.diff(samples[:quiet], axis=0).std() * noise / np.sqrt(2)


def duplicates_of(daemon):
    return [each for each in daemon.received("rejected/") if each["reason"] == "duplicate"]


def test_two_boards_give_one_event_for_each_real_tap(tmp_path):
    samples, labels = first_gestures(4)
    with SerialBoard(tmp_path / "near.tty") as near, SerialBoard(tmp_path / "far.tty") as far:
        boards = {"far": far, "near": near}
        sensors = [
            sensor_on(board, "taps") | {"name": name, "group": "kitchen"} for name, board in boards.items()
        ]
        with Daemon(tmp_path, sensors) as daemon:
            for name in boards:
                daemon.wait_state("no_data", name)
            far.play(noisier(samples, 500))
            near.play(samples)
            near.wait()
            daemon.wait_for(lambda: len(duplicates_of(daemon)) >= len(labels))
            assert daemon.wait_gestures(len(labels)) == labels
            events, duplicates = daemon.received("gesture/"), duplicates_of(daemon)
    assert len(duplicates) == len(labels)
    assert {each["group"] for each in events} == {"kitchen"}
    # On a busy machine, the stronger may come too late to count.
    assert sum(each["sensor"] == "near" for each in events) >= len(labels) / 2
    strengths_db = {
        (each["sensor"], round(each["end_s"])): each["strength_db"] for each in events + duplicates
    }
    assert np.mean([db * (1 if name == "near" else -1) for (name, _), db in strengths_db.items()]) > 1


def test_two_people_at_different_moments_both_count_and_show_as_motion(tmp_path):
    with ToyBoard(tmp_path, "left") as left, ToyBoard(tmp_path, "right") as right:
        sensors = [board.sensor | {"group": "kitchen"} for board in (left, right)]
        with Daemon(tmp_path, sensors) as daemon:
            for name in ("left", "right"):
                assert daemon.wait_state("no_data", name)["last_motion"] is None
            left.play(perform(["push"], rest_s=2).samples)
            right.play(perform(["push"], lead_in_s=2.2).samples)
            daemon.wait_gestures(2)
            assert [each["sensor"] for each in daemon.received("gesture/")] == ["left", "right"]
            assert any(each["motion"] for each in daemon.received("status/left/"))
            daemon.wait_for(lambda: not daemon.status("left")["motion"])
            assert daemon.status("left")["last_motion"] > daemon.received("status/")[0]["time"]
