"""Mixes the bank's echoes into scenes as a sensor would give them, and knows what the hand did in each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radard.simulator import VOCABULARIES
from radard.simulator.actor import log_uniform
from radard.simulator.physics.echo import DELAY_FRAMES
from radard.simulator.physics.sensor import Digitiser, Electronics
from radard.simulator.pose import FRAME_RATE_HZ, Wander
from radard.stream import Samples, StreamFormat

from .echoes import BANDS, INVENTED, Take

# A hand moves while it has this share of its act's peak speed, or of the act's just before.
MOVING_SHARE = 0.25
AFTERGLOW_S = 0.6
LEAST_MPS = 0.015
# A rest shorter than this lies within a burst.
JOINED_S = 0.22
# An act under these is too faint to ask for, and too like a gesture to forbid.
LEAST_SNR_DB_HZ = 29.0
LEAST_OVER_OTHERS_DB = -3.0


@dataclass(frozen=True)
class Act:
    start_s: float
    end_s: float
    # A class of the bank; beyond them, an invented one with toward and away exchanged. Negative for none.
    what: int
    clear: bool
    snr_db_hz: float


@dataclass(frozen=True)
class Scene:
    kind: str
    format: StreamFormat
    samples: Samples
    acts: list[Act]
    # For each stretch of unbroken movement: when its burst began, when it began and ended, and its act.
    moves: np.ndarray


class Mixer:
    def __init__(self, bank: Sequence[Take]) -> None:
        self.bank = bank
        self._others = [
            [take for take in bank if take.band == band and not len(take.acts)] for band in range(len(BANDS))
        ]

    def scene(self, take: Take, rng: np.random.Generator) -> Scene:
        band, has_hand = BANDS[take.band], bool(len(take.acts))
        # Another rate or carrier makes the same samples a faster or a smaller motion.
        stray = {"invented": 1.12, "shapes": 1.15}.get(take.kind, 1.22)
        pace, size = (log_uniform(rng, 1 / stray, stray) for _ in range(2))
        one_channel = take.kind not in VOCABULARIES and rng.random() < 0.07
        stream = StreamFormat(band.sample_rate_hz * pace, band.carrier_hz * size, band.receivers)
        mirrored = take.kind not in VOCABULARIES and rng.random() < 0.5
        echo = take.samples.conj() if mirrored else take.samples
        if take.kind == "shapes" and rng.random() < 0.5:
            echo = echo[:, ::-1]
        if not has_hand and rng.random() < 0.5:
            echo = echo[::-1]

        spans = np.round(take.acts[:, 1:3] * (band.sample_rate_hz / FRAME_RATE_HZ)).astype(int)
        power = _moving_power(echo, stream)
        levels = np.array([power[start : stop + 1].mean() for start, stop in spans])
        gestures = take.acts[:, 3] >= 0
        level = np.median(levels[gestures]) if gestures.any() else np.quantile(power, 0.85)
        others = self._interference(take.band, stream, len(echo), rng, has_hand)
        # A short wave spreads the same echo over more bins, and its sensors are the noisier.
        lowest_db = 30 if band.carrier_hz > 40e9 else 34 if band.carrier_hz > 8e9 else 38
        snr_db_hz = lowest_db - 6 * (not has_hand) + (74 - lowest_db) * rng.random() ** 1.5
        if take.kind == "bystanders":
            others, snr_db_hz = others * (rng.random() < 0.2), rng.uniform(40, 66)
        signal = (echo / np.sqrt(level) + others).astype(np.complex64)
        samples = _sense(signal, replace(stream, quadrature=not one_channel), snr_db_hz, rng)

        crowding = _moving_power(others, stream)
        acts, moves = [], _moves(take) / (pace, pace, pace, 1)
        for number, ((start, stop), row) in enumerate(zip(spans, take.acts, strict=True)):
            own, share = moves[moves[:, 3] == number], levels[number] / level + 1e-12
            act_db_hz = snr_db_hz + 10 * np.log10(share)
            over_db = 10 * np.log10(share / (crowding[start : stop + 1].mean() + 1e-9))
            clear = act_db_hz >= LEAST_SNR_DB_HZ and over_db >= LEAST_OVER_OTHERS_DB
            start_s, end_s = (own[0, 1], own[-1, 2]) if len(own) else (0.0, 0.0)
            what = row[3] + INVENTED * (mirrored and row[3] >= 0)
            acts.append(Act(start_s, end_s, int(what), bool(clear), float(act_db_hz)))
        return Scene(take.kind, replace(stream, quadrature=not one_channel), samples, acts, moves)

    def _interference(
        self, band: int, stream: StreamFormat, count: int, rng: np.random.Generator, has_hand: bool
    ) -> Samples:
        """Where the main echo has a power of 1."""
        total = np.zeros((count, stream.receivers), np.complex64)
        times_s = np.arange(count) / stream.sample_rate_hz
        crowd = rng.choice([0, 1, 2, 4], p=[0.33, 0.32, 0.25, 0.1])
        for _ in range(crowd if self._others[band] else 0):
            other = self._others[band][rng.integers(len(self._others[band]))].samples
            other = other.take(np.arange(count) + rng.integers(len(other)), axis=0, mode="wrap")
            other = other.conj() if rng.random() < 0.5 else other
            under_db = 2 + 3 * (crowd > 2) + 24 * rng.random() ** 1.6 if has_hand else rng.uniform(0, 18)
            total += other * np.sqrt(10 ** (-under_db / 10) / _moving_power(other, stream).mean())
        if rng.random() < 0.12:
            # A machine that starts or stops.
            turns = np.outer(times_s, log_uniform(rng, 12, 0.1 * stream.sample_rate_hz) * np.arange(1, 5))
            sizes = rng.normal(0, log_uniform(rng, 0.03, 0.4), (2, 4)) * (rng.random((2, 4)) < 0.7)
            waves = np.exp(2j * np.pi * (turns % 1).astype(np.float32))
            running = (times_s > rng.uniform(0, 30)) ^ (times_s > rng.uniform(0, 60))
            total += ((waves @ sizes[0] + waves.conj() @ sizes[1]) * running)[:, None]
        if rng.random() < (0.15 if has_hand else 0.3):
            total += _rustle(stream, times_s, rng)[:, None] * log_uniform(rng, 0.05, 0.5 if has_hand else 2)
        return total


def _rustle(stream: StreamFormat, times_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bursts of noise in some band of speeds, with no body behind them: leaves, rain, or a voice on sonar."""
    length = 1 << len(times_s).bit_length()
    speeds_mps = np.fft.fftfreq(length, 1 / stream.sample_rate_hz) * stream.wavelength_m / 2
    offsets = (speeds_mps - rng.normal(0, 0.6) * (rng.random() < 0.5)) / log_uniform(rng, 0.05, 3)
    band = (1 + offsets**2) ** -rng.uniform(0.4, 1.5) * np.where(
        speeds_mps * rng.normal() > 0, 1, rng.random()
    )
    noise = np.fft.ifft((rng.standard_normal(2 * length).view(complex) * band).astype(np.complex64))
    top_hz = log_uniform(rng, 0.4, 8)
    swell = np.exp(rng.uniform(0.5, 1.8) * Wander(rng, top_hz / 12, top_hz, 1)(times_s)[:, 0])
    rustle = noise[: len(times_s)] * swell
    return rustle / rustle.std()


