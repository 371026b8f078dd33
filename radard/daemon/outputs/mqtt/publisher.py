"""The MQTT publisher. A thread of its own does all that touches the network."""

import logging
import select
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec

from radard.daemon.outputs.messages import (
    DialMessage,
    FeedbackMessage,
    GestureMessage,
    Message,
    StatusMessage,
)
from radard.daemon.outputs.mqtt.credentials import read_credentials
from radard.daemon.outputs.mqtt.home_assistant import DiscoveryMessages, switchable
from radard.daemon.outputs.mqtt.outbox import Outbox
from radard.daemon.outputs.mqtt.session import Session
from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.daemon.outputs.mqtt.throttle import MotionThrottle, StatusThrottle
from radard.daemon.outputs.mqtt.topics import OFF, ON, Claim, Topics
from radard.daemon.outputs.output import Controls, Output, OutputStatus, SensorInfo
from radard.errors import RadardError

log = logging.getLogger(__name__)

RETRY_DELAYS_S = (0.1, 0.5, 1.0, 2.0, 5.0)
# After a connection has lasted this long, a problem is logged again as a new one.
STEADY_S = 30.0
CLOSE_S = 0.45


@dataclass
class _SensorState:
    status: StatusThrottle = field(default_factory=StatusThrottle)
    motion: MotionThrottle = field(default_factory=MotionThrottle)
    dial_started: str | None = None


class MqttPublisher(Output):
    def __init__(self, settings: MqttSettings, controls: Controls) -> None:
        """The first `announce` starts connecting. A missing secret is a `problem`, as an absent broker is."""
        self.settings = settings
        self._controls = controls
        self._topics = Topics(settings.node)
        self._discovery = DiscoveryMessages(settings.discovery_prefix, self._topics)
        self._address = f"{settings.host}:{settings.broker_port}"
        self._outbox = Outbox()
        self._claim = Claim()
        self._sensors: dict[str, _SensorState] = {}
        self._commands: dict[str, Callable[[bytes], None]] = {}
        self._problem: str | None = "connecting"
        self._online_at_s = 0.0
        self._logged_problems: set[str] = set()
        self._log_next_connection = True
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        topics, controls = self._topics, self._controls
        retained: dict[str, bytes | None] = {}
        commands: dict[str, Callable[[bytes], None]] = {}
        for sensor in sensors:
            name = sensor.name
            for topic in topics.status(name), topics.motion(name):
                retained[topic] = self._outbox.retained.get(topic)
            commands[topics.pause(name)] = partial(_switch, partial(controls.set_paused, name))
            commands[topics.sensitivity(name)] = partial(_slide, partial(controls.set_sensitivity, name))
            for gesture in switchable(sensor):
                retained[topics.switch(name, gesture)] = ON if gesture in sensor.enabled else OFF
                switch = partial(controls.switch_gesture, name, gesture)
                commands[topics.set_switch(name, gesture)] = partial(_switch, switch)
            if self.settings.discovery:
                retained |= self._discovery.configs(sensor)
        self._sensors = {each.name: self._sensors.get(each.name, _SensorState()) for each in sensors}
        self._commands = commands
        self._outbox.retain(retained)
        if self._thread.ident is None:
            self._thread.start()

    def publish(self, message: Message) -> None:
        topics, name = self._topics, message.sensor
        if not (sensor := self._sensors.get(name)):
            return
        if isinstance(message, GestureMessage):
            payload = msgspec.json.encode({"event_type": message.gesture, **msgspec.structs.asdict(message)})
            self._outbox.add_event(topics.gesture(name, message.gesture), payload)
        elif isinstance(message, FeedbackMessage):
            self._outbox.add_event(topics.feedback(name), message.to_json(), counted=False)
        elif isinstance(message, DialMessage):
            # The start time and the travel stay right when a message is missed. A sum of steps would not.
            sensor.dial_started = message.time if message.phase == "start" else sensor.dial_started
            fields = msgspec.structs.asdict(message) | {"started": sensor.dial_started}
            del fields["step_m"]
            add = self._outbox.add_move if message.phase == "move" else self._outbox.add_event
            add(topics.dial(name), msgspec.json.encode(fields))
        elif isinstance(message, StatusMessage):
            news, now_s = {}, time.monotonic()
            if sensor.status.admits(message, now_s):
                news[topics.status(name)] = message.to_json()
            if motion := sensor.motion.payload(message, now_s):
                news[topics.motion(name)] = motion
            if news:
                self._outbox.retain({**self._outbox.retained, **news})

    def status(self) -> OutputStatus:
        return OutputStatus(
            name="mqtt", address=self._address, problem=self._problem, dropped=self._outbox.dropped()
        )

    def close(self) -> None:
        self._outbox.finish()
        if self._thread.ident is None:
            self._outbox.close()
        else:
            # If the broker is stuck, the thread ends by itself at its next deadline.
            self._thread.join(CLOSE_S)

    def _stay_connected(self) -> None:
        failures = 0
        credentials = None
        while not self._outbox.closing:
            try:
                credentials = credentials or read_credentials(self.settings)
                Session(
                    self.settings,
                    credentials,
                    self._discovery,
                    self._outbox,
                    self._claim,
                    on_online=self._came_online,
                    on_problem=self._report,
                    on_command=self._obey,
                ).run()
            except Exception as error:  # noqa: BLE001  Whatever a peer makes paho raise, the cure is to retry.
                if self._problem is None and time.monotonic() - self._online_at_s >= STEADY_S:
                    failures = 0
                    self._logged_problems.clear()
                # A corrected password or a renewed certificate needs no restart.
                if isinstance(error, RadardError | ssl.SSLError | ConnectionResetError):
                    credentials = None
                self._report(_explain(error))
                self._outbox.clear_wake_up()
                # A gesture ends the wait early, in case the broker is back.
                if not self._outbox.closing:
                    select.select([self._outbox], [], [], RETRY_DELAYS_S[failures])
                failures = min(failures + 1, len(RETRY_DELAYS_S) - 1)
        self._outbox.close()

    def _came_online(self) -> None:
        self._online_at_s = time.monotonic()
        if self._log_next_connection:
            log.info("MQTT: connected to %s", self._address)
        self._log_next_connection = False
        self._problem = None

    def _report(self, problem: str) -> None:
        """Each problem is logged once in a spell of trouble, however long that lasts."""
        if problem not in self._logged_problems and not self._outbox.closing:
            log.warning("MQTT: %s: %s", self._address, problem)
            self._logged_problems.add(problem)
            self._log_next_connection = True
        self._problem = problem

    def _obey(self, topic: str, payload: bytes) -> None:
        if command := self._commands.get(topic):
            command(payload.strip().upper())


def _switch(control: Callable[[bool], None], payload: bytes) -> None:
    if payload in (ON, OFF):
        control(payload == ON)


def _slide(control: Callable[[float | None], None], payload: bytes) -> None:
    with suppress(ValueError):
        value = None if payload == b"RESET" else float(payload)
        if value is None or 0 <= value <= 1:
            control(value)


def _explain(error: Exception) -> str:
    if isinstance(error, RadardError):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        return f"the broker's certificate is not trusted ({cause}); check [mqtt] host and ca_file"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "the broker broke off the handshake; check [mqtt] port, tls and cert_file"
    if isinstance(error, OSError):
        return (
            f"cannot reach the broker ({error.strerror or 'timed out'}); check that it runs, and [mqtt] host"
        )
    return f"the answer was not MQTT ({type(error).__name__}); check [mqtt] port"
