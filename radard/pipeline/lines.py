"""Cancels steady spectral lines, such as mains hum and fans, without any look-ahead."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Samples

STEP_S = 0.5
MEMORY_STEPS = 6
# With no line in sight, one look a second is enough.
IDLE_STEPS = 2
# A drifting hand can hold a lower frequency for as long as a machine does.
LOWEST_HZ = 18.0
# A line stands this far above the spectrum just outside its own main lobe.
PROMINENCE = 16.0
SHOULDER_BINS = (3, 4, 5, 6)
MAX_LINES = 32


@lru_cache(maxsize=32)
def _hann(length: int) -> Floats:
    return (2 * np.sin(np.pi * np.arange(length) / length) ** 2 / length).astype(np.float32)


def _phasors(turns: NDArray[np.float64]) -> NDArray[np.complex64]:
    # Single-precision sine and cosine are many times quicker than a complex exponential.
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    phasors = np.empty(angle.shape, np.complex64)
    phasors.real, phasors.imag = np.cos(angle), np.sin(angle)
    return phasors


class LineCanceller:
    """Each step, finds the lines of the last 3 s and subtracts their continuation from the next step."""

    def __init__(self, rate_hz: float, receivers: int) -> None:
        self._rate_hz = rate_hz
        # A multiple of 32 keeps the FFT quick.
        self._step = 32 * max(1, round(STEP_S * rate_hz / 32))
        self._past = np.zeros((MEMORY_STEPS * self._step, receivers), np.complex64)
        self._seen = 0
        self._forecast: Samples | None = None

    def feed(self, samples: Samples) -> Samples:
        cleaned = samples.copy()
        done = 0
        while done < len(samples):
            filled = self._seen % self._step
            part = samples[done : done + self._step - filled]
            position = self._seen % len(self._past)
            self._past[position : position + len(part)] = part
            if self._forecast is not None:
                cleaned[done : done + len(part)] -= self._forecast[filled : filled + len(part)]
            done += len(part)
            self._seen += len(part)
            steps, filled = divmod(self._seen, self._step)
            watching = self._forecast is not None or steps <= MEMORY_STEPS or not steps % IDLE_STEPS
            if not filled and watching:
                position = self._seen % len(self._past)
                past = np.concatenate((self._past[position : self._seen], self._past[:position]))
                self._forecast = self._continue_lines(past - past[-1])
        return cleaned

    def _continue_lines(self, past: Samples) -> Samples | None:
        length = len(past)
        spectrum = np.fft.fft(past * _hann(length)[:, None], axis=0)
        power = (np.abs(spectrum) ** 2).sum(axis=1)
        bins = self._line_bins(power)
        if not len(bins):
            return None
        # Under a Hann window, a tone's three strongest bins give its frequency and amplitude exactly.
        below, middle, above = np.sqrt(power[(bins + np.array([[-1], [0], [1]])) % length])
        offset = 2 * (above - below) / (below + 2 * middle + above)
        gain = np.sinc(offset) / (1 - offset**2) * (1 - 2 * (bins % 2))
        at_centre = (spectrum[bins] / gain[:, None]).astype(np.complex64)
        per_sample = (bins + offset.astype(np.float64)) / length
        waves = _phasors(np.outer(np.arange(self._step), per_sample))
        last, following = (
            at_centre * _phasors(per_sample * at)[:, None] for at in (length // 2 - self._step, length // 2)
        )
        # Keep only lines that would have improved the latest step: a fan may have stopped.
        latest = past[-self._step :]
        found = waves.conj().T @ (latest - latest.mean(axis=0)) / self._step
        present = (np.abs(found - last) ** 2).sum(axis=1) < (np.abs(found) ** 2).sum(axis=1)
        forecast: Samples = waves @ (following * present[:, None])
        return forecast

    def _line_bins(self, power: Floats) -> NDArray[np.intp]:
        length, reach = len(power), SHOULDER_BINS[-1]
        wrapped = np.concatenate((power[-reach:], power, power[:reach]))

        def shifted(by: int) -> Floats:
            return wrapped[reach + by : reach + by + length]

        # The quieter shoulder counts, since another line may stand on the other.
        left, right = (sum(shifted(side * by) for by in SHOULDER_BINS) for side in (-1, 1))
        shoulder = np.maximum(np.minimum(left, right) / len(SHOULDER_BINS), np.sort(power)[length // 2])
        bins = np.flatnonzero((power > PROMINENCE * shoulder) & (power > shifted(1)) & (power >= shifted(-1)))
        bins = bins[np.minimum(bins, length - bins) * self._rate_hz > LOWEST_HZ * length]
        return bins[np.argsort(power[bins])[-MAX_LINES:]]
