"""The four taps: a push toward the sensor or away from it and back, two pushes, and wiggling fingers."""

import numpy as np

from radard.simulator.actor import Actor, Movement
from radard.simulator.pose import (
    CHANNELS,
    CURLS,
    FRAME_RATE_HZ,
    KNUCKLES,
    PITCH,
    WRIST,
    Array,
    Track,
    change,
    cruise,
    times,
)

HAND_LENGTH_M = 0.17
FINGER_LENGTH_M = 0.09


def push(actor: Actor, depth_m: float) -> Array:
    """Bring the fingertips nearer, with the arm, the wrist and the knuckles in the person's own shares."""
    arm = actor.habit("tap with the arm", 0.15, 1) ** 3
    wrist, fingers = actor.habit("tap with the wrist", 0, 1.5), actor.habit("tap with the fingers", 0, 1) ** 2
    shares_m = np.array([wrist, fingers]) * depth_m / (arm + wrist + fingers)
    bends = shares_m / (HAND_LENGTH_M, FINGER_LENGTH_M)
    # Fingers that point at the sensor come no nearer by bending, so the arm does the rest.
    room = actor.pitch - actor.home[KNUCKLES].mean() - 0.3 if depth_m > 0 else 0.9
    kept = float(np.clip(room / abs(bends.sum()), 0, 1))
    bending = (
        np.array([0.2, 1, 1, 1, 1]) if actor.habit("tap with every finger", 0, 1) > 0.25 else np.eye(5)[1]
    )
    return change(
        actor.toward_sensor() * (depth_m - kept * shares_m.sum()),
        pitch=-kept * bends[0],
        knuckles=kept * bends[1] * bending,
    )


def taps(actor: Actor, sign: int, count: int) -> Movement:
    rng = actor.rng
    depth_m = sign * actor.metres("tap depth", 0.045, 0.17)
    out_s = actor.seconds("tap out", 0.16, 0.32) * (abs(depth_m) / 0.08) ** 0.2
    back_s = out_s * actor.ratio_habit("tap back", 0.85, 1.6)
    if count > 1:
        out_s, back_s = 0.92 * out_s, 0.85 * back_s
    stroke = push(actor, depth_m)
    track = Track(actor.home + change(rng.normal(0, 0.004, 3)))
    if actor.chance(0.25):
        track.move(-stroke * rng.uniform(0.02, 0.1), rng.uniform(0.15, 0.3))
    for index in range(count):
        last = index == count - 1
        goal = track.start + stroke * rng.uniform(0.8, 1.2)
        track.move(
            goal - track.end, out_s, skew=rng.uniform(-0.3, 0.5), overlap_s=rng.uniform(-0.1, 0.25) * out_s
        )
        goal = track.start + stroke * (rng.normal(0, 0.1) if last else rng.uniform(-0.15, 0.4))
        duration_s = back_s * rng.uniform(0.85, 1.15)
        track.move(
            goal - track.end,
            duration_s,
            skew=rng.uniform(-0.5, 0.2),
            overlap_s=rng.uniform(-0.15, 0.25) * out_s,
        )
    return actor.perform(track, settle=1.5)


def finger_waves(actor: Actor, duration_s: float, rate_hz: float, swing: float) -> Array:
    """Offsets for fingers that beat one after another."""
    rng, times_s = actor.rng, times(duration_s)
    lag = actor.sign() * actor.habit("finger lag", 0.3, np.pi)
    drift = rng.uniform(0.1, 0.6) * actor.wander(len(times_s), 0.3, 1.5, 5)
    phases = 2 * np.pi * rate_hz * times_s[:, None] + lag * np.arange(5) + drift + rng.uniform(0, 2 * np.pi)
    swell = np.gradient(cruise(duration_s, *rng.uniform(0.06, 0.3, 2)))
    used = rng.uniform([0, 0.6, 0.6, 0.1, 0.1], [0.6, 1.1, 1.1, 1.1, 1.0])
    beats = np.sin(phases) * used * swing * (swell / swell.max())[:, None]
    offsets = np.zeros((len(times_s), CHANNELS))
    offsets[:, KNUCKLES], offsets[:, CURLS] = beats, beats * rng.uniform(0, 0.6)
    offsets[:, PITCH] = beats[:, 2] * rng.uniform(-0.25, 0.2)
    return offsets


def _beats(actor: Actor, count: int, rate_hz: float) -> Array:
    """Fingers that beat as one, unevenly, and quicker one way than the other."""
    rng, (drift, swell) = actor.rng, actor.wander(count, 0.4, 2.0, 2).T
    phases = 2 * np.pi * rate_hz * np.arange(count) / FRAME_RATE_HZ + rng.uniform(0.1, 0.6) * drift
    phases += rng.uniform(0, 2 * np.pi)
    beats = np.sin(phases) + rng.uniform(0, 0.3) * np.sin(2 * phases + rng.uniform(0, 2 * np.pi))
    ramps = np.gradient(cruise(count / FRAME_RATE_HZ, *rng.uniform(0.04, 0.25, 2)))
    beats *= ramps / ramps.max() * np.exp(rng.uniform(0.05, 0.3) * swell)
    stroke = push(actor, actor.metres("wiggle depth", 0.012, 0.05))
    # The arm takes little part.
    stroke[WRIST] *= rng.uniform(0, 0.5)
    return np.outer(beats, stroke)


def wiggle(actor: Actor) -> Movement:
    duration_s = actor.ratio_habit("wiggle length", 0.7, 2.1)
    rate_hz = max(1 / actor.seconds("wiggle beat", 0.17, 0.36), 2.6 / duration_s)
    offsets = finger_waves(actor, duration_s, rate_hz, actor.habit("wiggle swing", 0.24, 0.72))
    if (together := actor.habit("wiggle together", -0.2, 1)) > 0:
        offsets = offsets * (1 - together) + _beats(actor, len(offsets), rate_hz) * together**0.5
    offsets[:, WRIST] = np.cumsum(actor.wander(len(offsets), 0.3, 1.5, 3), axis=0) * 0.02 / FRAME_RATE_HZ
    return actor.perform(Track(actor.home + change(knuckles=0.15)).add(offsets, 0), wobble=0.5, settle=0.5)
