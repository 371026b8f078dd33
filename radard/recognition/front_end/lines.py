"""Cancels steady spectral lines, such as mains hum and fans, without any look-ahead."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Samples

Turns = NDArray[np.float64]  # frequencies, in turns a sample

# A tone stands this far above its band's median, and above the bins just outside its main lobe.
LEAST_PROMINENCE = 16.0
SHOULDER_BINS = np.arange(3, 7)
# In most parts of the stretch, a tone is off its fitted course by less than this share of its power.
STEADY_ERROR = 0.6
MAX_TONES = 32
# Lengths are multiples of this, so that `waves` needs few exponentials.
GRAIN = 32


def quick_length(most: float) -> int:
    """The greatest length up to `most` that has no large prime factor to slow the FFT."""
    lengths = (GRAIN * odd << shift for odd in (1, 3, 5, 7, 9, 15) for shift in range(12))
    return max((length for length in lengths if length <= most), default=GRAIN)


def find_tones(past: Samples, part_length: int, lowest_turns: float) -> tuple[Turns, Samples]:
    """The tones that ran through `past` and still do, and their (tones, receivers) amplitudes after it."""
    length = len(past)
    spectrum: Samples = np.fft.fft(past * _hann(length)[:, None], axis=0, norm="ortho").astype(
        np.complex64, copy=False
    )
    power = _power(spectrum)
    bins = _peaks(power, lowest_turns * length)
    if not len(bins):
        return np.empty(0), spectrum[:0]
    # Under a Hann window, a tone's three strongest bins give its frequency and amplitude exactly.
    below, middle, above = np.sqrt(power[(bins + np.array([[-1], [0], [1]])) % length])
    offset = 2 * (above - below) / (below + 2 * middle + above)
    gain = np.sinc(offset) / (1 - offset**2) * (1 - 2 * (bins % 2))
    at_centre = (spectrum[bins] / gain[:, None]).astype(np.complex64)
    turns = (bins + offset.astype(np.float64)) / length

    # A repeated gesture makes peaks too, but is not there all the time; and a fan may have stopped.
    starts = np.arange(0, length + 1, part_length) - length // 2
    course = at_centre * _phasors(np.outer(starts, turns))[..., None]
    measured = waves(turns, part_length).conj().T @ past.reshape(-1, part_length, past.shape[1]) / part_length
    errors = _power(measured - course[:-1])
    steady = np.sort(errors, axis=0)[len(errors) // 2] < STEADY_ERROR * _power(at_centre)
    present = steady & (errors[-1] < _power(measured[-1]))
    return turns[present], course[-1, present]


def waves(turns: Turns, length: int) -> Samples:
    """(length, tones) of unit amplitude, starting at phase zero."""
    coarse, fine = (_phasors(np.outer(at, turns)) for at in (np.arange(0, length, GRAIN), np.arange(GRAIN)))
    return (coarse[:, None] * fine).reshape(length, len(turns))


def _peaks(power: Floats, lowest_bin: float) -> NDArray[np.intp]:
    length = len(power)
    bands = power.reshape(-1, GRAIN)
    bins = np.flatnonzero(bands > LEAST_PROMINENCE * np.sort(bands)[:, GRAIN // 2, None])
    bins = bins[np.minimum(bins, length - bins) > lowest_bin]
    if not len(bins):
        return bins
    bins = bins[(power[bins] > power[bins - 1]) & (power[bins] >= power[(bins + 1) % length])]
    # The quieter shoulder counts, since another tone may stand on the other.
    left, right = (power[(bins + side * SHOULDER_BINS[:, None]) % length].mean(axis=0) for side in (-1, 1))
    bins = bins[power[bins] > LEAST_PROMINENCE * np.minimum(left, right)]
    strongest: NDArray[np.intp] = bins[np.argsort(-power[bins])[:MAX_TONES]]
    return strongest


def _power(values: Samples) -> Floats:
    """Summed over the receivers."""
    power: Floats = np.abs(values[..., 0]) ** 2
    return power if values.shape[-1] == 1 else power + np.abs(values[..., 1]) ** 2


@lru_cache(maxsize=32)
def _hann(length: int) -> Floats:
    """Scaled so that a tone's bin of an orthonormal FFT holds its amplitude."""
    window: Floats = (2 * np.sin(np.pi * np.arange(length) / length) ** 2 / length**0.5).astype(np.float32)
    return window


def _phasors(turns: Turns) -> Samples:
    phasors: Samples = np.exp(2j * np.pi * turns).astype(np.complex64)
    return phasors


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
