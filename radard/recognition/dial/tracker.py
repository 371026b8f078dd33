"""Follows one hand's distance, frame by frame.

A fast hand is a ridge in the spectrum, and its travel is the sum of that ridge's speeds. A slow hand's
Doppler shift is too low for a short window. Its echo circles around that of everything which stands still,
once for each half wavelength, and its travel is the angle around that centre.

A Viterbi search keeps, for "slow" and for each ridge, the strongest smooth path that ends there, with that
path's travel and centre. So the hand is followed through a fade, and a walker's burst is passed over.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radard.stream import Samples, StreamFormat

WINDOW_S = 0.1
HOP_S = 0.0125
BIN_HZ = 1 / WINDOW_S
# The slowest ridge. Below it, the window cannot tell a hand from what stands still.
SLOW_HZ = 2 * BIN_HZ
FASTEST_MPS = 1.3
# Ridges are this share of their speed apart, and about as wide.
RIDGE_SHARE = 0.22
# A hand that bends at the wrist has parts at every speed, so its own is a mean over a wider band: these
# shares below the ridge and above it.
BELOW_SHARE, ABOVE_SHARE = 0.4, 3.0
# The band is used only while all else that moves is under this share of the hand's power.
ALONE_SHARE = 0.01

# An echo under the gate is not the hand. The gate lies over the noise and over all else that moves,
# and within these shares of the hand's expected power.
OVER_NOISE = 8.0
OVER_OTHERS = 10.0
LOWEST_GATE, HIGHEST_GATE = 0.03, 0.3
OTHERS_S = 0.6

# A path gains the logarithm of its power at each hop, and pays these for a change of speed.
COST_PER_MPS = 6.0
STEEP_MPS = 0.25
START_COST = 3.0

# The centre and the echo's power forget over this much movement, and not at all while the hand is still.
CENTRE_RADIANS = 5.0
ECHO_M, ECHO_S = 0.04, 0.5
# A slow echo has moved once it is its own size away, and this far over the gate. A walker cannot do that.
MOVED_GATE = 4.0
# How fast the echo is expected to fade as the hand goes away.
USUAL_RANGE_M = 0.3
# Shares of the gate: the power that counts as a deep fade, and the least that has an angle.
FADE_SHARE, ANGLE_SHARE = 0.25, 0.15

Array = NDArray[np.float64]


class DialFrame(NamedTuple):
    # The echo below SLOW_HZ, at each receiver.
    slow: NDArray[np.complex128]
    # For each bin: the power of what moves, and the exact speed of that.
    power: Array
    speed_mps: Array


class Analyser:
    def __init__(self, stream: StreamFormat) -> None:
        rate_hz = stream.sample_rate_hz
        self.length = round(WINDOW_S * rate_hz)
        self.mps_per_hz = stream.wavelength_m / 2
        turns = (np.arange(self.length) + 0.5) / self.length - 0.5
        window = np.cos(np.pi * turns) ** 2
        slope = -np.pi * np.sin(2 * np.pi * turns) * rate_hz / self.length
        short = np.cos(2 * np.pi * turns) ** 2 * (np.abs(turns) < 0.25)
        self._means = np.stack([window / window.sum(), short / short.sum()])
        self._windows = (np.stack([window, slope]) / np.sqrt(self.length * window @ window))[:, :, None]
        bins_hz = np.fft.fftfreq(self.length, 1 / rate_hz)
        self._bins = np.flatnonzero(np.abs(bins_hz) * self.mps_per_hz <= FASTEST_MPS)
        self.bins_hz = bins_hz[self._bins]

    def frame(self, samples: Samples) -> DialFrame:
        mean, slow = self._means @ samples
        spectrum, slope = np.fft.fft(self._windows * (samples - mean), axis=1)[:, self._bins]
        power = (np.abs(spectrum) ** 2).sum(axis=1) + 1e-30
        # The window's slope shows how far the signal in a bin is from the bin's middle.
        offset_hz = (slope * spectrum.conj()).imag.sum(axis=1) / power / (2 * np.pi)
        return DialFrame(slow, power, (self.bins_hz - offset_hz) * self.mps_per_hz)


class Tracker:
    """State 0 is the slow hand, and the others are the ridges."""

    def __init__(self, analyser: Analyser, before: Sequence[DialFrame], gesture: Sequence[DialFrame]) -> None:
        """The frames `before` show the room. Those of the `gesture` show the hand, and end at travel 0."""
        self.travel_m = self.speed_mps = 0.0
        self._m_per_radian = analyser.mps_per_hz / (2 * np.pi)
        self._lay_out_states(analyser.bins_hz * analyser.mps_per_hz, BIN_HZ * analyser.mps_per_hz)

        # A fifth of noise's powers lie below 0.22 of their mean, while hum is as strong in every frame.
        low = np.quantile([frame.power for frame in (*before, *gesture)], 0.2, axis=0)
        self._noise = float(np.median(low)) / 0.22
        self._background = np.maximum(1.5 * low, 2 * self._noise)
        others = (self._others_power(self._clean(frame), 0) for frame in before)
        self._others = deque(others, maxlen=round(OTHERS_S / HOP_S))

        moving = np.array([self._clean(frame).sum() for frame in gesture]) + 1e-30
        slow = np.array([frame.slow for frame in gesture])
        centre = np.average(slow, axis=0, weights=moving)
        powers = np.maximum(moving, (np.abs(slow - centre) ** 2).sum(axis=1))
        # The power of the hand's echo: lately, and in the gesture.
        self.echo = self.first_echo = float(np.average(powers, weights=np.sqrt(moving)))

        self._state = 0
        self._scores = np.zeros(len(self._costs))
        self._travels_m = np.zeros(len(self._costs))
        self._centres = np.tile(centre, (len(self._costs), 1))
        self._anchor = self._last = gesture[0].slow
        for frame in gesture:
            self.advance(frame)
        self._travels_m[:] = self.travel_m = 0.0
        self._scores = -self._costs[0]
        self.echo = self.first_echo

    def _lay_out_states(self, bins_mps: Array, bin_mps: float) -> None:
        rising = [SLOW_HZ / BIN_HZ * bin_mps]
        while rising[-1] < bins_mps.max():
            rising.append(rising[-1] + max(bin_mps, RIDGE_SHARE * rising[-1]))
        speeds = np.r_[0, rising, np.negative(rising)][:, None]
        away = np.abs(bins_mps - speeds)
        self._ridges, wide = (
            np.exp(-((away / (share * np.abs(speeds) + 1.5 * bin_mps)) ** 4))[1:]
            for share in (RIDGE_SHARE, np.where(np.abs(bins_mps) > np.abs(speeds), ABOVE_SHARE, BELOW_SHARE))
        )
        # Taking out the mean spoils the speeds of the first bin on each side.
        usable = bins_mps * np.sign(speeds[1:]) > 1.5 * bin_mps
        # The arm moves less than the hand, so what is faster counts for more.
        self._wide, self._narrow = (
            np.stack([wide, self._ridges]) * np.sqrt(np.abs(bins_mps) + bin_mps) * usable
        )
        self._outside = away > np.abs(speeds) / 2 + 1.9 * bin_mps
        starts = (speeds == 0) != (speeds.T == 0)
        change = np.maximum(0, np.abs(speeds - speeds.T) - bin_mps * (1 + starts))
        self._costs = COST_PER_MPS * change * (1 + change / STEEP_MPS) + START_COST * starts

    def advance(self, frame: DialFrame) -> None:
        clean = self._clean(frame)
        self._others.append(self._others_power(clean, self._state))
        by_range = self.first_echo * (USUAL_RANGE_M / (USUAL_RANGE_M - min(0, self.travel_m))) ** 4
        expected = max(min(self.echo, 10 * self.first_echo), by_range / 2)
        others = _median(self._others)
        gate = min(max(OVER_OTHERS * others, LOWEST_GATE * expected), HIGHEST_GATE * expected)
        gate = max(gate, OVER_NOISE * self._noise)

        arrivals = self._scores - self._costs
        origins = arrivals.argmax(axis=1)
        centres = self._centres[origins]
        was, now = self._last - centres[0], frame.slow - centres[0]
        powers = np.concatenate([[np.vdot(now, now).real], self._ridges @ clean]) + 1e-30
        has_angle = powers[0] > max(ANGLE_SHARE * gate, min(gate, 3 * others))
        radians = np.angle(np.vdot(was, now)) if has_angle else 0.0
        band = self._wide if others < ALONE_SHARE * expected else self._narrow
        ridges_mps = band @ (clean * frame.speed_mps) / (band @ clean + 1e-30)
        steps_m = np.concatenate([[radians * self._m_per_radian], ridges_mps * HOP_S])

        # The slow echo counts for less, as its centre may be wrong.
        gains = np.clip(powers, FADE_SHARE * gate, expected + gate)
        gains[0] = max(gate, min(powers[0], expected) / 2)
        scores = arrivals.max(axis=1) + np.log(gains)
        state = self._state = int(scores.argmax())
        self._scores = scores - scores[state]
        self._travels_m = self._travels_m[origins] + steps_m
        self.travel_m, self.speed_mps = float(self._travels_m[state]), float(steps_m[state]) / HOP_S

        turns = np.abs(steps_m) / self._m_per_radian
        turns[0] = self._slow_turn(frame, max(MOVED_GATE * gate, min(powers[0], expected)))
        self._centres = (
            centres - (frame.slow - centres) * np.expm1(-turns.clip(0, 1.5) / CENTRE_RADIANS)[:, None]
        )
        forgetting = turns[state] * self._m_per_radian / ECHO_M + bool(state) * HOP_S / ECHO_S
        self.echo *= float(max(powers[state], OVER_NOISE * self._noise) / self.echo) ** -np.expm1(-forgetting)
        self._last = frame.slow

    def _clean(self, frame: DialFrame) -> Array:
        return np.asarray(np.maximum(frame.power - self._background, 0))

    def _others_power(self, clean: Array, state: int) -> float:
        """Summed over so many bins, the peaks of the noise would pass for a walker."""
        return float(np.maximum(clean - 3 * self._noise, 0) @ self._outside[state])

    def _slow_turn(self, frame: DialFrame, least_power: float) -> float:
        """About a radian each time that the slow echo has moved so far, and otherwise nothing."""
        chord = frame.slow - self._anchor
        if np.vdot(chord, chord).real < least_power:
            return 0.0
        self._anchor = frame.slow
        return 1.0


def _median(values: Iterable[float]) -> float:
    """The statistics module would add to the memory of every daemon, with a dial or without."""
    ranked = sorted(values)
    return (ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2]) / 2
