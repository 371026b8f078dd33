"""Faults of devices and signals, against the real daemon."""

from contextlib import ExitStack

import numpy as np
import psutil
import pytest

from tests.rig.daemon import Daemon
from tests.rig.serial_board import SerialBoard
from tests.rig.sound_server import SoundServer
from tests.rig.toy_gestures import KEYS, perform, write_model
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.realtime

SPOIL = {
    "ok": lambda x: x,
    "zeros": lambda x: 0 * x,
    "clipping": lambda x: 400 * x,
    "dead_channel": lambda x: x.real + 0j,
    "i_equals_q": lambda x: x.real * (1 + 1j),
}


@pytest.fixture
def keys(tmp_path):
    return {"carrier_hz": KEYS["carrier_hz"], "model": write_model(tmp_path / "toy.model")}


def card(name, keys, **more):
    return {"name": name, "driver": "soundcard", "device": name, **keys, **more}


def room(seconds):
    noise = np.random.default_rng(0).normal(0, 0.002, (seconds * 48000, 2))
    return noise.astype(np.float32).view(np.complex64)


def test_each_fault_of_a_signal_has_its_own_state_and_none_is_misread(tmp_path, keys):
    samples = perform(["push", "pull", "wave"] * 6).samples
    with ExitStack() as stack:
        cards = {f"card_{state}": 2 for state in SPOIL} | {"mono": 1, "one_channel": 1}
        server = stack.enter_context(SoundServer(tmp_path, cards))
        names = [*SPOIL, "no_data", "garbled", "sample_rate"]
        boards = {name: stack.enter_context(SerialBoard(tmp_path / name)) for name in names}
        sensors = [{"name": name, **board.settings, **keys} for name, board in boards.items()]
        sensors += [card(name, keys) for name in cards if name != "one_channel"]
        sensors.append(card("one_channel", {"carrier_hz": 24e9}, quadrature=False))
        daemon = stack.enter_context(Daemon(tmp_path, sensors, server.env))

        for state, spoil in SPOIL.items():
            boards[state].play(spoil(samples), loop=True)
            server.play(spoil(samples), 1000, f"card_{state}")
        boards["garbled"].wire = "binary"
        boards["garbled"].play(samples, loop=True)
        boards["sample_rate"].play(samples, loop=True, rate_hz=700)
        for name in ("mono", "one_channel"):
            server.play(samples, 1000, name)

        expected = {name: name.removeprefix("card_") for name in [*names, *cards]}
        for name, state in (expected | {"mono": "i_equals_q", "one_channel": "no_model"}).items():
            assert (daemon.wait_state(state, name)["problem"] is None) == (state == "ok")
        assert "not the configured 1000 Hz" in daemon.status("sample_rate")["problem"]
        assert "baud rate" in daemon.status("garbled")["problem"]
        daemon.wait_gestures(4, "ok")
        for name in ("dead_channel", "i_equals_q", "card_dead_channel", "card_i_equals_q", "mono", "garbled"):
            assert daemon.gestures(name) == []

        boards["dead_channel"].play(samples, loop=True)
        daemon.wait_state("ok", "dead_channel")
        daemon.wait_gestures(1, "dead_channel")


def test_a_card_that_comes_late_goes_silent_or_returns_under_another_number(tmp_path, keys):
    with (
        SoundServer(tmp_path, {"other": 2}) as server,
        Daemon(tmp_path, [card("radar", keys)], server.env) as daemon,
    ):
        daemon.wait_for(lambda: "'radar' is absent" in (daemon.status()["problem"] or ""))
        assert daemon.status()["state"] == "unavailable"

        # The other card is silent, so only the right one can be "ok".
        server.add_card("radar")
        server.play(room(40), 48000)
        daemon.wait_state("ok")

        server.suspend("radar")
        daemon.wait_for(lambda: "no data" in (daemon.status()["problem"] or ""))
        server.suspend("radar", False)
        daemon.wait_state("ok")

        server.remove_card("radar")
        daemon.wait_state("unavailable")
        server.list_cards(["radar", "other"])
        server.add_card("radar")
        server.play(room(40), 48000)
        daemon.wait_state("ok")


def test_a_frozen_sound_server_shows_in_the_status_and_holds_up_nothing(tmp_path, keys):
    with SoundServer(tmp_path) as server, Daemon(tmp_path, [card("radar", keys)], server.env) as daemon:
        for end in (daemon.stop, daemon.kill):
            daemon.wait_state("zeros")
            [capture] = psutil.Process(daemon.process.pid).children()
            server.freeze()
            daemon.wait_state("no_data")
            end()
            wait_until(lambda capture=capture: not capture.is_running() or capture.status() == "zombie")
            server.thaw()
            if end == daemon.stop:
                daemon.start()
