"""The rhythm of reading. Wake-ups, not arithmetic, set the cost of an idle daemon."""

import time
from typing import Annotated

import msgspec

from radard.driver import DriverSettings

BLOCK_S = 0.04
FLAT_OUT_BLOCK_S = 0.25
# Longer than this between two reads, and the reader was frozen.
STALL_S = 1.0


class PacedSettings(DriverSettings, frozen=True, kw_only=True):
    # Times real time; 0 is as fast as the samples are read.
    speed: Annotated[float, msgspec.Meta(ge=0, le=1e4)] = 1.0


class Pacer:
    """Hands out the samples of a file or a simulation when a sensor would."""

    def __init__(self, rate_hz: float, speed: float) -> None:
        self._pace_hz = rate_hz * speed
        block_s = min(BLOCK_S * speed, FLAT_OUT_BLOCK_S) if speed else FLAT_OUT_BLOCK_S
        self.block_samples = max(1, round(block_s * rate_hz))
        self._due_s = time.monotonic()

    def wait_for(self, samples: int) -> None:
        if self._pace_hz:
            now_s = time.monotonic()
            self._due_s += samples / self._pace_hz
            # After a stall, carry on from here: there is no sensor to catch up with.
            if now_s - self._due_s > STALL_S:
                self._due_s = now_s
            time.sleep(max(0.0, self._due_s - now_s))
