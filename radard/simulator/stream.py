"""A scene as samples: an endless stream, or a recording of its beginning."""

from collections import deque
from collections.abc import Iterator
from functools import partial

import numpy as np

from radard.errors import RadardError
from radard.recordings.recording import Annotation, Recording
from radard.simulator.motions.bodies import someone
from radard.simulator.people import Passer, SampleReader, User
from radard.simulator.physics.echo import DELAY_FRAMES, REFERENCE_RANGE_M, first_sample
from radard.simulator.physics.sensor import Digitiser, Electronics
from radard.simulator.scene import Scene
from radard.simulator.script import acts
from radard.simulator.vocabularies import COMPANY, VOCABULARIES
from radard.stream import Samples, StreamFormat

# Beyond its last gesture, a recording runs on for long enough that a recogniser decides.
TAIL_S = 0.8
# Nobody goes on gesturing where the sensor cannot see them.
LEAST_SNR_DB_HZ = 48.0


class Stream:
    def __init__(self, scene: Scene, dial_after: str | None = None) -> None:
        """After each gesture of the name `dial_after`, the hand works the dial."""
        vocabulary = VOCABULARIES[scene.vocabulary]
        self.format = scene.format or vocabulary.format
        rng, acting, hissing, others = np.random.default_rng([scene.seed, scene.performer, 2]).spawn(4)
        self._user = User(scene, rng, acting)
        self._company = [Passer(self._user, each, COMPANY) for each in others.spawn(scene.company)]
        distance_m = self._user.distance_m

        hand_echo = (REFERENCE_RANGE_M / distance_m) ** 2
        snr_db_hz = max(LEAST_SNR_DB_HZ, rng.uniform(*vocabulary.snr_db_hz) + 20 * np.log10(hand_echo))
        electronics = Electronics.draw(rng, hand_echo, snr_db_hz, scene.harshness, vocabulary.coupling_hz)
        self._sensor = Digitiser(self.format, electronics, hissing)

        size = f", size {scene.size_m:g} m" if scene.size_m else ""
        self.description = (
            f"Simulated {scene.vocabulary}: person {scene.performer},"
            f" distance {distance_m:.2f} m{size}, seed {scene.seed}."
        )
        self._scene, self._dial_after = scene, dial_after
        self._read = 0
        self._coming: deque[Annotation] = deque()
        self._samples = SampleReader(self._play(), self.format.receivers)

    def read(self, count: int) -> tuple[Samples, list[Annotation]]:
        """The next `count` samples, and the gestures that ended in them, counted from the stream's start."""
        samples = self._samples.read(count)
        self._read += count
        ended = []
        while self._coming and self._coming[0].stop <= self._read:
            ended.append(self._coming.popleft())
        return samples, ended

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

    def _play(self) -> Iterator[Samples]:
        for act in acts(self._scene, self._user.actor, self._dial_after):
            if act.label:
                start, stop = (
                    first_sample(self._user.frame + frame + DELAY_FRAMES, self.format.sample_rate_hz)
                    for frame in act.motion.span
                )
                self._coming.append(Annotation(start, stop, act.label))
            for echo in self._user.render(act.motion):
                for other in self._company:
                    echo += other.read(len(echo))
                yield self._sensor.digitise(echo)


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


def bystander(stream_format: StreamFormat, seed: int, duration_s: float) -> Recording:
    """Someone who eats, talks or sits 0.5 to 1.2 m from the sensor, and means no gesture."""
    rng = np.random.default_rng([seed, 4])
    user = User(Scene("taps", stream_format, seed), rng, rng)
    doing = partial(someone, nearest_m=0.5, farthest_m=1.2)
    echo = Passer(user, rng, [doing]).read(round(duration_s * stream_format.sample_rate_hz))
    electronics = Electronics.draw(rng, float(echo.std()), rng.uniform(42, 62), Scene.harshness, 1.0)
    samples = Digitiser(stream_format, electronics, rng).digitise(echo)
    return Recording(
        f"bystander-{seed}", stream_format, samples, description=f"Simulated bystander, seed {seed}."
    )
