"""The daemon's transports, and how a reload changes them."""

import logging
import selectors
from collections.abc import Callable, Sequence

from radard.errors import RadardError
from radard.publish.messages import Message
from radard.publish.output import Controls, Output, OutputStatus, SensorInfo
from radard.publish.zeromq.publisher import ZmqPublisher
from radard.service.plan import Plan
from radard.settings import SettingsError

log = logging.getLogger(__name__)


class Publishers:
    def __init__(
        self,
        plan: Plan,
        selector: selectors.BaseSelector,
        set_paused: Controls,
        on_subscribe: Callable[[], None],
        patient: bool,
    ) -> None:
        """`patient` waits for a ZeroMQ address that is taken or not up yet, and meanwhile serves MQTT."""
        self._selector, self._set_paused, self._on_subscribe = selector, set_paused, on_subscribe
        self._mqtt_settings = plan.settings.mqtt
        self._mqtt = self._create_mqtt(plan)
        self._use_zmq(ZmqPublisher(plan.settings.zmq, plan.access, patient))

    @property
    def _all(self) -> list[Output]:
        return [self._zmq, self._mqtt] if self._mqtt else [self._zmq]

    def reconfigure(self, plan: Plan) -> None:
        """All or nothing. A transport whose settings are the same keeps its connections."""
        mqtt = self._mqtt if plan.settings.mqtt == self._mqtt_settings else self._create_mqtt(plan)
        try:
            self._reconfigure_zmq(plan)
        except (RadardError, OSError):
            if mqtt and mqtt is not self._mqtt:
                mqtt.close()
            raise
        if self._mqtt and self._mqtt is not mqtt:
            self._mqtt.close()
        self._mqtt, self._mqtt_settings = mqtt, plan.settings.mqtt

    def _create_mqtt(self, plan: Plan) -> Output | None:
        if not plan.settings.mqtt:
            return None
        from radard.publish.mqtt.publisher import MqttPublisher

        try:
            return MqttPublisher(plan.settings.mqtt, self._set_paused)
        except RadardError as error:
            raise SettingsError(str(error)) from None

    def _reconfigure_zmq(self, plan: Plan) -> None:
        old, settings = self._zmq, plan.settings.zmq
        if settings.bind == old.settings.bind:
            if not old.access and not plan.access:
                return
            # Taking a key off the list must also end its holder's connection, which needs a new socket.
            if old.access and plan.access and old.access.widen_to(plan.access):
                return
        same_port = settings.bind.rpartition(":")[2] == old.settings.bind.rpartition(":")[2]
        new = None if same_port else ZmqPublisher(settings, plan.access)
        self._selector.unregister(old)
        old.close()
        try:
            self._use_zmq(new or ZmqPublisher(settings, plan.access))
        except (RadardError, OSError):
            self._use_zmq(ZmqPublisher(old.settings, old.access, patient=True))
            raise

    def _use_zmq(self, publisher: ZmqPublisher) -> None:
        self._zmq = publisher
        self._selector.register(publisher, selectors.EVENT_READ, self._expect_subscriptions)
        self._unchecked = True
        if publisher.problem:
            log.error("%s (trying again every second)", publisher.problem)
        else:
            log.info("publishing on %s", publisher.settings.bind)

    def tick(self) -> None:
        if self._zmq.problem:
            self._zmq.retry()
            self._unchecked = True
            if not self._zmq.problem:
                log.info("publishing on %s", self._zmq.settings.bind)

    def _expect_subscriptions(self) -> None:
        self._unchecked = True

    def take_subscriptions(self) -> None:
        """Call before the loop sleeps: ZeroMQ signals only edges, and sending may have swallowed one."""
        while self._unchecked:
            self._unchecked = False
            if self._zmq.take_subscriptions():
                self._on_subscribe()

    def wants_windows(self, sensor: str) -> bool:
        return self._zmq.wants_windows(sensor)

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        for publisher in self._all:
            publisher.announce(sensors)

    def publish(self, message: Message) -> None:
        self._unchecked = True
        for publisher in self._all:
            publisher.publish(message)

    def statuses(self) -> list[OutputStatus]:
        return [publisher.status() for publisher in self._all]

    def close(self) -> None:
        for publisher in self._all:
            publisher.close()
