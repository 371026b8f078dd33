"""The echoes of the user and of other people, before any electronics."""

from collections.abc import Iterator, Sequence

import numpy as np

from radard.simulator.actor import FADE_S, Actor, Movement, Performance, Person, Visitor, log_uniform
from radard.simulator.physics.arm import HAND_POINTS, Arm
from radard.simulator.physics.echo import REFERENCE_RANGE_M, Antennas, Echo, Strays
from radard.simulator.pose import CHANNELS, FRAME_RATE_HZ, LEAN, REACH_M, WRIST, Array, Wander
from radard.simulator.scene import Scene
from radard.simulator.vocabularies import VOCABULARIES
from radard.stream import Floats, Samples

PIECE_FRAMES = 2 * FRAME_RATE_HZ
SHAKE_HZ = 5.0
SHAKE_DIRECTION = np.array([0.4, 0.7, 0.6])


class User:
    """The person who gestures, with an arm and a place that are drawn once."""

    def __init__(self, scene: Scene, rng: np.random.Generator, acting: np.random.Generator) -> None:
        vocabulary = VOCABULARIES[scene.vocabulary]
        self.format = scene.format or vocabulary.format
        person = Person.draw(np.random.default_rng([scene.performer, 1]))
        drawn_m = log_uniform(rng, *vocabulary.distances_m)
        self.distance_m = scene.distance_m or drawn_m
        aside, above = rng.normal(0, vocabulary.bearing, 2)
        place_m = np.array([aside, -1, above]) * self.distance_m / float(np.linalg.norm([aside, 1, above]))
        self.actor = Actor(acting, person, place_m, rng.uniform(*vocabulary.pitches), scene.size_m)
        self._arm = Arm(rng, person, self.actor.home, log_uniform(rng, *vocabulary.finger_strengths))
        self._unrest = _Unrest(rng, person, scene.tremor_m)
        self.antennas = Antennas(rng.uniform(*vocabulary.beamwidths_deg))
        self._echo = Echo(self.format, self.antennas, _strays(rng, self.distance_m, scene.harshness))
        self.frame = 0

    def render(self, motion: Movement) -> Iterator[Samples]:
        visitor_echo = Echo(self.format, self.antennas, frame=self.frame)
        for first in range(0, len(motion.poses), PIECE_FRAMES):
            piece = slice(first, first + PIECE_FRAMES)
            poses = motion.poses[piece]
            times_s = np.arange(self.frame, self.frame + len(poses)) / FRAME_RATE_HZ
            echo = self._echo.render(*self._arm.scatterers(poses + self._unrest(times_s)))
            if motion.visitor:
                echo += visitor_echo.render(*_in_view(motion.visitor, piece))
            self.frame += len(poses)
            yield echo


class SampleReader:
    """Cuts an endless run of blocks into the lengths that are asked for."""

    def __init__(self, blocks: Iterator[Samples], receivers: int) -> None:
        self._blocks = blocks
        self._left: Samples = np.empty((0, receivers), np.complex64)

    def read(self, count: int) -> Samples:
        blocks, held = [self._left], len(self._left)
        while held < count:
            blocks.append(next(self._blocks))
            held += len(blocks[-1])
        samples = np.concatenate(blocks) if len(blocks) > 1 else self._left
        self._left = samples[count:]
        return samples[:count]


class Passer(SampleReader):
    """Someone or something else in the user's room, which does one thing after another."""

    def __init__(self, user: User, rng: np.random.Generator, doings: Sequence[Performance]) -> None:
        self._user, self._doings = user, doings
        self._actor = Actor(rng, Person.draw(rng), user.actor.place_m, 0.0, None)
        super().__init__(self._play(), user.format.receivers)

    def _play(self) -> Iterator[Samples]:
        rng = self._actor.rng
        while True:
            visitor = self._doings[int(rng.integers(len(self._doings)))](self._actor).visitor
            assert visitor
            # Far from the sensor, the ways by the walls are nearly as strong as the direct one.
            directions = rng.standard_normal((3, len(visitor.strengths)), np.float32)
            walls = Strays(directions / np.linalg.norm(directions, axis=0), log_uniform(rng, 0.02, 0.2))
            echo = Echo(self._user.format, self._user.antennas, walls if rng.random() < 0.4 else None)
            for first in range(0, len(visitor.positions_m), PIECE_FRAMES):
                yield echo.render(*_in_view(visitor, slice(first, first + PIECE_FRAMES)))


class _Unrest:
    """Nobody keeps still: tremor, sway and breathing."""

    def __init__(self, rng: np.random.Generator, person: Person, shake_m: float) -> None:
        self._tremor, self._sway = Wander(rng, 2, 10, CHANNELS), Wander(rng, 0.08, 0.7, CHANNELS)
        self._shares = 0.4 / REACH_M
        self._shares[WRIST] = 1
        self._tremor_m, self._sway_m = person.tremor_m, log_uniform(rng, 2e-4, 3e-3)
        self._breath_hz, self._breath_m = rng.uniform(0.18, 0.33), rng.uniform(1e-3, 4e-3)
        self._shake_m = shake_m

    def __call__(self, times_s: Array) -> Array:
        offsets = (self._tremor(times_s) * self._tremor_m + self._sway(times_s) * self._sway_m) * self._shares
        if self._shake_m:
            # Such a tremor swells and ebbs, and its rate wanders.
            swell, drift = self._sway(times_s)[:, [-2, -3]].T
            shake = np.exp(0.3 * swell) * np.sin(2 * np.pi * SHAKE_HZ * times_s + drift)
            offsets[:, WRIST] += np.outer(shake, SHAKE_DIRECTION * self._shake_m)
        offsets[:, LEAN] += self._breath_m * np.sin(2 * np.pi * self._breath_hz * times_s)
        return np.asarray(offsets)


def _strays(rng: np.random.Generator, distance_m: float, harshness: float) -> Strays | None:
    directions = rng.standard_normal((3, HAND_POINTS), np.float32)
    size = log_uniform(rng, 0.05 + 0.2 * harshness, 0.1 + 1.1 * harshness) * REFERENCE_RANGE_M / distance_m
    return (
        Strays(directions / np.linalg.norm(directions, axis=0), size)
        if rng.random() < harshness**0.5
        else None
    )


def _in_view(visitor: Visitor, piece: slice) -> tuple[Floats, Floats]:
    frames = np.arange(len(visitor.positions_m))
    edges = np.minimum(frames, frames[::-1])[piece] / (FADE_S * FRAME_RATE_HZ)
    strengths = np.outer(np.sin(np.pi / 2 * np.minimum(1, edges)) ** 2, visitor.strengths)
    return visitor.positions_m[piece].transpose(0, 2, 1).astype(np.float32), strengths.astype(np.float32)
