"""A simulated arm that taps twice and then dials, with the true travel of its palm."""

from dataclasses import dataclass, replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import soxr

from radard.events import Gesture
from radard.recognition.dial import Dial
from radard.recordings.reader import open_recording
from radard.simulator.actor import PALM_CENTRE_M, Actor, Person
from radard.simulator.motions.taps import taps
from radard.simulator.physics.arm import HAND_POINTS, Arm
from radard.simulator.physics.echo import DELAY_FRAMES, REFERENCE_RANGE_M, Antennas, Echo
from radard.simulator.physics.sensor import Digitiser, Electronics, SpectralLine
from radard.simulator.pose import ANGLES, FRAME_RATE_HZ, LEAN, WRIST, Track, Wander, change, cruise, rotation
from radard.stream import SPEED_OF_LIGHT_MPS, StreamFormat
from tests.rig.needs import data

SENSORS = {
    "5.8 GHz": StreamFormat(600.0, 5.8e9, 2),
    "10.5 GHz": StreamFormat(1000.0, 10.525e9),
    "24 GHz": StreamFormat(2000.0, 24.125e9),
    "60 GHz": StreamFormat(2000.0, 60.5e9),
    "sonar": StreamFormat(1000.0, SPEED_OF_LIGHT_MPS / 0.017),
}
ANNOUNCED_AFTER_S = 0.3
LEVEL = 0.05


@dataclass
class Take:
    stream: StreamFormat
    samples: np.ndarray
    gesture: Gesture
    times_s: np.ndarray
    # Toward the sensor, since the gesture was announced.
    travel_m: np.ndarray

    def true_m(self, time_s):
        return np.interp(time_s, self.times_s, self.travel_m)

    def steps(self, block=None):
        return run_dial(self.stream, self.samples, self.gesture, block)

    def worst_error(self, steps):
        """The value on show at each moment against the truth of the last 100 ms, where 1 is the target:
        1 cm or 10% of the farthest travel so far."""
        times_s = np.arange(steps[0].emitted_s, self.times_s[-1], 0.01)
        told = np.searchsorted([step.emitted_s for step in steps], times_s + 1e-6) - 1
        shown_m = np.array([step.travel_m for step in steps])[told]
        truths_m = self.true_m(times_s[:, None] - np.linspace(0, 0.1, 11))
        errors_m = np.maximum(0, np.maximum(truths_m.min(axis=1) - shown_m, shown_m - truths_m.max(axis=1)))
        return float(np.max(errors_m / np.maximum(0.01, 0.1 * np.maximum.accumulate(np.abs(truths_m[:, 0])))))


def run_dial(stream, samples, gesture, block=None):
    dial, steps, block = Dial(stream), [], block or round(0.2 * stream.sample_rate_hz)
    for first in range(0, len(samples), block):
        steps += dial.feed(samples[first : first + block])
        if first < round(gesture.emitted_s * stream.sample_rate_hz) <= first + block:
            steps += dial.start(gesture)
    return steps


def real_walker(stream, seed):
    """For `dial_take`: real 24 GHz walking at the stream's wavelength, loudest just after the gesture."""
    recording = open_recording(data(f"passers-by/walking{2 * (seed % 11):02d}.sigmf-meta"))
    rate_hz = recording.format.sample_rate_hz * stream.carrier_hz / recording.format.carrier_hz
    echo = np.asarray(recording.samples[:])[:, 0]
    echo = soxr.resample(np.c_[echo.real, echo.imag], rate_hz, stream.sample_rate_hz) @ [1, (-1) ** seed * 1j]
    echo -= echo.mean()
    span, energy = round(2 * stream.sample_rate_hz), np.cumsum(np.abs(echo) ** 2)
    powers = (energy[span:] - energy[:-span]) / span
    echo = np.roll(echo, round(3.3 * stream.sample_rate_hz) - powers.argmax()) / np.sqrt(powers.max())
    return lambda count: np.outer(np.resize(echo, count), [1, 1j][: stream.receivers])


def simulated_walker(stream, seed):
    """For `dial_take`: a trunk at about 1 m/s, and limbs that swing from nothing to twice that."""
    rng = np.random.default_rng([seed, 14])
    speed_mps, swings = (-1) ** seed * rng.uniform(0.7, 1.3), np.array([0.15, 0.5, -0.5, 1, -1])

    def samples(count):
        times_s = np.arange(count)[:, None] / stream.sample_rate_hz
        travels_m = speed_mps * (times_s + swings * np.sin(2 * np.pi * times_s) / (2 * np.pi))
        sizes = np.sqrt([0.6, 0.1, 0.1, 0.1, 0.1]) * np.exp(2j * np.pi * rng.random(5))
        # What is too fast for the sample rate is filtered out before it.
        doppler_hz = np.gradient(travels_m, axis=0) * stream.sample_rate_hz * 2 / stream.wavelength_m
        parts = np.exp(4j * np.pi * travels_m / stream.wavelength_m) * (
            abs(doppler_hz) < stream.sample_rate_hz / 2
        )
        return np.outer(parts @ sizes, [1, 1j][: stream.receivers])

    return samples


def as_strong_as_the_hand(walker):
    return lambda stream, seed: lambda count: np.sqrt(10) * walker(stream, seed)(count)


