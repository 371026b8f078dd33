"""The dial, wired into the daemon, `listen` and `replay`. tests/recognition/dial measures its accuracy."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from radard.recordings.sigmf import write_sigmf
from tests.rig.daemon import Daemon
from tests.rig.needs import RADARD, radard
from tests.rig.toy_gestures import FORMAT, perform, write_model

TRAVEL_M = 0.15


def dialling():
    """A wave, then a slow approach by a hand that stays in view and rests, and later a push."""
    wave, rate_hz = perform(["wave"], rest_s=4.5), FORMAT.sample_rate_hz
    first = wave.annotations[0].stop
    path_m = np.interp(np.arange(len(wave.samples) - first) / rate_hz, [0.9, 2.1], [0, TRAVEL_M])
    wave.samples[first:, 0] += 0.1 * (np.exp(4j * np.pi * path_m / FORMAT.wavelength_m) - 1)
    later = perform(["push"], lead_in_s=0.5).samples + wave.samples[-100:].mean()
    return replace(wave, samples=np.concatenate([wave.samples, later]), annotations=())


def outline(payloads):
    names = [each.get("phase") or each["gesture"] for each in payloads]
    return [name for name, before in zip(names, [None, *names], strict=False) if name != before]


def test_replay_applies_the_dial_and_arming(tmp_path):
    take, model = write_sigmf(tmp_path / "take", dialling()), write_model(tmp_path / "toy.model")

    def replay(*options):
        return list(
            map(json.loads, radard("replay", take, "--model", model, "--json", *options).stdout.splitlines())
        )

    payloads = replay("--dial", "wave")
    assert outline(payloads) == ["wave", "start", "move", "stop", "push"]
    assert payloads[-2]["travel_m"] == pytest.approx(TRAVEL_M, abs=0.015)
    assert replay("--arming-gesture", "pull") == []
    assert (
        "did you mean 'wave'" in radard("replay", take, "--model", model, "--dial", "wav", check=False).stderr
    )


@pytest.mark.realtime
def test_the_daemon_dials_and_a_pause_or_a_lost_device_ends_that(tmp_path, board):
    samples = dialling().samples
    with Daemon(tmp_path, [board.sensor | {"dial_gesture": "wave"}], topics=("gesture/", "dial/")) as daemon:

        def payloads():
            return [each for each in daemon.received() if not each["topic"].startswith("status/")]

        command = [*RADARD, "listen", "--config", daemon.config, "--count", "3"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as listener:
            assert listener.stderr.readline().startswith("desk: ")
            board.play(samples, rate_hz=2000)
            assert "desk: dial move +" in listener.communicate(timeout=30)[0]
        daemon.wait_gestures(2)
        assert outline(payloads()) == ["wave", "start", "move", "stop", "push"]
        assert payloads()[-2]["travel_m"] == pytest.approx(TRAVEL_M, abs=0.015)
        assert any(each["dialling"] for each in daemon.received("status/"))
        for interrupt, reasons in ((daemon.control.pause, {"paused"}), (board.unplug, {"gap", "stale"})):
            board.wait()
            daemon.control.resume()
            daemon.messages.clear()
            board.play(samples[:3600] + samples[-100:].mean(), rate_hz=2000)
            daemon.wait_for(lambda: "move" in outline(payloads()))
            interrupt()
            assert daemon.wait_for(lambda: payloads()[-1].get("reason")) in reasons
