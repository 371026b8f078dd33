"""Keeps the narrow band around a tone, and of that only the echoes of what moves.

Every stage works in whole hops, so the result does not depend on how the audio is cut into blocks.
"""

import math
import random
from collections import deque
from statistics import median

import numpy as np

from radard.errors import RadardError
from radard.stream import SPEED_OF_LIGHT_MPS, Floats, Samples, StreamFormat
from radard.stream.tone.gain_steps import GainStepFilter
from radard.stream.tone.interference import HOP, HOP_S, InterferenceFilter, Signal, overlapping_frames

SPEED_OF_SOUND_MPS = 343.0
# 4.3 m/s at 20 kHz.
HALF_BAND_HZ = 500.0
# The band's edges are Gaussian, so the filter's response in time dies out within half a hop.
EDGE_HZ = 460.0
EDGE_WIDTH_HZ = 60.0
# What stands still is the mean of this many samples, the newest weighing most: a corner of 4 Hz, or 3 cm/s.
STILL_SAMPLES = 160
# Two sound cards' clocks differ by up to 100 ppm.
MAX_CLOCK_ERROR = 300e-6
CLOCK_HOPS = 12
CLOCK_ESTIMATES = 41
# A near hand's echo is as strong as the direct tone, so only a pure tone says anything about the clock.
PURE_SHARE = 0.98
# Below a 16-bit card's own noise. Without any, a perfectly steady tone would read as a dead input.
DITHER = 1e-6
DITHER_SAMPLES = 4099


def tone_format(tone_hz: float) -> StreamFormat:
    """Its carrier is that of a radar with the same wavelength."""
    return StreamFormat(HOP / HOP_S, round(SPEED_OF_LIGHT_MPS * tone_hz / SPEED_OF_SOUND_MPS, -7))


class Demodulator:
    """It holds back the last 40 to 60 ms of the audio, and its first sample is from the start of it."""

    def __init__(self, audio_rate_hz: float, tone_hz: float) -> None:
        if not 2 * HALF_BAND_HZ <= tone_hz <= audio_rate_hz / 2 - HALF_BAND_HZ:
            raise RadardError(
                f"audio at {audio_rate_hz:g} Hz cannot hold a tone of {tone_hz:g} Hz and its echoes;"
                " give the tone in hertz, such as 20000, and record at 44.1 kHz or more"
            )
        self._mixer = _Mixer(audio_rate_hz, tone_hz)
        self.format = StreamFormat(self._mixer.rate_hz, tone_format(tone_hz).carrier_hz)
        self._clock = _ClockFollower(MAX_CLOCK_ERROR * tone_hz)
        self._gain_steps = GainStepFilter(EDGE_HZ * HOP_S / HOP, EDGE_WIDTH_HZ * HOP_S / HOP)
        weights = np.linspace(1, 0, STILL_SAMPLES, endpoint=False) ** 2
        high_pass = np.eye(1, STILL_SAMPLES)[0] - weights / weights.sum()
        # Twice, so that a direct tone that drifts is removed as well as one that stands.
        self._high_pass = np.convolve(high_pass, high_pass)
        self._past: Signal | None = None
        self._interference = InterferenceFilter()
        # Not numpy.random, which adds megabytes to the daemon.
        gauss = random.Random(0).gauss
        self._dither = DITHER * np.array([complex(gauss(), gauss()) for _ in range(DITHER_SAMPLES)])
        self._given = 0

    @property
    def tone_power(self) -> float:
        """The square of the tone's amplitude at the microphone, in the last quarter of a second."""
        return sum(self._clock.powers) / CLOCK_HOPS

    @property
    def noise_power(self) -> float:
        """In the same units, over the whole band, while the room is quiet."""
        return self._interference.noise_power

    def feed(self, audio: Floats) -> Samples:
        hops = self._mixer.feed(audio)
        if not len(hops):
            return np.empty((0, 1), np.complex64)
        signal = self._gain_steps.feed(self._clock.feed(hops))
        if self._past is None:
            self._past = np.full(len(self._high_pass) - 1, signal[:HOP].mean())
        signal = np.concatenate((self._past, signal))
        self._past = signal[-len(self._past) :]
        moving = np.convolve(signal, self._high_pass, "valid")
        echoes = self._interference.feed(moving)
        echoes += self._dither[(self._given + np.arange(len(echoes))) % DITHER_SAMPLES]
        self._given += len(echoes)
        return echoes.astype(np.complex64)[:, None]


