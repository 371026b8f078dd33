from contextlib import ExitStack

import pytest

from radard.daemon.outputs.messages import DialMessage, Stamper, StatusMessage, utc_now
from radard.daemon.outputs.mqtt.publisher import MqttPublisher
from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.daemon.outputs.output import SensorInfo
from radard.events import Gesture
from tests.rig.broker import HOST, Broker
from tests.rig.waiting import wait_until


class Room:
    """A publisher, driven as the daemon drives it."""

    def __init__(self, port, sensors=None, node="kitchen", host=HOST, **settings):
        self.commands = []
        self.publisher = MqttPublisher(
            MqttSettings(host=host, port=port, node=node, **settings),
            self,
        )
        self.announce(sensors or {"desk": ["push", "pull"]})
        self._stamper = Stamper()

    def announce(self, sensors):
        self.publisher.announce([SensorInfo(name, (*each,), (*each,)) for name, each in sensors.items()])

    def set_paused(self, *command):
        self.commands.append(command)

    set_sensitivity = switch_gesture = set_paused

    def dial(self, phase, travel_m):
        self.publisher.publish(
            self._stamper.stamp(DialMessage, "desk", phase=phase, travel_m=travel_m, emitted_s=1)
        )

    def gesture(self, name="push", sensor="desk"):
        self.publisher.publish(self._stamper.message(sensor, Gesture(name, 0.9, 1.0, 1.5, 1.7)))

    def status(self, state="ok", **fields):
        self.publisher.publish(
            StatusMessage(sensor="desk", time=utc_now(), seq=1, run="r", state=state, **fields)
        )

    @property
    def dropped(self):
        return self.publisher.status().dropped

    def online(self):
        wait_until(lambda: self.publisher.status().problem is None)
        return self

    def problem(self):
        return wait_until(lambda: (self.publisher.status().problem or "").removeprefix("connecting"))


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


@pytest.fixture
def open_room():
    with ExitStack() as stack:

        def open_room(*arguments, **settings):
            room = Room(*arguments, **settings)
            stack.callback(room.publisher.close)
            return room

        yield open_room
