"""A sensor's thread: it keeps the device open and moves its samples into the ring, and does no more."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from radard.driver import READ_TIMEOUT_S, Driver
from radard.errors import DeviceError, RadardError
from radard.health.monitor import NO_DATA_S
from radard.publish.messages import State
from radard.service.ring import Ring
from radard.service.stream_clock import StreamClock
from radard.stream import Gap

log = logging.getLogger(__name__)

# Reopening restarts some boards, so give a slow one time to boot.
REOPEN_AFTER_SILENCE_S = 10.0
RETRY_LIMITS_S = (0.5, 5.0)
# Only a burst can fill the ring with samples younger than this, and it is worth waiting for.
OVERRUN_PATIENCE_S = 0.9
HANDOVER_S = 3.0
DEVICE_LOST = "the device was lost"
FELL_SILENT = "the sensor fell silent"


@dataclass(frozen=True)
class DeviceState:
    """OK means that the device has just been opened."""

    state: State
    problem: str | None = None


class Capture:
    def __init__(
        self,
        name: str,
        driver: Driver[Any],
        ring: Ring,
        report: Callable[[DeviceState], None],
        previous: "Capture | None" = None,
    ) -> None:
        """`report` is called on this thread. `previous` gets time to let go of the same device."""
        self.paced = driver.paced
        self._driver, self._ring, self._report, self._previous = driver, ring, report, previous
        self._heard = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"capture {name}", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        self._stopping.set()
        self._ring.close()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        if self._previous:
            self._previous.join(HANDOVER_S)
            self._previous = None
        shortest_s, longest_s = RETRY_LIMITS_S
        failures = 0
        while not self._stopping.is_set():
            began_s = time.monotonic()
            self._heard = False
            try:
                with self._driver:
                    self._report(DeviceState(State.OK))
                    self._pump()
            except EOFError:
                return self._report(DeviceState(State.ENDED, "the recording has ended"))
            except (DeviceError, OSError) as error:
                self._report(DeviceState(State.UNAVAILABLE, str(error)))
            except RadardError as error:
                # Trying again would only repeat what came before the fault.
                return self._report(DeviceState(State.FAILED, str(error)))
            except Exception as error:
                log.exception("%s failed", self._thread.name)
                self._report(DeviceState(State.FAILED, f"the driver failed: {error!r}"))
            if self._heard:
                self._ring.write_gap(Gap(DEVICE_LOST))
            failures = 0 if self._heard else failures + 1
            # Try less often as time goes by, but only where an attempt is costly.
            affordable_s = 1.0 + 10 * (time.monotonic() - began_s)
            self._stopping.wait(min(shortest_s + failures / 10, affordable_s, longest_s))
        return None

    def _pump(self) -> None:
        """Returns when asked to stop, or when the device has been silent for too long."""
        clock = StreamClock(self._driver.format.sample_rate_hz)
        patience_s = OVERRUN_PATIENCE_S if self.paced else None
        silent_s, last_s = 0.0, time.monotonic()
        while not self._stopping.is_set() and silent_s < REOPEN_AFTER_SILENCE_S:
            item = self._driver.read()
            now_s = time.monotonic()
            if isinstance(item, Gap):
                clock.skip(item.lost_samples)
                self._ring.write_gap(item)
                silent_s = 0.0
            elif len(item):
                if silent_s > NO_DATA_S and self._heard:
                    self._ring.write_gap(Gap(FELL_SILENT))
                self._ring.write(item, now_s, clock.arrive(len(item), now_s), patience_s)
                silent_s, self._heard = 0.0, True
            else:
                # A longer wait means that this process was frozen, which is not the device's fault.
                silent_s += min(now_s - last_s, 2 * READ_TIMEOUT_S)
            last_s = now_s
