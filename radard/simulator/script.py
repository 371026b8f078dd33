"""The order of a scene's acts, and the rests and slow moves that join them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from radard.simulator.actor import Actor, Movement
from radard.simulator.pose import REACH_M, Array, Track, change, frames, speed_mps
from radard.simulator.scene import Scene
from radard.simulator.vocabularies import CHORES, VOCABULARIES

# A pipeline learns the noise floor from the start of a stream.
LEAD_IN_S = 1.5
# The mean speed at which the hand goes to its next start.
UNHURRIED_MPS = (0.06, 0.2)
# A change of place that is too small to show.
NUDGE_M = 0.03
DIAL_TRAVEL_M = (0.06, 0.12)
DIAL_MPS = 0.06
WAIT_BEFORE_DIAL_S = 0.1
# Long enough for the dial to end.
WAIT_AFTER_DIAL_S = 2.5


@dataclass(frozen=True)
class Act:
    """`label` is None for everything that is no gesture."""

    motion: Movement
    label: str | None = None


def acts(scene: Scene, actor: Actor, dial_after: str | None = None) -> Iterator[Act]:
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
            motion = hesitant(paced(variant.perform(actor), scene.pace), scene.hesitation_s)
            act = Act(motion, name if scene.variant_labels else variant.label)
        start = act.motion.poses[0]
        poses = (Track(start).wait(LEAD_IN_S) if first else link(actor, start, scene.rest_s)).poses()
        yield Act(Movement(poses, (0, len(poses))))
        yield act
        actor.pose, first = act.motion.poses[-1], False
        if dial_after and act.label == dial_after:
            poses = dial(actor).poses()
            yield Act(Movement(poses, (0, len(poses))))
            actor.pose = poses[-1]


def dial(actor: Actor) -> Track:
    """Away from the sensor, where there is always room, and half of the way back."""
    travel_m = actor.rng.uniform(*DIAL_TRAVEL_M)
    stroke, duration_s = change(travel_m * actor.toward_sensor(0.0)), travel_m / DIAL_MPS
    track = Track(actor.pose).wait(WAIT_BEFORE_DIAL_S).move(-stroke, duration_s)
    return track.move(stroke / 2, duration_s / 2).wait(WAIT_AFTER_DIAL_S)


def paced(motion: Movement, pace: float) -> Movement:
    start, stop = (round(frame / pace) for frame in motion.span)
    return Movement(_at(motion.poses, np.arange(0, len(motion.poses) - 0.5, pace)), (start, stop))


def hesitant(motion: Movement, stop_s: float) -> Movement:
    """With a stop where the hand is slowest, about the middle."""
    if not stop_s:
        return motion
    start, stop = motion.span
    margin = (stop - start) // 4
    turn = start + margin + int(speed_mps(motion.poses)[start + margin : stop - margin].argmin())
    # The hand's own clock runs down and up again, so that it stops smoothly.
    rates = np.r_[np.ones(turn), np.zeros(frames(stop_s)), np.ones(len(motion.poses) - turn)]
    moments = np.cumsum(np.convolve(np.pad(rates, 5, "edge"), np.full(11, 1 / 11), "valid")) - 1
    return Movement(_at(motion.poses, moments), (start, stop + frames(stop_s)))


def _at(poses: Array, moments: Array) -> Array:
    return np.column_stack([np.interp(moments, np.arange(len(poses)), channel) for channel in poses.T])


def _rounds(scene: Scene, rng: np.random.Generator) -> Iterator[str]:
    variants = VOCABULARIES[scene.vocabulary].variants
    choices = [
        [name for name, variant in variants.items() if wanted in (name, variant.label)]
        for wanted in scene.gestures or variants
    ]
    while True:
        for index in rng.permutation(len(choices)):
            yield choices[index][rng.integers(len(choices[index]))]


def link(actor: Actor, start: Array, rest_s: tuple[float, float]) -> Track:
    rng, track = actor.rng, Track(actor.pose)
    way = start - actor.pose
    travel_m = float(np.linalg.norm(way * REACH_M))
    if travel_m < NUDGE_M:
        return track.move(way, rng.uniform(*rest_s) + 0.3)
    duration_s = float(np.clip(travel_m / rng.uniform(*UNHURRIED_MPS), rng.uniform(0.9, 1.4), 3.5))
    track.wait(0.5 * rng.uniform(*rest_s)).move(way, duration_s, skew=rng.uniform(-0.3, 0.3))
    return track.wait(0.75 * rng.uniform(*rest_s))
