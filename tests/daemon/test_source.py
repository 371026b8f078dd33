import pytest

from radard.daemon.loop import Loop
from radard.daemon.sensors import source as source_module
from radard.daemon.sensors.source import Source
from radard.daemon.settings import load_settings
from tests.rig.daemon import as_toml
from tests.rig.toy_gestures import perform


@pytest.mark.realtime
def test_a_silent_device_is_opened_again_and_does_not_pass_for_cured(tmp_path, board, monkeypatch):
    monkeypatch.setattr(source_module, "REOPEN_AFTER_SILENCE_S", 2.0)
    (tmp_path / "radard.toml").write_text(as_toml([board.sensor]))
    loop = Loop()
    opened, states = [], []
    settings = load_settings(tmp_path / "radard.toml").sensor(None)
    source = Source(settings, loop, lambda: None, lambda: opened.append(True))
    try:
        while not source.reconnects:
            loop.turn(0.05)
            source.take()
            if opened and not states:
                board.play(perform([], lead_in_s=0.2).samples)
            if opened:
                states.append(source.condition().state)
    finally:
        source.stop()
        source.join(30)
    assert "ok" in states
    assert set(states[states.index("no_data") :]) == {"no_data"}
