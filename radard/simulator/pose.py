"""The pose of an arm, and smooth ways of changing it.

Axes are the user's: x to the right, y forward, z up, with the transmitter at the origin, so the user is at
negative y. With every angle at zero, the hand is flat, palm down, and points at the sensor.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

FRAME_RATE_HZ = 200

Array = NDArray[np.float64]

# The channels of a pose, in metres and radians.
X, Y, Z = 0, 1, 2
WRIST = slice(0, 3)
YAW, TILT, PITCH, ROLL = 3, 4, 5, 6  # about z, y and x, then about the hand's own length
ANGLES = slice(3, 7)
KNUCKLES = slice(7, 12)  # thumb first
CURLS = slice(12, 17)  # the joints beyond the knuckles
SPREAD = 17
LEAN = 18  # of the body, toward the sensor
CHANNELS = 19

# About how far a unit of each channel moves the skin.
REACH_M = np.array([1.0] * 3 + [0.13, 0.13, 0.13, 0.04] + [0.09] * 5 + [0.05] * 5 + [0.03, 1.0])


def change(
    wrist: ArrayLike = 0.0,
    *,
    yaw: float = 0.0,
    tilt: float = 0.0,
    pitch: float = 0.0,
    roll: float = 0.0,
    knuckles: ArrayLike = 0.0,
    curls: ArrayLike = 0.0,
    spread: float = 0.0,
    lean: float = 0.0,
) -> Array:
    pose = np.empty(CHANNELS)
    pose[WRIST], pose[ANGLES] = wrist, (yaw, tilt, pitch, roll)
    pose[KNUCKLES], pose[CURLS], pose[SPREAD], pose[LEAN] = knuckles, curls, spread, lean
    return pose


def rotation(angles: Array) -> Array:
    """Matrices from the hand's axes to the room's, for rows of yaw, tilt, pitch and roll."""
    cos, sin = np.cos(angles), np.sin(angles)
    turns = np.zeros((4, len(angles), 3, 3))
    for index, axis in enumerate((Z, Y, X, Y)):
        first, second = (axis + 1) % 3, (axis + 2) % 3
        turn = turns[index]
        turn[:, axis, axis] = 1
        turn[:, first, first] = turn[:, second, second] = cos[:, index]
        turn[:, second, first], turn[:, first, second] = sin[:, index], -sin[:, index]
    product: Array = turns[0] @ turns[1] @ turns[2] @ turns[3]
    return product


def frames(duration_s: float) -> int:
    return max(2, round(duration_s * FRAME_RATE_HZ))


def times(duration_s: float) -> Array:
    return np.arange(frames(duration_s)) / FRAME_RATE_HZ


def ease(duration_s: float, skew: float = 0.0) -> Array:
    """The minimum-jerk rise from 0 to 1 of an aimed movement. A skew, within ±1, delays its peak speed."""
    share = np.linspace(0, 1, frames(duration_s))
    share -= skew * share * (1 - share)
    return share**3 * (10 + share * (6 * share - 15))


def cruise(duration_s: float, start_share: float, stop_share: float) -> Array:
    """A rise from 0 to 1 at a steady speed, between ramps that take the given shares of the time."""
    share = np.linspace(0, 1, frames(duration_s))
    ramps = np.minimum(1, np.minimum(share / start_share, (1 - share) / stop_share))
    rise = np.cumsum(np.sin(np.pi / 2 * ramps) ** 2 + 1e-9)
    return np.asarray(rise / rise[-1])


def speed_mps(poses: Array) -> Array:
    """The speed of the fastest part, roughly."""
    return np.asarray(np.abs(np.diff(poses, axis=0) * REACH_M).max(axis=1) * FRAME_RATE_HZ)


class Wander:
    """Smooth noise of unit variance within a band: a function of time, so it joins up between acts."""

    WAVES = 6

    def __init__(self, rng: np.random.Generator, low_hz: float, high_hz: float, channels: int) -> None:
        self._rates = (
            2 * np.pi * np.geomspace(low_hz, high_hz, self.WAVES) * rng.uniform(0.8, 1.2, self.WAVES)
        )
        self._mix = rng.normal(0, self.WAVES**-0.5, (2 * self.WAVES, channels))

    def __call__(self, times_s: Array) -> Array:
        turns = times_s[:, None] * (self._rates / (2 * np.pi))
        phases = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        return np.asarray(np.hstack([np.sin(phases), np.cos(phases)]) @ self._mix)


class Track:
    """Poses as a sum of strokes. Strokes that overlap blend, which is what rounds a real corner."""

    def __init__(self, start: Array) -> None:
        self.start = start
        self.end = start.copy()
        self.now_s = 0.0
        self._strokes: list[tuple[int, Array]] = []

    def add(self, offsets: Array, at_s: float) -> Self:
        """Lay offsets over the track. The last one stays."""
        self._strokes.append((max(0, round(at_s * FRAME_RATE_HZ)), offsets))
        self.end = self.end + offsets[-1]
        self.now_s = max(self.now_s, at_s + len(offsets) / FRAME_RATE_HZ)
        return self

    def move(self, by: Array, duration_s: float, *, skew: float = 0.0, overlap_s: float = 0.0) -> Self:
        return self.add(np.outer(ease(duration_s, skew), by), self.now_s - overlap_s)

    def wait(self, duration_s: float) -> Self:
        self.now_s += duration_s
        return self

    def poses(self) -> Array:
        count = max([frames(self.now_s), *(first + len(offsets) for first, offsets in self._strokes)])
        poses = np.tile(self.start, (count, 1))
        for first, offsets in self._strokes:
            poses[first : first + len(offsets)] += offsets
            poses[first + len(offsets) :] += offsets[-1]
        return poses
