"""Recordings sent through each live driver reach a subscriber as the gestures that replay gives."""

import json
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from radard.recordings.reader import open_recording
from radard.recordings.recording import Recording
from radard.recordings.sigmf import write_sigmf
from radard.simulator import Scene, simulate
from radard.stream import StreamFormat
from tests.rig.daemon import Daemon
from tests.rig.needs import data, radard
from tests.rig.real_taps import first_gestures, train_model
from tests.rig.serial_board import WIRES, SerialBoard
from tests.rig.sound_server import SoundServer

pytestmark = pytest.mark.realtime

TAPS = StreamFormat(1000, 60.5e9)


def replayed(folder, recording, model):
    path = write_sigmf(folder / recording.name, recording)
    lines = radard("replay", path, "--model", model, "--json").stdout.splitlines()
    return [json.loads(line)["gesture"] for line in lines]


def first_seconds(path, seconds):
    """Cut just before a gesture."""
    recording = open_recording(path)
    rate_hz = recording.format.sample_rate_hz
    stop = max(span.start for span in recording.annotations if span.start < seconds * rate_hz)
    return Recording("shapes", recording.format, recording.samples[:stop])


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """For each sensor of one daemon: what the subscriber got, and what replay gives."""
    folder = tmp_path_factory.mktemp("live")
    model = train_model(folder / "taps.model")
    samples, labels = first_gestures(9)
    # The still hand before the first gesture, drawn out, gives the noise floor time to settle.
    lead_in = np.pad(samples[:250], ((2500, 0), (0, 0)), "symmetric")
    taps = Recording("taps", TAPS, np.concatenate([lead_in, samples[250:]]))
    shapes = first_seconds(data("shapes/strokes/d20cm_r20cm_01.sigmf-meta"), 18)
    hand = replace(
        simulate(Scene("hand", seed=4, gestures=("swipe", "call")), 4),
        name="hand",
    )
    expected = replayed(folder, taps, model)
    assert expected == labels
    wanted = dict.fromkeys([*WIRES, "counts", "swapped_iq", "card"], expected)
    wanted |= {"dual58": replayed(folder, shapes, "shapes"), "cw25": replayed(folder, hand, "hand")}
    wanted["swapped_receivers"] = wanted["dual58"]

    with ExitStack() as stack:
        sensors, feeds = [], []

        def add_board(name, samples, rate_hz=1000, wire="csv", **keys):
            board = stack.enter_context(SerialBoard(folder / name, rate_hz, wire))
            sensors.append({"name": name, **board.settings, **keys})
            feeds.append((board, samples))

        keys = {"carrier_hz": TAPS.carrier_hz, "receivers": 1, "model": model}
        for wire in WIRES:
            add_board(wire, taps.samples, wire=wire, **keys)
        add_board("counts", (taps.samples + 0.5 + 0.5j) / 32, **keys)
        add_board("swapped_iq", 1j * taps.samples.conj(), swap_iq=True, **keys)
        add_board("dual58", shapes.samples, 600, profile="dual58")
        add_board("swapped_receivers", shapes.samples[:, ::-1], 600, profile="dual58", swap_receivers=True)
        sensors.append({"name": "card", "driver": "soundcard", "device": "left", **keys})
        sensors.append({"name": "cw25", "profile": "cw25", "device": "right"})
        server = stack.enter_context(SoundServer(folder, {"left": 2, "right": 2}))
        daemon = stack.enter_context(Daemon(folder, sensors, server.env))
        for name in wanted:
            daemon.wait_state("zeros" if name in ("card", "cw25") else "no_data", name)

        players = [server.play(taps.samples, 1000, "left"), server.play(hand.samples[:], 12800, "right")]
        for board, samples in feeds:
            board.play(samples)
        for player in players:
            player.wait()
        for board, _ in feeds:
            board.wait()
        for name in wanted:
            daemon.wait_state("zeros" if name in ("card", "cw25") else "no_data", name)
        return {name: (daemon.gestures(name), gestures) for name, gestures in wanted.items()}


@pytest.mark.parametrize(
    "sensor", [*WIRES, "counts", "card", "swapped_iq", "dual58", "swapped_receivers", "cw25"]
)
def test_the_subscriber_gets_what_replay_gives(outcome, sensor):
    received, replayed = outcome[sensor]
    assert len(replayed) >= 3
    assert received == replayed
