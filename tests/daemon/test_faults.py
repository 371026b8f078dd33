import signal
import socket

import pytest

from radard.daemon.outputs.zeromq.subscriber import subscribe
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from tests.rig import unruly_driver
from tests.rig.daemon import Daemon
from tests.rig.serial_board import as_counts, encode
from tests.rig.toy_gestures import FORMAT, ToyBoard, perform

pytestmark = pytest.mark.realtime


def test_absent_hung_and_failing_sensors_stall_neither_another_nor_the_stop(tmp_path, board):
    states = {"hangs_opening": "unavailable", "hangs_reading": "no_data", "raises": "failed"}
    unruly = [{"name": vice, "driver": "unruly", "vice": vice} for vice in states]
    absent = ToyBoard(tmp_path, "absent", plugged=False)
    with Daemon(tmp_path, [*unruly, absent.sensor, board.sensor], unruly_driver.install(tmp_path)) as daemon:
        for name, state in (states | {"absent": "unavailable"}).items():
            assert daemon.wait_state(state, name)["problem"]
        board.hurry(["push", "pull"])
        assert daemon.wait_gestures(2) == ["push", "pull"]
        assert daemon.cli("status", check=False).returncode == 1
        daemon.process.terminate()
        assert daemon.process.wait(10) == 0
        assert daemon.log.count("is absent") == 1


def test_a_board_that_comes_late_and_is_unplugged_mid_gesture(tmp_path):
    with ToyBoard(tmp_path, "desk", plugged=False) as board, Daemon(tmp_path, [board.sensor]) as daemon:
        wave = perform(["wave"])
        # The first quarter of a wave is a quick push.
        for samples in (wave.samples[: wave.annotations[0].start + 130], wave.samples):
            daemon.wait_state("unavailable")
            board.plug()
            board.rest()
            daemon.wait_state("ok")
            board.play(samples, rate_hz=3000)
            board.wait()
            daemon.wait_for(lambda: daemon.status()["counters"]["samples"] >= len(samples))  # noqa: B023
            board.unplug()
        assert daemon.wait_gestures(1) == ["wave"]
        assert daemon.status()["counters"]["reconnects"] == 1


def test_gestures_made_during_a_freeze_are_dropped_and_counted(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon:
        board.rest()
        daemon.wait_state("ok")
        daemon.process.send_signal(signal.SIGSTOP)
        board.play(perform(["push"], rest_s=1.6).samples)
        board.wait()
        daemon.process.send_signal(signal.SIGCONT)
        board.play(perform(["pull"], lead_in_s=2).samples)
        assert daemon.wait_gestures(1) == ["pull"]
        assert daemon.control.status().sensors[0].status.counters.stale == 1


def test_a_backlog_from_a_stalled_network_link_is_dropped_and_counted(tmp_path, board):
    with socket.create_server(("127.0.0.1", 0)) as server:
        device = f"socket://127.0.0.1:{server.getsockname()[1]}"
        with Daemon(tmp_path, [board.sensor | {"device": device}]) as daemon, server.accept()[0] as link:
            counts = as_counts(perform(["push"], lead_in_s=2, rest_s=1).samples)
            daemon.wait_state("no_data")
            link.sendall(encode(counts[:1000], "framed"))
            daemon.wait_for(lambda: daemon.status()["counters"]["samples"])
            stalled_s = daemon.control.status().uptime_s
            daemon.wait_for(lambda: daemon.control.status().uptime_s > stalled_s + 3)
            link.sendall(encode(counts[1000:], "framed", 1000))
            daemon.wait_for(lambda: daemon.status()["counters"]["stale"] == 1)
            assert not daemon.gestures()


def test_no_gesture_comes_from_a_signal_without_direction(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon, subscribe(daemon.address, "window/"):
        samples = perform(["push", "pull", "wave"]).samples
        board.play(samples.real * (1 + 1j), rate_hz=5000)
        daemon.wait_for(lambda: sum(daemon.status()["counters"]["rejected"].values()) >= 3)
        assert not daemon.gestures()


def test_an_overloaded_daemon_drops_its_backlog_and_counts_it(tmp_path, board):
    overload = tmp_path / "overload"
    sensor = board.sensor | {"driver": "overloading", "while_exists": overload}
    with Daemon(tmp_path, [sensor], unruly_driver.install(tmp_path)) as daemon:
        board.hurry([])
        overload.touch()
        daemon.wait_for(overload.read_text)
        board.play(perform(["push"], rest_s=8).samples, rate_hz=3000)
        board.wait()
        overload.unlink()
        counters = daemon.wait_for(lambda: (now := daemon.status()["counters"])["overruns"] and now)
        assert counters["lost_samples"] > 3000
        board.hurry(["pull"])
        assert daemon.wait_gestures(1) == ["pull"]
        assert "the machine is overloaded" in daemon.log


def test_a_gesture_that_is_decided_on_a_bridged_sample_is_not_stale(tmp_path, board):
    samples = perform(["push"]).samples
    (found,) = (
        each
        for each in Recogniser(load_model(board.sensor["model"]), FORMAT).run([samples])
        if each.confidence > 0.5
    )
    deciding, counts = round(found.emitted_s * FORMAT.sample_rate_hz), as_counts(samples)
    with Daemon(tmp_path, [board.sensor], service={"max_delay_s": 20}) as daemon:
        daemon.wait_state("no_data")
        board.play(samples[: deciding - 2], rate_hz=3000)
        board.wait()
        board.write(encode(counts[deciding + 2 :], "framed", deciding + 2))
        counters = daemon.wait_for(lambda: (now := daemon.status()["counters"])["gaps"] and now)
        assert (counters["lost_samples"], counters["stale"]) == (4, 0)
        assert daemon.wait_gestures(1) == ["push"]
