"""Mixes echoes into scenes as a sensor would give them, and labels each step of the encoder's input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radard.recognition.encoder import observe
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.log_snr import ROWS
from radard.recognition.front_end.stft import STEP_FRAMES
from radard.recognition.sections import Section
from radard.simulator import VOCABULARIES
from radard.simulator.actor import log_uniform
from radard.simulator.physics.sensor import Digitiser, Electronics
from radard.simulator.pose import FRAME_RATE_HZ, Array, Wander
from radard.stream import Samples, StreamFormat

from .echoes import BANDS, Take

LEAST_MOVING_MPS = 0.05
# A gesture under these is too faint to ask for, and too like a gesture to forbid.
LEAST_PEAK_NEPERS = 2.2
LEAST_OVER_OTHERS = 0.5
GESTURE = np.dtype([("start", int), ("stop", int), ("what", int), ("clear", bool)])


@dataclass(frozen=True)
class Scene:
    kind: str
    band: int
    stream: StreamFormat
    # A row for each step: what `observe` gives, how much moves, whether the hand does, and its progress.
    observed: np.ndarray
    activity: np.ndarray
    moving: np.ndarray
    progress: np.ndarray
    # Rows of GESTURE, in steps.
    gestures: np.ndarray


class Mixer:
    def __init__(self, others: Sequence[Take]) -> None:
        self._others = [[take for take in others if take.band == band] for band in range(len(BANDS))]

    def scenes(self, take: Take, rng: np.random.Generator, company: Sequence[bool]) -> list[Scene]:
        """The same sensor on several days, each with other noise and, where allowed, other company."""
        band, has_hand = BANDS[take.band], bool(len(take.gestures))
        # Another rate or carrier makes the same samples a faster or a smaller motion.
        stray = {"invented": 1.15, "shapes": 1.15}.get(take.kind, 1.22)
        pace, size = (log_uniform(rng, 1 / stray, stray) for _ in range(2))
        quadrature = band.receivers > 1 or take.kind == "hand" or rng.random() > 0.07
        stream = StreamFormat(band.sample_rate_hz * pace, band.carrier_hz * size, band.receivers, quadrature)
        echo = take.samples
        if not has_hand:
            echo = (echo.conj() if rng.random() < 0.5 else echo)[:: rng.choice([1, -1])]
        elif take.kind in VOCABULARIES and rng.random() < 0.25:
            echo = echo[:, ::-1]
        spans = np.round(take.gestures[:, :2] * (band.sample_rate_hz / FRAME_RATE_HZ)).astype(int)
        power = _moving_power(echo, stream)
        levels = np.array([power[start : stop + 1].mean() for start, stop in spans])
        level = np.median(levels) if has_hand else np.quantile(power, 0.85)
        # A short wave spreads the same echo over more bins, and its sensors are the noisier.
        lowest_db = 31 if band.carrier_hz > 40e9 else 35 if band.carrier_hz > 8e9 else 40
        usual_db_hz = lowest_db - 8 * (not has_hand) + (78 - lowest_db) * rng.random() ** 1.2
        scenes = []
        for allowed in company:
            others = self._interference(take.band, stream, len(echo), rng, has_hand) * allowed
            snr_db_hz = max(
                lowest_db - 4 - 6 * (not has_hand),
                usual_db_hz + rng.normal(0, 2) - 24 * allowed * rng.random() ** 3,
            )
            if take.kind == "bystanders":
                others, snr_db_hz = others * (rng.random() < 0.2), rng.uniform(38, 70)
            signal = (echo / np.sqrt(level) + others).astype(np.complex64)
            frames = FrontEnd(stream).feed(_sense(signal, stream, snr_db_hz, rng))
            observed = observe(frames)
            at = (frames.times_s[1::STEP_FRAMES] - frames.hop_s / 2) * pace * FRAME_RATE_HZ
            gestures, crowding = np.zeros(len(spans), GESTURE), _moving_power(others, stream)
            gestures["start"], gestures["stop"] = at.searchsorted(take.gestures[:, :2].T)
            gestures["what"] = take.gestures[:, 2]
            crowded = np.array([crowding[start : stop + 1].mean() + 1e-9 for start, stop in spans])
            peaks = np.array(
                [observed[a : b + 1, :ROWS].max(axis=1).mean() for a, b, *_ in gestures.tolist()]
            )
            gestures["clear"] = (peaks >= LEAST_PEAK_NEPERS) & (levels / level >= LEAST_OVER_OTHERS * crowded)
            gestures = gestures[gestures["stop"] > gestures["start"] + 1]
            moving = np.interp(at, np.arange(len(take.speeds_mps)), take.speeds_mps) > LEAST_MOVING_MPS
            stored = (
                observed.astype(np.float16),
                Section(frames).activity,
                moving,
                _progress(take, at).astype(np.float16),
            )
            scenes.append(Scene(take.kind, take.band, stream, *stored, gestures))
        return scenes

    def _interference(
        self, band: int, stream: StreamFormat, count: int, rng: np.random.Generator, has_hand: bool
    ) -> Samples:
        """Where the main echo has a power of 1."""
        total = np.zeros((count, stream.receivers), np.complex64)
        times_s = np.arange(count) / stream.sample_rate_hz
        crowd = rng.choice([0, 1, 2, 4], p=[0.2, 0.4, 0.28, 0.12])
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
    return np.asarray(rustle / rustle.std())


def _sense(echo: Samples, stream: StreamFormat, snr_db_hz: float, rng: np.random.Generator) -> Samples:
    # Nobody fits a coupling capacitor that takes the hand away.
    coupling_hz = min(15.0, 0.05 / stream.wavelength_m * 3)
    electronics = Electronics.draw(rng, 1.0, snr_db_hz, rng.random() ** 0.8, coupling_hz)
    samples = Digitiser(stream, electronics, rng).digitise(echo) / np.float32(electronics.gain)
    if rng.random() < 0.22:
        # Lost samples, bridged as the recogniser does: now and then, or a few after each frame of a board.
        apart_s, lost_s = ((0.4, 1.6), (0.004, 0.035)) if rng.random() < 0.6 else ((0.014, 0.03), (0, 0.005))
        count = int(len(samples) / stream.sample_rate_hz / apart_s[0])
        firsts = (np.cumsum(rng.uniform(*apart_s, count)) * stream.sample_rate_hz).astype(int)
        edges = np.zeros(len(samples) + 1, int)
        stops = firsts + (rng.uniform(lost_s[0], lost_s[1], count) * stream.sample_rate_hz).astype(int)
        np.add.at(edges, np.minimum(firsts, len(samples)), 1)
        np.add.at(edges, np.minimum(stops, len(samples)), -1)
        samples = samples[np.maximum.accumulate(np.arange(len(samples)) * (edges.cumsum()[:-1] == 0))]
    return samples


def _moving_power(samples: Samples, stream: StreamFormat) -> np.ndarray:
    """Less that of whatever stands still."""
    half = round(0.075 * stream.sample_rate_hz)
    sums = np.cumsum(np.pad(samples[:, 0], half, "edge"), dtype=complex)
    return np.asarray(np.abs(samples[:, 0] - (sums[2 * half :] - sums[: -2 * half]) / (2 * half)) ** 2)


def _progress(take: Take, at: Array) -> Array:
    """From 0 to 1, half by time and half by the way covered, so that it lines up two performances."""
    progress = np.zeros(len(take.speeds_mps))
    for start, stop, _ in take.gestures:
        speeds_mps = take.speeds_mps[start:stop]
        progress[start:stop] = np.cumsum(speeds_mps / speeds_mps.mean() + 1) / (2 * len(speeds_mps))
    return progress.take(at.astype(int), mode="clip")
