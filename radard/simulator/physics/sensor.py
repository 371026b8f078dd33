"""What the electronics do to an echo."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radard.simulator.actor import log_uniform
from radard.simulator.pose import Wander
from radard.stream import Samples, StreamFormat

# The largest exponent in a filter's closed form, which keeps it within float64.
BLOCK_TIME_CONSTANTS = 300
FLICKER_LEVELS_OFF_HZ = 15.0


@dataclass(frozen=True)
class SpectralLine:
    """A steady line: mains hum, or a distant fan. `sizes` are its complex sizes in I and in Q."""

    frequency_hz: float
    sizes: tuple[complex, complex]


@dataclass(frozen=True)
class Electronics:
    """Sizes are shares of full scale. The defaults are a perfect sensor."""

    gain: float = 1.0
    # The echo of everything that stands still, and leakage, at each receiver.
    clutter: tuple[complex, ...] = (0j, 0j)
    # Cable lengths turn each receiver's phase.
    receiver_gains: tuple[complex, ...] = (1, 1)
    noise_per_root_hz: float = 0.0
    # Below this frequency the noise rises.
    flicker_hz: float = 0.0
    # The standard deviation of the noise's level over the seconds, in nepers.
    noise_swell: float = 0.0
    clicks_per_s: float = 0.0
    # The oscillator's phase noise, which grows with the echo.
    jitter_per_root_hz: float = 0.0
    # A near hand's echo goes back and forth twice, at twice the Doppler shift.
    second_bounce: float = 0.0
    tones: tuple[SpectralLine, ...] = ()
    # Radio interference: bursts that sweep through the band, and their size over the noise.
    bursts_per_s: float = 0.0
    burst_size: float = 0.0
    # The noise of the supply, which is the same in I and Q, over the rest of the noise.
    common_noise: float = 0.0
    # The corner of an amplifier that is too slow, as a share of the sample rate.
    lowpass_share: float = 0.0
    # Where the amplifier clips, ahead of its coupling capacitor.
    rail: float | None = None
    q_gain: float = 1.0
    q_skew: float = 0.0
    coupling_hz: float = 0.0
    bits: int | None = None

    @classmethod
    def draw(
        cls,
        rng: np.random.Generator,
        hand_echo: float,
        snr_db_hz: float,
        harshness: float,
        coupling_hz: float,
    ) -> Self:
        """A sensor whose gain suits the hand's echo. Harshness, from 0 to 1, makes each flaw likelier."""

        def phasor(size: float) -> complex:
            return complex(size * np.exp(2j * np.pi * rng.random()))

        def flaw() -> bool:
            return bool(rng.random() < harshness)

        level = log_uniform(rng, 0.02, 0.12) * (3 if flaw() and flaw() else 1)
        noise = level * 10 ** (-snr_db_hz / 20)
        lines_hz: list[float] = []
        if flaw():
            lines_hz += list(rng.choice([50.0, 60.0]) * np.arange(1, rng.integers(2, 5)))
        if flaw() and flaw():
            lines_hz += list(rng.uniform(15, 70) * np.arange(1, rng.integers(2, 5)))
        loudness = noise * log_uniform(rng, 2, 10 + 150 * harshness)
        tones = [
            SpectralLine(hz, (phasor(loudness * rng.random()), phasor(loudness * rng.random())))
            for hz in lines_hz
        ]
        electronics = cls(
            gain=level / hand_echo,
            clutter=(phasor(rng.uniform(0, 0.3)), phasor(rng.uniform(0, 0.3))),
            receiver_gains=(phasor(1), phasor(log_uniform(rng, 0.8, 1.25))),
            noise_per_root_hz=noise,
            flicker_hz=log_uniform(rng, 20, 150) * flaw(),
            noise_swell=rng.uniform(0, 0.45) * flaw(),
            clicks_per_s=log_uniform(rng, 0.03, 0.5) * flaw() * flaw(),
            jitter_per_root_hz=noise / level * rng.uniform(0, 1) * flaw(),
            second_bounce=rng.uniform(0, 0.06) * flaw() / level,
            tones=tuple(tones),
            coupling_hz=coupling_hz * log_uniform(rng, 0.1, 1) * flaw(),
            # A designer picks enough bits for the noise.
            bits=12 if noise > 1e-5 and flaw() else 16,
        )
        imbalance = 0.02 + 0.2 * harshness * flaw()
        electronics = replace(
            electronics, q_gain=np.exp(rng.normal(0, imbalance)), q_skew=rng.normal(0, imbalance)
        )
        # From here on, `flaw` draws the ones that only the harsher half of the range has.
        harshness = harshness - 0.5
        return replace(
            electronics,
            bursts_per_s=log_uniform(rng, 0.1, 10) * flaw(),
            burst_size=log_uniform(rng, 1.5, 12),
            common_noise=log_uniform(rng, 0.5, 2.5) * flaw(),
            lowpass_share=log_uniform(rng, 0.08, 0.4) * flaw(),
            rail=0.3 + level * log_uniform(rng, 0.8, 3) if flaw() else None,
        )


