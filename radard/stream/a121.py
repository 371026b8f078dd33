"""From an A121's frames, live or recorded, to an even stream of samples."""

import msgspec
import numpy as np

from radard.stream import Gap, Rows, Samples, join_channels
from radard.stream.gaps import MAX_COUNTED_LOSS, append_gap
from radard.stream.spikes import SpikeFilter

CARRIER_HZ = 60.5e9
POINT_BYTES = 4
FULL_SCALE = 32768.0
# A server that reads the sensor between frames pauses for up to 6 ms, which is no fault.
MAX_PAUSE_SWEEPS = 8
LATE = "the A121's frames come late or not at all, as when its link is too slow"
SATURATED = "the A121's receiver saturates"
WRONG_SIZE = "the A121's frames do not have the size that it announced"


class ResultInfo(msgspec.Struct):
    tick: int
    frame_delayed: bool = False
    calibration_needed: bool = False
    data_saturated: bool = False


class FrameDecoder:
    """Each sweep becomes one sample, the sum of its points. The ticks say how long lay between frames."""

    def __init__(self, sweeps: int, points: int, ticks_per_s: int, sweep_rate_hz: float) -> None:
        self._sweeps, self._points = sweeps, points
        self._sweeps_per_tick = sweep_rate_hz / ticks_per_s
        self._tick: int | None = None
        # How far the ticks are ahead of the samples given out, in sweeps.
        self._behind = 0.0
        self._last: Rows | None = None
        # Double buffering can spoil two sweeps in a row.
        self._spikes = SpikeFilter(2)

    def feed(self, frames: list[tuple[ResultInfo, bytes]]) -> list[Samples | Gap]:
        items: list[Samples | Gap] = []
        run: list[Rows] = []
        for part in (part for frame in frames for part in self._decode(*frame)):
            if isinstance(part, Gap):
                items += self._samples(run)
                run = []
                for gap in self._spikes.feed(part):
                    assert isinstance(gap, Gap)
                    append_gap(items, gap)
            else:
                run.append(part)
        return items + self._samples(run)

    def _decode(self, info: ResultInfo, payload: bytes) -> list[Rows | Gap]:
        last, self._last = self._last, None
        missing = self._missing_before(info.tick)
        parts: list[Rows | Gap] = []
        if missing is None or missing > MAX_PAUSE_SWEEPS or info.frame_delayed or (missing and last is None):
            parts, missing = [Gap(LATE, 0 if missing is None else max(1, missing))], 0
        if len(payload) != self._sweeps * self._points * POINT_BYTES:
            return [*parts, Gap(WRONG_SIZE, self._sweeps)]
        if info.data_saturated:
            return [*parts, Gap(SATURATED, self._sweeps)]
        sweeps = np.frombuffer(payload, "<i2").reshape(self._sweeps, self._points, 2)
        # The A121 gives an approach a negative frequency.
        rows = sweeps.sum(axis=1, dtype=np.float64) * (1, -1)
        if missing and last is not None:
            parts.append(np.linspace(last, rows[0], missing + 2)[1:-1].round())
        self._last = rows[-1]
        return [*parts, rows]

    def _missing_before(self, tick: int) -> int | None:
        """None where the clock has jumped."""
        before, self._tick = self._tick, tick
        if before is None:
            return 0
        self._behind += (tick - before) % 2**32 * self._sweeps_per_tick - self._sweeps
        if self._behind > MAX_COUNTED_LOSS:
            self._behind = 0.0
            return None
        # The next tick cancels one that was only read late. A fast clock must not hide a later loss.
        missing = max(0, int(self._behind + 0.5 - self._sweeps_per_tick))
        self._behind = max(self._behind - missing, -MAX_PAUSE_SWEEPS / 2)
        return missing

    def _samples(self, run: list[Rows]) -> list[Samples]:
        mended = self._spikes.feed(np.concatenate(run)) if run else []
        return [join_channels(rows / FULL_SCALE, True) for rows in mended if not isinstance(rows, Gap)]
