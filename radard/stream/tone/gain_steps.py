"""Takes out the steps that a sudden change of gain or volume makes in the direct tone.

The direct tone is far stronger than an echo, so even a step of 1 dB would cover a gesture. A step is told
from a hand by the outer part of the band, which a hand leaves empty, and from a click by its shape there.
"""

import numpy as np

from radard.stream.tone.interference import HOP, Signal

# A step is fitted to the samples from this many before it to this many after it.
BEFORE = 14
AFTER = 6
# The output lags by AFTER, and by the samples that ring before a step.
LAG = 10
# The fit ignores what lies within this many cycles a sample of the tone, which is a hand at 0.9 m/s.
ECHO_BAND = 0.1
# The share of that band which may leak into the fit.
MAX_LEAK = 1e-3
# A step is placed to this fraction of a sample.
PHASES = 32
# A fit is tried where the fourth difference peaks above this share of the signal, as a step of 0.3 dB does.
MIN_PEAK = 0.08
# A step must explain this share of what lies outside the echoes' band.
MIN_EXPLAINED = 0.8


class GainStepFilter:
    def __init__(self, edge: float, edge_width: float) -> None:
        """Of the band that the signal came through, in cycles a sample."""
        fine = np.arange(-2 * BEFORE, 2 * BEFORE, 1 / PHASES)
        impulse = np.sinc(2 * edge * fine) * np.exp(-2 * (np.pi * edge_width * fine) ** 2)
        times = np.arange(-BEFORE, AFTER + 1)
        delays = np.linspace(-1, 1, 2 * PHASES + 1)[:, None]
        self._shapes = np.interp(times - delays, fine, (np.cumsum(impulse) - impulse / 2) / impulse.sum())
        # Slepian sequences that hold almost none of the echoes' band.
        shares, sequences = np.linalg.eigh(2 * ECHO_BAND * np.sinc(2 * ECHO_BAND * (times - times[:, None])))
        self._outer = sequences[:, shares < MAX_LEAK].T
        self._templates = self._shapes @ self._outer.T
        self._energies = (self._templates**2).sum(axis=1)
        self._held: Signal | None = None
        # The sum of the steps so far. It is constant between them, so the high-pass filter removes it.
        self._steps: Signal = np.zeros(BEFORE + AFTER, np.complex128)

    def feed(self, fresh: Signal) -> Signal:
        """Returns as many samples as it is given."""
        if self._held is None:
            self._held = np.full(BEFORE + AFTER, fresh[:HOP].mean())
        signal = np.concatenate((self._held, fresh))
        steps = np.concatenate((self._steps, np.full(len(fresh), self._steps[-1])))
        # Element n + 1 is centred on the sample that a window from n would look for a step at.
        change = np.abs(np.convolve(signal[BEFORE - 3 : 3 - AFTER], (1, -4, 6, -4, 1), "valid"))
        limit = np.maximum(MIN_PEAK * np.abs(signal[BEFORE:-AFTER]), np.maximum(change[:-2], change[2:]))
        for start in np.flatnonzero(change[1:-1] > limit).tolist():
            self._fit_step(signal[start:], steps[start:])
        self._held, self._steps = signal[len(fresh) :], steps[len(fresh) :]
        return (signal - steps)[-LAG - len(fresh) : -LAG]

    def _fit_step(self, signal: Signal, steps: Signal) -> None:
        """Adds one to `steps` if there is one near sample BEFORE."""
        width = BEFORE + AFTER + 1
        outer = self._outer @ (signal[:width] - steps[:width])
        # A change of gain keeps the phase.
        phasor = np.exp(1j * np.angle(signal[BEFORE - 1 : BEFORE + 2].sum()))
        sizes = self._templates @ (outer / phasor).real / self._energies
        explained = sizes**2 * self._energies
        best = explained.argmax()
        if explained[best] > MIN_EXPLAINED * np.vdot(outer, outer).real:
            first = width - 1 - LAG
            steps[first:width] += phasor * sizes[best] * self._shapes[best, first:]
            steps[width:] += phasor * sizes[best]
