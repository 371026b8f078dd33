"""Gestures that nobody has named, as many as are wanted: what a user might teach."""

from collections.abc import Callable
from functools import partial

import numpy as np

from radard.simulator.actor import Actor, Movement, Performance, log_uniform
from radard.simulator.motions import shapes
from radard.simulator.motions.hand import FINGERS
from radard.simulator.motions.idle import oscillate
from radard.simulator.motions.taps import finger_waves, push
from radard.simulator.pose import ANGLES, LEAN, REACH_M, Array, Track, change

# The change of pose for a stroke of so many metres. The idea's dice fix it; the actor's vary it.
Limb = Callable[[Actor, float], Array]
# Consecutive numbers make a family of so many gestures, which differ in a few details, as digits do.
SIBLINGS = 4
Dice = np.random.Generator


def invent(number: int) -> Performance:
    """The same number is the same gesture, whoever performs it."""
    return partial(_perform, number)


def repeats(number: int) -> bool:
    """Whether it goes to and fro many times, as a wiggle does."""
    return _idea(number)[2] in (_shaking, _flutter)


def _idea(number: int) -> tuple[Dice, Dice, Callable[[Dice, Dice, Actor], Movement]]:
    """The family's dice, the sibling's own, and the kind of gesture."""
    idea, twist = np.random.default_rng([number // SIBLINGS, 3]), np.random.default_rng([number, 5])
    kind = (_strokes, _flowing, _outline)[idea.choice(3, p=[0.55, 0.35, 0.1])]
    if kind is _strokes and number % SIBLINGS == 0 and twist.random() < 0.7:
        kind = _shaking if twist.random() < 0.7 else _flutter
    return idea, twist, kind


def _perform(number: int, actor: Actor) -> Movement:
    idea, twist, kind = _idea(number)
    return kind(idea, twist, actor)


def _limb(idea: Dice) -> tuple[Limb, float]:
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


def _start(idea: Dice, actor: Actor, reach: Array) -> Track:
    """Far enough back that the hand never meets the sensor."""
    pose = actor.posture(pitch=idea.uniform(0, 1.7) + actor.rng.normal(0, 0.15), curls=idea.uniform(0, 0.5))
    pose[1] -= max(0.0, reach[1] - 0.5 * float(np.linalg.norm(actor.place_m)))
    return Track(pose)


def _strokes(idea: Dice, twist: Dice, actor: Actor) -> Movement:
    """Siblings share most of their strokes but not their number, so one may begin another."""
    rng = actor.rng
    limb, most_m = _limb(idea)
    size_m = log_uniform(idea, 0.006, 0.03) if idea.random() < 0.15 else log_uniform(idea, 0.03, most_m)
    stroke_s = log_uniform(idea, 0.13, 0.6) * (size_m / 0.08) ** 0.2
    size_m *= actor.person.extent * np.exp(rng.normal(0, 0.15))
    stroke_s *= np.exp(rng.normal(0, 0.1)) / actor.person.pace
    sign, plan = twist.choice([-1, 1]), []
    for _ in range(1 + twist.choice(7, p=[0.12, 0.28, 0.18, 0.2, 0.09, 0.09, 0.04])):
        shared = idea.spawn(1)[0]
        dice = twist.spawn(1)[0] if twist.random() < 0.35 else shared
        other, other_m = _limb(dice)
        metres = sign * size_m * np.exp(dice.normal(0, 0.35) + rng.normal(0, 0.12))
        by = limb(actor, metres) if dice.random() < 0.8 else other(actor, np.clip(metres, -other_m, other_m))
        duration_s = stroke_s * np.exp(dice.normal(0, 0.3) + rng.normal(0, 0.13))
        rest_s = log_uniform(dice, 0.08, 0.8) * (dice.random() < 0.15) * rng.uniform(0.6, 1.3)
        overlap_s = 0.0 if rest_s else stroke_s * (dice.uniform(0, 0.2) + rng.uniform(-0.15, 0.1))
        plan.append((by, duration_s, overlap_s - rest_s, dice.uniform(-0.3, 0.3) + rng.uniform(-0.3, 0.3)))
        sign *= -1 if dice.random() < 0.88 else 1
    track = _start(idea, actor, np.cumsum([by for by, *_ in plan], axis=0).max(axis=0))
    for index, (by, duration_s, overlap_s, skew) in enumerate(plan):
        track.move(by, duration_s, skew=skew, overlap_s=overlap_s * bool(index))
    return actor.perform(track, settle=rng.uniform(0.3, 1.5))


def _flowing(idea: Dice, twist: Dice, actor: Actor) -> Movement:
    """Writing in the air with the whole arm: through some points without a stop, and mostly back again."""
    rng, size_m = actor.rng, log_uniform(idea, 0.1, 0.45) * actor.person.extent
    # The page faces the sensor, lies flat, or is in between.
    slant, bearing = idea.uniform(0.1, np.pi / 2), idea.normal(0, 0.4)
    axes = np.array([[np.cos(bearing), np.sin(bearing), 0], [0, np.sin(slant), np.cos(slant)], [0, 0.25, 0]])
    # The hand turns and the body leans as the arm moves.
    follows = np.column_stack([idea.normal(0, 0.8, (3, 4)), idea.uniform(0, 0.25) * axes[:, 1]])
    stroke_s = log_uniform(idea, 0.3, 0.65) * np.exp(rng.normal(0, 0.08)) / actor.person.pace
    points, returns = idea.uniform(-0.5, 0.5, (9, 3)), idea.random() < 0.8
    own = twist.random(len(points)) < 0.45
    own[0] = False
    points[own] = twist.uniform(-0.5, 0.5, (own.sum(), 3))
    points = points[: twist.integers(3, len(points))]
    points = np.vstack([points, points[:1]]) if returns else points
    points = (points + rng.normal(0, 0.035, points.shape)) * size_m * np.exp(rng.normal(0, 0.1))
    ways = np.diff(points, axis=0)
    track = _start(idea, actor, change(((points - points[0]) @ axes).max(axis=0)))
    for index, way in enumerate(ways):
        by = change(way @ axes)
        by[ANGLES], by[LEAN] = way @ follows[:, :4], way @ follows[:, 4]
        share = (0.15 + float(np.linalg.norm(way)) / size_m) ** 0.5
        duration_s = stroke_s * share * np.exp(twist.normal(0, 0.18) + rng.normal(0, 0.1))
        lull_s = twist.uniform(0.1, 0.6) * (twist.random() < 0.12) * rng.uniform(0.5, 1.3)
        overlap_s = -lull_s or stroke_s * (twist.uniform(0.05, 0.4) + rng.normal(0, 0.05))
        track.move(by, duration_s, skew=rng.uniform(-0.3, 0.3), overlap_s=overlap_s * bool(index))
    return actor.perform(track, settle=rng.uniform(0, 0.8))


def _shaking(_: Dice, idea: Dice, actor: Actor) -> Movement:
    """Nobody counts the shakes, so their number varies."""
    (limb, most_m), other = _limb(idea), _limb(idea)[0]
    rate_hz = log_uniform(idea, 1.3, 6.5)
    swing_m = min(most_m / 2, log_uniform(idea, 0.02, 0.14) / rate_hz**0.7) * actor.person.extent
    duration_s = min(2.6, idea.uniform(3, 7) / rate_hz) * np.exp(actor.rng.normal(0, 0.2))
    by, across = limb(actor, swing_m), other(actor, swing_m) * (idea.random() < 0.4)
    offsets = oscillate(actor, by * actor.sign(), rate_hz * actor.person.pace, duration_s, across)
    return actor.perform(_start(idea, actor, np.abs(by)).add(offsets, 0), wobble=0.6, settle=0.5)


def _flutter(_: Dice, idea: Dice, actor: Actor) -> Movement:
    duration_s = log_uniform(idea, 0.5, 2.0) * np.exp(actor.rng.normal(0, 0.25))
    rate_hz, swing = log_uniform(idea, 1.8, 7) * actor.person.pace, log_uniform(idea, 0.1, 0.7)
    offsets = finger_waves(actor, duration_s, rate_hz, swing * actor.person.extent)
    return actor.perform(Track(actor.home).add(offsets, 0), wobble=0.5, settle=0.5)


def _outline(_: Dice, idea: Dice, actor: Actor) -> Movement:
    """Drawn flat, as the shapes are, with corners or round."""
    count = idea.integers(2, 6)
    steps = idea.uniform(0.5, 1, count) * np.exp(1j * np.cumsum(idea.uniform(1, 2 * np.pi - 1, count)))
    outline = np.r_[0, np.cumsum(steps * (1 + actor.rng.normal(0, 0.08, (count, 2)) @ (1, 1j)))]
    if smooth := idea.random() < 0.35:
        angles = idea.uniform(0, 7) + idea.choice([-1, 1]) * idea.uniform(3, 13) * np.linspace(0, 1, 200)
        outline = np.exp(1j * (angles + actor.rng.normal(0, 0.2)))
    return shapes.draw(actor, outline, smooth=smooth)
