"""Shapes drawn flat in front of the antennas, with their top toward them: the CNN paper's four, and others.

An outline is a row of complex points, x + iy, in any unit.
"""

import numpy as np
from numpy.typing import NDArray

from radard.simulator.actor import Actor, Movement, log_uniform
from radard.simulator.pose import (
    CHANNELS,
    FRAME_RATE_HZ,
    WRIST,
    YAW,
    Array,
    Track,
    X,
    Y,
    Z,
    cruise,
    ease,
    frames,
)

Outline = NDArray[np.complex128]

SIZES_M = (0.1, 0.55)
DURATIONS_S = (0.8, 4.0)
FASTEST_MEAN_MPS = 2.3
SLOWEST_MEAN_MPS = 0.12


def _pen(actor: Actor, corners: Outline, duration_s: float, bend: float) -> Outline:
    """Straight strokes from corner to corner, a little bowed, with corners from a pause to a curve."""
    rng = actor.rng
    sides = np.diff(corners)
    shares = np.abs(sides) ** rng.uniform(0.2, 0.8) * np.exp(rng.normal(0, 0.17, len(sides)))
    overlaps = np.minimum(0.38, actor.habit("corner overlap", -0.12, 0.3) + rng.normal(0, 0.06, len(sides)))
    starts = np.r_[0, np.cumsum(shares * (1 - overlaps))[:-1]]
    scale_s = duration_s / (starts + shares).max()
    path = np.full(frames(duration_s) + 2, corners[0])
    steadiness = actor.habit("steady strokes", 0, 1)
    for side, start, share in zip(sides, starts, shares, strict=True):
        progress = ease(share * scale_s, rng.uniform(-0.5, 0.4))
        progress += steadiness * (cruise(share * scale_s, *rng.uniform(0.1, 0.5, 2)) - progress)
        bow = rng.normal(bend, 0.02 + 0.05 * actor.person.sloppiness)
        first = frames(start * scale_s) - 2
        path[first : first + len(progress)] += side * (progress + 4j * bow * progress * (1 - progress))
        path[first + len(progress) :] += side
    return path


def _trace(actor: Actor, curve: Outline, duration_s: float) -> Outline:
    """A smooth curve, at a speed that swells and ebbs."""
    progress = cruise(duration_s, *actor.rng.uniform(0.04, 0.45, 2))
    surges = np.exp(
        actor.rng.uniform(0.05, 0.3) * actor.wander(len(progress), 0.7 / duration_s, 4 / duration_s, 1)
    )
    progress = np.cumsum(np.gradient(progress) * surges[:, 0])
    return np.asarray(np.interp(progress / progress[-1], np.linspace(0, 1, len(curve)), curve))


def _flourish(actor: Actor, path: Outline) -> Outline:
    """A hand may creep or hook into a shape, and out of it."""
    rng, size_m = actor.rng, max(np.ptp(path.real), np.ptp(path.imag))
    for _ in ("start", "end"):
        if actor.chance(0.25):
            duration_s = len(path) / FRAME_RATE_HZ * log_uniform(rng, 0.12, 0.6)
            lead = (
                (1 - ease(duration_s)) * size_m * rng.uniform(0.02, 0.13) * np.exp(2j * np.pi * rng.random())
            )
            path = np.pad(path, (int(len(lead) * rng.uniform(0.4, 0.9)), 0), "edge")
            path[: len(lead)] += lead
        path = path[::-1]
    return path


