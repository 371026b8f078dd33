"""Cancels steady spectral lines, such as mains hum and fans, without any look-ahead."""

import numpy as np

from radard.front_end.tones import find_tones, quick_length, waves
from radard.stream import Floats, Samples

STEP_S = 0.55
MEMORY_STEPS = 6
# With no line in sight, an occasional look is enough.
IDLE_STEPS = 3
# A drifting hand can hold a lower frequency for as long as a machine does.
LOWEST_HZ = 18.0
# A slice of the past that is this much louder than the calm ones holds a hand, which would drown
# the lines. Loudness is the change over a short lag, so that an offset or a tremor has none.
DISTURBED = 3.0
CALM_QUANTILE = 0.2
SLICES_PER_STEP = 8
LAG_S = 0.004
# Lines that drift miss their forecast by this share of their power, with no hand about.
DRIFT_SHARE = 0.15


class LineCanceller:
    """Finds the lines of the last few steps, and subtracts their continuation from the next one."""

    def __init__(self, rate_hz: float, receivers: int) -> None:
        self._lowest_turns = LOWEST_HZ / rate_hz
        self._lag = max(1, round(LAG_S * rate_hz))
        self._length = quick_length(STEP_S * rate_hz)
        self._step = np.zeros((self._length, receivers), np.complex64)
        self._last = self._step[-1]
        self._forecast: Samples | None = None
        # Rings of past steps. They hold the change from sample to sample, which is free of offset.
        slices = (MEMORY_STEPS, SLICES_PER_STEP, self._length // SLICES_PER_STEP, receivers)
        self._changes, self._forecast_changes = np.zeros((2, *slices), np.complex64)
        self._loudness = np.zeros(slices[:2], np.float32)
        self._seen = 0

    def feed(self, samples: Samples) -> Samples:
        cleaned = samples.copy()
        done = 0
        while done < len(samples):
            filled = self._seen % self._length
            part = samples[done : done + self._length - filled]
            self._step[filled : filled + len(part)] = part
            if self._forecast is not None:
                cleaned[done : done + len(part)] -= self._forecast[filled : filled + len(part)]
            done += len(part)
            self._seen += len(part)
            if not self._seen % self._length:
                self._end_step(self._seen // self._length)
        return cleaned

    def _end_step(self, steps: int) -> None:
        ended, next_one = (steps - 1) % MEMORY_STEPS, steps % MEMORY_STEPS
        changes = self._changes[ended].reshape(self._step.shape)
        np.subtract(self._step[1:], self._step[:-1], out=changes[1:])
        changes[0] = self._step[0] - (self._last if steps > 1 else self._step[0])
        self._last = self._step[-1].copy()
        if self._forecast is not None:
            self._step -= self._forecast
        self._loudness[ended] = self._slice_loudness(self._step)
        if self._forecast is None and steps > MEMORY_STEPS and steps % IDLE_STEPS:
            self._forecast_changes[next_one] = 0
            return
        turns, amplitudes = find_tones(self._calm_past(steps), self._length, self._lowest_turns)
        self._forecast, self._forecast_changes[next_one] = None, 0
        if len(turns):
            tones = waves(turns, self._length)
            self._forecast_changes[next_one] = (tones @ amplitudes).reshape(self._changes.shape[1:])
            self._forecast = tones @ (amplitudes / (1 - np.exp(-2j * np.pi * turns))[:, None]).astype(
                np.complex64
            )

    def _slice_loudness(self, step: Samples) -> Floats:
        slices = step.reshape(self._changes.shape[1:])
        lagged = (slices[:, self._lag :] - slices[:, : -self._lag]).reshape(SLICES_PER_STEP, -1)
        loudness: Floats = np.vecdot(lagged, lagged).real
        return loudness

    def _calm_past(self, steps: int) -> Samples:
        """Oldest first. Where a hand moved, what was forecast stands in."""
        order = np.arange(max(0, steps - MEMORY_STEPS), steps) % MEMORY_STEPS
        loudness = self._loudness[order]
        calm_loudness = np.sort(loudness, axis=None)[int(CALM_QUANTILE * loudness.size)]
        if self._forecast is not None:
            calm_loudness += DRIFT_SHARE * self._slice_loudness(self._forecast).mean()
        limit = DISTURBED * calm_loudness + 1e-30
        past, forecast = self._changes[order], self._forecast_changes[order]
        past -= forecast
        past *= (limit / np.maximum(loudness, limit))[..., None, None]
        past += forecast
        calm: Samples = past.reshape(-1, past.shape[-1])
        return calm
