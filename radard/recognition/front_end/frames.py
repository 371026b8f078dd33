"""A stretch of spectrogram, and how much moves in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from radard.recognition.front_end.stft import Spectra
from radard.stream import Floats

# Noise alone passes this in about one bin of 500.
DETECTION_SNR = 4.0
# Further than this below a frame's peak lie the window's own side lobes.
DYNAMIC_RANGE = 2e3
# What stray bins of noise can add to a frame's evidence.
STRAY_EVIDENCE = 1.5


def evidence(power: Floats, noise: Floats) -> Floats:
    """(frames, bins): how far each bin stands above noise and leakage, as a natural logarithm; mostly 0."""
    snr = power / noise
    snr = snr[:, 0] if snr.shape[1] == 1 else snr.mean(axis=1)
    # A hand spreads over neighbouring bins, so their sum finds fainter echoes than one bin can.
    summed = snr.copy()
    summed[:, 1:] += snr[:, :-1]
    summed[:, :-1] += snr[:, 1:]
    summed /= np.maximum(summed.max(axis=1, keepdims=True) / DYNAMIC_RANGE, 3 * DETECTION_SNR)
    found: Floats = np.log(np.maximum(summed, 1, out=summed), out=summed)
    return found


def activity(power: Floats, noise: Floats, velocities_mps: Floats) -> Floats:
    """Grows with speed and hardly with strength, so a near hand that settles counts for little."""
    found = evidence(power, noise)
    bin_mps = velocities_mps[-1] * 2 / len(velocities_mps)
    trust = 1 - STRAY_EVIDENCE / np.maximum(found.sum(axis=1), STRAY_EVIDENCE)
    level: Floats = np.sqrt(np.minimum(found, 1, out=found) @ (np.abs(velocities_mps) * bin_mps) * trust)
    return level


PER_FRAME = ("spectra", "noise", "log_snr", "settled", "times_s")


@dataclass(frozen=True)
class Frames:
    spectra: Spectra  # (frames, receivers, bins)
    noise: Floats  # the power that each of those would have with nothing moving
    log_snr: Floats  # (frames, ROWS) the level at each speed, as networks see it
    settled: NDArray[np.bool_]  # (frames,) False, with a blank spectrogram, while a new signal is learned
    times_s: NDArray[np.float64]  # (frames,) the middle of each frame, in stream time
    velocities_mps: Floats  # (bins,) ascending; positive is toward the sensor
    hop_s: float
    wavelength_m: float
    quadrature: bool
    frame_samples: int
    time_scale: int = 1  # how many times faster than life the motion appears

    def __len__(self) -> int:
        return len(self.times_s)

    def __getitem__(self, span: slice) -> Self:
        return type(self)(**vars(self) | {name: vars(self)[name][span] for name in PER_FRAME})

    def blank(self, count: int) -> Self:
        """So many frames of nothing, to follow these."""
        shape = (count, *self.spectra.shape[1:])
        return replace(
            self,
            spectra=np.zeros(shape, np.complex64),
            noise=np.ones(shape, np.float32),
            log_snr=np.zeros((count, self.log_snr.shape[1]), np.float32),
            settled=np.ones(count, bool),
            times_s=self.times_s[-1] + np.arange(1, count + 1) * (self.hop_s * self.time_scale),
        )

    @property
    def snr(self) -> Floats:
        """Power over the noise floor, as a plain ratio."""
        snr: Floats = np.abs(self.spectra) ** 2 / self.noise
        return snr

    @property
    def strength_db(self) -> float:
        """The strongest bin of a frame over the noise, on average."""
        snr = (np.abs(self.spectra) ** 2).max(axis=2) / self.noise.min(axis=2)
        return 10 * math.log10(float(snr.mean()) + 1e-6)

    @property
    def activity(self) -> Floats:
        """(frames,): how much is moving, roughly in m/s."""
        moving: Floats = activity(np.abs(self.spectra) ** 2, self.noise, self.velocities_mps) * self.settled
        return moving


def join(parts: Sequence[Frames]) -> Frames:
    """The parts end to end, in memory of their own."""
    joined: dict[str, Any] = {
        name: np.concatenate([vars(part)[name] for part in parts]) for name in PER_FRAME
    }
    return Frames(**vars(parts[0]) | joined)
