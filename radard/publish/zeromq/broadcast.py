"""Publishing a recording's findings with no daemon, for `radard replay --publish`."""

import time

from radard.errors import RadardError
from radard.publish.messages import Stamper, State, StatusMessage
from radard.publish.zeromq.publisher import ZmqPublisher
from radard.publish.zeromq.settings import DEFAULT_ADDRESS, ZmqSettings

SUBSCRIBER_WAIT_S = 5.0
# Subscribers that are already running try to connect ten times a second.
OTHER_SUBSCRIBERS_WAIT_S = 0.3
STATUS_EVERY_S = 1.0


class Broadcast(ZmqPublisher):
    def __init__(self, address: str | None, sensor: str, stamper: Stamper) -> None:
        try:
            settings = ZmqSettings(bind=address or DEFAULT_ADDRESS)
        except ValueError as error:
            raise RadardError(str(error)) from None
        super().__init__(settings)
        self._sensor, self._stamper = sensor, stamper
        self._status_due_s = 0.0

    def await_subscribers(self) -> bool:
        heard = self.wait_for_subscriber(SUBSCRIBER_WAIT_S)
        time.sleep(OTHER_SUBSCRIBERS_WAIT_S)
        return heard

    def keep_up(self, stream_s: float) -> None:
        """Call often: it notes new subscribers, and repeats the status as the daemon does."""
        if self.take_subscriptions() or time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + STATUS_EVERY_S
            self.publish(self._stamper.stamp(StatusMessage, self._sensor, state=State.OK, stream_s=stream_s))
