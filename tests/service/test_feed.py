import time

import pytest

from radard.service import capture
from radard.service.feed import Feed
from radard.service.loop import Loop
from radard.settings import load_settings
from tests.rig.daemon import as_toml
from tests.rig.toy_gestures import perform


@pytest.mark.realtime
def test_a_silent_device_is_opened_again_and_does_not_pass_for_cured(tmp_path, board, monkeypatch):
    monkeypatch.setattr(capture, "REOPEN_AFTER_SILENCE_S", 2.0)
    (tmp_path / "radard.toml").write_text(as_toml([board.sensor]))
    loop = Loop()
    feed = Feed(load_settings(tmp_path / "radard.toml").sensor(None), loop, lambda: None, Feed.note, None)
    states = []
    try:
        while feed.openings < 2:
            loop.turn(0.05)
            feed.take()
            if feed.openings and not states:
                board.play(perform([], lead_in_s=0.2).samples)
            if feed.openings:
                states.append(feed.condition(time.monotonic())[0])
    finally:
        feed.capture.stop()
        feed.capture.join(30)
    assert "ok" in states
    assert set(states[states.index("no_data") :]) == {"no_data"}
