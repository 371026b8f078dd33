"""The fifteen hand gestures of the envelope paper (Amin, Zeng and Shan), which fall into five classes."""

import numpy as np

from radard.simulator.actor import Actor, Movement
from radard.simulator.pose import (
    ANGLES,
    CHANNELS,
    CURLS,
    KNUCKLES,
    PITCH,
    WRIST,
    YAW,
    Array,
    Track,
    X,
    Y,
    Z,
    change,
    cruise,
    ease,
)

FINGERS = np.array([0.4, 1, 1, 1, 1])
THUMB, INDEX, MIDDLE = np.eye(5)[:3]
FIST = change(knuckles=1.35 * FINGERS, curls=1.6 * FINGERS)
OTHERS_FOLDED = FIST * change(knuckles=[1, 0, 0, 1, 1], curls=[1, 0, 0, 1, 1])
# An upright hand is held this much lower, so that its fingers are what faces the sensor.
FINGERS_ABOVE_PALM_M = 0.025


def swipe(actor: Actor, axis: int, sign: int) -> Movement:
    """The hand crosses the beam, carried by the arm, swung from the wrist, or both."""
    rng = actor.rng
    from_wrist = actor.habit("swipe from the wrist", 0, 1) ** 2
    length_m = actor.metres("swipe length", 0.24, 0.5) * (1 if axis == X else 0.65) * (1 - 0.7 * from_wrist)
    swing = sign * from_wrist * rng.uniform(1.0, 1.8)
    heading = actor.direction(sign * np.eye(3)[axis], 0.09)
    if axis == Z:
        # Only a hand that points at the sensor can flap across the beam; an upright one slides.
        upright = max(0, 1 - 2.5 * from_wrist)
        middle = actor.posture(pitch=actor.pitch * min(1, 1.5 * upright))
        stroke = change(heading * length_m, pitch=swing * (1 - upright))
    elif actor.habit("swipe edge first", 0, 1) > 0.5:
        middle = actor.posture(pitch=rng.uniform(0, 0.6), roll=actor.person.side * rng.uniform(0.9, 1.6))
        stroke = change(heading * length_m, yaw=-swing)
    else:
        middle = actor.posture()
        stroke = change(
            heading * length_m, yaw=-swing * np.cos(actor.pitch), tilt=swing * np.sin(actor.pitch)
        )
    duration_s = actor.seconds("swipe time", 0.4, 0.74)
    progress = ease(duration_s, rng.uniform(-0.4, 0.5))
    offsets = np.outer(progress, stroke + change(knuckles=rng.uniform(0, 0.6) * from_wrist))
    # The arm swings about the elbow, so the ends of the path lie back from its middle.
    bow_m = length_m * actor.habit("swipe bow", 0, 1) ** 2 * 0.2
    offsets[:, Y] += 4 * progress * (1 - progress) * bow_m
    middle[Y] -= bow_m
    middle[axis] -= 0.7 * actor.place_m[axis]
    return actor.perform(Track(middle - stroke * rng.uniform(0.37, 0.63)).add(offsets, 0))