def draw(
    actor: Actor, outline: Outline, *, smooth: bool = False, bend: float = 0.0, tilt: float = 0.12
) -> Movement:
    """Draw an outline at the actor's size, with its nearest point at the actor's place.

    Straight strokes bow to their left by `bend`, as a share of their length.
    """
    rng = actor.rng
    outline = outline * np.exp(1j * rng.normal(0, tilt))
    outline = outline + rng.normal(0, 0.08) * outline.imag
    size_m = actor.size_m or actor.ratio_habit("shape size", *SIZES_M)
    outline *= size_m * rng.uniform(0.92, 1.08) / max(np.ptp(outline.real), np.ptp(outline.imag))
    length_m = float(np.abs(np.diff(outline)).sum())
    # People draw in about a second, as in the paper, or take their time, the more so over a long outline.
    leisure = max(0.0, actor.habit("shape leisure", -0.6, 1))
    slowest_s = DURATIONS_S[1] * min(1.6, (length_m / size_m / 3.6) ** 0.8)
    quickest_s = rng.uniform(DURATIONS_S[0], 1.25)
    duration_s = min(quickest_s * (slowest_s / quickest_s) ** leisure, length_m / SLOWEST_MEAN_MPS)
    duration_s = max(duration_s, length_m / FASTEST_MEAN_MPS, 0.5)
    path = _flourish(
        actor, _trace(actor, outline, duration_s) if smooth else _pen(actor, outline, duration_s, bend)
    )
    path -= (path.real.min() + path.real.max()) / 2 + 1j * path.imag.max()
    offsets = np.zeros((len(path), CHANNELS))
    offsets[:, X], offsets[:, Y] = path.real, path.imag
    offsets[:, Z] = rng.normal(0, 0.15) * path.real + rng.normal(0, 0.15) * path.imag
    offsets[:, YAW] = -path.real * actor.habit("turn with the arm", 0, 1)
    start: Array = actor.home + offsets[0]
    start[WRIST] += rng.normal(0, [0.02, 0.007, 0.01])
    return actor.perform(Track(start).add(offsets - offsets[0], 0), wobble=0.8, settle=rng.uniform(0, 0.6))


def _scatter(actor: Actor, corners: list[complex], spread: float = 1.0) -> Outline:
    errors = actor.rng.normal(0, spread * (0.025 + 0.05 * actor.person.sloppiness), (2, len(corners)))
    return np.asarray(np.array(corners) + errors[0] + 1j * errors[1])


def _mirror(outline: Outline, mirrored: bool) -> Outline:
    return -outline.conj() if mirrored else outline


def _arc(first: float, turns: float) -> Outline:
    return np.asarray(np.exp(1j * (first + 2 * np.pi * turns * np.linspace(0, 1, 200))))


def _stretch(outline: Outline, aspect: float) -> Outline:
    return outline.real * aspect + 1j * outline.imag


def circle(actor: Actor) -> Movement:
    rng = actor.rng
    first = rng.normal(np.pi / 2, 0.5) if actor.chance(0.5) else rng.uniform(0, 2 * np.pi)
    outline = _arc(first, actor.habit("circle closure", 0.9, 1.22))
    share = np.linspace(0, 1, len(outline))
    outline *= (
        1
        + rng.normal(0, 0.08) * share
        + rng.uniform(0.01, 0.07) * actor.wander(len(share), 1.0, 3.0, 1)[:, 0]
    )
    if actor.chance(0.25):
        # The hand starts inside the circle, and hooks out to it.
        outline *= 1 - rng.uniform(0, 0.5) * np.exp(-share / 0.07)
    outline = _stretch(outline, actor.ratio_habit("circle aspect", 0.72, 1.35))
    return draw(actor, _mirror(outline, actor.chance(0.5)), smooth=True, tilt=0.3)


def square(actor: Actor) -> Movement:
    first = 0 if actor.chance(0.45) else actor.rng.integers(4)
    corners = _scatter(actor, [(-0.5 + 0.5j) * 1j ** int(first + turn) for turn in range(5)])
    corners[-1] += (corners[-1] - corners[-2]) * actor.rng.uniform(-0.2, 0.12)
    corners = _stretch(corners, actor.ratio_habit("square aspect", 0.75, 1.9))
    return draw(actor, _mirror(corners, actor.chance(0.5)), tilt=0.08)


def tick(actor: Actor) -> Movement:
    """A short stroke away from the antennas and a long one back toward them; some people make a V."""
    rng = actor.rng
    bend = max(actor.habit("tick bend", -0.2, 0.24), rng.uniform(-0.05, 0.02))
    short = actor.ratio_habit("tick short stroke", 0.33, 0.95) * np.exp(1j * rng.uniform(1.8, 2.5 + bend))
    corners = np.array([short, 0, np.exp(1j * rng.uniform(0.75, 1.35))])
    mirrored = actor.chance(0.6 if actor.person.side < 0 else 0.1)
    return draw(actor, _mirror(corners, mirrored), bend=-bend if mirrored else bend, tilt=0.08)


