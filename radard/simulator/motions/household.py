"""Life at a table and about the room, which training sees as no gesture."""

import numpy as np

from radard.simulator.actor import Actor, Movement, Visitor, log_uniform
from radard.simulator.motions.idle import oscillate
from radard.simulator.motions.taps import finger_waves
from radard.simulator.motions.visitors import FLOOR_M, WALKER, gait, level_heading, somewhere
from radard.simulator.pose import Array, Track, Z, change, ease, times

GRAVITY_MPS2 = 9.81
# In the columns of WALKER.
PET = np.array(
    [
        [0.3, 0, 0, 0.8],
        [0.35, 0.05, 0, 0.4],
        [0.3, 0.3, 1, 0.1],
        *([0.1, 1, leg * np.pi / 2, 0.15] for leg in range(4)),
    ]
)


def at_the_table(actor: Actor) -> Array:
    """A hand at work, farther from the sensor than where it gestures."""
    offset_m = actor.rng.uniform([-0.3, -0.5, -0.15], [0.3, -0.15, 0])
    return actor.posture(pitch=0.1, knuckles=0.4, curls=0.6) + change(offset_m)


def typing(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(at_the_table(actor))
    for _ in range(rng.integers(1, 3)):
        burst = finger_waves(actor, log_uniform(rng, 0.8, 5), rng.uniform(1.5, 3.5), rng.uniform(0.04, 0.16))
        track.add(burst, track.now_s).move(change(rng.normal(0, 0.015, 3)), rng.uniform(0.3, 0.8))
    return actor.perform(track)


def drinking(actor: Actor) -> Movement:
    rng = actor.rng
    lift = change(rng.normal([0, -0.22, 0.3], 0.04), roll=0.5, lean=-0.02)
    track = Track(at_the_table(actor)).move(lift, rng.uniform(0.9, 1.6))
    track.move(change(roll=0.6), 0.7).wait(rng.uniform(0.5, 2)).move(change(roll=-0.6), 0.6)
    return actor.perform(track.move(-lift, rng.uniform(0.9, 1.6), skew=-0.4))


def wiping(actor: Actor) -> Movement:
    rng = actor.rng
    by, across = (change(level_heading(actor) * rng.uniform(*span)) for span in ((0.07, 0.16), (0, 0.06)))
    offsets = oscillate(actor, by, rng.uniform(1, 2.2), rng.uniform(2.5, 6), across)
    return actor.perform(Track(at_the_table(actor)).add(offsets, 0))


def writing(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(at_the_table(actor))
    for _ in range(rng.integers(1, 4)):
        loops = oscillate(actor, change(curls=0.1), rng.uniform(3, 5), rng.uniform(0.8, 2), change(yaw=0.03))
        track.add(loops, track.now_s).move(change([0.025, 0, 0]), 0.4, overlap_s=0.2)
    return actor.perform(track.move(track.start - track.end, rng.uniform(0.6, 1)))


def stretching(actor: Actor) -> Movement:
    rng = actor.rng
    up = change(rng.normal([0.15, -0.2, 0.6], 0.08), pitch=1.2, curls=-0.6, lean=-rng.uniform(0.05, 0.15))
    track = Track(at_the_table(actor)).move(up, rng.uniform(1.2, 2.5)).wait(rng.uniform(1, 3))
    return actor.perform(track.move(-up, rng.uniform(1, 2)))


def sitting_down(actor: Actor) -> Movement:
    """Someone sits down or stands up, bowing on the way."""
    rng = actor.rng
    progress = ease(rng.uniform(1.3, 2.5))[:: actor.sign(), None]
    heights_m, _, _, strengths = WALKER.T
    upper = np.clip(heights_m - 0.45, 0, None)
    forward_m = 0.9 * progress * (1 - progress) * upper - 0.35 * progress * np.minimum(1, upper / 0.4)
    positions_m = somewhere(actor, 1, 4) + forward_m[:, :, None] * level_heading(actor)
    positions_m += rng.normal(0, 0.07, (len(WALKER), 3))
    positions_m[:, :, Z] += FLOOR_M + heights_m - np.minimum(upper, 0.45) * progress
    return actor.watch(Visitor(positions_m, strengths))


def sweeping(actor: Actor) -> Movement:
    rng = actor.rng
    strokes_m = oscillate(
        actor,
        change(level_heading(actor) * log_uniform(rng, 0.08, 0.4)),
        log_uniform(rng, 0.35, 1.2),
        rng.uniform(4, 9),
    )
    heights_m, shares = np.linspace(0, 1.5, 10), np.linspace(1, 0.1, 10)
    positions_m = (
        somewhere(actor, 1.2, 4) + strokes_m[:, None, :3] * shares[:, None] + rng.normal(0, 0.1, (10, 3))
    )
    positions_m[:, :, Z] += FLOOR_M + heights_m
    return actor.watch(Visitor(positions_m, 0.2 + heights_m * rng.uniform(0.5, 1.5, 10)))


def pet(actor: Actor) -> Movement:
    speed_mps = log_uniform(actor.rng, 0.3, 2)
    via_m = somewhere(actor, 0.8, 3)
    return actor.watch(gait(actor, PET, via_m, speed_mps, 0.5 * speed_mps**0.5, actor.rng.uniform(1.5, 6)))


def curtain(actor: Actor) -> Movement:
    """A gust sets folds of cloth swinging, and they die away."""
    rng = actor.rng
    times_s = times(rng.uniform(5, 10))[:, None]
    gust = (times_s / 1.2) ** 2 * np.exp(-2 * (times_s / 1.2 - 1))
    swings_m = gust * np.sin(2 * np.pi * rng.uniform(0.4, 0.9, 10) * times_s) * rng.uniform(0.02, 0.15, 10)
    positions_m = (
        somewhere(actor, 0.9, 3) + rng.normal(0, 0.3, (10, 3)) + swings_m[:, :, None] * level_heading(actor)
    )
    return actor.watch(Visitor(positions_m, rng.uniform(0.1, 0.5, 10)))


def ball(actor: Actor) -> Movement:
    """A ball is dropped, and bounces away."""
    rng = actor.rng
    launch_mps, bounciness, hops_m = rng.uniform(3, 5), rng.uniform(0.6, 0.8), []
    for _ in range(8):
        flight_s = times(2 * launch_mps / GRAVITY_MPS2)
        hops_m.append(launch_mps * flight_s - GRAVITY_MPS2 / 2 * flight_s**2)
        launch_mps *= bounciness
    heights_m = np.concatenate([hops_m[0][len(hops_m[0]) // 2 :], *hops_m[1:]])
    positions_m = somewhere(actor, 1.2, 3) + np.outer(
        np.linspace(0, 0.8, len(heights_m)), level_heading(actor)
    )
    positions_m[:, Z] = FLOOR_M + heights_m
    return actor.watch(Visitor(positions_m[:, None], np.array([0.7])))