def real_tap_travels(name, sign, count=None):
    """For each real tap, in metres: how far it goes the way of `sign`, and where it ends. The tap before it
    starts the dial, which here waits as long as the person does."""
    recording = open_recording(data(f"taps/{name}.sigmf-meta"))
    samples, rate_hz = np.asarray(recording.samples[:]), recording.format.sample_rate_hz
    second, travels = round(rate_hz), []
    for first, tap in list(pairwise(recording.annotations))[1:][:count]:
        start, wait = max(0, first.start - 2 * second), round(0.5 * second)
        end_s = (first.stop - start) / rate_hz
        gesture = Gesture(first.label, 1.0, (first.start - start) / rate_hz, end_s, end_s + ANNOUNCED_AFTER_S)
        with patch("radard.recognition.dial.dial.FIRST_REST_S", 60):
            steps = run_dial(recording.format, samples[start : tap.stop + wait], gesture)
        travels.append((max(sign * step.travel_m for step in steps), steps[-1].travel_m))
    return np.array(travels)


def stroke(travel_m, speed_mps):
    """At a steady speed, between ramps of 0.15 s."""

    def add(track, toward):
        duration_s = abs(travel_m) / speed_mps + 0.15
        rise = cruise(duration_s, 0.15 / duration_s, 0.15 / duration_s)
        track.add(np.outer(rise, change(toward * travel_m)), track.now_s)

    return add


def pause(duration_s):
    return lambda track, _: track.wait(duration_s)


def there_and_half_back(speed_mps, seed):
    travel_m = (-1) ** seed * np.interp(speed_mps, [0.02, 0.1, 0.5], [0.05, 0.12, 0.18])
    return [stroke(travel_m, speed_mps), pause(0.3), stroke(-travel_m / 2, speed_mps)]


def withdraw(back_m, down_m, aside_m, duration_s):
    return lambda track, toward: track.move(change([aside_m, 0, -down_m] - toward * back_m), duration_s)


def dial_take(stream, seed, moves, *, distance_m=0.35, forearm=True, other=None, hum_db=None, **electronics):
    """`other(count)` gives samples of unit power, which are added 10 dB under the hand's echo."""
    rng = np.random.default_rng([seed, 13])
    person = Person.draw(rng)
    bearing = np.array([rng.normal(0, 0.15), -1, rng.normal(0, 0.15)])
    toward = -bearing / np.linalg.norm(bearing)
    actor = Actor(rng, person, -toward * distance_m, rng.uniform(0.8, 1.8), None)
    arm = Arm(rng, person, actor.home, rng.uniform(0.7, 2.0))
    tap = taps(actor, sign=1, count=2)
    lead = 2 * FRAME_RATE_HZ
    start_s, end_s = ((lead + frame + DELAY_FRAMES) / FRAME_RATE_HZ for frame in tap.span)
    track = Track(tap.poses[-1]).wait(0.5)
    for move in moves:
        move(track, toward)
    poses = np.vstack([np.tile(tap.poses[0], (lead, 1)), tap.poses, track.wait(1.6).poses()])
    times_s = np.arange(len(poses)) / FRAME_RATE_HZ
    # Tremor, sway and breathing.
    poses[:, WRIST] += Wander(rng, 2, 10, 3)(times_s) * 1.5e-4 + Wander(rng, 0.08, 0.7, 3)(times_s) * 1e-3
    poses[:, LEAN] += 0.003 * np.sin(2 * np.pi * 0.25 * times_s)

    positions_m, strengths = arm.scatterers(poses)
    strengths[:, HAND_POINTS:] *= forearm
    echo = Echo(stream, Antennas()).render(positions_m, strengths)
    size = (REFERENCE_RANGE_M / distance_m) ** 2
    if other:
        hand = Echo(stream, Antennas()).render(positions_m[:, :, :HAND_POINTS], strengths[:, :HAND_POINTS])
        during = hand[round(start_s * stream.sample_rate_hz) : round(end_s * stream.sample_rate_hz)]
        echo += (other(len(echo)) * np.sqrt(np.mean(np.abs(during) ** 2) / 10)).astype(np.complex64)
    hum = LEVEL * 10 ** ((hum_db or 0) / 20)
    parts = Electronics(
        gain=LEVEL / size,
        clutter=(0.2 + 0.1j, -0.1 + 0.15j),
        receiver_gains=(1, 1j),
        noise_per_root_hz=LEVEL * 10 ** (-rng.uniform(48, 65) / 20),
        tones=()
        if hum_db is None
        else tuple(SpectralLine(50.02 * n, (hum / n, 0.7j * hum / n)) for n in (1, 2, 3)),
        q_gain=1.1,
        q_skew=0.1,
        bits=16,
    )
    samples = Digitiser(stream, replace(parts, **electronics), rng).digitise(echo)

    range_m = np.linalg.norm(poses[:, WRIST] + rotation(poses[:, ANGLES]) @ PALM_CENTRE_M, axis=1)
    times_s += DELAY_FRAMES / FRAME_RATE_HZ
    gesture = Gesture("double_tap", 1.0, start_s, end_s, end_s + ANNOUNCED_AFTER_S)
    return Take(stream, samples, gesture, times_s, np.interp(gesture.emitted_s, times_s, range_m) - range_m)
