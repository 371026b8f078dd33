"""Gestures with no rest around them: the hand arrives into one, or leaves as it ends."""

import numpy as np

from radard.simulator.actor import Actor, Movement, log_uniform
from radard.simulator.motions.idle import lap
from radard.simulator.pose import FRAME_RATE_HZ, Track, ease


def arriving(actor: Actor, motion: Movement) -> Movement:
    rng, way = actor.rng, _way_out(actor)
    reach_s = rng.uniform(0.5, 1.3)
    lead = round((reach_s + rng.uniform(-0.1, 0.4)) * FRAME_RATE_HZ)
    track = Track(motion.poses[0] + way).move(-way, reach_s, skew=rng.uniform(-0.3, 0.6))
    track.add(motion.poses - motion.poses[0], lead / FRAME_RATE_HZ)
    return Movement(track.poses(), (motion.span[0] + lead, motion.span[1] + lead))


def leaving(actor: Actor, motion: Movement) -> Movement:
    rng = actor.rng
    retreat = np.outer(ease(log_uniform(rng, 0.55, 2), rng.uniform(-0.5, 0.3)), _way_out(actor))
    track = Track(motion.poses[0]).add(motion.poses - motion.poses[0], 0)
    track.add(retreat, motion.span[1] / FRAME_RATE_HZ + rng.uniform(-0.15, 0.2))
    return Movement(track.poses(), motion.span)


def _way_out(actor: Actor) -> np.ndarray:
    """To the lap, or straight back."""
    way = lap(actor) - actor.home
    if actor.chance(0.4):
        way[:] = 0
        way[:3] = -actor.toward_sensor() * actor.rng.uniform(0.12, 0.35)
    return way
