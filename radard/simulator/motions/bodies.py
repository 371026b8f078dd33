"""A whole person who eats, talks or sits about: a trunk, a head, two arms and two legs, all at once."""

from dataclasses import dataclass

import numpy as np

from radard.simulator.actor import Actor, Movement, Visitor, log_uniform
from radard.simulator.motions.visitors import somewhere
from radard.simulator.pose import FRAME_RATE_HZ, Array, X, Y, Z, ease, frames

# Where a wrist can be, from its shoulder: outward, forward and up.
WORKSPACE_M = np.array([[-0.2, 0.0, -0.5], [0.3, 0.5, 0.2]])
SHOULDER_M = np.array([0.19, 0.0, 0.15])
# Nobody walks into the sensor.
NEAREST_M = 0.45
STRIDE_M = 1.1


@dataclass(frozen=True)
class Body:
    """Tracks of (frames, 3) in the person's own axes: to their right, forward and up."""

    feet_m: Array
    chest_m: Array
    head_m: Array
    wrists_m: tuple[Array, Array]


def live(actor: Actor, duration_s: float, liveliness: float) -> Body:
    """At a liveliness of 1, the speeds are those that motion capture finds in everyday activities."""
    rng, count = actor.rng, frames(duration_s)
    feet, lean, left, right = (_Moves(count) for _ in range(4))
    arms = ((-1, left), (1, right))
    places = {side: rng.uniform(*WORKSPACE_M) for side, _ in arms}
    starts = dict(places)
    now_s = -rng.random()
    while now_s < duration_s:
        # A spell of activity involves the whole body, and a rest follows it.
        until_s, vigour = now_s + log_uniform(rng, 0.4, 1 + 7 * liveliness), np.exp(rng.normal(0, 0.55))
        if actor.chance(0.6 * liveliness**2) and not feet.busy(now_s):
            way = rng.normal(0, [0.6, 0.6, 0.1]) - feet.end
            feet.add(way, now_s, 0.8 + float(np.linalg.norm(way)) / rng.uniform(0.55, 0.8))
        at_s = now_s
        while at_s < until_s and actor.chance(0.85):
            goal, move_s = rng.normal(0, [0.04, 0.065, 0.02]) * vigour, log_uniform(rng, 0.45, 1.5)
            lean.add(goal - lean.end, at_s, move_s)
            at_s += move_s * rng.uniform(0.6, 1.1)
        leader = actor.sign()
        for side, moves in arms:
            if side == leader or actor.chance(0.75):
                places[side] = _use_arm(actor, moves, places[side], (now_s, until_s), vigour)
        now_s = until_s + log_uniform(rng, 0.2, 2.5) / liveliness
    sway_m = actor.wander(count, 0.1, 0.9, 3) * log_uniform(rng, 1e-3, 8e-3)
    chest_m = feet.track + lean.track + sway_m
    nods_m = actor.wander(count, 0.2, 1.8, 3) * log_uniform(rng, 2e-3, 0.012)
    wrists_m = [(SHOULDER_M + starts[side] + moves.track) * (side, 1, 1) + chest_m for side, moves in arms]
    head_m = chest_m + 0.45 * lean.track + nods_m + (0, 0.03, 0.35)
    return Body(feet.track, chest_m, head_m, (wrists_m[0], wrists_m[1]))


def _use_arm(
    actor: Actor, moves: "_Moves", place: Array, spell_s: tuple[float, float], vigour: float
) -> Array:
    """Aimed moves, some of them straight back, and the beats that go with speech."""
    rng = actor.rng
    at_s, before = spell_s[0] + rng.uniform(0, 0.25), place
    while at_s < spell_s[1]:
        move_s = log_uniform(rng, 0.3, 1.0)
        if actor.chance(0.12):
            beat, half_s = rng.normal(0, 0.025, 3) * vigour, log_uniform(rng, 0.11, 0.35)
            for turn in range(2 * rng.integers(1, 5)):
                moves.add(beat * (-1) ** turn, at_s, half_s * rng.uniform(1.0, 1.4))
                at_s += half_s
            continue
        goal = before if actor.chance(0.25) else place + rng.normal(0, 0.13, 3) * vigour
        before, place = place, np.clip(goal, *WORKSPACE_M)
        move_s += 0.6 * float(np.linalg.norm(place - before))
        moves.add(place - before, at_s, move_s)
        at_s += move_s * rng.uniform(0.5, 1.05)
    return place


