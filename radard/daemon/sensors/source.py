"""A sensor's supply of samples: a thread that reads its device into a ring, and the loop's end of it."""

import logging
import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from radard.daemon.loop import Loop
from radard.daemon.outputs.messages import State
from radard.daemon.sensors.ring import OVERRUN, Chunk, Ring
from radard.daemon.sensors.stream_clock import StreamClock
from radard.daemon.settings import SensorSettings
from radard.driver import READ_TIMEOUT_S, Driver, Remark
from radard.errors import DeviceError, RadardError
from radard.stream import Gap
from radard.stream.health import HealthMonitor
from radard.stream.health.monitor import NO_DATA_S

log = logging.getLogger(__name__)

# Reopening restarts some boards, so give a slow one time to boot.
REOPEN_AFTER_SILENCE_S = 10.0
RETRY_LIMITS_S = (0.5, 5.0)
OPENING_S = 5.0
HANDOVER_S = 3.0
# Only a burst can fill the ring with samples younger than this, and it is worth waiting for.
OVERRUN_WAIT_S = 0.9
# Samples that lag by this much are behind.
BEHIND_S = 0.5
# A backlog that would take longer to read is dropped.
LONGEST_DRAIN_S = 3.0
# No link holds samples for longer.
LONGEST_STALL_S = 60.0
# A whole batch fits. The health monitor would see too little of a longer chunk.
MAX_CHUNK_S = 0.55

DEVICE_LOST = "the device was lost"
FELL_SILENT = "the sensor fell silent"
BACKLOG_DROPPED = "a backlog was dropped"
CLOSED = "the sensor was paused"
# The health monitor takes a gap as a sign that the sensor is alive, so it is not shown these.
OUR_OWN_GAPS = (DEVICE_LOST, FELL_SILENT, BACKLOG_DROPPED, CLOSED, OVERRUN)
BEHIND = (
    "samples arrive late after a stall, so gestures are dropped until they catch up;"
    " a higher baud rate, or a faster link, would catch up sooner"
)


class Condition(NamedTuple):
    state: str
    problem: str | None = None


# What the reader reports, beside faults.
OPENING = Condition(State.STARTING)
OPEN = Condition(State.OK)
SHUT = Condition("shut")


class Source:
    """Only the processing loop uses it, and both callbacks run there."""

    def __init__(
        self,
        settings: SensorSettings,
        loop: Loop,
        on_samples: Callable[[], None],
        on_change: Callable[[], None],
        previous: "Source | None" = None,
        needed: bool = True,
    ) -> None:
        """`previous` gets time to let go of the same device."""
        self.reconnects: int = previous.reconnects if previous else 0
        self._format = settings.format
        self._on_change = on_change
        self._device, self._device_since_s = OPENING, time.monotonic()
        self._was_open = False
        self._health: HealthMonitor | None = None
        # Stands until samples come, so that reopening a silent device does not look like a cure.
        self._unproven: Condition | None = OPENING
        self._driver = settings.create_driver()
        self.paced = self._driver.paced
        self._ring = Ring(self._format, partial(loop.call_soon, on_samples))
        self._reader: _Reader = _Reader(
            settings.name,
            self._driver,
            self._ring,
            lambda device: loop.call_soon(partial(self._note, device)),
            previous._reader if previous else None,
        )
        self.set_needed(needed)
        self._reader.start()

    @property
    def ended(self) -> bool:
        return self._device.state == State.ENDED

    @property
    def given_up(self) -> bool:
        return self._device.state == State.FAILED and not self._reader.is_alive()

    @property
    def remarks(self) -> tuple[Remark, ...]:
        return self._driver.remarks()

    def set_needed(self, needed: bool) -> None:
        """A device that people can hear is kept closed while nobody needs its samples."""
        self._reader.set_wanted(needed or not self._driver.closed_while_paused)

    def stop(self) -> None:
        self._on_change = lambda: None
        self._reader.stop()

    def join(self, timeout_s: float) -> None:
        self._reader.join(max(0.0, timeout_s))

    def take(self) -> Chunk | Gap | None:
        item = self._ring.take(round(MAX_CHUNK_S * self._format.sample_rate_hz))
        if self._health and isinstance(item, Chunk):
            self._health.feed(item.samples, item.arrived_s)
            self._unproven = None
        elif self._health and isinstance(item, Gap) and item.reason not in OUR_OWN_GAPS:
            self._health.feed(item, time.monotonic())
        return item

    def allow_delay(self, delay_s: float) -> None:
        """Let samples gather for about this long, in the driver if it can, before the loop is woken."""
        # The more often a lagging stream is read, the sooner its rate is known.
        self._driver.allow_delay(0.0 if self._reader.clock.lag_s > BEHIND_S else delay_s)
        # A little less, so that a driver's batch never falls just short and waits for the next.
        self._ring.wake_after(max(1, round(0.7 * delay_s * self._format.sample_rate_hz)))

    def condition(self) -> Condition:
        now_s = time.monotonic()
        if self._device == SHUT:
            return OPEN
        if self._device == OPENING and now_s - self._device_since_s > OPENING_S:
            return Condition(State.UNAVAILABLE, "the device has not answered yet")
        if self._device != OPEN or not self._health:
            return self._device
        if self._reader.is_behind(now_s):
            return Condition(State.BEHIND, BEHIND)
        if problem := self._health.problem(now_s):
            return Condition(problem.kind, str(problem))
        return self._unproven or OPEN

    def _note(self, device: Condition) -> None:
        self._device_since_s = time.monotonic()
        if device == OPEN:
            self.reconnects += self._was_open
            self._unproven = self.condition()
            self._health = HealthMonitor(self._format, self._device_since_s, paced=self.paced)
        self._was_open = device == OPEN or (self._was_open and device != SHUT)
        self._device = device
        self._on_change()


