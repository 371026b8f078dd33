"""A polyphase resampler that holds back under a millisecond at 48 kHz, where soxr's stream holds 11 ms."""

from fractions import Fraction

import numpy as np

from radard.stream import Floats

# The filter's length in samples of the lower rate, and its window. It is flat up to 0.3 of that rate,
# and what would fold to there is 85 dB down.
FILTER_SAMPLES = 16
KAISER_BETA = 9.0
# The longest cycle, in input frames. A ratio that needs more is rounded.
MAX_CYCLE_FRAMES = 1000


class Resampler:
    """Each cycle of input frames, with the filter's overlap, is multiplied by one matrix."""

    def __init__(self, from_hz: float, to_hz: float, channels: int) -> None:
        ratio = Fraction(to_hz / from_hz).limit_denominator(MAX_CYCLE_FRAMES)
        # A matrix product is slow with a few columns.
        repeats = max(1, FILTER_SAMPLES // ratio.numerator)
        self._cycle, outputs = repeats * ratio.denominator, repeats * ratio.numerator
        cutoff = min(1.0, float(ratio))
        half = round(FILTER_SAMPLES / 2 / cutoff)
        offsets = np.arange(-half, self._cycle + half)[:, None] - np.arange(outputs) / float(ratio)
        window = np.i0(KAISER_BETA * np.sqrt((1 - (offsets / half) ** 2).clip(0))) * (abs(offsets) < half)
        taps = np.sinc(offsets * cutoff) * window
        self._taps = (taps / taps.sum(axis=0)).astype(np.float32)
        self._held = np.empty((0, channels), np.float32)

    def feed(self, frames: Floats) -> Floats:
        """A row for each frame, and a column for each channel."""
        signal = np.concatenate((self._held, frames))
        channels, span = signal.shape[1], len(self._taps)
        cycles = max(0, (len(signal) - span) // self._cycle + 1)
        self._held = signal[cycles * self._cycle :]
        frame_bytes, value_bytes = signal.strides
        strides = (value_bytes, self._cycle * frame_bytes, frame_bytes)
        windows: Floats = np.ndarray((channels, cycles, span), np.float32, signal, 0, strides)
        resampled: Floats = (windows.copy() @ self._taps).reshape(channels, -1).T
        return resampled
