"""Faults that show in a short stretch of samples. No test here needs to know the signal's full scale."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from radard.stream import Floats, Samples, channel_names, split_channels

Kind = Literal["no_data", "garbled", "nan", "zeros", "clipping", "dead_channel", "i_equals_q", "sample_rate"]


@dataclass(frozen=True)
class Problem:
    kind: Kind
    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}"


# Resampling leaves this much ripple on a constant, relative to its level.
FLAT_RIPPLE = 1e-5
# Real I and Q stay ten times inside these two limits, even for a slow hand on a short arc.
DEAD_RATIO = 0.01
EQUAL_RESIDUAL = 0.005
CLIPPED_SHARE = 0.02
# A quiet converter also repeats its extremes, and may hold one channel still: wait for a wider swing.
DEAD_MIN_STEPS = 8
CLIPPED_MIN_STEPS = 32
CLIPPED_MIN_SWING = 0.1

ONE_CHANNEL_CURE = "for a one-channel sensor, set quadrature = false and teach it its own model"
NAN = Problem("nan", "samples are NaN or infinite", "check the sample type and byte order, or the recording")
ZEROS = Problem(
    "zeros",
    "the signal is all zeros, or stuck at one value",
    "check that the sensor has power, its cable is in, and the input is not muted",
)
CLIPPING = Problem(
    "clipping",
    "the signal is clipping",
    "lower the gain of the amplifier or of the input, or gesture further from the sensor",
)


def smallest_step(channel: Floats) -> float:
    """The converter's resolution, as far as this stretch shows it; infinite for a constant."""
    # Not np.unique, whose first call adds 3 MB to the daemon.
    steps = np.diff(np.sort(channel))
    return float(steps.min(where=steps > 0, initial=np.inf))


class Stretch:
    """Some samples, at least one, with a row for each channel."""

    def __init__(self, samples: Samples, quadrature: bool) -> None:
        self.samples, self.quadrature = samples, quadrature
        self.channels = split_channels(samples, quadrature)
        self.lows: list[float] = np.minimum.reduce(self.channels, axis=1).tolist()
        self.highs: list[float] = np.maximum.reduce(self.channels, axis=1).tolist()

    @property
    def swing(self) -> float:
        """Of the widest channel."""
        return max([high - low for low, high in zip(self.lows, self.highs, strict=True)])

    def fault(self) -> Problem | None:
        """The gravest."""
        channels, lows, highs = self.channels, self.lows, self.highs
        if not math.isfinite(sum(lows) + sum(highs)):
            return NAN
        swings = [
            high - low if high - low > FLAT_RIPPLE * abs(high) else 0.0
            for low, high in zip(lows, highs, strict=True)
        ]
        clipping = CLIPPING if any(map(_is_clipped, channels, lows, highs)) else None
        if not any(swings):
            return clipping or ZEROS
        return (
            _dead_channel(channels, swings, self.quadrature)
            or (_equal_channels(channels, swings) if self.quadrature else None)
            or clipping
        )


def find_fault(samples: Samples, quadrature: bool) -> Problem | None:
    return Stretch(samples, quadrature).fault()


def _is_clipped(channel: Floats, low: float, high: float) -> bool:
    if low == high:
        # At a signed converter's rail. Exactly 1 is the middle of unsigned 16-bit counts.
        return 0.998 < abs(high + 2**-16) < 1
    at_extremes = np.count_nonzero(channel == low) + np.count_nonzero(channel == high)
    if at_extremes < 4 + CLIPPED_SHARE * len(channel):
        return False
    return high - low > min(CLIPPED_MIN_SWING, CLIPPED_MIN_STEPS * smallest_step(channel))


def _dead_channel(channels: Floats, swings: list[float], quadrature: bool) -> Problem | None:
    widest = max(swings)
    for index, swing in enumerate(swings):
        # One receiver may rightly be far quieter than the other, but not I than its own Q.
        partner_swing = swings[index ^ 1] if quadrature else 0.0
        if swing > DEAD_RATIO * partner_swing:
            continue
        if widest > min(CLIPPED_MIN_SWING, DEAD_MIN_STEPS * smallest_step(channels[swings.index(widest)])):
            cure = f"check its wire and plug; {ONE_CHANNEL_CURE}" if quadrature else "check its wire and plug"
            name = channel_names(len(channels) // (1 + quadrature), quadrature)[index]
            return Problem("dead_channel", f"the {name} channel is dead", cure)
    return None


def _equal_channels(channels: Floats, swings: list[float]) -> Problem | None:
    for first in range(0, len(channels), 2):
        if not (swings[first] and swings[first + 1]):
            continue
        pair = channels[first : first + 2]
        pair = pair - np.add.reduce(pair, axis=1, keepdims=True) / pair.shape[1]
        (ii, iq), (_, qq) = np.vecdot(pair[:, None], pair).tolist()
        if iq**2 > (1 - EQUAL_RESIDUAL**2) * ii * qq:
            names = channel_names(len(channels) // 2, True)
            return Problem(
                "i_equals_q",
                f"{names[first]} is equal to {names[first + 1]}, as on a mono input, so direction is lost",
                f"use a stereo line input and plug; {ONE_CHANNEL_CURE}",
            )
    return None
