"""Clean simulated echoes, and what the hand did in them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from radard.simulator import VOCABULARIES, Scene
from radard.simulator.actor import Actor, Movement, Performance, log_uniform
from radard.simulator.motions import bodies, household, idle, shapes, visitors
from radard.simulator.motions.invented import SIBLINGS, invent
from radard.simulator.motions.transitions import arriving, leaving
from radard.simulator.people import Passer, User
from radard.simulator.physics.echo import DELAY_FRAMES
from radard.simulator.pose import (
    CHANNELS,
    FRAME_RATE_HZ,
    REACH_M,
    WRIST,
    Array,
    Track,
    cruise,
    frames,
    speed_mps,
)
from radard.simulator.script import hesitant, link, paced
from radard.stream import Samples, StreamFormat

# Lower seeds are left to tests and figures, whose people and placements are therefore new to a model.
FIRST_SEED = 1_000_000
TAKE_S = 48.0
# Mixing stretches each carrier by a quarter either way, so these cover 5 to 80 GHz.
BANDS = (
    StreamFormat(300.0, 5.8e9),
    StreamFormat(400.0, 10.5e9),
    StreamFormat(1000.0, 19e9),
    StreamFormat(1000.0, 29e9),
    StreamFormat(1000.0, 60e9),
    StreamFormat(1600.0, 66e9),
    StreamFormat(300.0, 5.8e9, receivers=2),
)
# For each kind of take, the share of each band in it.
KINDS = {
    "invented": (0.25, 0.1, 0.2, 0.1, 0.2, 0.05, 0.1),
    "taps": (0.27, 0.1, 0.14, 0.1, 0.31, 0.08, 0),
    "hand": (0.17, 0.13, 0.42, 0.16, 0.04, 0.08, 0),
    "shapes": (0, 0, 0, 0, 0, 0, 1),
    "bodies": (0.42, 0.07, 0.14, 0.07, 0.15, 0.05, 0.1),
    "things": (0.2, 0.08, 0.18, 0.1, 0.25, 0.06, 0.13),
    # One person within reach of the sensor, whose arms are as clear as a gesture.
    "bystanders": (0.18, 0.07, 0.15, 0.18, 0.22, 0.08, 0.12),
}
IDLE: tuple[Performance, ...] = (
    *(idle.reach_in, idle.withdraw, idle.fetch, idle.shift, idle.shift, idle.drift, idle.fidget, idle.fidget),
    *(idle.handle, idle.handle, idle.wave, idle.wave, idle.lean, household.typing, household.drinking),
    *(household.wiping, household.writing, household.stretching),
)
THINGS: tuple[Performance, ...] = (
    *(visitors.walking,) * 7,
    *(visitors.swaying, visitors.bystander) * 3,
    *(visitors.door, visitors.fan, visitors.vehicle, visitors.vehicle, visitors.glint, visitors.knock),
    *(household.sitting_down, household.sweeping, household.pet, household.curtain, household.ball),
)
OTHERS: dict[str, Sequence[Performance]] = {
    "bodies": [bodies.someone],
    "things": THINGS,
    "bystanders": [partial(bodies.someone, nearest_m=0.45, farthest_m=1.4)],
}
# A class is a variant of a vocabulary or, beyond these, the number of an invented gesture.
CLASSES = [(name, variant) for name, each in VOCABULARIES.items() for variant in each.variants]
NO_CLASS = -1
# A gesture lasts while it has this share of its peak speed.
MOVING_SHARE = 0.2
LONGEST_S = 5.0


@dataclass(frozen=True)
class Take:
    kind: str
    band: int
    samples: Samples
    # Of the hand, at the simulator's frame rate.
    speeds_mps: Array
    # A row for each gesture: the frames at which it starts and stops, and its class.
    gestures: np.ndarray


def render(kind: str, seed: int, family: int = 0, duration_s: float = TAKE_S) -> Take:
    """An invented take holds one family of gestures, which always meets the same band."""
    rng, acting = np.random.default_rng(FIRST_SEED + seed).spawn(2)
    band = int(
        (np.random.default_rng(family) if kind == "invented" else rng).choice(len(BANDS), p=KINDS[kind])
    )
    usual = "shapes" if BANDS[band].receivers == 2 else str(rng.choice(["taps", "taps", "hand"]))
    scene = Scene(kind if kind in VOCABULARIES else usual, BANDS[band], FIRST_SEED + seed)
    shaky = rng.random() < (0.12 if kind == "invented" else 0.05)
    scene = replace(scene, harshness=rng.random(), tremor_m=log_uniform(rng, 3e-4, 4e-3) * shaky)
    if kind == "invented" and rng.random() < 0.3:
        scene = replace(scene, distance_m=rng.uniform(0.3, 0.8))
    user = User(scene, rng, acting)
    if kind in OTHERS:
        samples = Passer(user, rng, OTHERS[kind]).read(round(duration_s * user.format.sample_rate_hz))
        return Take(kind, band, samples, np.zeros(1), np.zeros((0, 3), int))
    poses, rows, frame = [], [], DELAY_FRAMES
    for motion, what in _acts(kind, user.actor, family):
        if what != NO_CLASS:
            rows.append((frame + motion.span[0], frame + motion.span[1], what))
        poses.append(motion.poses)
        frame += len(motion.poses)
        if what == NO_CLASS and frame > duration_s * FRAME_RATE_HZ:
            break
    whole = np.vstack([*poses, np.tile(poses[-1][-1], (FRAME_RATE_HZ // 2, 1))])
    samples = np.concatenate(list(user.render(Movement(whole, (0, 0)))))
    speeds_mps = np.pad(speed_mps(whole), (DELAY_FRAMES, 0))
    return Take(kind, band, samples, speeds_mps, np.array(rows, int).reshape(-1, 3))


def _acts(kind: str, actor: Actor, family: int) -> Iterator[tuple[Movement, int]]:
    """As a scene's script, but a gesture may follow a reach or another gesture, and lead into a retreat."""
    rng, first, habits = actor.rng, True, np.random.default_rng([family, 6])
    hurried = actor.chance(0.3 if kind == "invented" else 0.1)
    pace = log_uniform(habits, 0.24, 0.7) if habits.random() < 0.2 else 1.0
    while True:
        motion, what = _act(kind, actor, family, pace)
        if what != NO_CLASS:
            motion = _tight(motion)
            motion = arriving(actor, motion) if actor.chance(0.12) else motion
            motion = leaving(actor, motion) if actor.chance(0.14) else motion
        start = motion.poses[0]
        if first:
            way = Track(start).wait(rng.uniform(0.8, 2))
        elif hurried:
            travel_m = float(np.linalg.norm((start - actor.pose) * REACH_M))
            way = Track(actor.pose).move(start - actor.pose, rng.uniform(0.02, 0.5) + travel_m / 0.25)
        else:
            way = link(actor, start, (0.1, 0.6) if actor.chance(0.5) else (0.3, 1.6))
        yield _whole(way), NO_CLASS
        yield motion, what
        actor.pose, first = motion.poses[-1], False