class _Reader(threading.Thread):
    """Keeps the device open and moves its samples into the ring, and does no more."""

    def __init__(
        self,
        sensor: str,
        driver: Driver[Any],
        ring: Ring,
        report: Callable[[Condition], None],
        previous: "_Reader | None",
    ) -> None:
        super().__init__(name=f"reader of {sensor}", daemon=True)
        self._sensor, self._driver, self._ring, self._report = sensor, driver, ring, report
        self._previous = previous
        self._heard = self._stopping = self._wanted = False
        self._heard_s = -math.inf
        self._orders_changed = threading.Condition()
        self._restart_clock()

    def is_behind(self, now_s: float) -> bool:
        return self.clock.draining_s > 0 and self.clock.lag_s > BEHIND_S and now_s - self._heard_s < NO_DATA_S

    def set_wanted(self, wanted: bool) -> None:
        if wanted != self._wanted:
            with self._orders_changed:
                self._wanted = wanted
                self._orders_changed.notify()

    def stop(self) -> None:
        with self._orders_changed:
            self._stopping = True
            self._orders_changed.notify()
        self._ring.close()

    def run(self) -> None:
        if self._previous:
            self._previous.join(HANDOVER_S)
            self._previous = None
        shortest_s, longest_s = RETRY_LIMITS_S
        failures = 0
        while self._wait_until_wanted():
            began_s = time.monotonic()
            self._heard, cause = False, DEVICE_LOST
            try:
                with self._driver:
                    self._report(OPEN)
                    cause = self._read()
            except EOFError:
                return self._report(Condition(State.ENDED, "the recording has ended"))
            except (DeviceError, OSError) as error:
                self._report(Condition(State.UNAVAILABLE, str(error)))
            except RadardError as error:
                # Trying again would only repeat what came before the fault.
                return self._report(Condition(State.FAILED, str(error)))
            except Exception as error:
                log.exception("the driver failed", extra={"sensor": self._sensor})
                self._report(Condition(State.FAILED, f"the driver failed: {error!r}"))
            if self._heard:
                self._ring.write_gap(Gap(cause))
            # A link that was closed while it worked may still hold its backlog when it opens again.
            if cause in (FELL_SILENT, BACKLOG_DROPPED) and time.monotonic() - self._heard_s < LONGEST_STALL_S:
                self.clock.reopen()
            else:
                self._restart_clock()
            failures = 0 if self._heard else failures + 1
            # Try less often as time goes by, but only where an attempt is costly.
            affordable_s = 1.0 + 10 * (time.monotonic() - began_s)
            with self._orders_changed:
                wait_s = min(shortest_s + failures / 10, affordable_s, longest_s)
                self._orders_changed.wait_for(lambda: self._stopping or not self._wanted, wait_s)
        return None

    def _restart_clock(self) -> None:
        self.clock = StreamClock(self._driver.format.sample_rate_hz)
        self._tried_dropping = False

    def _wait_until_wanted(self) -> bool:
        """False once it is time to stop."""
        if not self._wanted:
            self._report(SHUT)
            with self._orders_changed:
                self._orders_changed.wait_for(lambda: self._wanted or self._stopping)
            self._report(OPENING)
        return not self._stopping

    def _read(self) -> str:
        """Returns why the device is to be closed."""
        paced = self._driver.paced
        silent_s, last_s = 0.0, time.monotonic()
        while self._wanted and not self._stopping:
            item = self._driver.read()
            now_s = time.monotonic()
            if isinstance(item, Gap):
                self.clock.skip(item.lost_samples)
                self._ring.write_gap(item)
                silent_s = 0.0
            elif len(item):
                if silent_s > NO_DATA_S and self._heard:
                    self._ring.write_gap(Gap(FELL_SILENT))
                taken_s = self.clock.arrive(len(item), now_s) if paced else now_s
                self._ring.write(item, now_s, taken_s, OVERRUN_WAIT_S if paced else None)
                silent_s, self._heard, self._heard_s = 0.0, True, now_s
                if self._should_drop_backlog():
                    return BACKLOG_DROPPED
            else:
                # A longer wait means that this process was frozen, which is not the device's fault.
                silent_s += min(now_s - last_s, 2 * READ_TIMEOUT_S)
                if silent_s >= REOPEN_AFTER_SILENCE_S:
                    return FELL_SILENT
            last_s = now_s
        return CLOSED

    def _should_drop_backlog(self) -> bool:
        """Closing the device is the only way to drop one, and is tried once for each."""
        if self.clock.lag_s <= BEHIND_S:
            self._tried_dropping = False
        elif self.clock.draining_s > LONGEST_DRAIN_S and not self._tried_dropping:
            self._tried_dropping = True
            words = "samples are %.1f s late and catch up slowly, so the device is opened again"
            log.warning(words, self.clock.lag_s, extra={"sensor": self._sensor})
            return True
        return False
