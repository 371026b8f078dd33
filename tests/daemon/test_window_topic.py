import numpy as np
import pytest

from radard.daemon.outputs.zeromq.subscriber import subscribe
from radard.recordings.reader import open_recording
from tests.rig.daemon import Daemon
from tests.rig.needs import data
from tests.rig.real_taps import train_model
from tests.rig.toy_gestures import perform

pytestmark = pytest.mark.realtime


def test_verdicts_are_made_only_while_someone_asks_for_them(tmp_path, board):
    with Daemon(tmp_path, [board.sensor], topics=[""]) as daemon:
        board.hurry(["push"])
        daemon.wait_gestures(1)
        assert not daemon.received("window/")
        with subscribe(daemon.address, "window/desk/") as subscription:
            board.play(perform([], lead_in_s=20).samples)
            assert any(verdict.gesture == "none" for verdict in subscription)


def test_ten_verdicts_a_second_on_real_gestures(tmp_path):
    paths = {
        "moving": data("taps/mixed/spliced.sigmf-meta"),
        "still": data("taps/test/static_hand.sigmf-meta"),
    }
    replay = {"driver": "replay", "speed": 60, "model": train_model(tmp_path / "taps.model")}
    with Daemon(tmp_path, [{"name": "first", "driver": "simulate"}], topics=["window/"]) as daemon:
        daemon.configure([replay | {"name": name, "path": path} for name, path in paths.items()])
        daemon.reload()
        for name in paths:
            daemon.wait_state("ended", name)
        verdicts = daemon.received("window/moving/")
        assert {each["gesture"] for each in daemon.received("window/still/")} == {"none"}
    recording = open_recording(paths["moving"])
    starts_s, ends_s, names = (
        np.array([each[key] for each in verdicts]) for key in ("start_s", "end_s", "gesture")
    )
    assert np.median(ends_s - starts_s) == pytest.approx(1, abs=0.05)
    assert len(verdicts) == pytest.approx(10 * (recording.duration_s - 1), rel=0.01)
    right = []
    for span in recording.annotations:
        start_s, end_s = np.array([span.start, span.stop]) / recording.format.sample_rate_hz
        right += list(names[(starts_s <= start_s) & (ends_s >= end_s)] == span.label)
    assert len(right) > 100
    assert np.mean(right) > 0.99
