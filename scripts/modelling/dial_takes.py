"""Simulated uses of the dial, with the palm's true travel: any carrier, sensor, gesture and company."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from radard.recognition.dial.features import HOP_S, DialAnalyser
from radard.simulator.actor import PALM_CENTRE_M, Actor, Movement, log_uniform
from radard.simulator.motions import bodies, taps, visitors
from radard.simulator.people import Passer, User
from radard.simulator.physics.echo import DELAY_FRAMES, REFERENCE_RANGE_M
from radard.simulator.physics.sensor import Digitiser, Electronics, SpectralLine
from radard.simulator.pose import ANGLES, FRAME_RATE_HZ, WRIST, Array, Track, Wander, change, cruise, rotation
from radard.simulator.scene import Scene
from radard.simulator.vocabularies import VOCABULARIES
from radard.stream import SPEED_OF_LIGHT_MPS, Floats, Samples, StreamFormat

# The target lags by this much, since the analysis windows are centred in the past.
DELAY_S = 0.035
# Simulated before the dial starts, to fill the analyser's history.
LEAD_S = 3.4
NEAREST_M = 0.1

Complexes = NDArray[np.complexfloating]


def draw_stream(rng: Generator) -> StreamFormat:
    wavelength_m = rng.choice([0.005, 0.0124, 0.017, 0.0285, 0.052, log_uniform(rng, 0.004, 0.07)])
    wavelength_m *= rng.uniform(0.92, 1.08)
    rate_hz = 40 * round(np.clip(2 * rng.uniform(2.3, 5) / wavelength_m, rng.uniform(300, 800), 2000) / 40)
    return StreamFormat(rate_hz, SPEED_OF_LIGHT_MPS / wavelength_m, 1 + int(rng.random() < 0.25))


def palm_m(poses: Array) -> Array:
    return np.asarray(poses[:, WRIST] + rotation(poses[:, ANGLES]) @ PALM_CENTRE_M)


def dial(actor: Actor, track: Track, until_s: float, flicks: bool) -> None:
    """Strokes and pauses, within reach, and perhaps flicks of the wrist and fingers."""
    rng, usual_mps = actor.rng, log_uniform(actor.rng, 0.015, 0.7)
    bending = rng.random() * actor.chance(0.25)
    toward, start_m = actor.toward_sensor(0.15 * rng.random()), np.linalg.norm(palm_m(track.end[None]))
    while track.now_s < until_s:
        if flicks and actor.chance(0.6):
            poses = taps.taps(actor, 1 if actor.chance(0.65) else -1, 1).poses
            track.add(poses - poses[0], track.now_s).wait(rng.uniform(0, 0.8))
            continue
        speed_mps = np.clip(usual_mps * log_uniform(rng, 0.6, 1.6), 0.012, rng.uniform(0.48, 0.56))
        travel_m = actor.sign() * min(speed_mps * rng.uniform(0.4, 3.5), rng.uniform(0.03, 0.3))
        goal_m = np.linalg.norm(palm_m(track.end[None])) - travel_m
        if not max(NEAREST_M, start_m - 0.3) < goal_m < start_m + 0.3:
            continue
        stroke, duration_s = change(toward * travel_m), abs(travel_m) / speed_mps
        if abs(travel_m) < 0.1 and abs(track.end - track.start)[ANGLES].max() < 0.5:
            stroke += bending * (taps.push(actor, travel_m) - stroke)
        if abs(travel_m) < 0.1 and speed_mps > 0.15 and actor.chance(0.4):
            track.move(stroke, rng.uniform(0.17, 0.35))
        elif actor.chance(0.35):
            track.move(stroke, 1.7 * duration_s, skew=rng.uniform(-0.4, 0.4))
        else:
            ramp_s = rng.uniform(0.08, 0.3)
            rise = np.diff(cruise(duration_s + ramp_s, *[min(0.5, ramp_s / (duration_s + ramp_s))] * 2))
            rise *= np.exp(0.25 * rng.random() ** 2 * actor.wander(len(rise), 0.5, 3, 1)[:, 0])
            track.add(np.outer(np.cumsum(rise) / rise.sum(), stroke), track.now_s)
        track.wait(rng.uniform(0, 0.5) if actor.chance(0.65) else rng.uniform(0.5, 1.6))


def leave(actor: Actor, track: Track) -> None:
    """The hand drops, goes aside or back, or reaches for something beside the sensor."""
    rng, place_m = actor.rng, palm_m(track.end[None])[0]
    range_m = np.linalg.norm(place_m)
    away = place_m / range_m
    across = np.cross(away, actor.direction())
    across /= np.linalg.norm(across)
    if actor.chance(0.5 if range_m > 0.5 else 0.1):
        way_m = across * rng.uniform(0.1, 0.35) - place_m * rng.uniform(0.8, 1.05)
    else:
        angle = rng.uniform(0, 1.75)
        way_m = (np.cos(angle) * away + np.sin(angle) * across) * rng.uniform(0.33, 0.6)
    turn = rng.normal(0, 0.4, 2) * actor.chance(0.5)
    way = change(way_m, pitch=-abs(turn[0]), roll=turn[1])
    track.move(way, log_uniform(rng, 0.5, 1.7), skew=rng.uniform(-0.4, 0.3))


def crowd(rng: Generator, stream: StreamFormat, count: int, slow: bool) -> Complexes:
    """A body as real radar sees one: a cloud of speeds, which drifts and swells."""
    times_s, points = np.arange(0, count / stream.sample_rate_hz + 0.1, 0.02), int(rng.integers(4, 20))
    hurry, swell = Wander(rng, 0.05, log_uniform(rng, 0.2, 0.8), 2)(times_s).T
    trunk_mps = log_uniform(rng, *((0.12, 0.8) if slow else (0.2, 1.4))) * np.abs(
        1 + rng.uniform(0, 0.7) * hurry
    )
    spread = rng.uniform(0.1, 0.7) * rng.random(points) * (trunk_mps[:, None] + rng.uniform(0, 0.3))
    speeds_mps = trunk_mps[:, None] + spread * Wander(rng, 0.7, log_uniform(rng, 1.2, 10), points)(times_s)
    speeds_mps *= rng.choice([-1, 1])
    # Whoever passes by is loudest where nearest, and there the range changes most slowly.
    swell = rng.uniform(0, 0.9) * swell - rng.uniform(0, 0.9) * hurry
    turns = 2 * speeds_mps / stream.wavelength_m / stream.sample_rate_hz
    sizes = np.exp(0.5 * Wander(rng, 0.3, 3, points)(times_s) + swell[:, None])
    at = (np.arange(count) / stream.sample_rate_hz / 0.02).astype(int)
    phases = 2 * np.pi * (np.cumsum(turns.astype(np.float32)[at], axis=0) + rng.random(points, np.float32))
    sizes = (sizes * (np.abs(turns) < 0.5)).astype(np.float32)[at]
    echo = np.vecdot(sizes, np.cos(phases)) + 1j * np.vecdot(sizes, np.sin(phases))
    return np.outer(echo, np.exp(2j * np.pi * rng.random(stream.receivers)))


def company(rng: Generator, user: User, count: int, slow: bool) -> Complexes:
    """Someone else's echo, as a share of the hand's in its loudest two seconds."""
    kind, loudest_db = rng.random(), 4
    if kind < 0.68:
        echo = crowd(rng, user.format, count, slow)
    elif kind < 0.92:
        echo = Passer(user, rng, [visitors.walking]).read(count)
    else:
        echo = Passer(user, rng, [visitors.swaying, visitors.bystander, bodies.someone]).read(count)
        loudest_db = -8
    span, energy = round(2 * user.format.sample_rate_hz), np.cumsum(np.abs(echo[:, 0]) ** 2, dtype=float)
    power = np.max(energy[span:] - energy[:-span]) / span + 1e-20
    return np.asarray(echo * (10 ** (rng.uniform(-16, loudest_db) / 20) / np.sqrt(power)))


def digitise(rng: Generator, user: User, echo: Complexes) -> Samples:
    usual = (REFERENCE_RANGE_M / user.distance_m) ** 2
    parts = Electronics.draw(rng, usual, rng.uniform(40, 70), rng.uniform(0, 0.55), 0)
    if rng.random() < 0.2:
        parts = replace(parts, coupling_hz=log_uniform(rng, 1, 25))
    if rng.random() < 0.35:
        size, mains_hz = parts.gain * usual * 10 ** rng.uniform(-1.5, -0.2), rng.choice([50, 60])
        sizes = size * rng.random((3, 2)) * np.exp(2j * np.pi * rng.random((3, 2)))
        parts = replace(parts, tones=tuple(SpectralLine(mains_hz * n, sizes[n - 1] / n) for n in (1, 2, 3)))
    return Digitiser(user.format, parts, rng).digitise(echo.astype(np.complex64))


def examples(seed: int, hops: int, hard: bool) -> Iterator[tuple[Floats, Floats, Array, NDArray[np.bool_]]]:
    """One performance, twice: the features, and at each hop the travel and whether the hand is leaving.

    Hard ones have more flicks, more still hands, and more company, which moves as slowly as a hand.
    """
    rng = np.random.default_rng([seed, 15])
    stream, vocabulary = draw_stream(rng), "taps" if rng.random() < 0.88 else "hand"
    distance_m = log_uniform(rng, 0.2, 0.5) if rng.random() < 0.8 else rng.uniform(0.5, 0.95)
    user = User(
        Scene(vocabulary, stream, seed, distance_m=distance_m, harshness=rng.random() ** 4 / 2), rng, rng
    )
    actor, variants = user.actor, list(VOCABULARIES[vocabulary].variants.values())
    variant = variants[
        rng.choice(4, p=[0.25, 0.2, 0.45, 0.1]) if vocabulary == "taps" else rng.choice(len(variants))
    ]
    gesture = variant.perform(actor)
    began_s, ended_s = np.divide(gesture.span, FRAME_RATE_HZ)
    start_s, length_s = ended_s + rng.uniform(0.1, 0.55), hops * HOP_S
    track = Track(gesture.poses[0]).add(gesture.poses - gesture.poses[0], 0)
    track.now_s = start_s + (
        rng.uniform(0, 1.3) if actor.chance(0.7 if hard else 0.82) else rng.uniform(1.3, length_s + 1)
    )
    leaves = actor.chance(0.3)
    dial(
        actor,
        track,
        start_s + (rng.uniform(-0.5, length_s - 2.5) if leaves else length_s),
        hard and actor.chance(0.35),
    )
    left_s = track.now_s if leaves else np.inf
    if leaves:
        leave(actor, track)
    lead = max(0, round((LEAD_S - start_s) * FRAME_RATE_HZ))
    poses = np.pad(track.wait(length_s + 1).poses(), ((lead, 0), (0, 0)), "edge")
    poses = poses[: lead + round((start_s + length_s + 0.2) * FRAME_RATE_HZ)]
    times_s = (np.arange(len(poses)) - lead) / FRAME_RATE_HZ
    echo = np.concatenate(list(user.render(Movement(poses, gesture.span))))

    def sample(time_s: float) -> int:
        return round((time_s + (lead + DELAY_FRAMES) / FRAME_RATE_HZ) * stream.sample_rate_hz)

    hand = np.std(echo[sample(began_s) : sample(ended_s), 0])
    ranges_m = np.linalg.norm(palm_m(poses), axis=1)
    for chance in (0.6 if hard else 0.3, 1):
        mixed = echo + hand * company(rng, user, len(echo), hard) if actor.chance(chance) else echo
        samples, analyser, now = digitise(rng, user, mixed), DialAnalyser(stream), sample(start_s)
        history = np.pad(samples[:now], ((analyser.history_samples, 0), (0, 0)), "reflect")
        warm_up = analyser.start(
            history[-analyser.history_samples :], start_s - began_s + rng.normal(0, 0.05)
        )
        # A hop is a whole number of samples, so it may be a little longer than HOP_S.
        rest = analyser.feed(
            np.pad(samples[now:], ((0, round(0.04 * length_s * stream.sample_rate_hz)), (0, 0)), "edge")
        )
        assert rest
        inputs, candidates = (np.vstack((a, b[:hops])) for a, b in zip(warm_up, rest, strict=True))
        hops_s = start_s + analyser.hop_s * np.arange(1 - len(warm_up.inputs), hops + 1)
        travel_m = np.interp(start_s, times_s, ranges_m) - np.interp(hops_s - DELAY_S, times_s, ranges_m)
        yield inputs, candidates, travel_m, hops_s > left_s + DELAY_S
