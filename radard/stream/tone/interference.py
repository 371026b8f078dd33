"""Lowers to the noise whatever a room's sounds put beside the tone, and leaves echoes as they are.

Two things tell them from a hand. Speech, clicks and cymbals fill the whole band, or one side of it. And
whatever changes the tone itself, such as the volume, a limiter, or bass that shakes the speaker, puts
the same thing on both sides, as in a mirror.
"""

import math
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.complex128]

HOP_S = 0.02
HOP = 20
BINS = 2 * HOP
# Its square overlaps to 1.
WINDOW = np.sin(np.pi * (np.arange(BINS) + 0.5) / BINS)
MIRROR = -np.arange(BINS)
# The mean of each bin and its two neighbours, as a matrix.
SMOOTH = sum(np.roll(np.eye(BINS), shift, axis=0) for shift in (-1, 0, 1)) / 3
# The bins above and below the tone, short of the band's edge. A hand fills less than half of either.
SIDES = np.outer([1, -1], np.arange(1, 18))
# A side that is this many times over the floor holds a sound. An echo must be this many times over the sound.
SOUND_FROM = 2.0
ECHO_FROM = 12.0
# The filter that removed the direct tone rings on after a sound, in these bins, by this much in each hop.
NEAR_TONE = np.minimum(np.arange(BINS), BINS - np.arange(BINS)) <= 2
RINGING = 0.5
# Over fewer frames, a hand that turns round would look mirrored too.
MIRROR_FRAMES = 6
# The two sides of a hand's echo can be as alike as this.
MAYBE_MIRRORED = 0.7
# Sides that are more alike than this hold a sound.
SURELY_MIRRORED = 0.85
# The floor is the least of the smoothed level, and creeps up by 0.1 dB a second: noise that
# rose any faster would look like motion.
FLOOR_FRAMES = 10
FLOOR_RISE = 0.1 * math.log(10) / 10 * HOP_S
SILENCE = 1e-20


def overlapping_frames(signal: NDArray[Any], hop: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every whole frame of two hops, and the samples that the next frame starts with."""
    count = max(0, len(signal) // hop - 1)
    strides = (hop * signal.itemsize, signal.itemsize)
    return np.ndarray((count, 2 * hop), signal.dtype, signal, 0, strides), signal[count * hop :].copy()


class InterferenceFilter:
    def __init__(self) -> None:
        self._held = np.zeros(HOP, np.complex128)
        self._tail: Signal | None = None
        self._past: NDArray[Any] = np.zeros((MIRROR_FRAMES - 1, 2, BINS), np.complex128)
        self._past_excess: NDArray[Any] = np.ones((2, BINS))
        self._ringing = 0.0
        self._frames_heard = 0
        self._log_level = self._log_floor = math.log(SILENCE)

    @property
    def noise_power(self) -> float:
        return math.exp(self._log_floor) / HOP

    def feed(self, signal: Signal) -> Signal:
        """Takes one or more whole hops, and lags by one."""
        frames, self._held = overlapping_frames(np.concatenate((self._held, signal)), HOP)
        spectra = np.fft.fft(frames * WINDOW)
        cleaned = np.fft.ifft(spectra * np.sqrt(self._power_gains(spectra))) * WINDOW
        hops = cleaned[:, :HOP]
        hops[1:] += cleaned[:-1, HOP:]
        if self._tail is None:
            hops = hops[1:]
        else:
            hops[0] += self._tail
        self._tail = cleaned[-1, HOP:]
        return np.ravel(hops)

    def _power_gains(self, spectra: Signal) -> NDArray[np.float64]:
        bin_power = np.abs(spectra) ** 2
        power = bin_power @ SMOOTH + SILENCE
        # For noise, the median is ln 2 times the mean.
        sides = np.sort(bin_power[:, SIDES])[:, :, SIDES.shape[1] // 2] / math.log(2) + SILENCE
        floor = self._follow_floor(sides.sum(axis=1) / 2)[:, None]
        sounds = sides.max(axis=1)
        ringing = list(
            accumulate(sounds.tolist(), lambda old, new: max(RINGING * old, new), initial=self._ringing)
        )
        self._ringing = ringing[-1]
        sound = np.where(NEAR_TONE, np.array(ringing)[1:, None], sounds[:, None])
        unmasked = np.maximum(SOUND_FROM * floor / sound, 1 - ECHO_FROM / self._lasting(power / sound))
        excess = self._mirror_coherence(spectra, power) - MAYBE_MIRRORED
        mirrored = (excess / (SURELY_MIRRORED - MAYBE_MIRRORED)).clip(0, 1)
        gains: NDArray[np.float64] = np.minimum(np.minimum(unmasked, 1), (floor / power) ** mirrored)
        return gains

    def _lasting(self, excess: NDArray[np.float64]) -> NDArray[np.float64]:
        """A sound's spectrum has peaks by chance, for up to two frames. An echo was there before them."""
        excess = np.concatenate((self._past_excess, excess))
        self._past_excess = excess[-2:]
        lasting: NDArray[np.float64] = np.minimum(excess[2:], 2 * (excess[:-2] @ SMOOTH))
        return lasting

    def _mirror_coherence(self, spectra: Signal, power: NDArray[np.float64]) -> NDArray[np.float64]:
        """1 where a bin has mirrored its opposite over the last frames, and near 0 for an echo."""
        terms = np.stack(((spectra * spectra[:, MIRROR]) @ SMOOTH, (power + power[:, MIRROR]) / 2), axis=1)
        terms = np.concatenate((self._past, terms))
        self._past = terms[len(spectra) :]
        sums = np.abs(sum(terms[first : first + len(spectra)] for first in range(MIRROR_FRAMES)))
        coherence: NDArray[np.float64] = sums[:, 0] / sums[:, 1]
        return coherence

    def _follow_floor(self, levels: NDArray[np.float64]) -> NDArray[np.float64]:
        floors = []
        for level in np.log(levels).tolist():
            if level < math.log(2 * SILENCE):
                # A muted input says nothing about the room.
                self._frames_heard = 0
            else:
                self._frames_heard += 1
                self._log_level += (level - self._log_level) / min(self._frames_heard, FLOOR_FRAMES)
                rise = FLOOR_RISE if self._frames_heard > FLOOR_FRAMES else math.inf
                self._log_floor = min(self._log_floor + rise, self._log_level)
            floors.append(self._log_floor)
        return np.exp(floors)
