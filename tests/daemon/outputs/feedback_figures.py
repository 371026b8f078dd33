"""Prints how soon a feedback sound starts, and what the sounds do to a sonar, on each sound server."""

import tempfile
import time
from pathlib import Path

import numpy as np

from radard.daemon.outputs.actions.sounds import TUNES
from tests.rig.daemon import Daemon
from tests.rig.room import Room
from tests.rig.sound_server import PipeWireServer, SoundServer
from tests.rig.speaker import Speaker
from tests.rig.toy_gestures import ToyBoard, perform

GESTURES = 20
ROUNDS = 10
LOUDEST = {"sounds": True, "volume": 1}


def delays_ms(folder, server):
    """From the gesture's message to the sound at the speaker's monitor."""
    with (
        Speaker(server) as speaker,
        ToyBoard(folder, "desk") as board,
        Daemon(folder, [board.sensor], server.variables, feedback=LOUDEST) as daemon,
    ):
        board.play(perform(["push"] * GESTURES, rest_s=1.2).samples)
        daemon.wait_gestures(GESTURES, timeout_s=90)
        time.sleep(1)
        sent_ms = np.array([np.datetime64(each["time"][:-1]) for each in daemon.received("gesture/")])
    return 1000 * (np.array(speaker.onsets_s()) + time.time() - time.monotonic()) - sent_ms.astype(float)


def sonar_status(folder, server):
    sensor = {"name": "desk", "driver": "sonar"}
    with Room(server), Daemon(folder, [sensor], server.variables, feedback=LOUDEST) as daemon:
        daemon.wait_state("ok", timeout_s=60)
        time.sleep(3)
        first = len(daemon.received("status/"))
        for _ in range(ROUNDS):
            daemon.control.try_action("feedback")
        statuses = daemon.received("status/")[first:]
    before, after = statuses[0]["counters"], statuses[-1]["counters"]
    return (
        f"{after['gestures']} gestures, {sum(after['rejected'].values())} rejections,"
        f" {after['gaps'] - before['gaps']} gaps,"
        f" {sum(each['motion'] for each in statuses)} statuses with motion,"
        f" states {sorted({each['state'] for each in statuses})}"
    )


def measure(create, figure):
    with tempfile.TemporaryDirectory() as folder, create(Path(folder)) as server:
        return figure(Path(folder), server)


if __name__ == "__main__":
    for name, create in {
        "PulseAudio": lambda folder: SoundServer(folder, {}),
        "PipeWire": PipeWireServer,
    }.items():
        delays = measure(create, delays_ms)
        print(
            f"{name}: a sound starts after {np.median(delays):.0f} ms, at most {delays.max():.0f}", flush=True
        )
        print(
            f"{name}: {ROUNDS * len(TUNES)} sounds beside a sonar: {measure(create, sonar_status)}",
            flush=True,
        )
