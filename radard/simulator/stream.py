"""A scene as samples: an endless stream, or a recording of its beginning."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from radard.errors import RadardError
from radard.recordings.recording import Annotation, Recording
from radard.simulator.actor import FADE_S, Actor, Motion, Person, Visitor, log_uniform
from radard.simulator.physics.arm import HAND_POINTS, Arm
from radard.simulator.physics.echo import (
    DELAY_FRAMES,
    REFERENCE_RANGE_M,
    Antennas,
    Echo,
    Strays,
    first_sample,
)
from radard.simulator.physics.sensor import Electronics, Sensor
from radard.simulator.pose import CHANNELS, FRAME_RATE_HZ, LEAN, REACH_M, WRIST, Array, Wander
from radard.simulator.scene import Scene
from radard.simulator.script import acts
from radard.simulator.vocabularies import VOCABULARIES
from radard.stream import Floats, Samples

PIECE_FRAMES = 2 * FRAME_RATE_HZ
# Beyond its last gesture, a recording runs on for long enough that a recogniser decides.
TAIL_S = 0.8
# Nobody goes on gesturing where the sensor cannot see them.
LEAST_SNR_DB_HZ = 48.0


class Stream:
    def __init__(self, scene: Scene) -> None:
        vocabulary = VOCABULARIES[scene.vocabulary]
        self.format = scene.format or vocabulary.format
        rng, acting, hissing = np.random.default_rng([scene.seed, scene.performer, 2]).spawn(3)
        person = Person.draw(np.random.default_rng([scene.performer, 1]))

        drawn_m = log_uniform(rng, *vocabulary.distances_m)
        distance_m = scene.distance_m or drawn_m
        aside, above = rng.normal(0, vocabulary.bearing, 2)
        place_m = np.array([aside, -1, above]) * distance_m / float(np.linalg.norm([aside, 1, above]))
        actor = Actor(acting, person, place_m, rng.uniform(*vocabulary.pitches), scene.size_m)
        self._arm = Arm(rng, person, actor.home, log_uniform(rng, *vocabulary.finger_strengths))
        self._unrest = _Unrest(rng, person)
        self._antennas = Antennas(rng.uniform(*vocabulary.beamwidths_deg))
        self._echo = Echo(self.format, self._antennas, _strays(rng, distance_m, scene.harshness))

        hand_echo = (REFERENCE_RANGE_M / distance_m) ** 2
        snr_db_hz = max(LEAST_SNR_DB_HZ, rng.uniform(*vocabulary.snr_db_hz) + 20 * np.log10(hand_echo))
        electronics = Electronics.draw(rng, hand_echo, snr_db_hz, scene.harshness, vocabulary.coupling_hz)
        self._sensor = Sensor(self.format, electronics, hissing)

        size = f", size {scene.size_m:g} m" if scene.size_m else ""
        self.description = (
            f"Simulated {scene.vocabulary}: person {scene.performer},"
            f" distance {distance_m:.2f} m{size}, seed {scene.seed}."
        )
        self._scene = scene
        self._frame = self._read = 0
        self._coming: deque[Annotation] = deque()
        self._pieces = self._play(actor)
        self._left: Samples = np.empty((0, self.format.receivers), np.complex64)

    def read(self, count: int) -> tuple[Samples, list[Annotation]]:
        """The next `count` samples, and the gestures that ended in them, counted from the stream's start."""
        pieces, held = [self._left], len(self._left)
        while held < count:
            pieces.append(next(self._pieces))
            held += len(pieces[-1])
        samples = np.concatenate(pieces) if len(pieces) > 1 else self._left
        self._left = samples[count:]
        self._read += count
        ended = []
        while self._coming and self._coming[0].stop <= self._read:
            ended.append(self._coming.popleft())
        return samples[:count], ended

    def excerpt(
        self, count: int | None, duration_s: float | None
    ) -> Iterator[tuple[Samples, list[Annotation]]]:
        """As `read`, over and over: up to just after gesture number `count`, or for `duration_s`."""
        if (count is None) == (duration_s is None):
            raise RadardError("give either a number of gestures or a duration")
        if count is not None and (count < 1 or self._scene.distractions == 1):
            raise RadardError("that recording would hold no gesture; give its length in seconds instead")
        return self._blocks(count, np.inf if duration_s is None else duration_s * self.format.sample_rate_hz)

    def _blocks(self, count: int | None, stop: float) -> Iterator[tuple[Samples, list[Annotation]]]:
        tail = round(TAIL_S * self.format.sample_rate_hz)
        while self._read < stop:
            samples, ended = self.read(int(np.ceil(min(tail, stop - self._read))))
            if count is not None:
                ended = ended[:count]
                count -= len(ended)
                if ended and not count:
                    stop = ended[-1].stop + tail
            yield samples, ended

    def _play(self, actor: Actor) -> Iterator[Samples]:
        for act in acts(self._scene, actor):
            if act.label:
                start, stop = (
                    first_sample(self._frame + frame + DELAY_FRAMES, self.format.sample_rate_hz)
                    for frame in act.motion.span
                )
                self._coming.append(Annotation(start, stop, act.label))
            yield from self._render(act.motion)

    def _render(self, motion: Motion) -> Iterator[Samples]:
        visitor_echo = Echo(self.format, self._antennas, frame=self._frame)
        for first in range(0, len(motion.poses), PIECE_FRAMES):
            piece = slice(first, first + PIECE_FRAMES)
            poses = motion.poses[piece]
            times_s = np.arange(self._frame, self._frame + len(poses)) / FRAME_RATE_HZ
            echo = self._echo.render(*self._arm.scatterers(poses + self._unrest(times_s)))
            if motion.visitor:
                echo += visitor_echo.render(*_in_view(motion.visitor, piece))
            self._frame += len(poses)
            yield self._sensor.digitise(echo)


class _Unrest:
    """Nobody keeps still: tremor, sway and breathing."""

    def __init__(self, rng: np.random.Generator, person: Person) -> None:
        self._tremor, self._sway = Wander(rng, 2, 10, CHANNELS), Wander(rng, 0.08, 0.7, CHANNELS)
        self._shares = 0.4 / REACH_M
        self._shares[WRIST] = 1
        self._tremor_m, self._sway_m = person.tremor_m, log_uniform(rng, 2e-4, 3e-3)
        self._breath_hz, self._breath_m = rng.uniform(0.18, 0.33), rng.uniform(1e-3, 4e-3)

    def __call__(self, times_s: Array) -> Array:
        offsets = (self._tremor(times_s) * self._tremor_m + self._sway(times_s) * self._sway_m) * self._shares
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


def simulate(scene: Scene, count: int | None = None, *, duration_s: float | None = None) -> Recording:
    """A continuous, annotated recording of `count` gestures, or of `duration_s` seconds."""
    stream = Stream(scene)
    blocks = list(stream.excerpt(count, duration_s))
    return Recording(
        name=f"{scene.vocabulary}-{scene.seed}",
        format=stream.format,
        samples=np.concatenate([samples for samples, _ in blocks]),
        annotations=tuple(annotation for _, ended in blocks for annotation in ended),
        description=stream.description,
        tags=scene.tags,
    )
