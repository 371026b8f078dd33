"""The MQTT publisher. A thread of its own does all that touches the network."""

import logging
import select
import ssl
import threading
import time
from collections.abc import Sequence

import msgspec

from radard.errors import RadardError
from radard.publish.messages import GestureMessage, Message, StatusMessage
from radard.publish.mqtt.credentials import read_credentials
from radard.publish.mqtt.home_assistant import Discovery
from radard.publish.mqtt.outbox import Outbox
from radard.publish.mqtt.session import Session
from radard.publish.mqtt.settings import MqttSettings
from radard.publish.mqtt.throttle import StatusThrottle
from radard.publish.mqtt.topics import PAUSED_BY_COMMAND, Topics
from radard.publish.output import Controls, Output, OutputStatus, SensorInfo

log = logging.getLogger(__name__)

RETRY_DELAYS_S = (0.1, 0.5, 1.0, 2.0, 5.0)
# A connection that lasts this long ends a spell of trouble.
STEADY_S = 30.0
LOSSES_THAT_SUGGEST_A_TWIN = 3
CLOSE_S = 0.45


class MqttPublisher(Output):
    def __init__(self, settings: MqttSettings, controls: Controls) -> None:
        """Read the credentials, or raise RadardError. The first `announce` starts connecting."""
        self.settings = settings
        self._credentials = read_credentials(settings)
        self._controls = controls
        self._topics = Topics(settings.node)
        self._discovery = Discovery(settings.discovery_prefix, self._topics)
        self._address = f"{settings.host}:{settings.broker_port}"
        self._outbox = Outbox()
        self._throttles: dict[str, StatusThrottle] = {}
        self._problem: str | None = "connecting"
        self._online_at_s: list[float] = []
        self._logged_problems: set[str] = set()
        self._owes_good_news = True
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        gestures_by_sensor = {sensor.name: sensor.enabled for sensor in sensors}
        retained: dict[str, bytes | None] = {}
        for sensor, gestures in gestures_by_sensor.items():
            status_topic = self._topics.status(sensor)
            retained[status_topic] = self._outbox.retained.get(status_topic)
            if self.settings.discovery:
                retained |= self._discovery.configs(sensor, gestures)
        self._throttles = {name: self._throttles.get(name, StatusThrottle()) for name in gestures_by_sensor}
        self._outbox.retain(retained)
        if self._thread.ident is None:
            self._thread.start()

    def publish(self, message: Message) -> None:
        if isinstance(message, GestureMessage):
            payload = msgspec.json.encode({"event_type": message.gesture, **msgspec.structs.asdict(message)})
            self._outbox.add_gesture(self._topics.gesture(message.sensor, message.gesture), payload)
        elif isinstance(message, StatusMessage):
            throttle = self._throttles.get(message.sensor)
            if throttle and throttle.admits(message, time.monotonic()):
                topic = self._topics.status(message.sensor)
                self._outbox.retain({**self._outbox.retained, topic: message.to_json()})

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
        read_again = False
        while not self._outbox.closing:
            try:
                if read_again:
                    self._credentials = read_credentials(self.settings)
                Session(
                    self.settings,
                    self._credentials,
                    self._discovery,
                    self._outbox,
                    on_online=self._came_online,
                    on_command=self._obey,
                ).run()
            except Exception as error:  # noqa: BLE001  Whatever a peer makes paho raise, the cure is to retry.
                if self._problem is None and time.monotonic() - self._online_at_s[-1] >= STEADY_S:
                    failures = 0
                    self._online_at_s.clear()
                    self._logged_problems.clear()
                # A corrected password or a renewed certificate needs no restart.
                read_again = isinstance(error, RadardError | ssl.SSLError | ConnectionResetError)
                self._report(_explain(error))
                self._outbox.hush()
                # A gesture ends the wait early, in case the broker is back.
                if not self._outbox.closing:
                    select.select([self._outbox], [], [], RETRY_DELAYS_S[failures])
                failures = min(failures + 1, len(RETRY_DELAYS_S) - 1)
        self._outbox.close()

    def _came_online(self) -> None:
        self._online_at_s = [*self._online_at_s, time.monotonic()][-LOSSES_THAT_SUGGEST_A_TWIN:]
        if self._owes_good_news:
            log.info("MQTT: connected to %s", self._address)
        self._owes_good_news = False
        self._problem = None

    def _report(self, problem: str) -> None:
        """Each problem is logged once in a spell of trouble, however long that lasts."""
        if self._problem is None and len(self._online_at_s) == LOSSES_THAT_SUGGEST_A_TWIN:
            problem += ", again and again; does another daemon have the same [mqtt] node?"
        if problem not in self._logged_problems and not self._outbox.closing:
            log.warning("MQTT: %s: %s", self._address, problem)
            self._logged_problems.add(problem)
            self._owes_good_news = True
        self._problem = problem

    def _obey(self, topic: str, command: bytes) -> None:
        paused = PAUSED_BY_COMMAND.get(command.strip().upper())
        for sensor in self._throttles:
            if paused is not None and topic == self._topics.pause(sensor):
                self._controls.set_paused(sensor, paused)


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