def _sense(echo: Samples, stream: StreamFormat, snr_db_hz: float, rng: np.random.Generator) -> Samples:
    # Nobody fits a coupling capacitor that takes the hand away.
    coupling_hz = min(15.0, 0.05 / stream.wavelength_m * 3)
    electronics = Electronics.draw(rng, 1.0, snr_db_hz, rng.random() ** 0.8, coupling_hz)
    samples = Digitiser(stream, electronics, rng).digitise(echo)
    if rng.random() < 0.22:
        # Lost samples, bridged as the recogniser does: now and then, or a few after each frame of a board.
        apart_s, lost_s = ((0.4, 1.6), (0.004, 0.035)) if rng.random() < 0.6 else ((0.014, 0.03), (0, 0.005))
        count = int(len(samples) / stream.sample_rate_hz / apart_s[0])
        firsts = (np.cumsum(rng.uniform(*apart_s, count)) * stream.sample_rate_hz).astype(int)
        edges = np.zeros(len(samples) + 1, int)
        stops = firsts + (rng.uniform(*lost_s, count) * stream.sample_rate_hz).astype(int)
        np.add.at(edges, np.minimum(firsts, len(samples)), 1)
        np.add.at(edges, np.minimum(stops, len(samples)), -1)
        samples = samples[np.maximum.accumulate(np.arange(len(samples)) * (edges.cumsum()[:-1] == 0))]
    return samples


def _moving_power(samples: Samples, stream: StreamFormat) -> np.ndarray:
    """Less that of whatever stands still."""
    half = round(0.075 * stream.sample_rate_hz)
    sums = np.cumsum(np.pad(samples[:, 0], half, "edge"), dtype=complex)
    return np.abs(samples[:, 0] - (sums[2 * half :] - sums[: -2 * half]) / (2 * half)) ** 2


def _moves(take: Take) -> np.ndarray:
    rows: list[tuple[float, float, float, int]] = []
    speeds_mps, floor_mps = take.speeds_mps, np.full(len(take.speeds_mps), LEAST_MPS)
    stops = [*take.acts[1:, 0], len(speeds_mps)]
    for number, ((first, _, end, what), stop) in enumerate(zip(take.acts, stops, strict=False)):
        peak_mps = speeds_mps[first : max(end, first + 1)].max()
        floor = floor_mps[first : stop + round(AFTERGLOW_S * FRAME_RATE_HZ) * (what >= 0)]
        if what >= 0:
            floor[: stop - first] = LEAST_MPS
        np.maximum(floor, max(MOVING_SHARE * peak_mps, 0.07 * (what < 0)), out=floor)
        moving = (speeds_mps[first:stop] > floor_mps[first:stop]) & (np.arange(first, stop) <= end)
        edges = np.flatnonzero(np.diff(moving, prepend=False, append=False)).reshape(-1, 2)
        began_s = last_s = -np.inf
        for start_s, end_s in (edges + first + DELAY_FRAMES) / FRAME_RATE_HZ:
            began_s = began_s if start_s - last_s < JOINED_S else start_s
            rows.append((began_s, start_s, end_s, number))
            last_s = end_s
    return np.array(rows).reshape(-1, 4)