def rotate(actor: Actor, plane: int, sign: int) -> Movement:
    """The hand goes once round a circle that lies flat (plane Y) or faces the sensor (plane Z)."""
    rng = actor.rng
    radius_m = actor.metres("circle radius", 0.06, 0.1) * (1 if plane == Y else 1.25)
    progress = cruise(actor.seconds("circle time", 1.0, 1.6), *rng.uniform(0.15, 0.45, 2))
    # A circle starts at about its farthest from the sensor. One around the beam's axis would show nothing.
    far_side = rng.uniform(0, 2 * np.pi) if plane == Z else -np.pi / 2
    first = rng.normal(far_side, 0.9 if plane == Z else 0.6)
    angles = first - sign * 2 * np.pi * actor.habit("circle turns", 1.0, 1.4) * progress
    across, along = np.cos(angles), np.sin(angles) * rng.uniform(0.75, 1.2)
    from_wrist = 0.7 * actor.habit("circle from the wrist", 0, 1) ** 2 * (1 if plane == Z else 0.4)
    offsets = np.zeros((len(angles), CHANNELS))
    axes = np.array([actor.direction(np.eye(3)[axis], 0.2) for axis in (X, plane)])
    offsets[:, WRIST] = np.c_[across, along] @ axes * radius_m * (1 - from_wrist)
    offsets[:, YAW] = -across * from_wrist * radius_m / 0.13
    offsets[:, PITCH] = along * from_wrist * radius_m / 0.13 * (1 if plane == Z else -1)
    centre = actor.posture(pitch=actor.pitch * min(1, rng.uniform(0.5, 1.5)), curls=rng.uniform(0, 0.5))
    centre[WRIST] += rng.normal(0, [0.3, 0.1, 0.3]) * radius_m
    centre[WRIST] += [np.cos(far_side), np.sin(far_side)] @ axes * radius_m * rng.uniform(0.7, 1.1)
    if actor.habit("circle with one finger", 0, 1) > 0.7:
        centre += OTHERS_FOLDED
    return actor.perform(Track(centre + offsets[0]).add(offsets - offsets[0], 0))


def _fingers(actor: Actor, start: Array, by: Array, duration_s: float, knuckle_lead: float) -> Track:
    """Move the fingers, each a little out of step. The knuckles lead by a share of the time, or trail."""
    rng, track = actor.rng, Track(start)
    rest = by.copy()
    for finger in range(5):
        late_s = rng.uniform(0, 0.2) * duration_s
        for joints, lead in ((KNUCKLES, knuckle_lead), (CURLS, -knuckle_lead)):
            part = np.zeros(CHANNELS)
            part[joints.start + finger] = by[joints.start + finger]
            rest -= part
            track.add(
                np.outer(ease(duration_s, rng.uniform(-0.2, 0.4)), part), late_s + max(0, -lead) * duration_s
            )
    # The hand recoils from its fingers.
    rest[WRIST] += rng.normal(0, 0.004, 3)
    rest[ANGLES] += rng.normal(0, 0.04, 4)
    return track.add(np.outer(ease(1.3 * duration_s), rest), 0)


def open_hand(actor: Actor) -> Movement:
    """A fist springs open."""
    rng = actor.rng
    closed = FIST * change(knuckles=rng.uniform(0.8, 1.05), curls=actor.habit("fist curl", 0.5, 1.05))
    pitch = (
        rng.uniform(1.35, 1.9)
        if actor.habit("open with the palm shown", 0, 1) > 0.4
        else rng.uniform(-0.15, 0.2)
    )
    start = actor.posture(pitch=pitch) + closed
    start[Z] -= FINGERS_ABOVE_PALM_M * np.sin(pitch)
    by = (
        change(
            actor.toward_sensor() * rng.uniform(0, 0.025) * np.cos(pitch),
            knuckles=-rng.uniform(0, 0.3),
            spread=1,
        )
        - closed
    )
    duration_s = actor.seconds("open time", 0.1, 0.19)
    return actor.perform(_fingers(actor, start, by, duration_s, rng.uniform(-0.3, 0.05)))


def flick(actor: Actor) -> Movement:
    """The thumb holds the fingers back, then lets them fly at the sensor."""
    rng = actor.rng
    held = FINGERS if actor.habit("flick every finger", 0, 1) > 0.3 else INDEX + MIDDLE + 0.4 * THUMB
    closed = change(knuckles=rng.uniform(0.6, 1.0) * held, curls=rng.uniform(1.1, 1.6) * held)
    start = actor.posture(pitch=actor.habit("flick pitch", -0.2, 0.25)) + closed
    by = change(actor.toward_sensor() * rng.uniform(0, 0.03), pitch=rng.uniform(0, 0.15), spread=0.6) - closed
    return actor.perform(
        _fingers(actor, start, by, actor.seconds("flick time", 0.09, 0.18), rng.uniform(-0.2, 0.2))
    )


