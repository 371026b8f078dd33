import numpy as np
import psutil
import pytest

from radard.daemon.control.live import open_live
from radard.errors import RadardError
from radard.events import Gesture
from radard.recordings.sigmf import write_sigmf
from radard.stream import Gap
from tests.rig.daemon import as_toml
from tests.rig.toy_gestures import FORMAT, perform, write_model

pytestmark = pytest.mark.realtime


@pytest.fixture
def daemon(daemon):
    """With its port open. Opening discards what was sent before, and these tests count samples."""
    daemon.wait_state("no_data")
    return daemon


def test_a_borrower_gets_the_samples_and_findings_and_can_hold_gestures_back(daemon, board):
    with open_live(findings=True, mute=True) as live:
        assert (live.name, live.format, live.folder) == ("desk", FORMAT, daemon.state_folder / "desk")
        board.hurry(["wave"])
        blocks = []
        for item in live:
            if isinstance(item, Gesture):
                break
            blocks.append(item)
        samples = np.concatenate(blocks)
        np.testing.assert_allclose(samples, perform(["wave"]).samples[: len(samples)], atol=1e-4)
        assert item.gesture == "wave"
        assert item.emitted_s <= live.now_s == len(samples) / 1000
        assert live.status.muted
    daemon.wait_for(lambda: not daemon.control.status().sensors[0].status.muted)
    board.hurry(["push"])
    assert daemon.wait_gestures(1) == ["push"]


def test_a_gesture_begun_while_muted_is_not_published_after_the_client_leaves(daemon, board):
    push = perform(["push"])
    before, after = np.split(push.samples, [push.annotations[0].start + 300])
    with open_live(mute=True) as live:
        board.play(before, rate_hz=5000)
        assert any(live.now_s > 1.7 for _ in live)
    board.wait()
    daemon.wait_for(lambda: not daemon.control.status().sensors[0].status.muted)
    board.play(np.concatenate([after, perform(["pull"]).samples]), rate_hz=5000)
    assert daemon.wait_gestures(1) == ["pull"]


def test_a_borrower_sees_the_devices_faults_and_the_end_of_its_stream(daemon, board):
    with open_live() as live:
        board.hurry([])
        board.unplug()
        assert "lost" in next(item for item in live if isinstance(item, Gap)).reason
        assert any(live.status.state == "unavailable" for _ in live)
        daemon.configure([board.sensor | {"sample_rate": 2000}])
        daemon.reload()
        with pytest.raises(RadardError, match="settings have changed"):
            list(live)


def test_a_borrower_that_stops_reading_costs_little_and_is_told_of_its_gap(daemon, tmp_path):
    path = write_sigmf(tmp_path / "still", perform([], lead_in_s=600))
    daemon.configure([{"name": "fast", "driver": "replay", "path": path, "speed": 0, "loop": True}])
    daemon.reload()
    with open_live() as live:
        before = psutil.Process(daemon.process.pid).memory_info().rss
        daemon.wait_for(lambda: daemon.control.status().sensors[0].status.stream_s > live.now_s + 2000, 120)
        assert psutil.Process(daemon.process.pid).memory_info().rss - before < 8e6
        assert any(isinstance(item, Gap) and item.lost_samples > 100_000 for item in live)


def test_with_no_daemon_the_driver_is_read_directly(tmp_path):
    table = {"name": "desk", "driver": "replay", "speed": 0, "swap_iq": True}
    files = {
        "path": write_sigmf(tmp_path / "a", perform(["push"])),
        "model": write_model(tmp_path / "m.model"),
    }
    config = tmp_path / "radard.toml"
    config.write_text(as_toml([table | files]))
    with open_live(config, findings=True) as live:
        assert live.daemon is None
        assert [item.gesture for item in live if isinstance(item, Gesture)] == ["pull"]
        assert live.folder == tmp_path / "radard-state" / "desk"
