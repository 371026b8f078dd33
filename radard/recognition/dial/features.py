"""Measures every speed that the hand might have, and describes each for the network that chooses.

A fast hand is a ridge in a reassigned spectrogram. A slow hand's Doppler shift is too low for that. Its echo
circles the clutter, which is the echo of all that stands still, once for each half wavelength, so its speed
is the rate of its phase about an estimate of the clutter.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radard.recognition.front_end.lines import LineCanceller
from radard.recognition.front_end.log_snr import row_speeds_mps
from radard.recognition.front_end.stft import Decimator, sliding_windows
from radard.stream import Floats, Samples, StreamFormat


class SpectrogramShape(NamedTuple):
    window_s: float
    rows: int
    top_mps: float
    knee_mps: float


# The network in models/dial.npz depends on every number here.
HOP_S = 0.025
# The hops before the start, from which the background and the hand's echo are measured.
HISTORY_HOPS = 112
# The last of those, which also run through the network to set its state.
WARM_UP_HOPS = 56
TOP_MPS = 2.0
LEAST_BAND_HZ = 200.0
# A short window follows a fast hand, and a long one resolves a slow hand.
SPECTROGRAMS = (
    SpectrogramShape(window_s=0.1, rows=40, top_mps=TOP_MPS, knee_mps=0.1),
    SpectrogramShape(window_s=0.24, rows=24, top_mps=0.4, knee_mps=0.03),
)
# The windows that smooth the echo of a slow hand.
SMOOTHING_S = (0.1, 0.05)
# Each estimate of the clutter is a running mean. It forgets at these rates: for each second, for each radian
# that the slow echo moves, and for each second of fast motion. With no first rate, it outlasts a pause.
FORGETTING = np.array([[30, 0, 0], [8, 0, 0], [2, 0, 0], [0, 0.4, 10], [0, 0.15, 4], [0, 0.05, 0], [0, 0, 0]])
# A low quantile of a bin's power leaves out passing motion, and keeps noise and steady lines.
LOW_QUANTILE = 0.2
# That quantile of exponentially distributed noise, over its mean.
LOW_SHARE_OF_NOISE = 0.22
# Each bin's floor is at least this many times its low quantile, and this many times the mean noise.
STEADY_MARGIN = 1.5
NOISE_MARGIN = 2.0
# Powers are shares of the hand's in the gesture, and those under this all look alike.
FAINTEST = 1e-4
# Smaller turns and swept areas are shown in proportion, and larger ones by their logarithm.
SMALL_RADIANS = 0.1
SMALL_AREA = 0.03
# The range that the network was trained on. Any other wavelength is clipped to it.
WAVELENGTH_LIMITS_M = (0.0036, 0.076)
# The wavelength enters the network as the logarithm of its ratio to this.
MIDDLE_WAVELENGTH_M = 0.015
SILENCE = 1e-30

Array = NDArray[np.float64]
Echoes = NDArray[np.complex128]  # (hops, smoothings, receivers)


class DialFeatures(NamedTuple):
    inputs: Floats  # (hops, inputs) the first of them are the candidates' levels
    candidates_mps: Floats  # (hops, candidates)


def _hann(length: int) -> tuple[Array, Array]:
    """The window, which sums to 1, and its slope for each sample."""
    turns = (np.arange(length) + 0.5) / length
    return 2 * np.sin(np.pi * turns) ** 2 / length, 2 * np.pi * np.sin(2 * np.pi * turns) / length**2


def _level(share: Array) -> Array:
    """From -1 for nothing, to 1 for the hand's own power."""
    return np.asarray(1 - 2 * np.log(share + FAINTEST) / math.log(FAINTEST))


class _Spectrogram:
    """Each bin's power goes to the rows beside the exact speed of what is in that bin."""

    def __init__(self, length: int, mps_per_turn: float, rows_mps: Floats) -> None:
        self.rows_mps, self._mps_per_turn = rows_mps, mps_per_turn
        window, slope = _hann(length)
        self._window = window.astype(np.complex64)
        # So scaled, the bins of a tone add up to its power.
        self._windows = (np.stack((window, slope))[:, None, None] * math.sqrt(length / 1.5)).astype(
            np.float32
        )
        turns = np.fft.fftfreq(length)
        self._bins = np.flatnonzero((np.abs(turns) - 2 / length) * mps_per_turn < rows_mps[-1])
        self._turns: Array = turns[self._bins].astype(float)
        self.background: Array | None = None

    def measure(self, frames: Samples) -> Array:
        """(hops, rows) of power. The first frames that it gets set the background."""
        frames = frames[..., -len(self._window) :]
        moving = frames - np.vecdot(self._window, frames)[..., None]
        spectrum, slope = np.fft.fft(self._windows * moving, norm="ortho")[..., self._bins]
        power = (np.abs(spectrum) ** 2).sum(axis=1) + SILENCE
        # The window's slope shows how far the signal in a bin is from the bin's middle.
        turns = self._turns - (slope * spectrum.conj()).imag.sum(axis=1) / power / (2 * np.pi)
        if self.background is None:
            low = np.quantile(power, LOW_QUANTILE, axis=0)
            self.noise = float(np.median(low)) / LOW_SHARE_OF_NOISE
            self._floor = np.maximum(STEADY_MARGIN * low, NOISE_MARGIN * self.noise)
            self.background = self._gather(self._floor[None], self._turns[None])
        return self._gather(np.maximum(power - self._floor, 0), turns)

    def _gather(self, power: Array, turns: Array) -> Array:
        hops, rows = len(power), len(self.rows_mps)
        places = np.interp(turns * self._mps_per_turn, self.rows_mps, np.arange(rows))
        below = np.minimum(places.astype(int), rows - 2)
        above = (power * (places - below)).ravel()
        cells = (below + rows * np.arange(hops)[:, None]).ravel()
        sums = np.bincount(cells, power.ravel() - above, hops * rows) + np.bincount(
            cells + 1, above, hops * rows
        )
        return np.asarray(sums, float).reshape(hops, rows)


