import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radard.daemon.sensors.recent import MAX_BYTES, RecentSamples
from radard.events import Gesture
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Recording
from radard.stream import Gap, StreamFormat
from tests.rig.daemon import Daemon


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 400)), max_size=40), st.floats(0, 40))
def test_every_sample_keeps_its_stream_time(steps, since_s):
    stream = StreamFormat(100, 24e9)
    recent, position = RecentSamples(stream, 2.0, 10.0), 200
    for lost, count in steps:
        numbered = np.arange(position, position + count, dtype=np.complex64)[:, None]
        recent.add(Gap("lost", count) if lost else numbered)
        position += count
    start_s, items = recent.since(since_s)
    held = Recording.from_blocks("", stream, items)
    times_s = [start_s + held.time_s(index) for index in range(len(held.samples))]
    np.testing.assert_allclose(held.samples[:, 0].real / 100, times_s, atol=1e-4)
    assert not times_s or times_s[0] > since_s - 0.01


@pytest.mark.parametrize(("carrier_hz", "receivers"), [(1e9, 1), (24e9, 1), (60e9, 2)])
def test_minutes_at_48_khz_take_little_room_and_keep_a_hands_echo(carrier_hz, receivers):
    stream = StreamFormat(48_000, carrier_hz, receivers)
    recent = RecentSamples(stream, 0.0, 120.0)
    hand_hz = round(2 * 2.0 / stream.wavelength_m)
    second = np.exp(2j * np.pi * hand_hz * np.arange(48_000) / 48_000)[:, None].repeat(receivers, 1)
    for _ in range(125):
        recent.add(second.astype(np.complex64))
    start_s, items = recent.since(0.0)
    held = np.concatenate(items)
    assert held.nbytes < 1.05 * MAX_BYTES
    assert 60 <= len(held) / recent.format.sample_rate_hz < 122
    times_s = start_s + np.arange(len(held)) / recent.format.sample_rate_hz
    np.testing.assert_allclose(held[:, 0], np.exp(2j * np.pi * hand_hz * times_s), atol=0.02)


@pytest.mark.realtime
def test_the_daemon_hands_over_what_it_heard(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon:
        assert not len(daemon.control.recent().recording.samples)
        board.hurry(["push", "wave"])
        daemon.wait_gestures(2)
        last, recent = daemon.control.recent(seconds=2.8), daemon.control.recent()
        published_s = daemon.received("gesture/")[-1]["start_s"]
    model = load_model(board.sensor["model"])
    for held, expected in ((recent, ["push", "wave"]), (last, ["wave"])):
        findings = Recogniser(model, held.recording.format).run(held.recording.blocks())
        found = [each for each in findings if isinstance(each, Gesture)]
        assert [each.gesture for each in found][-len(expected) :] == expected
        assert held.start_s + found[-1].start_s == pytest.approx(published_s, abs=0.1)
    assert last.recording.duration_s == pytest.approx(2.8, abs=0.01)