class Digitiser:
    def __init__(
        self, stream_format: StreamFormat, electronics: Electronics, rng: np.random.Generator
    ) -> None:
        self._format, self._electronics, self._rng = stream_format, electronics, rng
        self._sample = 0
        self._swell = Wander(rng, 0.1, 1.0, 1)
        self._coupling = LowPass(electronics.coupling_hz, stream_format.sample_rate_hz)
        self._lowpass = LowPass(electronics.lowpass_share, 1.0)
        self._flicker = LowPass(FLICKER_LEVELS_OFF_HZ, stream_format.sample_rate_hz)

    def digitise(self, echo: Samples) -> Samples:
        """The next samples. Calls join up."""
        parts, rate_hz, receivers = self._electronics, self._format.sample_rate_hz, self._format.receivers
        signal = echo * (parts.gain * np.array(parts.receiver_gains[:receivers])).astype(np.complex64)
        if parts.second_bounce:
            signal += np.float32(parts.second_bounce) * signal**2 / (1 + 10 * np.abs(signal))
        if parts.jitter_per_root_hz:
            signal *= 1 + self._noise(len(signal), parts.jitter_per_root_hz)
        signal += np.array(parts.clutter[:receivers], np.complex64)
        signal += self._hiss(len(signal))
        skewed = signal.imag * float(np.cos(parts.q_skew)) + signal.real * float(np.sin(parts.q_skew))
        signal.imag = float(parts.q_gain) * skewed
        for tone in parts.tones:
            if tone.frequency_hz < rate_hz / 2:
                signal += self._tone(tone, len(signal))[:, None]
        if parts.lowpass_share:
            signal = self._lowpass(signal)
        if parts.rail:
            signal = np.clip(signal.view(np.float32), -parts.rail, parts.rail).view(np.complex64)
        if parts.coupling_hz:
            signal -= self._coupling(signal)
        self._sample += len(signal)
        if not self._format.quadrature:
            signal.imag = 0
        if parts.bits:
            steps = 2 ** (parts.bits - 1)
            counts = np.clip(np.rint(signal.view(np.float32) * steps), -steps, steps - 1)
            signal = (counts / np.float32(steps)).view(np.complex64)
        return np.asarray(signal)

    def _hiss(self, count: int) -> Samples:
        parts, rate_hz = self._electronics, self._format.sample_rate_hz
        noise = self._noise(count, parts.noise_per_root_hz)
        if parts.flicker_hz:
            rumble = self._noise(count, parts.noise_per_root_hz * parts.flicker_hz / FLICKER_LEVELS_OFF_HZ)
            # The filter starts from its first sample, so that one must be no larger than those to come.
            rumble[0] *= self._sample > 0
            noise += self._flicker(rumble)
        if parts.noise_swell:
            noise *= np.exp(parts.noise_swell * self._swell((self._sample + np.arange(count)) / rate_hz))
        for first in self._rng.integers(count, size=self._rng.poisson(parts.clicks_per_s * count / rate_hz)):
            noise[first : first + round(log_uniform(self._rng, 0.003, 0.06) * rate_hz)] *= self._rng.uniform(
                3, 20
            )
        if parts.common_noise:
            noise += (1 + 1j) * self._noise(count, parts.noise_per_root_hz * parts.common_noise).real
        if parts.bursts_per_s:
            size = parts.burst_size * parts.noise_per_root_hz * rate_hz**0.5
            for first in self._rng.integers(
                count, size=self._rng.poisson(parts.bursts_per_s * count / rate_hz)
            ):
                burst = noise[first : first + round(log_uniform(self._rng, 0.002, 0.15) * rate_hz)]
                sweep = self._rng.uniform(-0.7, 0.7), self._rng.uniform(-0.7, 0.7)
                turns = np.cumsum(np.linspace(*sweep, num=len(burst)))
                burst += size * np.exp(2j * np.pi * turns)[:, None]
        return noise

    def _noise(self, count: int, per_root_hz: float) -> Samples:
        parts = self._rng.standard_normal((count, 2 * self._format.receivers), np.float32)
        parts *= per_root_hz * (self._format.sample_rate_hz / 2) ** 0.5
        return parts.view(np.complex64)

    def _tone(self, tone: SpectralLine, count: int) -> Samples:
        turns = np.arange(self._sample, self._sample + count) * (
            tone.frequency_hz / self._format.sample_rate_hz
        )
        phases = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        wave = np.empty(count, np.complex64)
        wave.real, wave.imag = (abs(size) * np.cos(phases + float(np.angle(size))) for size in tone.sizes)
        return wave


class LowPass:
    """A resistor and a capacitor. The charge is a running mean, which has a closed form within a block."""

    def __init__(self, corner_hz: float, sample_rate_hz: float) -> None:
        self._decay = 2 * np.pi * corner_hz / sample_rate_hz
        self._charge: Samples | None = None

    def __call__(self, signal: Samples) -> Samples:
        length, charges = max(1, int(BLOCK_TIME_CONSTANTS / self._decay)), np.empty_like(signal)
        charge = signal[0] if self._charge is None else self._charge
        for first in range(0, len(signal), length):
            block = signal[first : first + length]
            growth = np.exp(self._decay * np.arange(1, len(block) + 1))[:, None]
            gained = -np.expm1(-self._decay) * np.cumsum(block * growth, axis=0)
            charges[first : first + length] = (charge + gained) / growth
            charge = self._charge = charges[first + len(block) - 1]
        return charges