def cross(actor: Actor) -> Movement:
    """One diagonal, along a side to the next corner, then the other diagonal."""
    corners = _scatter(actor, [-0.5 + 0.5j, 0.5 - 0.5j, 0.5 + 0.5j, -0.5 - 0.5j], 1.5)
    corners *= 1j ** int(actor.rng.choice(4, p=[0.42, 0.12, 0.34, 0.12]))
    corners = _stretch(corners, actor.ratio_habit("cross aspect", 0.6, 1.35))
    return draw(actor, _mirror(corners, actor.chance(0.5)))


def other_shape(actor: Actor) -> Movement:
    """An outline that is none of the four."""
    rng = actor.rng
    any_way = np.exp(2j * np.pi * rng.random())
    quarter_turn = 1j ** int(rng.integers(4))
    smooth = False
    match rng.integers(14):
        case 0:  # a line
            outline = np.array([0, any_way if actor.chance(0.5) else quarter_turn])
        case 1:  # an arc; one that opens toward the antennas would be a round tick
            outline, smooth = _arc(0, rng.uniform(0.25, 0.6)) * rng.choice([1, 1, 1j, -1j]), True
        case 2:  # a zigzag, with too many strokes for a cross
            step = rng.uniform(0.25, 0.9)
            points = [step * turn + 1j * (turn % 2) for turn in range(rng.integers(5, 9))]
            outline = _scatter(actor, points, 2) * rng.choice([1, -1, 1, -1, 1j, -1j])
        case 3:  # a star
            outline = _scatter(actor, list(np.exp(0.8j * np.pi * np.arange(6))), 1.5) * any_way
        case 4:  # a triangle
            outline = _scatter(actor, list(np.exp(2j * np.pi / 3 * np.arange(4)))) * 1j * quarter_turn
        case 5:  # a caret, or an arrowhead
            outline = _scatter(actor, [0, rng.uniform(0.3, 0.8) + 1j, rng.uniform(0.9, 1.5)])
            outline *= rng.choice([1, 1, 1j, -1j])
        case 6:  # a square bracket
            width = rng.uniform(0.25, 0.7)
            outline = _scatter(actor, [width + 1j, 1j, 0, width], 0.6) * rng.choice([1, -1, 1j])
        case 7:  # a curly brace
            points = [0.25 + 1j, 0.1 + 0.9j, 0.12 + 0.6j, 0.5j, 0.12 + 0.4j, 0.1 + 0.1j, 0.25]
            outline = _scatter(actor, points, 0.5) * rng.choice([1, -1])
        case 8:  # a spiral
            outline, smooth = (
                _arc(0, rng.uniform(2, 3.5)) * np.linspace(1, rng.uniform(0.2, 1), 200) * any_way,
                True,
            )
        case 9:  # a wavy line
            share = np.linspace(0, 1, 200)
            wave = log_uniform(rng, 0.05, 0.3) * np.sin(2 * np.pi * rng.uniform(1.8, 4) * share)
            outline, smooth = (share + 1j * wave) * any_way, True
        case 10:  # a stroke with a little backswing
            outline = _scatter(actor, [rng.uniform(0, 0.13), 0, 1], 0.5) * any_way
        case 11:  # a line with a loop in it
            share = np.linspace(-1, 1, 200)
            loop = rng.uniform(0.15, 0.5) * np.exp(1j * np.pi * np.tanh(rng.uniform(2, 4) * share))
            outline, smooth = (share - 1j * loop * rng.uniform(0.6, 1.2)) * quarter_turn, True
        case 12:  # an aimless curve
            across, along = actor.wander(200, 0.3, rng.uniform(1, 3), 2).T
            outline, smooth = across + 1j * along, True
        case _:  # a scribble
            steps = rng.uniform(0.3, 1, 8) * np.exp(2j * np.pi * rng.random(8))
            outline = np.cumsum(steps[: rng.integers(6, 9)])
    return draw(actor, _mirror(outline.astype(np.complex128), actor.chance(0.5)), smooth=smooth)