def _draw_in(actor: Actor, roll: float, folded: Array | float, by: Array, name: str) -> Movement:
    """Fingers that point at the sensor fold away from it."""
    start = actor.posture(pitch=actor.habit("call pitch", -0.2, 0.45), roll=roll, curls=0.1) + folded
    by = by - change(actor.toward_sensor() * actor.rng.uniform(0, 0.03))
    duration_s = actor.seconds(name, 0.24, 0.45)
    return actor.perform(_fingers(actor, start, by, duration_s, actor.rng.uniform(-0.1, 0.25)))


def clench(actor: Actor) -> Movement:
    roll = actor.person.side * actor.habit("clench roll", 0, np.pi)
    return _draw_in(actor, roll, 0.0, FIST * actor.habit("fist", 0.7, 1.05), "clench time")


def beckon(actor: Actor) -> Movement:
    by = change(knuckles=1.2 * FINGERS, curls=actor.habit("beckon curl", 0.4, 1.2) * FINGERS)
    by[PITCH] = actor.habit("beckon wrist", 0.1, 0.7)
    return _draw_in(actor, actor.person.side * 2.8, 0.0, by, "beckon time")


def two_finger_swipe(actor: Actor) -> Movement:
    two = INDEX + MIDDLE
    by = change(
        knuckles=1.1 * two, curls=0.7 * two, yaw=actor.person.side * actor.habit("two fingers", 0.3, 0.9)
    )
    return _draw_in(actor, actor.person.side * 1.4, OTHERS_FOLDED, by, "two-finger time")


def snap(actor: Actor) -> Movement:
    """The middle finger slips off the thumb and strikes the palm, while the hand jerks."""
    rng = actor.rng
    start = actor.posture(
        pitch=actor.habit("snap pitch", 0.9, 1.7), roll=actor.person.side * rng.uniform(0, 0.9)
    )
    start += OTHERS_FOLDED + change(knuckles=0.35 * (INDEX + MIDDLE), curls=0.25 * (INDEX + MIDDLE))
    jerk = change(actor.toward_sensor(0.4) * rng.uniform(0.01, 0.025), pitch=-rng.uniform(0.12, 0.3))
    jerk_s = actor.seconds("snap time", 0.1, 0.16)
    strike = change(knuckles=0.9 * MIDDLE - 0.6 * THUMB, curls=0.9 * MIDDLE - 0.5 * THUMB)
    track = Track(start).move(jerk, jerk_s).move(strike, rng.uniform(0.04, 0.08), overlap_s=0.5 * jerk_s)
    return actor.perform(track.move(-jerk * rng.uniform(0.3, 0.8), 1.4 * jerk_s, overlap_s=0.04))


def pinch(actor: Actor) -> Movement:
    """With the palm to the sensor, the index finger closes on the thumb; others may come along."""
    rng = actor.rng
    others = np.clip(actor.habit("pinch with others", 0.2, 1.7), 0, 1)
    closing = INDEX + 0.6 * THUMB + others * np.array([0, 0, 1, 1, 1])
    depth = actor.habit("pinch depth", 1.1, 1.5)
    start = actor.posture(pitch=actor.habit("pinch pitch", 1.25, 1.7), curls=0.1) + change(spread=0.7)
    start[Z] -= FINGERS_ABOVE_PALM_M
    by = change(knuckles=depth * closing, curls=depth * rng.uniform(0.8, 1.15) * closing, spread=-0.7)
    by[PITCH] = rng.uniform(-0.2, 0.05)
    return actor.perform(
        _fingers(actor, start, by, actor.seconds("pinch time", 0.09, 0.2), rng.uniform(0, 0.35))
    )
