import stat

import psutil
import pytest
import zmq

from radard.daemon.outputs.messages import Stamper
from radard.daemon.outputs.zeromq.keys import write_key_pair
from radard.daemon.outputs.zeromq.publisher import ZmqPublisher
from radard.daemon.outputs.zeromq.settings import ZmqSettings
from radard.daemon.outputs.zeromq.subscriber import subscribe
from radard.errors import RadardError
from radard.events import Gesture
from tests.rig.waiting import free_port, wait_until

TAP = Stamper().message("desk", Gesture("tap", 1.0, 1.0, 1.5, 1.75))


@pytest.fixture
def address():
    return f"tcp://127.0.0.1:{free_port()}"


def test_a_subscriber_gets_its_topics_alone(address):
    with ZmqPublisher(ZmqSettings(bind=address)) as publisher:
        assert not publisher.wait_for_subscriber(0.01)
        with subscribe(address, "gesture/desk/tap/") as subscription:
            assert publisher.wait_for_subscriber(30)
            publisher.publish(Stamper().message("desk", Gesture("tap_twice", 1.0, 1.0, 1.5, 1.75)))
            publisher.publish(TAP)
            assert next(iter(subscription)) == TAP
            assert subscription.receive(0) is None


def test_windows_are_wanted_only_while_asked_for_by_name(address):
    with ZmqPublisher(ZmqSettings(bind=address)) as publisher, subscribe(address, ""):
        assert publisher.wait_for_subscriber(30)
        assert not publisher.wants_windows("desk")
        with subscribe(address, "window/desk/"):
            assert publisher.wait_for_subscriber(30)
            assert publisher.wants_windows("desk")
            assert not publisher.wants_windows("desk2")
        wait_until(lambda: not publisher.take_subscriptions() and not publisher.wants_windows("desk"))


def test_a_subscriber_that_never_reads_costs_no_memory(address):
    # A bare socket, since `subscribe` has a thread that reads, and keeps what it reads in this process.
    with ZmqPublisher(ZmqSettings(bind=address)) as publisher, zmq.Context.instance().socket(zmq.SUB) as idle:
        idle.linger, idle.rcvhwm = 0, 1
        idle.subscribe("")
        idle.connect(address)
        assert publisher.wait_for_subscriber(30)
        before = psutil.Process().memory_info().rss
        for _ in range(100_000):
            publisher.publish(TAP)
        assert psutil.Process().memory_info().rss - before < 100_000 * len(TAP.to_json()) / 4


def test_the_listener_is_bound_with_a_finite_linger(address, monkeypatch):
    """The hang itself needs a subscriber to leave within microseconds of the close."""
    lingers_ms, bind = [], zmq.Socket.bind
    monkeypatch.setattr(zmq.Socket, "bind", lambda self, to: (lingers_ms.append(self.linger), bind(self, to)))
    ZmqPublisher(ZmqSettings(bind=address)).close()
    assert 0 <= lingers_ms[0] < 500


def test_an_address_in_use(address):
    for settings in (ZmqSettings(bind=address), ZmqSettings(bind=address.replace("127.0.0.1", "localhost"))):
        with ZmqPublisher(settings), pytest.raises(RadardError, match="in use"):
            ZmqPublisher(settings)


def test_an_ipc_path_is_for_the_group_and_cannot_be_taken_over(tmp_path_factory):
    path = tmp_path_factory.mktemp("ipc") / "events"
    settings = ZmqSettings(bind=f"ipc://{path}")
    path.write_text("precious")
    with pytest.raises(RadardError, match="not a socket"):
        ZmqPublisher(settings)
    path.unlink()
    with ZmqPublisher(settings):
        assert stat.S_IMODE(path.stat().st_mode) == 0o660
        with pytest.raises(RadardError, match="in use"):
            ZmqPublisher(settings)


def test_curve_admits_only_the_listed_clients(tmp_path, address):
    server, friend, stranger = (write_key_pair(tmp_path / name) for name in ("server", "friend", "stranger"))
    settings = ZmqSettings(bind=address, secret_key_file=server[1], allowed_clients=(friend[0],))
    with ZmqPublisher(settings) as publisher:
        for keys in ({}, {"server_key_file": server[0], "secret_key_file": stranger[1]}):
            with subscribe(address, **keys):
                assert not publisher.wait_for_subscriber(0.5)
        with subscribe(address, server_key_file=server[0], secret_key_file=friend[1]) as subscription:
            assert publisher.wait_for_subscriber(30)
            publisher.publish(TAP)
            assert subscription.receive(30) == TAP


def test_wrong_key_files_are_named_and_never_quoted(tmp_path, address):
    public, secret = write_key_pair(tmp_path / "a")
    with pytest.raises(RadardError, match="only a public key"):
        subscribe(address, server_key_file=public, secret_key_file=public)
    secret.write_text('public-key = "hunter2"')
    with pytest.raises(RadardError, match="not a CURVE key") as refusal:
        subscribe(address, server_key_file=public, secret_key_file=secret)
    with pytest.raises(RadardError, match="does not exist") as absence:
        subscribe(address, server_key_file=public, secret_key_file="hunter2")
    assert "hunter2" not in f"{refusal.value} {absence.value}"


def test_a_publisher_that_is_not_radard(address):
    with zmq.Context.instance().socket(zmq.XPUB) as other, subscribe(address) as subscription:
        other.bind(address)
        other.recv()
        other.send_multipart([b"gesture/", b"hello"])
        with pytest.raises(RadardError, match="not radard"):
            subscription.receive(30)
