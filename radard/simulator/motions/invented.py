"""Gestures that nobody has named, as many as are wanted: what a user might teach."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from radard.simulator.actor import Actor, Movement, Performance, log_uniform
from radard.simulator.motions import shapes
from radard.simulator.motions.hand import FINGERS
from radard.simulator.motions.idle import oscillate
from radard.simulator.motions.taps import finger_waves, push
from radard.simulator.pose import ANGLES, LEAN, REACH_M, Array, Track, change

# The change of pose for a stroke of so many metres. The design fixes it, and the actor varies it.
Limb = Callable[[Actor, float], Array]
# Consecutive numbers make a family of so many gestures, which differ in a few details, as digits do.
SIBLINGS = 4


def invent(number: int) -> Performance:
    """The same number is the same gesture, whoever performs it."""
    return partial(_perform, number)


def repeats(number: int) -> bool:
    """Whether it goes to and fro many times, as a wiggle does."""
    return _design(number)[2] in (_shaking, _flutter)


def _design(number: int) -> tuple[Generator, Generator, Callable[[Generator, Generator, Actor], Movement]]:
    """The generators of the family's design and of the sibling's own details, and the kind of gesture."""
    design, details = np.random.default_rng([number // SIBLINGS, 3]), np.random.default_rng([number, 5])
    kind = (_strokes, _flowing, _outline)[design.choice(3, p=[0.55, 0.35, 0.1])]
    if kind is _strokes and number % SIBLINGS == 0 and details.random() < 0.7:
        kind = _shaking if details.random() < 0.7 else _flutter
    return design, details, kind


def _perform(number: int, actor: Actor) -> Movement:
    design, details, kind = _design(number)
    return kind(design, details, actor)


def _limb(design: Generator) -> tuple[Limb, float]:
    """What moves, and how far it can."""
    aim = design.normal(0, [1, 0, 0.6]) * design.choice([0.1, 0.5, 3.0], p=[0.45, 0.3, 0.25]) + (0, 1, 0)
    fingers = FINGERS * (design.random(5) < design.uniform(0.3, 1.3)) + (0, 0.5, 0, 0, 0)
    bend = change(knuckles=fingers, curls=fingers * design.uniform(0, 1.3), pitch=design.normal(0, 0.15))
    yaw, tilt, pitch, roll = design.normal(0, [1, 0.6, 1, 2.5])
    turn = change(yaw=yaw, tilt=tilt, pitch=pitch, roll=roll)
    limbs: list[tuple[Limb, float]] = [
        (lambda actor, metres: change(actor.direction(aim, 0.1) * metres), 0.3),
        (push, 0.2),
        (lambda _, metres: bend * metres / np.abs(bend * REACH_M).max(), 0.13),
        (lambda _, metres: turn * metres / np.abs(turn * REACH_M).max(), 0.14),
    ]
    return limbs[design.choice(4, p=[0.4, 0.27, 0.2, 0.13])]


def _start(design: Generator, actor: Actor, reach: Array) -> Track:
    """Far enough back that the hand never meets the sensor."""
    pose = actor.posture(
        pitch=design.uniform(0, 1.7) + actor.rng.normal(0, 0.15), curls=design.uniform(0, 0.5)
    )
    pose[1] -= max(0.0, reach[1] - 0.5 * float(np.linalg.norm(actor.place_m)))
    return Track(pose)


def _strokes(design: Generator, details: Generator, actor: Actor) -> Movement:
    """Siblings share most of their strokes but not their number, so one may begin another."""
    rng = actor.rng
    limb, most_m = _limb(design)
    size_m = log_uniform(design, 0.006, 0.03) if design.random() < 0.15 else log_uniform(design, 0.03, most_m)
    stroke_s = log_uniform(design, 0.13, 0.6) * (size_m / 0.08) ** 0.2
    size_m *= actor.person.extent * np.exp(rng.normal(0, 0.15))
    stroke_s *= np.exp(rng.normal(0, 0.1)) / actor.person.pace
    sign, plan = details.choice([-1, 1]), []
    for _ in range(1 + details.choice(7, p=[0.12, 0.28, 0.18, 0.2, 0.09, 0.09, 0.04])):
        shared = design.spawn(1)[0]
        stroke_rng = details.spawn(1)[0] if details.random() < 0.35 else shared
        other, other_m = _limb(stroke_rng)
        metres = sign * size_m * np.exp(stroke_rng.normal(0, 0.35) + rng.normal(0, 0.12))
        by = (
            limb(actor, metres)
            if stroke_rng.random() < 0.8
            else other(actor, np.clip(metres, -other_m, other_m))
        )
        duration_s = stroke_s * np.exp(stroke_rng.normal(0, 0.3) + rng.normal(0, 0.13))
        rest_s = log_uniform(stroke_rng, 0.08, 0.8) * (stroke_rng.random() < 0.15) * rng.uniform(0.6, 1.3)
        overlap_s = 0.0 if rest_s else stroke_s * (stroke_rng.uniform(0, 0.2) + rng.uniform(-0.15, 0.1))
        plan.append(
            (by, duration_s, overlap_s - rest_s, stroke_rng.uniform(-0.3, 0.3) + rng.uniform(-0.3, 0.3))
        )
        sign *= -1 if stroke_rng.random() < 0.88 else 1
    track = _start(design, actor, np.cumsum([by for by, *_ in plan], axis=0).max(axis=0))
    for index, (by, duration_s, overlap_s, skew) in enumerate(plan):
        track.move(by, duration_s, skew=skew, overlap_s=overlap_s * bool(index))
    return actor.perform(track, settle=rng.uniform(0.3, 1.5))


def _flowing(design: Generator, details: Generator, actor: Actor) -> Movement:
    """Writing in the air with the whole arm: through some points without a stop, and mostly back again."""
    rng, size_m = actor.rng, log_uniform(design, 0.1, 0.45) * actor.person.extent
    # The page faces the sensor, lies flat, or is in between.
    slant, bearing = design.uniform(0.1, np.pi / 2), design.normal(0, 0.4)
    axes = np.array([[np.cos(bearing), np.sin(bearing), 0], [0, np.sin(slant), np.cos(slant)], [0, 0.25, 0]])
    # The hand turns and the body leans as the arm moves.
    follows = np.column_stack([design.normal(0, 0.8, (3, 4)), design.uniform(0, 0.25) * axes[:, 1]])
    stroke_s = log_uniform(design, 0.3, 0.65) * np.exp(rng.normal(0, 0.08)) / actor.person.pace
    points, returns = design.uniform(-0.5, 0.5, (9, 3)), design.random() < 0.8
    own = details.random(len(points)) < 0.45
    own[0] = False
    points[own] = details.uniform(-0.5, 0.5, (own.sum(), 3))
    points = points[: details.integers(3, len(points))]
    points = np.vstack([points, points[:1]]) if returns else points
    points = (points + rng.normal(0, 0.035, points.shape)) * size_m * np.exp(rng.normal(0, 0.1))
    ways = np.diff(points, axis=0)
    track = _start(design, actor, change(((points - points[0]) @ axes).max(axis=0)))
    for index, way in enumerate(ways):
        by = change(way @ axes)
        by[ANGLES], by[LEAN] = way @ follows[:, :4], way @ follows[:, 4]
        share = (0.15 + float(np.linalg.norm(way)) / size_m) ** 0.5
        duration_s = stroke_s * share * np.exp(details.normal(0, 0.18) + rng.normal(0, 0.1))
        lull_s = details.uniform(0.1, 0.6) * (details.random() < 0.12) * rng.uniform(0.5, 1.3)
        overlap_s = -lull_s or stroke_s * (details.uniform(0.05, 0.4) + rng.normal(0, 0.05))
        track.move(by, duration_s, skew=rng.uniform(-0.3, 0.3), overlap_s=overlap_s * bool(index))
    return actor.perform(track, settle=rng.uniform(0, 0.8))


def _shaking(_: Generator, design: Generator, actor: Actor) -> Movement:
    """Nobody counts the shakes, so their number varies."""
    (limb, most_m), other = _limb(design), _limb(design)[0]
    rate_hz = log_uniform(design, 1.3, 6.5)
    swing_m = min(most_m / 2, log_uniform(design, 0.02, 0.14) / rate_hz**0.7) * actor.person.extent
    duration_s = min(2.6, design.uniform(3, 7) / rate_hz) * np.exp(actor.rng.normal(0, 0.2))
    by, across = limb(actor, swing_m), other(actor, swing_m) * (design.random() < 0.4)
    offsets = oscillate(actor, by * actor.sign(), rate_hz * actor.person.pace, duration_s, across)
    return actor.perform(_start(design, actor, np.abs(by)).add(offsets, 0), wobble=0.6, settle=0.5)


def _flutter(_: Generator, design: Generator, actor: Actor) -> Movement:
    duration_s = log_uniform(design, 0.5, 2.0) * np.exp(actor.rng.normal(0, 0.25))
    rate_hz, swing = log_uniform(design, 1.8, 7) * actor.person.pace, log_uniform(design, 0.1, 0.7)
    offsets = finger_waves(actor, duration_s, rate_hz, swing * actor.person.extent)
    return actor.perform(Track(actor.home).add(offsets, 0), wobble=0.5, settle=0.5)


def _outline(_: Generator, design: Generator, actor: Actor) -> Movement:
    """Drawn flat, as the shapes are, with corners or round."""
    count = design.integers(2, 6)
    steps = design.uniform(0.5, 1, count) * np.exp(1j * np.cumsum(design.uniform(1, 2 * np.pi - 1, count)))
    outline = np.r_[0, np.cumsum(steps * (1 + actor.rng.normal(0, 0.08, (count, 2)) @ (1, 1j)))]
    if smooth := design.random() < 0.35:
        angles = design.uniform(0, 7) + design.choice([-1, 1]) * design.uniform(3, 13) * np.linspace(
            0, 1, 200
        )
        outline = np.exp(1j * (angles + actor.rng.normal(0, 0.2)))
    return shapes.draw(actor, outline, smooth=smooth)
