"""Things in the room other than the user's hand, as moving points."""

import numpy as np

from radard.simulator.actor import FADE_S, Actor, Movement, Visitor, log_uniform
from radard.simulator.pose import FRAME_RATE_HZ, Array, X, Y, Z, cruise, ease, times

FLOOR_M = -0.9
# Height, how far the part swings about the trunk (as a share of walking speed), its phase, and strength.
HEAD_AND_TRUNK = [(1.6, 0.1, 0.0, 0.7), (1.3, 0.0, 0.0, 2.5), (1.0, 0.05, 1.5, 2.0)]
LEG = [(0.7, 0.35, 0.0, 1.0), (0.45, 0.65, 0.0, 0.7), (0.25, 0.9, 0.0, 0.5), (0.05, 1.0, 0.0, 0.4)]
ARM = [(1.1, 0.3, np.pi, 0.5), (0.8, 0.6, np.pi, 0.3)]
WALKER = np.vstack([HEAD_AND_TRUNK, LEG + ARM, np.add(LEG + ARM, (0, 0, np.pi, 0))])


def somewhere(actor: Actor, nearest_m: float, farthest_m: float) -> Array:
    """A place in front of the sensor, at its height."""
    bearing = actor.rng.uniform(-1.1, 1.1)
    return np.asarray(
        log_uniform(actor.rng, nearest_m, farthest_m) * np.array([np.sin(bearing), -np.cos(bearing), 0])
    )


def level_heading(actor: Actor) -> Array:
    bearing = actor.rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(bearing), np.sin(bearing), 0])


def gait(
    actor: Actor, parts: Array, via_m: Array, speed_mps: float, stride_m: float, duration_s: float
) -> Visitor:
    """A walk along a straight line that comes no nearer than `via_m`, or along the beam up to it."""
    rng = actor.rng
    away = via_m / np.linalg.norm(via_m)
    length_m = speed_mps * duration_s
    walked_m = length_m * cruise(duration_s, *np.minimum(0.5, rng.uniform(0.4, 1.2, 2) / duration_s))
    if actor.chance(0.5):
        heading = actor.sign() * np.array([-away[Y], away[X], 0])
        start_m = via_m - heading * length_m * rng.uniform(0.1, 0.9)
    elif actor.chance(0.5):
        heading, start_m = away, via_m
    else:
        heading, start_m = -away, via_m + away * length_m
    heights_m, swings, phases, strengths = parts.T
    strides = 2 * np.pi * walked_m[:, None] / stride_m
    along_m = walked_m[:, None] + swings * stride_m / (2 * np.pi) * np.sin(strides + phases)
    along_m += 0.012 * stride_m * np.sin(2 * strides)
    positions_m = start_m + along_m[:, :, None] * heading + rng.normal(0, 0.06, (len(parts), 3))
    positions_m[:, :, Z] += FLOOR_M + heights_m
    return Visitor(positions_m, strengths * np.exp(rng.normal(0, 0.4, len(parts))))


def walking(actor: Actor) -> Movement:
    speed_mps = actor.rng.uniform(0.5, 1.7) if actor.chance(0.85) else actor.rng.uniform(2, 4)
    stride_m = 1.2 * speed_mps**0.5
    via_m = somewhere(actor, 0.6, 4.0)
    return actor.watch(gait(actor, WALKER, via_m, speed_mps, stride_m, log_uniform(actor.rng, 1.5, 7)))


def vehicle(actor: Actor) -> Movement:
    """Traffic beyond a window: large, fast and far."""
    rng = actor.rng
    times_s = times(rng.uniform(2, 4))
    lane = np.array([actor.sign() * np.cos(slant := rng.uniform(-0.6, 0.6)), np.sin(slant), 0])
    body_m = rng.uniform(-2, 2, (8, 1)) * lane + rng.normal(0, 0.4, (8, 3)) + [0, -rng.uniform(4, 10), 0]
    travel_m = np.outer((times_s - times_s[-1] * rng.uniform(0.1, 0.9)) * rng.uniform(3, 14), lane)
    return actor.watch(Visitor(body_m + travel_m[:, None], rng.uniform(2, 20, 8)))


def door(actor: Actor) -> Movement:
    """A door opens or shuts, and may swing back after a while."""
    rng = actor.rng
    swing = ease(rng.uniform(0.8, 2.5), rng.uniform(-0.5, 0.8))
    if actor.chance(0.5):
        swing = np.r_[
            swing, np.ones(int(rng.uniform(0.5, 2) * FRAME_RATE_HZ)), 1 - ease(rng.uniform(1, 3), 0.6)
        ]
    angles = rng.uniform(0, 2 * np.pi) + actor.sign() * rng.uniform(0.6, 1.6) * swing
    edge = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    positions_m = somewhere(actor, 1.3, 4) + edge[:, None] * rng.uniform(0.05, 0.85, (8, 1))
    positions_m[:, :, Z] += rng.uniform(FLOOR_M, 1, 8)
    return actor.watch(Visitor(positions_m, rng.uniform(0.5, 3, 8)))


