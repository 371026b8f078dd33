"""Lowers the sample rate to what a hand's Doppler needs."""

import numpy as np

from radard.stream import Samples

# The filter passes 0.4 of the new rate and stops 0.6, about 50 dB down.
RATE_PER_DOPPLER = 2.5
TAPS_PER_PHASE = 16
KAISER_BETA = 4.8


class Decimator:
    """A polyphase low-pass filter. Output `n` uses the input up to sample `(n + 1) * factor - 1`."""

    def __init__(self, sample_rate_hz: float, max_doppler_hz: float) -> None:
        self.factor = max(1, int(sample_rate_hz / (RATE_PER_DOPPLER * max_doppler_hz)))
        length = TAPS_PER_PHASE * self.factor
        taps = np.sinc((np.arange(length) - (length - 1) / 2) / self.factor) * np.kaiser(length, KAISER_BETA)
        self._phases = (taps / taps.sum()).reshape(TAPS_PER_PHASE, self.factor).astype(np.complex64)
        self.delay_samples = (length - 1) / 2 if self.factor > 1 else 0.0
        self._held: Samples | None = None

    def feed(self, samples: Samples) -> Samples:
        if self.factor == 1 or not len(samples):
            return samples
        overlap = TAPS_PER_PHASE - 1
        if self._held is None:
            # Starting from zeros would turn the sensor's offset into a click.
            self._held = np.repeat(samples[:1], overlap * self.factor, axis=0)
        joined = np.concatenate((self._held, samples))
        rows = len(joined) // self.factor
        count = rows - overlap
        self._held = joined[count * self.factor :].copy()
        out = np.empty((count, joined.shape[1]), np.complex64)
        for receiver, channel in enumerate(joined[: rows * self.factor].T):
            products = self._phases @ np.ascontiguousarray(channel).reshape(rows, self.factor).T
            # Row k belongs to the output k steps earlier: a skewed view lines them up.
            step = products.itemsize
            skewed = np.ndarray((TAPS_PER_PHASE, count), np.complex64, products, 0, ((rows + 1) * step, step))
            out[:, receiver] = skewed.sum(axis=0)
        return out
