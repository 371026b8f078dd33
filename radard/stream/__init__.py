"""Samples as they come from a sensor or a file: blocks of complex numbers, and explicit gaps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radard.errors import RadardError

SPEED_OF_LIGHT_MPS = 299_792_458.0
SAMPLE_RATE_LIMITS_HZ = (100.0, 400e3)
CARRIER_LIMITS_HZ = (1e9, 300e9)
MAX_RECEIVERS = 2

# Shape (samples, receivers). I is the real part, full scale is 1 where the source has one,
# and an approaching hand has a positive frequency.
Samples = NDArray[np.complex64]
Floats = NDArray[np.float32]
# Shape (samples, columns), in the converter's counts.
Rows = NDArray[np.float64]


@dataclass(frozen=True)
class Gap:
    """A break in time. Stream time moves on by `lost_samples`, which is 0 when nobody knows."""

    reason: str
    lost_samples: int = 0


@dataclass(frozen=True)
class StreamFormat:
    sample_rate_hz: float
    carrier_hz: float
    receivers: int = 1
    # False for a one-channel sensor: the imaginary part is zero, and direction is lost.
    quadrature: bool = True

    def __post_init__(self) -> None:
        low_hz, high_hz = SAMPLE_RATE_LIMITS_HZ
        if not low_hz <= self.sample_rate_hz <= high_hz:
            raise RadardError(
                f"a sample rate of {self.sample_rate_hz:g} Hz is outside {low_hz:g} to {high_hz:g} Hz"
            )
        low_hz, high_hz = CARRIER_LIMITS_HZ
        if not low_hz <= self.carrier_hz <= high_hz:
            raise RadardError(
                f"a carrier of {self.carrier_hz:g} Hz is outside {low_hz / 1e9:g} to {high_hz / 1e9:g} GHz;"
                " give it in hertz, such as 24.125e9"
            )
        if not 1 <= self.receivers <= MAX_RECEIVERS:
            raise RadardError(f"radard reads one or two receivers, not {self.receivers}")

    @property
    def wavelength_m(self) -> float:
        return SPEED_OF_LIGHT_MPS / self.carrier_hz


def swapped(samples: Samples, iq: bool, receivers: bool) -> Samples:
    """With I and Q exchanged, or the two receivers. Doing it again undoes it."""
    if iq:
        samples = np.complex64(1j) * samples.conj()
    return samples[:, ::-1].copy() if receivers else samples


def channel_names(receivers: int, quadrature: bool) -> list[str]:
    numbers = [""] if receivers == 1 else ["1", "2"]
    return [f"{part}{number}" for number in numbers for part in ("IQ" if quadrature else "I")]


def join_channels(columns: ArrayLike, quadrature: bool) -> Samples:
    """From one column for each channel."""
    values = np.ascontiguousarray(columns, np.float32)
    return values.view(np.complex64) if quadrature else values.astype(np.complex64)


def split_channels(samples: Samples, quadrature: bool) -> Floats:
    """One row for each channel."""
    rows = np.ascontiguousarray(samples).view(np.float32).T
    return np.ascontiguousarray(rows if quadrature else rows[::2])