def fan(actor: Actor) -> Movement:
    """A fan runs up, turns for a while, and runs down."""
    rng = actor.rng
    duration_s, blades = rng.uniform(5, 10), int(rng.integers(3, 6))
    turns = 0.6 * duration_s * rng.uniform(3, 18) * cruise(duration_s, 0.3, 0.5)
    angles = 2 * np.pi * (turns[:, None] + np.tile(np.arange(blades) / blades, 2))
    radii_m = np.repeat([0.5, 1], blades) * rng.uniform(0.05, 0.16)
    across = actor.direction()
    up = np.cross(across, actor.direction())
    circles = np.cos(angles)[:, :, None] * across + np.sin(angles)[:, :, None] * up / np.linalg.norm(up)
    positions_m = somewhere(actor, 0.6, 2.5) + circles * radii_m[:, None]
    return actor.watch(Visitor(positions_m, rng.uniform(0.15, 0.3, 2 * blades)))


def bystander(actor: Actor) -> Movement:
    """Someone nearby shifts about, and moves their arms as they talk."""
    rng = actor.rng
    duration_s = log_uniform(rng, 1.5, 7)
    swell = np.gradient(cruise(duration_s, 0.2, 0.2))
    limbs = actor.wander(len(swell), 0.2, log_uniform(rng, 0.6, 2.5), 9).reshape(-1, 3, 3)
    speeds_mps = limbs * (swell / swell.max())[:, None, None] * log_uniform(rng, 0.08, 0.5)
    travels_m = np.repeat(np.cumsum(speeds_mps, axis=0) / FRAME_RATE_HZ, 4, axis=1)
    shares = np.r_[rng.uniform(0.05, 0.25, 4), rng.uniform(0.2, 1, 8)][:, None]
    positions_m = somewhere(actor, 0.8, 3) + rng.normal(0, 0.15, (12, 3)) + travels_m * shares
    return actor.watch(Visitor(positions_m, np.repeat([1.5, 0.5, 0.5], 4) * rng.uniform(0.5, 1.5, 12)))


def glint(actor: Actor) -> Movement:
    """Something far off catches the beam for an instant as it moves: a buckle, a pan, a swinging foot."""
    rng = actor.rng
    times_s = times(log_uniform(rng, 0.12, 0.7))[:, None, None]
    place_m = somewhere(actor, 1.0, 2.5)
    velocities_mps = place_m / np.linalg.norm(place_m) * rng.uniform(0.1, 1, (6, 1)) * rng.normal(0, 2)
    positions_m = place_m + rng.normal(0, 0.1, (6, 3)) + velocities_mps * times_s
    return actor.watch(Visitor(positions_m, rng.uniform(0.5, 2, 6) * FADE_S / times_s.max()))


def knock(actor: Actor) -> Movement:
    """The desk is knocked, and what stands on it rings."""
    rng = actor.rng
    times_s = times(1.4)[:, None]
    since_s = np.maximum(times_s - 0.5, 0)
    rings = np.sin(2 * np.pi * rng.uniform(6, 40, 3) * since_s) * np.exp(-since_s / rng.uniform(0.02, 0.15))
    positions_m = somewhere(actor, 0.3, 0.8) + rng.normal(0, 0.05, (3, 3))
    positions_m = positions_m + rings[:, :, None] * actor.direction() * log_uniform(rng, 2e-4, 3e-3)
    return actor.watch(Visitor(positions_m, rng.uniform(0.3, 1.5, 3)))


def swaying(actor: Actor) -> Movement:
    """Someone across the room leans to and fro, which at a long wavelength looks like a drawn shape."""
    rng = actor.rng
    progress = np.linspace(0, 1, len(times(duration_s := log_uniform(rng, 1, 6))))
    cycles = duration_s * log_uniform(rng, 0.3, 1.3)
    swell = np.sin(np.pi * progress) ** rng.uniform(0.2, 1)
    phases = 2 * np.pi * cycles * progress[:, None] + rng.uniform(0, 2 * np.pi, 2)
    axes_m = np.array([actor.direction(), actor.direction() * rng.random()]) * log_uniform(rng, 0.03, 0.25)
    travels_m = (swell[:, None] * np.sin(phases)) @ axes_m
    heights_m, _, _, strengths = WALKER.T
    shares = (heights_m / 1.3) ** rng.uniform(0, 1.5)
    positions_m = somewhere(actor, 1, 4) + rng.normal(0, 0.08, (len(WALKER), 3))
    positions_m[:, Z] += FLOOR_M + heights_m
    return actor.watch(Visitor(positions_m + travels_m[:, None] * shares[:, None], strengths))