class DialAnalyser:
    """For one use of the dial. Give `start` the last `history_samples`, and `feed` all that follow."""

    def __init__(self, stream: StreamFormat) -> None:
        self._wavelength_m = stream.wavelength_m
        self._decimator = Decimator(
            stream.sample_rate_hz, max(2 * TOP_MPS / stream.wavelength_m, LEAST_BAND_HZ)
        )
        rate_hz = stream.sample_rate_hz / self._decimator.factor
        self._lines = LineCanceller(rate_hz, stream.receivers)
        mps_per_turn = rate_hz * stream.wavelength_m / 2
        self._spectrograms = [
            _Spectrogram(round(window_s * rate_hz), mps_per_turn, row_speeds_mps(rows, top_mps, knee_mps))
            for window_s, rows, top_mps, knee_mps in SPECTROGRAMS
        ]
        self._rows_mps = np.concatenate([each.rows_mps for each in self._spectrograms])
        self._hop, self._length = round(HOP_S * rate_hz), round(SPECTROGRAMS[-1].window_s * rate_hz)
        windows = (_hann(round(window_s * rate_hz))[0] for window_s in SMOOTHING_S)
        self._smoothing = np.array([np.pad(each, (self._length - len(each), 0)) for each in windows])[:, None]
        self._held: Samples = np.empty((0, stream.receivers), np.complex64)
        self.hop_s = self._hop / rate_hz
        self.history_samples = ((HISTORY_HOPS - 1) * self._hop + self._length) * self._decimator.factor

    def start(self, history: Samples, gesture_s: float) -> DialFeatures:
        """The gesture began `gesture_s` before the end of the history. Gives the hops of the warm-up."""
        powers, slow = self._measure(self._frames(history))
        # A hand that dials steadily would pass for a line.
        self._lines.searching = False
        gesture = slice(-max(1, round(gesture_s / self.hop_s)), None)
        moving = powers[0][gesture].sum(axis=1) + SILENCE
        clutter = np.average(slow[gesture], axis=0, weights=moving)
        echoes = np.maximum(moving, (np.abs(slow[gesture] - clutter)[:, -1] ** 2).sum(axis=1))
        self._echo = np.average(echoes, weights=np.sqrt(moving))
        # Of the hand in the gesture, over the noise in one bin.
        self.snr = float(self._echo / self._spectrograms[0].noise)
        self._clutters, self._last = (
            np.repeat(clutter[None], len(FORGETTING), axis=0),
            slow[-WARM_UP_HOPS - 1],
        )
        background = self._spectrograms[0].background
        assert background is not None
        # Rows go in pairs, since the room needs less detail than the hand.
        self._room = np.r_[
            _level(background.reshape(-1, 2).sum(axis=1) / self._echo),
            math.log(np.clip(self._wavelength_m, *WAVELENGTH_LIMITS_M) / MIDDLE_WAVELENGTH_M),
        ]
        features = self._describe([each[-WARM_UP_HOPS:] for each in powers], slow[-WARM_UP_HOPS:])
        features.inputs[:, -1] = np.where(np.arange(-WARM_UP_HOPS, 0) < gesture.start, -1, 1)
        return features

    def feed(self, samples: Samples) -> DialFeatures | None:
        frames = self._frames(samples)
        return self._describe(*self._measure(frames)) if len(frames) else None

    def _frames(self, samples: Samples) -> Samples:
        cleaned = self._lines.feed(self._decimator.feed(samples))
        frames, self._held = sliding_windows(self._held, cleaned, self._length, self._hop)
        return frames

    def _measure(self, frames: Samples) -> tuple[list[Array], Echoes]:
        return [each.measure(frames) for each in self._spectrograms], np.vecdot(
            self._smoothing, frames[:, None]
        )

    def _describe(self, powers: list[Array], slow: Echoes) -> DialFeatures:
        hops = len(slow)
        before = np.concatenate((self._last[None], slow[:-1]))
        self._last = slow[-1]
        radians = np.linalg.norm((slow - before)[:, 0], axis=1) / math.sqrt(self._echo)
        fast = np.minimum(powers[0].sum(axis=1) / self._echo, 1)
        spent = np.stack((np.full(hops, self.hop_s), radians, fast * self.hop_s), axis=1)
        clutters = np.empty((hops, *self._clutters.shape), complex)
        for hop, gains in enumerate(-np.expm1(-spent @ FORGETTING.T)[..., None, None]):
            clutters[hop] = self._clutters
            self._clutters = self._clutters + gains * (slow[hop] - self._clutters)
        turned = (
            np.vecdot(before[:, None] - clutters, slow[:, None] - clutters).reshape(hops, -1) / self._echo
        )
        angles = np.angle(turned)
        inputs = (
            _level(np.abs(turned)),
            _level(np.hstack(powers) / self._echo),
            np.arcsinh(angles / SMALL_RADIANS) / 2,
            np.arcsinh(turned.imag / SMALL_AREA) / 2,
            np.broadcast_to(self._room, (hops, len(self._room))),
            # 1 during the gesture, -1 before it, and 0 once the dial has started.
            np.zeros((hops, 1)),
        )
        candidates_mps = (
            angles * (self._wavelength_m / (4 * np.pi * self.hop_s)),
            np.broadcast_to(self._rows_mps, (hops, len(self._rows_mps))),
        )
        return DialFeatures(np.hstack(inputs, dtype=np.float32), np.hstack(candidates_mps, dtype=np.float32))
