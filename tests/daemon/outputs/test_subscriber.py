import json
import math
import subprocess
import time

import pytest
from msgspec.structs import replace

from radard.daemon.outputs.messages import Stamper, StatusMessage
from radard.daemon.outputs.zeromq.publisher import ZmqPublisher
from radard.daemon.outputs.zeromq.settings import ZmqSettings
from radard.daemon.outputs.zeromq.subscriber import TransitClock, subscribe
from radard.events import Gesture
from tests.rig.needs import RADARD
from tests.rig.waiting import free_port

STAMPER = Stamper()


def gesture(name, **changes):
    return replace(STAMPER.message("desk", Gesture(name, 1.0, 1.0, 1.5, 1.7)), **changes)


@pytest.fixture
def publisher():
    with ZmqPublisher(ZmqSettings(bind=f"tcp://127.0.0.1:{free_port()}")) as publisher:
        yield publisher


@pytest.mark.realtime
@pytest.mark.parametrize(("max_age_s", "first"), [(0.5, "new"), (math.inf, "old")])
def test_a_busy_program_gets_no_old_gesture_whatever_the_daemons_date(publisher, max_age_s, first):
    with subscribe(publisher.settings.bind, max_age_s=max_age_s) as subscription:
        assert publisher.wait_for_subscriber(30)
        publisher.publish(gesture("old", time="2099-01-01T00:00:00.000Z"))
        time.sleep(1)
        publisher.publish(gesture("new", time="1970-01-01T00:00:00.000Z"))
        assert subscription.receive(30).gesture == first


def test_a_gesture_that_was_held_up_on_its_way_is_dropped_by_default(publisher):
    with subscribe(publisher.settings.bind, ["gesture/", "status/"]) as subscription:
        assert publisher.wait_for_subscriber(30)
        publisher.publish(gesture("first", uptime_s=100.0))
        publisher.publish(gesture("late", uptime_s=90.0))
        publisher.publish(gesture("new", uptime_s=101.0))
        assert [subscription.receive(30).gesture for _ in range(2)] == ["first", "new"]
        assert subscription.dropped == 1


def test_transit_follows_a_clock_that_drifts_stands_still_or_starts_again():
    clock = TransitClock()

    def delay_s(uptime_s, now_s, run="a"):
        status = StatusMessage(sensor="", time="", seq=1, run=run, state="ok", uptime_s=uptime_s)
        return clock.delay_s(status, now_s)

    assert max(delay_s(second, 500 + 1.0002 * second) for second in range(5000)) < 0.01
    # The subscriber is suspended for a minute, and then reads what waited.
    assert [round(delay_s(5000 + second, 5561)) for second in (0, 30, 60)] == [60, 30, 0]
    # The daemon's machine is suspended.
    assert [round(delay_s(5061 + second, 5662 + second)) for second in (0, 2, 4, 5)] == [100, 100, 0, 0]
    assert delay_s(0, 5700, run="b") == 0


@pytest.mark.realtime
def test_listen_leaves_no_old_gesture_in_a_slow_readers_pipe(publisher):
    command = [*RADARD, "listen", "--json", "--connect", publisher.settings.bind, "--max-age", "0.5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as listener:
        try:
            assert publisher.wait_for_subscriber(30)
            publisher.publish(gesture("old"))
            publisher.publish(gesture("older"))
            time.sleep(1.5)
            publisher.publish(STAMPER.stamp(StatusMessage, "desk", state="ok"))
            assert any(b"too slow" in line for line in listener.stderr)
            publisher.publish(gesture("new"))
            assert json.loads(listener.stdout.readline())["gesture"] == "new"
        finally:
            listener.kill()
