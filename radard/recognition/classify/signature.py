"""A motion boiled down to a few curves of fixed length, for nearest-neighbour matching.

The outline says what the hand did, whatever the sensor, noise and speed: it decides whether a
motion is a taught gesture at all. The texture says how the echo looked: it tells like gestures apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from radard.recognition.front_end.frames import Frames
from radard.recognition.motion.envelopes import envelopes
from radard.recognition.motion.motion import Motion
from radard.stream import Floats

POINTS = 24
# All but the last are logarithms. Unison is how much of the hand moves with its main echo.
SIZES = ("duration", "speed", "activity", "main_speed", "unison", "rate", "cycles", "steadiness")
# Blurs more than three cycles into a steady flutter, so that nobody has to count their wiggles.
OUTLINE_BLUR = 0.06
MOST_CYCLES = 4.0
USUAL_RATE_HZ = 2.5
BAND_SPEEDS_MPS = (0.1, 0.25, 0.5, 0.9, 1.5, 2.5)
# Keeps the ratios of a motionless clip finite.
CREEP_MPS = 0.01
_PART_EDGES = np.linspace(0, 1, POINTS + 1, dtype=np.float32)[:, None]


@dataclass(frozen=True)
class Signatures:
    """Each field has a row for every motion. Curves are (motions, POINTS, channels)."""

    envelopes: Floats  # upper and lower, in m/s
    outline: Floats
    texture: Floats
    sizes: Floats  # (motions, len(SIZES))

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, rows: NDArray[np.intp] | slice) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})


# A study asks about the same motions in every trial.
_described: WeakKeyDictionary[Motion, tuple[Floats, ...]] = WeakKeyDictionary()


def signatures(motions: Sequence[Motion]) -> Signatures:
    described = [_described.get(each) or _described.setdefault(each, _describe(each)) for each in motions]
    return Signatures(*(np.array(rows, np.float32) for rows in zip(*described, strict=True)))


def stretch(values: Floats, weights: Floats) -> Floats:
    """`values` averaged over POINTS parts of their first axis, of equal total weight."""
    stops = weights.cumsum(dtype=np.float32)
    covered = np.minimum(np.maximum(_PART_EDGES * stops[-1], stops - weights), stops)
    stretched: Floats = (covered[1:] - covered[:-1]) @ values * (POINTS / stops[-1])
    return stretched


def _describe(motion: Motion) -> tuple[Floats, Floats, Floats, Floats]:
    frames = motion.frames
    upper, lower = envelopes(frames, motion.evidence)
    speeds_mps = motion.tracks
    track = speeds_mps.mean(axis=1)
    speed_mps = _rms(np.hypot(upper, lower)[motion.moving]) + CREEP_MPS
    track_mps = _rms(track[motion.moving]) + CREEP_MPS

    if frames.quadrature:
        net = upper + lower
        position = net.cumsum() * frames.hop_s / motion.duration_s
        outline = _blur(len(frames), OUTLINE_BLUR) @ np.column_stack((upper - lower, net, track, position))
        blurred_mps = _rms(outline[:, :2]) + CREEP_MPS
        outline *= (0.55 / blurred_mps, 0.7 / blurred_mps, 1 / speed_mps, 0.7 / speed_mps)
        net = np.convolve(net, (0.25, 0.5, 0.25))
        rate_hz = _rms(np.diff(net)) / (_rms(net) + CREEP_MPS) / (2 * np.pi * frames.hop_s) + 0.3
    else:
        # Only the speed shows, which swings twice in each cycle and too raggedly to count.
        outline = _blur(len(frames), OUTLINE_BLUR / 2) @ upper[:, None]
        outline *= 2 / (_rms(outline) + CREEP_MPS)
        rate_hz = USUAL_RATE_HZ

    channels = [_bands(frames), 0.25 * track / track_mps]
    if speeds_mps.shape[1] == 2:
        across = speeds_mps[:, 0] - speeds_mps[:, 1]
        channels.append(0.3 * across / (_rms(across) + CREEP_MPS))
    # Time counts in proportion to what happens in it, so it matters little where the motion was cut.
    amount = motion.evidence.sum(axis=1)
    texture = stretch(np.column_stack(channels), amount + 0.03 * amount.max() + 1e-3)

    cycles = min(rate_hz * motion.duration_s, MOST_CYCLES)
    activity = frames.activity[motion.moving].mean() + CREEP_MPS
    unison = track_mps / speed_mps + 0.03
    sizes = np.log([motion.duration_s, speed_mps, activity, track_mps, unison, rate_hz, cycles])
    sizes = np.append(sizes, motion.steadiness)
    return stretch(np.column_stack((upper, lower)), np.ones_like(upper)), outline, texture, sizes


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.vdot(values, values) / values.size))


@lru_cache(maxsize=64)
def _blur(length: int, width: float) -> Floats:
    apart = (np.arange(POINTS)[:, None] + 0.5) / POINTS - (np.arange(length) + 0.5) / length
    weights = np.exp(-0.5 * (apart / width) ** 2)
    blur: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return blur


@lru_cache(maxsize=16)
def _band_shapes(velocities_mps: bytes) -> Floats:
    centres_mps = [-speed for speed in reversed(BAND_SPEEDS_MPS)] + list(BAND_SPEEDS_MPS)
    bins_mps = np.frombuffer(velocities_mps, np.float32)
    return np.array([np.interp(bins_mps, centres_mps, one) for one in np.eye(len(centres_mps))], np.float32).T


def _bands(frames: Frames) -> Floats:
    """For bands of speed: the level over noise, the level under the peak, and toward less away."""
    shapes, half = _band_shapes(frames.velocities_mps.tobytes()), len(BAND_SPEEDS_MPS)
    power = (np.abs(frames.spectra) ** 2).mean(axis=1)
    # The floor of each bin would hide slow motion that the floor has partly learned.
    white = frames.noise.min(axis=2).mean(axis=1)[:, None]
    level = np.log1p(power / (3 * white)) @ shapes / (shapes.sum(axis=0) + 0.1)
    total = (power + white) @ shapes
    under_peak = np.log(total / total.max() + 1e-4)
    return np.column_stack((level / 4, under_peak / 6, (level[:, half:] - level[:, half - 1 :: -1]) / 2))
