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
    phasors = _phasors(_grain_places(length) * turns)
    return (phasors[GRAIN:, None] * phasors[:GRAIN]).reshape(length, len(turns))


@lru_cache(maxsize=32)
def _grain_places(length: int) -> NDArray[np.float64]:
    """A column: each sample of one grain, and then the start of each grain."""
    return np.concatenate((np.arange(GRAIN), np.arange(0, length, GRAIN)), dtype=float)[:, None]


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
    # Single precision is several times as quick, and enough once the whole turns are gone.
    radians = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    phasors = np.empty(turns.shape, np.complex64)
    np.cos(radians, out=phasors.real)
    np.sin(radians, out=phasors.imag)
    return phasors


STEP_S = 0.55
SEARCH_STEPS = 6
# Below this, a slowly moving hand is as steady as a machine, and would be cancelled.
LOWEST_HZ = 18.0
# A slice of the past that is this much louder than the calm ones holds a hand, which would drown
# the lines. Loudness is the change over a short lag, so that an offset or a tremor has none.
DISTURBED = 3.0
CALM_QUANTILE = 0.2
SLICES_PER_STEP = 8
LAG_S = 0.004
# Lines that drift miss their forecast by this share of their power, with no hand about.
DRIFT_SHARE = 0.15
# The shares of a step's error that go to a line's amplitude and to its frequency.
AMPLITUDE_GAIN = 0.8
FREQUENCY_GAIN = 0.4
# A line is lost when its error has this many times its own power.
LOST_ERROR = 2.0
# Lines that drift apart by fewer turns than this in a step are one line.
SAME_LINE_TURNS = 0.3


class LineCanceller:
    """Subtracts each line's forecast, a step at a time, and corrects the line by what is left of it.

    The search for new lines is the costly part. It runs every few steps, and sees only what is left.
    """

    def __init__(self, rate_hz: float, receivers: int) -> None:
        # Without the search, it keeps to the lines that it has, however steadily a hand then moves.
        self.searching = True
        self._lowest_turns = LOWEST_HZ / rate_hz
        self._lag = max(1, round(LAG_S * rate_hz))
        self._length = quick_length(STEP_S * rate_hz)
        # The lines. Like the past, they describe the change from sample to sample, which is free of offset.
        self._turns: Turns = np.empty(0)
        self._amplitudes: Samples = np.empty((0, receivers), np.complex64)
        self._waves = waves(self._turns, self._length)
        self._forecast: Samples | None = None
        # What is left of this step, after the last sample of the one before.
        self._left = np.zeros((1 + self._length, receivers), np.complex64)
        slices = (SEARCH_STEPS, SLICES_PER_STEP, self._length // SLICES_PER_STEP, receivers)
        self._past, self._loudness = np.zeros(slices, np.complex64), np.zeros(slices[:2], np.float32)
        self._filled = self._steps = 0

    def feed(self, samples: Samples) -> Samples:
        parts: list[Samples] = []
        while not parts or len(samples):
            start = self._filled
            part, samples = samples[: self._length - start], samples[self._length - start :]
            self._filled = stop = start + len(part)
            parts.append(part if self._forecast is None else part - self._forecast[start:stop])
            self._left[1 + start : 1 + stop] = parts[-1]
            if stop == self._length:
                self._end_step()
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _end_step(self) -> None:
        left, newest = self._left, self._steps % SEARCH_STEPS
        if not self._steps:
            left[0] = left[1]
        np.subtract(left[1:], left[:-1], out=self._past[newest].reshape(self._length, -1))
        self._loudness[newest] = self._slice_loudness(left[1:])
        left[0] = left[-1]
        self._filled, self._steps = 0, self._steps + 1
        searching = self.searching and (self._steps < SEARCH_STEPS or newest == SEARCH_STEPS - 1)
        if self._forecast is None and not searching:
            return
        steps = slice(0 if searching else newest, newest + 1)
        calm = (self._past[steps] * self._calm_weights()[steps, :, None, None]).reshape(-1, left.shape[1])
        if self._forecast is not None:
            self._track(calm[-self._length :])
        if searching:
            self._search(calm)
        self._forecast = None
        if len(self._turns):
            self._waves = waves(self._turns, self._length)
            self._forecast = self._waves @ (self._amplitudes / (1 - _phasors(-self._turns))[:, None])

    def _slice_loudness(self, step: Samples) -> Floats:
        slices = step.reshape(self._past.shape[1:])
        lagged = (slices[:, self._lag :] - slices[:, : -self._lag]).reshape(SLICES_PER_STEP, -1)
        loudness: Floats = np.vecdot(lagged, lagged).real
        return loudness

    def _calm_weights(self) -> Floats:
        """For each slice of the past: 1, or less where a hand moved."""
        ranked = np.sort(self._loudness[: self._steps], axis=None)
        calm = ranked[int(CALM_QUANTILE * len(ranked))]
        if self._forecast is not None:
            calm += DRIFT_SHARE * self._slice_loudness(self._forecast).sum() / SLICES_PER_STEP
        limit = DISTURBED * calm + 1e-30
        weights: Floats = limit / np.maximum(self._loudness, limit)
        return weights

    def _track(self, left: Samples) -> None:
        """An alpha-beta filter, which moves each line on to the next step."""
        errors = (left.conj().T @ self._waves).conj().T / self._length
        measured = self._amplitudes + errors
        slips = FREQUENCY_GAIN / (2 * np.pi) * np.angle(np.vecdot(self._amplitudes, measured))
        amplitudes = self._amplitudes + AMPLITUDE_GAIN * errors
        # The error was measured about the middle of the step, so the new frequency has half of it to run.
        amplitudes *= _phasors(self._turns * self._length + slips / 2)[:, None]
        turns = self._turns + slips / self._length
        held = (_power(errors) < LOST_ERROR * _power(amplitudes)) & (
            abs(turns - 0.5) < 0.5 - self._lowest_turns
        )
        self._turns, self._amplitudes = turns[held], amplitudes[held]

    def _search(self, past: Samples) -> None:
        turns, amplitudes = find_tones(past, self._length, self._lowest_turns)
        if len(turns):
            new = (np.abs(turns[:, None] - self._turns) > SAME_LINE_TURNS / self._length).all(axis=1)
            self._turns = np.concatenate((self._turns, turns[new]))[:MAX_TONES]
            self._amplitudes = np.concatenate((self._amplitudes, amplitudes[new]))[:MAX_TONES]
