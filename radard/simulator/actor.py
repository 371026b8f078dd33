"""Who performs, where, and what a performance consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from radard.simulator.pose import (
    ANGLES,
    CHANNELS,
    FRAME_RATE_HZ,
    LEAN,
    REACH_M,
    WRIST,
    Array,
    Track,
    Wander,
    Y,
    change,
    ease,
    rotation,
    speed_mps,
)

PALM_CENTRE_M = np.array([0.0, 0.08, 0.0])
# A gesture's span is where it moves faster than this share of its peak speed.
SPAN_SPEED_SHARE = 0.08
# A visitor comes into view, and leaves it, over this long.
FADE_S = 0.4


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


@dataclass(frozen=True)
class Person:
    """Pace, extent and hand size are factors on a typical person's; sloppiness runs from 0 to 1."""

    pace: float
    extent: float
    hand_size: float
    sloppiness: float
    tremor_m: float
    # 1 for a right-handed person, -1 for a left-handed one.
    side: int
    habits_seed: int

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(
            pace=log_uniform(rng, 0.8, 1.25),
            extent=log_uniform(rng, 0.8, 1.25),
            hand_size=rng.uniform(0.82, 1.12),
            sloppiness=rng.uniform(0.1, 1.0),
            tremor_m=log_uniform(rng, 1e-5, 1.5e-4),
            side=-1 if rng.random() < 0.2 else 1,
            habits_seed=int(rng.integers(1 << 32)),
        )


@dataclass(frozen=True)
class Visitor:
    """Scatterers other than the user. Positions are (frames, points, 3); a hand's strength is about 1."""

    positions_m: Array
    strengths: Array


@dataclass(frozen=True)
class Movement:
    poses: Array
    # The frames that an annotation covers.
    span: tuple[int, int]
    visitor: Visitor | None = None


class Actor:
    """A person at a place, with the random generator that varies each performance."""

    def __init__(
        self, rng: np.random.Generator, person: Person, place_m: Array, pitch: float, size_m: float | None
    ) -> None:
        self.rng, self.person, self.place_m, self.size_m = rng, person, place_m, size_m
        self.pitch = pitch
        self._yaw = person.side * rng.normal(0.15, 0.15)
        self._roll = person.side * rng.normal(0.1, 0.2)
        self._habits: dict[str, float] = {}
        self.home = self.posture(knuckles=rng.uniform(0, 0.5), curls=rng.uniform(0, 0.7))
        self.pose = self.home

    def habit(self, name: str, low: float, high: float) -> float:
        """A value in a range: each person has a favourite, and strays from it a little each time."""
        if name not in self._habits:
            self._habits[name] = np.random.default_rng([self.person.habits_seed, *name.encode()]).random()
        share = self._habits[name] + self.rng.normal(0, 0.1 + 0.15 * self.person.sloppiness)
        return low + (high - low) * (1 - abs(1 - abs(share) % 2))

    def ratio_habit(self, name: str, low: float, high: float) -> float:
        return float(low * (high / low) ** self.habit(name, 0, 1))

    def seconds(self, name: str, low: float, high: float) -> float:
        return self.ratio_habit(name, low, high) / self.person.pace

    def metres(self, name: str, low: float, high: float) -> float:
        return self.ratio_habit(name, low, high) * self.person.extent

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def direction(self, aim: Array | None = None, error: float = 1.0) -> Array:
        """A unit vector near `aim`, or any at all."""
        vector = self.rng.normal(0, error, 3) + (0 if aim is None else aim / np.linalg.norm(aim))
        return vector / float(np.linalg.norm(vector))

    def toward_sensor(self, error: float = 0.2) -> Array:
        return self.direction(-self.place_m, error)

    def posture(
        self,
        *,
        pitch: float | None = None,
        roll: float = 0.0,
        knuckles: Array | float = 0.0,
        curls: Array | float = 0.0,
    ) -> Array:
        """A pose with the palm at the actor's place, or a little behind it if the fingers point ahead."""
        pitch = self.pitch if pitch is None else pitch
        pose = change(yaw=self._yaw, pitch=pitch, roll=self._roll + roll, knuckles=knuckles, curls=curls)
        pose[WRIST] = self.place_m - rotation(pose[None, ANGLES])[0] @ PALM_CENTRE_M
        pose[Y] -= 0.05 * np.cos(pitch)
        return pose

    def wander(self, count: int, low_hz: float, high_hz: float, channels: int = CHANNELS) -> Array:
        return Wander(self.rng, low_hz, high_hz, channels)(np.arange(count) / FRAME_RATE_HZ)

    def perform(self, track: Track, *, wobble: float = 1.0, settle: float = 1.0) -> Movement:
        """The track as a person does it: errors grow with speed, and the hand settles afterwards."""
        poses = track.poses()
        speeds = speed_mps(poses)
        moving = np.flatnonzero(speeds >= SPAN_SPEED_SHARE * speeds.max())
        looseness = np.where(REACH_M == 1, 1.0, 0.5 / REACH_M) * self.person.sloppiness
        looseness[LEAN] *= 0.2
        slips = self.wander(len(speeds), 0.7, 5.0) * (speeds[:, None] / FRAME_RATE_HZ)
        poses[1:] += np.cumsum(slips, axis=0) * (0.1 * wobble * looseness)
        rebound = (poses[max(0, moving[-1] - 20)] - poses[-1]) * self.rng.uniform(-0.1, 0.35) * settle
        after = poses[-1] + np.outer(ease(self.rng.uniform(0.2, 0.45), -0.5), rebound)
        return Movement(np.vstack([poses, after]), (int(moving[0]), int(moving[-1]) + 1))

    def watch(self, visitor: Visitor) -> Movement:
        """The user keeps still while something else moves."""
        count = len(visitor.positions_m)
        return Movement(np.tile(self.pose, (count, 1)), (0, count), visitor)


Performance = Callable[[Actor], Movement]