class _Moves:
    """A sum of aimed movements."""

    def __init__(self, count: int) -> None:
        self._steps = np.zeros((count, 3))
        self.end = np.zeros(3)
        self._until_s = -np.inf

    def busy(self, at_s: float) -> bool:
        return at_s < self._until_s

    def add(self, by: Array, at_s: float, duration_s: float) -> None:
        steps = self._steps[max(0, round(at_s * FRAME_RATE_HZ)) :]
        progress = np.diff(ease(duration_s))[: len(steps)]
        steps[: len(progress)] += np.outer(progress, by)
        self.end, self._until_s = self.end + by, at_s + duration_s

    @property
    def track(self) -> Array:
        return np.cumsum(self._steps, axis=0)


def scatterers(actor: Actor, body: Body, place_m: Array) -> Visitor:
    """The body as points, facing any way but mostly toward the sensor."""
    rng, count = actor.rng, len(body.chest_m)
    trunk, limb, hand = rng.uniform(0.6, 2.2), rng.uniform(0.3, 0.8), rng.uniform(0.2, 0.6)
    points = [(body.head_m + rng.normal(0, 0.04, 3), 0.4 * trunk) for _ in range(2)]
    for share in rng.uniform(0.2, 1.1, 5):
        offset_m = rng.normal([0, 0, 0.5 * (share - 1)], [0.1, 0.04, 0.02])
        points.append((body.feet_m + share * (body.chest_m - body.feet_m) + offset_m, trunk))
    walked_m = np.cumsum(np.linalg.norm(np.gradient(body.feet_m, axis=0), axis=1))
    for side, wrist_m in zip((-1, 1), body.wrists_m, strict=True):
        shoulder_m = body.chest_m + SHOULDER_M * (side, 1, 1)
        for share in (np.arange(5) + rng.random(5)) / 5:
            bend_m = np.array([0.05 * side, -0.03, -0.12]) * np.sin(np.pi * share)
            points.append((shoulder_m + share * (wrist_m - shoulder_m) + bend_m, limb))
        busy = np.maximum(actor.wander(count, 0.05, 0.5, 1), 0) * log_uniform(rng, 5e-4, 6e-3)
        for share in rng.uniform(1, 1.3, 2):
            fingers_m = busy * actor.wander(count, 1.0, 5.0, 3)
            points.append((shoulder_m + share * (wrist_m - shoulder_m) + fingers_m, hand))
        swing = side * np.cos(2 * np.pi * walked_m / STRIDE_M)[:, None] * np.gradient(body.feet_m, axis=0)
        for share in (0.4, 0.9):
            leg_m = body.feet_m + share * np.cumsum(swing, axis=0) + (0.1 * side, 0, -0.5 - 0.7 * share)
            points.append((leg_m, limb))
    local_m = np.stack([track for track, _ in points], axis=1)
    turn = np.exp(1j * (np.arctan2(place_m[X], -place_m[Y]) + rng.normal(0, 0.9)))
    level_m = (local_m[..., X] + 1j * local_m[..., Y]) * turn
    positions_m = np.stack([level_m.real, level_m.imag, local_m[..., Z]], axis=-1)
    positions_m += place_m + np.array([0, 0, rng.uniform(-0.3, 0.4)])
    positions_m[..., Y] -= max(0.0, positions_m[:, 2, Y].max() + NEAREST_M)
    strengths = np.array([strength for _, strength in points])
    return Visitor(positions_m, strengths * np.exp(rng.normal(0, 0.5, len(points))))


def someone(actor: Actor, nearest_m: float = 0.5, farthest_m: float = 4.0) -> Movement:
    """Half a minute or so of someone's day."""
    rng = actor.rng
    liveliness = 1.0 if actor.chance(0.4) else log_uniform(rng, 0.15, 1.0)
    body = live(actor, rng.uniform(20, 40), liveliness)
    return actor.watch(scatterers(actor, body, somewhere(actor, nearest_m, farthest_m)))
