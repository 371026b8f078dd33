"""Household motion that no shipped model is trained on, kept apart to count false events fairly."""

import numpy as np

from radard.simulator.actor import Actor, Movement, Visitor
from radard.simulator.motions.household import at_the_table
from radard.simulator.motions.idle import oscillate
from radard.simulator.motions.visitors import FLOOR_M, WALKER, level_heading, somewhere
from radard.simulator.pose import WRIST, Array, Track, Z, change, cruise, ease, times


def eating(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(at_the_table(actor))
    for _ in range(rng.integers(1, 4)):
        scoop = change(level_heading(actor) * 0.04, roll=0.5)
        lift = change(rng.normal([0, -0.15, 0.22], 0.02), yaw=0.7, lean=0.04)
        track.move(scoop, rng.uniform(0.6, 1)).move(lift, rng.uniform(0.8, 1.2), overlap_s=0.1).wait(0.4)
        track.move(-lift - scoop, rng.uniform(0.8, 1.3)).wait(rng.uniform(0.5, 3))
    return actor.perform(track)


def using_a_mouse(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(at_the_table(actor))
    for _ in range(rng.integers(3, 10)):
        goal = track.start + change(rng.normal(0, [0.025, 0.015, 0]))
        track.move(goal - track.end, rng.uniform(0.35, 0.8), skew=-0.4)
        click = change(knuckles=[0, 0.04, 0, 0, 0])
        track.move(click, 0.07).move(-click, 0.1).wait(rng.uniform(0.1, 1.5))
    return actor.perform(track)


def turning_a_page(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(at_the_table(actor))
    track.move(change([0.08, 0, 0], curls=0.3), rng.uniform(0.6, 1)).wait(rng.uniform(0.1, 0.5))
    progress = ease(rng.uniform(0.9, 1.5))
    arch = np.outer(np.sin(np.pi * progress), change([0, 0, 0.1]))
    track.add(arch + np.outer(progress, change([-0.22, 0, 0], roll=1.2)), track.now_s)
    return actor.perform(track.move(track.start - track.end, rng.uniform(0.8, 1.3)))


def scratching_the_head(actor: Actor) -> Movement:
    rng = actor.rng
    up = change(rng.normal([0, -0.3, 0.42], 0.03), pitch=1.6)
    track = Track(at_the_table(actor)).move(up, rng.uniform(0.8, 1.3))
    track.add(oscillate(actor, change(curls=0.25), rng.uniform(3, 5), rng.uniform(1, 2.5)), track.now_s)
    return actor.perform(track.move(-up, rng.uniform(0.8, 1.4)))


def _someone(actor: Actor, travels_m: Array, shares: Array) -> Movement:
    """Another person, each of whose parts makes its share of the travels."""
    heights_m, _, _, strengths = WALKER.T
    positions_m = somewhere(actor, 1.2, 4) + actor.rng.normal(0, 0.08, (len(WALKER), 3))
    positions_m[:, Z] += FLOOR_M + heights_m
    return actor.watch(Visitor(positions_m + travels_m[:, None] * shares[:, None], strengths))


def stirring_a_pot(actor: Actor) -> Movement:
    rng = actor.rng
    radius_m = rng.uniform(0.04, 0.09)
    by, across = change([radius_m, 0, 0]), change([0, radius_m, 0])
    circles = oscillate(actor, by, rng.uniform(1.2, 2.2), rng.uniform(3, 10), across)
    return _someone(actor, circles[:, WRIST], np.r_[[0.03] * (len(WALKER) - 2), 0.5, 1])


def exercising(actor: Actor) -> Movement:
    """Knee bends."""
    rng = actor.rng
    by = change(level_heading(actor) * 0.08 + np.array([0, 0, 0.2]))
    bends = oscillate(actor, by, rng.uniform(0.35, 0.7), rng.uniform(6, 15))
    return _someone(actor, bends[:, WRIST], np.minimum(1, WALKER[:, 0]))


def rocking_chair(actor: Actor) -> Movement:
    rng = actor.rng
    rocks = oscillate(actor, change(level_heading(actor) * 0.07), rng.uniform(0.4, 0.7), rng.uniform(8, 20))
    return _someone(actor, rocks[:, WRIST], WALKER[:, 0])


def drawer(actor: Actor) -> Movement:
    rng = actor.rng
    pull = change(level_heading(actor) * rng.uniform(0.2, 0.45))
    track = Track(change()).wait(0.4).move(pull, rng.uniform(0.6, 1.2)).wait(rng.uniform(1, 4))
    travels_m = track.move(-pull, rng.uniform(0.5, 1), skew=0.7).wait(0.4).poses()[:, WRIST]
    return _someone(actor, travels_m, np.r_[[0.1] * (len(WALKER) - 2), 0.6, 1])


def robot_vacuum(actor: Actor) -> Movement:
    rng, track = actor.rng, Track(change())
    for _ in range(rng.integers(2, 5)):
        duration_s = rng.uniform(1, 4)
        run = np.outer(cruise(duration_s, 0.1, 0.02), change(level_heading(actor) * 0.28 * duration_s))
        track.add(run, track.now_s).wait(rng.uniform(0.5, 1.5))
    body_m = somewhere(actor, 1.2, 3) + rng.normal([0, 0, FLOOR_M + 0.05], [0.1, 0.1, 0.01], (4, 3))
    return actor.watch(Visitor(body_m + track.poses()[:, None, WRIST], rng.uniform(0.3, 1, 4)))


def swinging_lamp(actor: Actor) -> Movement:
    rng = actor.rng
    times_s = times(rng.uniform(8, 15))
    swing_m = (
        rng.uniform(0.05, 0.2) * np.sin(2 * np.pi * rng.uniform(0.5, 0.8) * times_s) * np.exp(-times_s / 6)
    )
    shade_m = somewhere(actor, 1, 3) + rng.normal([0, 0, 0.8], 0.08, (3, 3))
    return actor.watch(
        Visitor(shade_m + swing_m[:, None, None] * level_heading(actor), rng.uniform(0.3, 1.5, 3))
    )