def _tight(motion: Movement) -> Movement:
    speeds_mps = speed_mps(motion.poses)[: motion.span[1]]
    moving = np.flatnonzero(speeds_mps > MOVING_SHARE * speeds_mps.max())
    return Movement(motion.poses, (int(moving[0]), int(moving[-1]) + 1))


def _whole(track: Track) -> Movement:
    poses = track.poses()
    return Movement(poses, (0, len(poses)))


def _act(kind: str, actor: Actor, family: int, pace: float) -> tuple[Movement, int]:
    rng = actor.rng
    if kind == "shapes" and actor.chance(0.35):
        return shapes.other_shape(actor) if actor.chance(0.7) else _running_on(actor), NO_CLASS
    if actor.chance({"invented": 0.04, "shapes": 0.12}.get(kind, 0.18)):
        return IDLE[rng.integers(len(IDLE))](actor), NO_CLASS
    if kind == "invented":
        number = family * SIBLINGS + int(rng.integers(SIBLINGS))
        motion = invent(number)(actor)
        motion = paced(motion, max(pace, (motion.span[1] - motion.span[0]) / FRAME_RATE_HZ / LONGEST_S))
        return hesitant(motion, rng.uniform(0.05, 0.4) * actor.chance(0.06)), len(CLASSES) + number
    vocabulary = VOCABULARIES[kind]
    label = rng.choice(vocabulary.labels)
    variant = str(rng.choice([name for name, each in vocabulary.variants.items() if each.label == label]))
    motion = vocabulary.variants[variant].perform(actor)
    if kind == "taps" and actor.chance(0.15):
        motion = paced(motion, log_uniform(rng, 0.7, 1.2))
    return motion, CLASSES.index((kind, variant))


def _running_on(actor: Actor) -> Movement:
    """A shape that turns out to be the brisk beginning of a longer, aimless motion."""
    rng, variants = actor.rng, list(VOCABULARIES["shapes"].variants.values())
    shape = variants[rng.integers(len(variants))].perform(actor)
    share = rng.uniform(0.1, 0.3) * speed_mps(shape.poses).max()
    speeds_mps = actor.wander(frames(rng.uniform(0.7, 2)), 0.3, 1.5, 3)
    speeds_mps *= min(share, 0.2) * np.gradient(cruise(len(speeds_mps) / FRAME_RATE_HZ, 0.08, 0.4))[:, None]
    offsets = np.zeros((len(speeds_mps), CHANNELS))
    offsets[:, WRIST] = np.cumsum(speeds_mps, axis=0) * len(speeds_mps) / FRAME_RATE_HZ
    track = Track(shape.poses[0]).add(shape.poses - shape.poses[0], 0)
    return _whole(track.add(offsets, shape.span[1] / FRAME_RATE_HZ - 0.15))
