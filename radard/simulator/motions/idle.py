"""What a hand near the sensor does when it means nothing."""

import numpy as np

from radard.simulator.actor import Actor, Movement, log_uniform
from radard.simulator.pose import (
    CHANNELS,
    FRAME_RATE_HZ,
    LEAN,
    REACH_M,
    WRIST,
    Array,
    Track,
    change,
    cruise,
    times,
)


def lap(actor: Actor) -> Array:
    """A pose well back from the sensor and below it, where a hand rests."""
    way = actor.direction(np.array([0.3 * actor.person.side, -1, -0.6]), 0.25)
    return actor.home + change(way * actor.rng.uniform(0.28, 0.5), pitch=-actor.pitch * actor.rng.random())


def _arm_move(actor: Actor, track: Track, goal: Array, duration_s: float) -> Track:
    return track.move(goal - track.end, duration_s, skew=actor.rng.uniform(-0.5, 0.3))


def reach_in(actor: Actor) -> Movement:
    return actor.perform(_arm_move(actor, Track(lap(actor)), actor.home, actor.rng.uniform(0.6, 1.4)))


def withdraw(actor: Actor) -> Movement:
    return actor.perform(_arm_move(actor, Track(actor.home), lap(actor), actor.rng.uniform(0.6, 1.4)))


def fetch(actor: Actor) -> Movement:
    """Reach for something beside the sensor, take hold of it, and draw back."""
    rng = actor.rng
    goal = actor.home + change(rng.normal(0, [0.12, 0.03, 0.05]), spread=0.5, lean=rng.uniform(0, 0.08))
    track = _arm_move(actor, Track(lap(actor)), goal, rng.uniform(0.7, 1.3))
    track.move(change(knuckles=0.5, curls=0.5), rng.uniform(0.5, 0.9), overlap_s=0.2).wait(
        rng.uniform(0, 0.5)
    )
    return actor.perform(_arm_move(actor, track, lap(actor), rng.uniform(0.7, 1.4)))


def shift(actor: Actor) -> Movement:
    """One stroke of the arm toward the sensor or away from it, with no way back."""
    rng = actor.rng
    length_m = log_uniform(rng, 0.03, 0.3)
    far = actor.home - change(actor.toward_sensor(0.3) * length_m)
    start, goal = (far, actor.home) if actor.chance(0.5) else (actor.home, far)
    return actor.perform(_arm_move(actor, Track(start), goal, rng.uniform(0.5, 1.1)))


def _meander(actor: Actor, duration_s: float, top_hz: float, speed_mps: float, joints: float) -> Movement:
    swell = np.gradient(cruise(duration_s, *actor.rng.uniform(0.1, 0.4, 2)))
    swell *= np.exp(0.5 * actor.wander(len(swell), 0.2, 1.0, 1)[:, 0])
    weights = np.where(REACH_M == 1, 1.0, joints / REACH_M)
    weights[LEAN] = 0.2
    velocities = actor.wander(len(swell), top_hz / 5, top_hz) * weights * (swell / swell.max())[:, None]
    offsets = np.cumsum(velocities, axis=0) * speed_mps / FRAME_RATE_HZ
    # Keep clear of the sensor.
    room_m = 0.6 * float(np.linalg.norm(actor.place_m))
    offsets[:, WRIST] *= min(1.0, room_m / np.abs(offsets[:, WRIST]).max())
    return actor.perform(Track(actor.home).add(offsets, 0))


def drift(actor: Actor) -> Movement:
    rng = actor.rng
    return _meander(actor, rng.uniform(1, 4), rng.uniform(0.3, 0.9), log_uniform(rng, 0.02, 0.12), 0.3)


def fidget(actor: Actor) -> Movement:
    rng = actor.rng
    return _meander(actor, log_uniform(rng, 0.5, 4), rng.uniform(1, 4), log_uniform(rng, 0.02, 0.11), 0.7)


def handle(actor: Actor) -> Movement:
    """Busy hands: several seconds of aimed moves and pauses."""
    rng = actor.rng
    scale_m, tempo_s = log_uniform(rng, 0.02, 0.12), log_uniform(rng, 0.3, 0.9)
    centre = actor.home - change(actor.toward_sensor(0.5) * rng.uniform(1, 2.5) * scale_m)
    track, duration_s = Track(centre), rng.uniform(2.5, 7)
    while track.now_s < duration_s:
        goal = centre + rng.normal(0, 1, CHANNELS) * np.where(REACH_M == 1, scale_m, 0.22)
        goal[LEAN] *= 0.2
        stroke_s = tempo_s * rng.uniform(0.6, 1.5)
        track.move(goal - track.end, stroke_s, overlap_s=stroke_s * rng.uniform(-0.1, 0.4))
    return actor.perform(track)


def oscillate(
    actor: Actor, by: Array, rate_hz: float, duration_s: float, across: Array | float = 0.0
) -> Array:
    """Offsets that go to and fro, unevenly; with `across`, round and round."""
    times_s = times(duration_s)
    unevenness = actor.wander(len(times_s), 0.1, 0.6, 2)
    phases = (2 * np.pi * rate_hz * times_s + 0.6 * unevenness[:, 0])[:, None]
    swell = np.gradient(cruise(duration_s, 0.1, 0.1)) * np.exp(0.2 * unevenness[:, 1])
    return np.asarray((np.sin(phases) * by + np.cos(phases) * across) * (swell / swell.max())[:, None])


def wave(actor: Actor) -> Movement:
    """The whole hand goes to and fro, four times or more."""
    rng = actor.rng
    rate_hz = log_uniform(rng, 0.8, 3.2)
    swing_m = log_uniform(rng, 0.04, 0.16) / rate_hz**0.7
    by = change(actor.direction() * swing_m, yaw=rng.normal(0, 0.2), pitch=rng.normal(0, 0.2))
    across = change(actor.direction() * swing_m * rng.uniform(0, 1) * actor.chance(0.4))
    offsets = oscillate(actor, by, rate_hz, rng.uniform(4, 8) / rate_hz, across)
    return actor.perform(Track(actor.home - change(actor.toward_sensor() * swing_m)).add(offsets, 0))


def lean(actor: Actor) -> Movement:
    """The body shifts in its seat, and takes the arm along."""
    rng = actor.rng
    depth_m = -rng.uniform(0.04, 0.25)
    by = change(actor.toward_sensor(0.4) * depth_m * rng.uniform(0.2, 1), lean=depth_m)
    track = Track(actor.home).move(by, rng.uniform(0.9, 2)).wait(rng.uniform(0, 1.5))
    return actor.perform(track.move(-by, rng.uniform(0.9, 2)))
