import numpy as np
import pytest

from radard.daemon.control.live import open_live
from radard.daemon.sensors.recent import RecentSamples
from radard.daemon.sensors.room_keeper import MAX_BYTES, RoomKeeper
from radard.events import Finding, Rejection
from radard.stream import StreamFormat
from tests.rig.daemon import Daemon


@pytest.mark.parametrize("rate_hz", [200, 5000])
def test_two_busy_hours_leave_the_hardest_moments_of_every_part_of_the_last(rate_hz):
    recent = RecentSamples(StreamFormat(rate_hz, 60e9), 0.0, 120.0)
    keeper, random = RoomKeeper(recent), np.random.default_rng(0)
    for now_s in range(10, 7201, 10):
        # The samples say when they were taken. The last quarter of an hour is the hardest by far.
        recent.add(np.full((10 * rate_hz, 1), now_s, np.complex64))
        confidence = 1.0 if now_s == 4000 else random.uniform(0, 0.9 if now_s > 6300 else 1e-3)
        keeper.note(Rejection("a", confidence, now_s - 5, now_s - 4, now_s - 3, "unknown"), now_s)
        keeper.note(Rejection("a", 1.0, now_s - 3, now_s - 1, now_s, "cut_off"), now_s)
        keeper.watch(10, now_s, now_s)
    recordings, watched_s = keeper.hardest(3600, 7200)
    times_s = [each.samples[0, 0].real for each in recordings]
    assert (times_s[0], watched_s) == (4000, 3600)
    assert min(times_s) >= 3600
    assert len({time_s // 300 for time_s in times_s}) >= 12
    assert sum(each.samples.nbytes for each in recordings) <= MAX_BYTES
    assert {each.span_s(each.annotations[0]) for each in recordings} == {(4, 5)}
    assert keeper.hardest(600, 7500)[1] == 300


@pytest.mark.realtime
def test_the_daemon_keeps_moments_while_paused_and_none_from_a_lesson(tmp_path, board, monkeypatch):
    with Daemon(tmp_path, [board.sensor]) as daemon:
        for name, value in daemon.discovery.items():
            monkeypatch.setenv(name, value)
        with open_live(daemon.config, findings=True, mute=True) as lesson:
            board.hurry(["push"])
            assert any(isinstance(item, Finding) for item in lesson)
        daemon.control.pause()
        board.hurry(["wave", "pull"])
        board.rest()
        daemon.wait_for(lambda: daemon.status()["counters"]["rejected"].get("paused") == 2)
        moments = daemon.wait_for(lambda: len((now := daemon.control.room_moments()).recordings) > 1 and now)
        ((muted_from_s, muted_to_s),) = daemon.control.recent().muted_s
        assert muted_from_s < 1.5 < 2 < muted_to_s < 3.5
    spans_s = [each.span_s(each.annotations[0]) for each in moments.recordings]
    assert [end_s - start_s for start_s, end_s in spans_s] == pytest.approx([0.5, 0.5], abs=0.25)
    assert moments.watched_s > 0
