"""Gestures that nobody has named, as many as are wanted: what a user might teach."""

from collections.abc import Callable
from functools import partial

import numpy as np

from radard.simulator.actor import Actor, Movement, Performance, log_uniform
from radard.simulator.motions import shapes
from radard.simulator.motions.hand import FINGERS
from radard.simulator.motions.idle import oscillate
from radard.simulator.motions.taps import finger_waves, push
from radard.simulator.pose import REACH_M, Array, Track, change

# The change of pose for a stroke of so many metres. The idea's dice fix it; the actor's vary it.
Limb = Callable[[Actor, float], Array]


def invent(number: int) -> Performance:
    """The same number is the same gesture, whoever performs it."""
    return partial(_perform, number)


def repeats(number: int) -> bool:
    """Whether it goes to and fro many times, as a wiggle does."""
    return _idea(number)[1] in (_shaking, _flutter)


def _idea(number: int) -> tuple[np.random.Generator, Callable[[np.random.Generator, Actor], Movement]]:
    idea = np.random.default_rng([number, 3])
    return idea, (_strokes, _shaking, _flutter, _outline)[idea.choice(4, p=[0.72, 0.13, 0.04, 0.11])]


def _perform(number: int, actor: Actor) -> Movement:
    idea, kind = _idea(number)
    return kind(idea, actor)


def _limb(idea: np.random.Generator) -> tuple[Limb, float]:
    """What moves, and how far it can."""
    aim = idea.normal(0, [1, 0, 0.6]) * idea.choice([0.1, 0.5, 3.0], p=[0.45, 0.3, 0.25]) + (0, 1, 0)
    fingers = FINGERS * (idea.random(5) < idea.uniform(0.3, 1.3)) + (0, 0.5, 0, 0, 0)
    bend = change(knuckles=fingers, curls=fingers * idea.uniform(0, 1.3), pitch=idea.normal(0, 0.15))
    yaw, tilt, pitch, roll = idea.normal(0, [1, 0.6, 1, 2.5])
    turn = change(yaw=yaw, tilt=tilt, pitch=pitch, roll=roll)
    limbs: list[tuple[Limb, float]] = [
        (lambda actor, metres: change(actor.direction(aim, 0.1) * metres), 0.3),
        (push, 0.2),
        (lambda _, metres: bend * metres / np.abs(bend * REACH_M).max(), 0.13),
        (lambda _, metres: turn * metres / np.abs(turn * REACH_M).max(), 0.14),
    ]
    return limbs[idea.choice(4, p=[0.4, 0.27, 0.2, 0.13])]


def _start(idea: np.random.Generator, actor: Actor, reach: Array) -> Track:
    """Far enough back that the hand never meets the sensor."""
    pose = actor.posture(pitch=idea.uniform(0, 1.7) + actor.rng.normal(0, 0.15), curls=idea.uniform(0, 0.5))
    pose[1] -= max(0.0, reach[1] - 0.5 * float(np.linalg.norm(actor.place_m)))
    return Track(pose)


def _strokes(idea: np.random.Generator, actor: Actor) -> Movement:
    rng = actor.rng
    limb, most_m = _limb(idea)
    size_m = log_uniform(idea, 0.005, 0.03) if idea.random() < 0.1 else log_uniform(idea, 0.03, most_m)
    stroke_s = log_uniform(idea, 0.13, 0.6) * (size_m / 0.08) ** 0.2
    size_m *= actor.person.extent * np.exp(rng.normal(0, 0.15))
    stroke_s *= np.exp(rng.normal(0, 0.1)) / actor.person.pace
    sign, plan = idea.choice([-1, 1]), []
    for _ in range(1 + idea.choice(7, p=[0.15, 0.25, 0.18, 0.18, 0.1, 0.09, 0.05])):
        other, other_m = _limb(idea)
        metres = sign * size_m * np.exp(idea.normal(0, 0.3) + rng.normal(0, 0.12))
        by = limb(actor, metres) if idea.random() < 0.85 else other(actor, np.clip(metres, -other_m, other_m))
        duration_s = stroke_s * np.exp(idea.normal(0, 0.28) + rng.normal(0, 0.13))
        rest_s = idea.uniform(0.08, 0.3) * (idea.random() < 0.14) * rng.uniform(0.5, 1.2)
        overlap_s = 0.0 if rest_s else stroke_s * (idea.uniform(0, 0.2) + rng.uniform(-0.15, 0.1))
        plan.append((by, duration_s, overlap_s - rest_s, idea.uniform(-0.3, 0.3) + rng.uniform(-0.3, 0.3)))
        sign *= -1 if idea.random() < 0.88 else 1
    track = _start(idea, actor, np.cumsum([by for by, *_ in plan], axis=0).max(axis=0))
    for index, (by, duration_s, overlap_s, skew) in enumerate(plan):
        track.move(by, duration_s, skew=skew, overlap_s=overlap_s * bool(index))
    return actor.perform(track, settle=rng.uniform(0.3, 1.5))


def _shaking(idea: np.random.Generator, actor: Actor) -> Movement:
    """Nobody counts the shakes, so their number varies."""
    (limb, most_m), (other, _) = _limb(idea), _limb(idea)
    rate_hz = log_uniform(idea, 1.3, 6.5)
    swing_m = min(most_m / 2, log_uniform(idea, 0.02, 0.14) / rate_hz**0.7) * actor.person.extent
    duration_s = min(2.6, idea.uniform(3, 7) / rate_hz) * np.exp(actor.rng.normal(0, 0.2))
    by, across = limb(actor, swing_m), other(actor, swing_m) * (idea.random() < 0.4)
    offsets = oscillate(actor, by * actor.sign(), rate_hz * actor.person.pace, duration_s, across)
    return actor.perform(_start(idea, actor, np.abs(by)).add(offsets, 0), wobble=0.6, settle=0.5)


def _flutter(idea: np.random.Generator, actor: Actor) -> Movement:
    duration_s = log_uniform(idea, 0.5, 2.0) * np.exp(actor.rng.normal(0, 0.25))
    rate_hz, swing = log_uniform(idea, 1.8, 7) * actor.person.pace, log_uniform(idea, 0.1, 0.7)
    offsets = finger_waves(actor, duration_s, rate_hz, swing * actor.person.extent)
    return actor.perform(Track(actor.home).add(offsets, 0), wobble=0.5, settle=0.5)


def _outline(idea: np.random.Generator, actor: Actor) -> Movement:
    """Drawn flat, as the shapes are, with corners or round."""
    count = idea.integers(2, 6)
    steps = idea.uniform(0.5, 1, count) * np.exp(1j * np.cumsum(idea.uniform(1, 2 * np.pi - 1, count)))
    outline = np.r_[0, np.cumsum(steps * (1 + actor.rng.normal(0, 0.08, (count, 2)) @ (1, 1j)))]
    if smooth := idea.random() < 0.35:
        angles = idea.uniform(0, 7) + idea.choice([-1, 1]) * idea.uniform(3, 13) * np.linspace(0, 1, 200)
        outline = np.exp(1j * (angles + actor.rng.normal(0, 0.2)))
    return shapes.draw(actor, outline, smooth=smooth)
