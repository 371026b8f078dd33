"""A bank of clean simulated echoes, which training mixes afresh each time it needs scenes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from radard.simulator import VOCABULARIES, Scene
from radard.simulator.actor import Actor, Movement, Performance, log_uniform
from radard.simulator.motions import bodies, household, idle, shapes, visitors
from radard.simulator.motions.invented import invent
from radard.simulator.people import Passer, User
from radard.simulator.pose import CHANNELS, FRAME_RATE_HZ, WRIST, Track, cruise, frames, speed_mps
from radard.simulator.script import hesitant, link, paced
from radard.stream import Samples, StreamFormat

# Lower seeds are left to tests and figures, whose people and placements are therefore new to a model.
FIRST_SEED = 1_000_000
INVENTED = 700
TAKE_S = 40.0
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
# For each kind of take: its share of the bank, and the share of each band in it.
KINDS = {
    "invented": (0.16, (0.2, 0.08, 0.22, 0.1, 0.22, 0.06, 0.12)),
    "taps": (0.1, (0.27, 0.1, 0.14, 0.1, 0.31, 0.08, 0)),
    "hand": (0.08, (0.17, 0.13, 0.42, 0.16, 0.04, 0.08, 0)),
    "shapes": (0.25, (0, 0, 0, 0, 0, 0, 1)),
    "bodies": (0.16, (0.51, 0.05, 0.12, 0.05, 0.15, 0.03, 0.09)),
    "things": (0.06, (0.2, 0.08, 0.18, 0.1, 0.25, 0.06, 0.13)),
    # One person within reach of the sensor, whose arms are as clear as a gesture.
    "bystanders": (0.19, (0.16, 0.06, 0.15, 0.2, 0.23, 0.08, 0.12)),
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
OTHERS = {
    "bodies": [bodies.someone],
    "things": THINGS,
    "bystanders": [partial(bodies.someone, nearest_m=0.45, farthest_m=1.4)],
}
# Every gesture that the bank holds: a vocabulary and its variant, or an invented one.
CLASSES = [(name, variant) for name, each in VOCABULARIES.items() for variant in each.variants]
FIRST_INVENTED = len(CLASSES)
CLASSES += [("invented", str(number)) for number in range(INVENTED)]
# The kinds of act that are no gesture.
LINK, IDLING = -1, -2


@dataclass(frozen=True)
class Take:
    kind: str
    band: int
    samples: Samples
    # Of the hand, at the simulator's frame rate.
    speeds_mps: np.ndarray
    # A row for each act: the frames at which it begins, its span starts and stops, and its class.
    acts: np.ndarray


def render(number: int) -> Take:
    rng, acting = np.random.default_rng(FIRST_SEED + number).spawn(2)
    kind = str(rng.choice(list(KINDS), p=[share for share, _ in KINDS.values()]))
    band = int(rng.choice(len(BANDS), p=KINDS[kind][1]))
    usual = "shapes" if BANDS[band].receivers == 2 else str(rng.choice(["taps", "taps", "hand"]))
    scene = Scene(kind if kind in VOCABULARIES else usual, BANDS[band], FIRST_SEED + number)
    shaky = rng.random() < (0.12 if kind == "invented" else 0.05)
    scene = replace(scene, harshness=rng.random(), tremor_m=log_uniform(rng, 3e-4, 4e-3) * shaky)
    user = User(scene, rng, acting)
    if kind in OTHERS:
        passer = Passer(user, rng, OTHERS[kind])
        samples = passer.read(round(TAKE_S * user.format.sample_rate_hz))
        return Take(kind, band, samples, np.zeros(0), np.zeros((0, 4), int))
    poses, rows, frame = [], [], 0
    for motion, what in _acts(kind, user.actor):
        rows.append((frame, frame + motion.span[0], frame + motion.span[1], what))
        poses.append(motion.poses)
        frame += len(motion.poses)
        if what == LINK and frame > TAKE_S * FRAME_RATE_HZ:
            break
    whole = np.vstack([*poses, np.tile(poses[-1][-1], (FRAME_RATE_HZ // 2, 1))])
    samples = np.concatenate(list(user.render(Movement(whole, (0, 0)))))
    return Take(kind, band, samples, speed_mps(whole).astype(np.float32), np.array(rows))


def _acts(kind: str, actor: Actor) -> Iterator[tuple[Movement, int]]:
    """As a scene's script, but a gesture may follow a reach, or lead into a retreat, with no rest."""
    rng, first = actor.rng, True
    while True:
        motion, what = _act(kind, actor)
        start, reach = motion.poses[0], what >= 0 and actor.chance(0.14)
        begin = start + idle.lap(actor) - actor.home if reach else start
        rest_s = (0.1, 0.6) if actor.chance(0.4) else (0.3, 1.6)
        way = _whole(Track(begin).wait(rng.uniform(0.8, 2)) if first else link(actor, begin, rest_s))
        # Only a vocabulary asks for a slow return, which would pass for one of its gestures otherwise.
        yield paced(way, rng.uniform(1, 2) if kind == "invented" and not first else 1), LINK
        if reach:
            track = Track(begin).move(start - begin, rng.uniform(0.55, 1.3), skew=rng.uniform(-0.3, 0.6))
            yield _whole(track.wait(max(0.0, rng.uniform(-0.2, 0.3)))), IDLING
        yield motion, what
        actor.pose, first = motion.poses[-1], False
        if what >= 0 and actor.chance(0.1):
            track = Track(actor.pose).move(idle.lap(actor) - actor.home, log_uniform(rng, 0.7, 4), skew=-0.4)
            actor.pose = track.end
            yield _whole(track), IDLING


def _whole(track: Track) -> Movement:
    poses = track.poses()
    return Movement(poses, (0, len(poses)))


def _act(kind: str, actor: Actor) -> tuple[Movement, int]:
    rng = actor.rng
    if kind == "shapes" and actor.chance(0.35):
        return shapes.other_shape(actor) if actor.chance(0.6) else _running_on(actor), IDLING
    if actor.chance({"invented": 0.04, "shapes": 0.15}.get(kind, 0.24)):
        return IDLE[rng.integers(len(IDLE))](actor), IDLING
    if kind == "invented":
        number = int(rng.integers(INVENTED))
        motion = invent(number)(actor)
        return hesitant(motion, rng.uniform(0.05, 0.3) * actor.chance(0.08)), FIRST_INVENTED + number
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
