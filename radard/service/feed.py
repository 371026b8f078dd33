"""One sensor's supply of samples, as the processing loop sees it: its ring, its thread and its health."""

import time
from collections.abc import Callable
from functools import partial

from radard.health import HealthMonitor
from radard.publish.messages import State
from radard.service.capture import DEVICE_LOST, FELL_SILENT, Capture, DeviceState
from radard.service.loop import Loop
from radard.service.ring import OVERRUN, Chunk, Ring
from radard.settings import SensorSettings
from radard.stream import Gap

# The health monitor's window: a longer chunk could hide the fault that a gesture was made in.
MAX_CHUNK_S = 0.4
OPENING_S = 2.0
# To the health monitor, a gap is word from the sensor. These are not.
OUR_OWN_GAPS = (DEVICE_LOST, FELL_SILENT, OVERRUN)


class Feed:
    def __init__(
        self,
        settings: SensorSettings,
        loop: Loop,
        on_samples: Callable[[], None],
        on_device: Callable[["Feed", DeviceState], None],
        previous: "Feed | None",
    ) -> None:
        """Both callbacks run on the loop."""
        self._format = settings.format
        self._max_chunk = round(MAX_CHUNK_S * self._format.sample_rate_hz)
        self._began_s = time.monotonic()
        self.device = DeviceState(State.STARTING)
        self.openings = 0
        self._health: HealthMonitor | None = None
        # Stands until samples come, so that reopening a silent device does not look like a cure.
        self._unproven: tuple[str, str | None] | None = (State.STARTING, None)
        self._driver = settings.create_driver()
        self.ring = Ring(self._format, partial(loop.call_soon, on_samples))
        self.capture: Capture = Capture(
            settings.name,
            self._driver,
            self.ring,
            lambda device: loop.call_soon(partial(on_device, self, device)),
            previous.capture if previous else None,
        )

    def note(self, device: DeviceState) -> None:
        now_s = time.monotonic()
        if device.state == State.OK:
            self.openings += 1
            self._unproven = self.condition(now_s)
            self._health = HealthMonitor(self._format, now_s, paced=self.capture.paced)
        self.device = device

    def take(self) -> Chunk | Gap | None:
        item = self.ring.take(self._max_chunk)
        if self._health and isinstance(item, Chunk):
            self._health.feed(item.samples, item.arrived_s)
            self._unproven = None
        elif self._health and isinstance(item, Gap) and item.reason not in OUR_OWN_GAPS:
            self._health.feed(item, time.monotonic())
        return item

    def allow_delay(self, delay_s: float) -> None:
        """Let samples gather for about this long, in the driver if it can, before the loop is woken."""
        self._driver.allow_delay(delay_s)
        # A little less, so that a driver's batch never falls just short and waits for the next.
        self.ring.wake_after(max(1, round(0.7 * delay_s * self._format.sample_rate_hz)))

    def veto(self) -> str | None:
        """The fault that makes a gesture just made untrustworthy."""
        problem = self._health.veto() if self._health else None
        return problem.kind if problem else None

    def condition(self, now_s: float) -> tuple[str, str | None]:
        """The state and the problem."""
        if self.device.state == State.STARTING and now_s - self._began_s > OPENING_S:
            return State.UNAVAILABLE, "the device has not answered yet"
        if self.device.state != State.OK or not self._health:
            return self.device.state, self.device.problem
        if problem := self._health.problem(now_s):
            return problem.kind, str(problem)
        return self._unproven or (State.OK, None)
