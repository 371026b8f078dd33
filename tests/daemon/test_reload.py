import pytest
import zmq

from radard.daemon.outputs.zeromq.keys import write_key_pair
from radard.daemon.outputs.zeromq.subscriber import subscribe
from radard.errors import RadardError
from tests.rig.daemon import Daemon
from tests.rig.toy_gestures import perform, write_model
from tests.rig.waiting import free_port

pytestmark = pytest.mark.realtime


def test_a_reload_drops_neither_subscribers_nor_a_gesture_under_way(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon:
        with daemon.subscriber.get_monitor_socket(zmq.EVENT_DISCONNECTED) as disconnections:
            daemon.control.status()
            board.play(perform(["push"]).samples)
            while not daemon.gestures() and daemon.control.reload().uptime_s < 30:
                pass
            board.wait()
            daemon.configure([board.sensor | {"swap_iq": True}])
            daemon.reload()
            board.hurry(["push"])
            assert daemon.wait_gestures(2) == ["push", "pull"]
            assert not disconnections.poll(0)
            daemon.subscriber.disable_monitor()
        first, second = daemon.received("gesture/")
        assert (second["run"], second["seq"]) == (first["run"], 2)
        assert second["start_s"] == pytest.approx(first["start_s"] + 2.8, abs=0.3)
        assert daemon.status()["counters"]["reconnects"] == 0


def test_a_reload_that_reopens_the_device_in_mid_motion_rejects_that_motion(tmp_path, board):
    take = perform(["wave"])
    with Daemon(tmp_path, [board.sensor]) as daemon:
        daemon.wait_state("no_data")
        board.play(take.samples[: take.annotations[0].stop - 20])
        board.wait()
        daemon.configure([board.sensor | {"carrier_hz": 25e9}])
        assert daemon.control.reload().reload_problem is None
        daemon.wait_for(lambda: daemon.received("rejected/"))
        assert [each["reason"] for each in daemon.received("rejected/")] == ["cut_off"]


def test_bad_settings_leave_the_old_ones_running_and_say_why(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon, zmq.Context.instance().socket(zmq.PUB) as squatter:
        daemon.configure([board.sensor | {"swap_qi": True}])
        daemon.reload()
        assert "did you mean 'swap_iq'" in daemon.log
        assert "the last reload failed" in daemon.cli("status", check=False).stdout
        taken = f"tcp://127.0.0.1:{squatter.bind_to_random_port('tcp://127.0.0.1')}"
        daemon.configure([board.sensor | {"swap_iq": True}], zmq={"bind": taken})
        done = daemon.cli("reload", check=False)
        assert (done.returncode, "in use" in done.stderr) == (1, True)
        board.hurry(["push"])
        assert daemon.wait_gestures(1) == ["push"]
        daemon.configure([board.sensor], zmq={"bind": (moved := f"tcp://127.0.0.1:{free_port()}")})
        assert daemon.control.reload().reload_problem is None
        with subscribe(moved, "status/") as subscription:
            assert subscription.receive(30).counters.gestures == 1


def test_a_taught_model_takes_effect_by_itself(tmp_path, board):
    untaught = {key: value for key, value in board.sensor.items() if key != "model"}
    with Daemon(tmp_path, [untaught]) as daemon:
        board.rest()
        assert "radard teach" in daemon.wait_state("no_model")["problem"]
        taught = write_model(daemon.state_folder / "desk" / "taught.model")
        daemon.wait_for(lambda: daemon.status()["taught"])
        taught.write_bytes(b"damaged")
        with pytest.raises(RadardError, match="damaged"):
            daemon.control.load_model()
        board.hurry(["wave"])
        assert daemon.wait_gestures(1) == ["wave"]
        assert "previous model stays" in daemon.control.status().sensors[0].status.warning
        taught.unlink()
        assert daemon.control.load_model().sensors[0].labels == ()


def test_a_client_whose_key_is_taken_off_the_list_is_cut_off(tmp_path, board):
    server, old, new = (write_key_pair(tmp_path / name) for name in ("server", "old", "new"))

    def allow(*clients):
        table = {"secret_key_file": server[1], "allowed_clients": [client[0] for client in clients]}
        daemon.configure([board.sensor], zmq=table)
        daemon.control.reload()

    def connect(client):
        return subscribe(daemon.address, "status/", server_key_file=server[0], secret_key_file=client[1])

    with Daemon(tmp_path, [board.sensor]) as daemon:
        allow(old)
        with connect(old) as old_client:
            assert old_client.receive(30)
            allow(old, new)
            with connect(new) as new_client:
                assert new_client.receive(30)
                allow(new)
                daemon.control.pause()
                assert any(status.paused for status in new_client)
            assert not any(status.paused for status in iter(lambda: old_client.receive(0.3), None))
        assert server[1].read_text().split('"')[-2] not in daemon.log