class _Mixer:
    """Filters, shifts and resamples at once, by overlap-save on the few bins around the tone."""

    def __init__(self, audio_rate_hz: float, tone_hz: float) -> None:
        self._hop = round(HOP_S * audio_rate_hz)
        self.rate_hz = audio_rate_hz * HOP / self._hop
        bin_hz = audio_rate_hz / (2 * self._hop)
        reach = round((EDGE_HZ + 6 * EDGE_WIDTH_HZ) / bin_hz)
        centre = round(tone_hz / bin_hz)
        self._bins = slice(centre - reach, min(centre + reach, self._hop) + 1)
        shifts_hz = np.arange(self._bins.start, self._bins.stop) * bin_hz - tone_hz
        gains = [math.erfc((abs(hz) - EDGE_HZ) / (EDGE_WIDTH_HZ * 2**0.5)) / 2 for hz in shifts_hz]
        # Only the middle half of a frame is free of wrap-around.
        times_s = (HOP // 2 + np.arange(HOP)) / self.rate_hz
        waves = np.exp(2j * np.pi * np.outer(shifts_hz, times_s))
        self._synthesis = waves * np.array(gains)[:, None] / self._hop
        self._turns_per_hop = tone_hz * self._hop / audio_rate_hz % 1
        self._hops = 0
        self._held = np.empty(0, np.float32)

    def feed(self, audio: Floats) -> Signal:
        """One row for each hop."""
        frames, self._held = overlapping_frames(np.concatenate((self._held, audio)), self._hop)
        turns = (self._hops + np.arange(len(frames))) * self._turns_per_hop
        self._hops += len(frames)
        # With a norm, numpy stays in single precision.
        spectra = np.fft.rfft(frames, norm="forward")[:, self._bins] * (2 * self._hop)
        hops: Signal = spectra @ self._synthesis * np.exp(-2j * np.pi * turns)[:, None]
        return hops


class _ClockFollower:
    """Brings the direct tone to 0 Hz, where the speaker's clock is not the microphone's."""

    def __init__(self, max_offset_hz: float) -> None:
        self._max_step = 2 * np.pi * max_offset_hz * HOP_S
        # In radians for each hop. The stated frequency counts twice, so one slow hand cannot move the median.
        self._estimates = deque([0.0, 0.0], CLOCK_ESTIMATES)
        self._step = self._phase = 0.0
        self._means: list[complex] = []
        self.powers = deque([0.0], CLOCK_HOPS)

    def feed(self, hops: Signal) -> Signal:
        phases, steps = [], []
        for mean in (hops.sum(axis=1) / HOP).tolist():
            phases.append(self._phase)
            steps.append(self._step)
            self._phase = (self._phase + self._step) % math.tau
            self._means.append(mean)
            self.powers.append(abs(mean) ** 2)
            if len(self._means) == CLOCK_HOPS:
                self._estimate(np.array(self._means))
                self._means.clear()
        ramps = np.array(phases)[:, None] + np.outer(steps, np.arange(HOP) / HOP)
        turned: Signal = hops * np.exp(-1j * ramps)
        return turned.ravel()

    def _estimate(self, means: Signal) -> None:
        step = float(np.angle(np.vdot(means[:-1], means[1:])))
        line = np.vdot(np.exp(1j * step * np.arange(CLOCK_HOPS)), means) / CLOCK_HOPS
        if abs(step) < self._max_step and abs(line) ** 2 > PURE_SHARE * sum(self.powers) / CLOCK_HOPS:
            self._estimates.append(step)
            self._step = median(self._estimates)
