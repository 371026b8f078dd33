"""The order of a scene's acts, and the rests and slow moves that join them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from radard.simulator.actor import Actor, Motion
from radard.simulator.pose import REACH_M, Array, Track
from radard.simulator.scene import Scene
from radard.simulator.vocabularies import CHORES, VOCABULARIES

# A pipeline learns the noise floor from the start of a stream.
LEAD_IN_S = 1.5
# The mean speed at which the hand goes to its next start.
UNHURRIED_MPS = (0.06, 0.2)
# A change of place that is too small to show.
NUDGE_M = 0.03


@dataclass(frozen=True)
class Act:
    """`label` is None for everything that is no gesture."""

    motion: Motion
    label: str | None = None


def acts(scene: Scene, actor: Actor) -> Iterator[Act]:
    """Endless. The same scene gives the same acts at any carrier and sample rate."""
    rng, vocabulary = actor.rng, VOCABULARIES[scene.vocabulary]
    distractions = CHORES if scene.chores else vocabulary.distractions
    names = _rounds(scene, rng)
    first = True
    while True:
        if actor.chance(scene.distractions):
            act = Act(distractions[rng.integers(len(distractions))](actor))
        else:
            name = next(names)
            variant = vocabulary.variants[name]
            act = Act(variant.perform(actor), name if scene.variant_labels else variant.label)
        start = act.motion.poses[0]
        link = Track(start).wait(LEAD_IN_S) if first else _link(actor, start, scene.rest_s)
        poses = link.poses()
        yield Act(Motion(poses, (0, len(poses))))
        yield act
        actor.pose, first = act.motion.poses[-1], False


def _rounds(scene: Scene, rng: np.random.Generator) -> Iterator[str]:
    variants = VOCABULARIES[scene.vocabulary].variants
    choices = [
        [name for name, variant in variants.items() if wanted in (name, variant.label)]
        for wanted in scene.gestures or variants
    ]
    while True:
        for index in rng.permutation(len(choices)):
            yield choices[index][rng.integers(len(choices[index]))]


def _link(actor: Actor, start: Array, rest_s: tuple[float, float]) -> Track:
    rng, track = actor.rng, Track(actor.pose)
    way = start - actor.pose
    travel_m = float(np.linalg.norm(way * REACH_M))
    if travel_m < NUDGE_M:
        return track.move(way, rng.uniform(*rest_s) + 0.3)
    duration_s = float(np.clip(travel_m / rng.uniform(*UNHURRIED_MPS), rng.uniform(0.9, 1.4), 3.5))
    track.wait(0.5 * rng.uniform(*rest_s)).move(way, duration_s, skew=rng.uniform(-0.3, 0.3))
    return track.wait(0.75 * rng.uniform(*rest_s))
