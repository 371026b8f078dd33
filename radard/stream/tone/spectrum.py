"""What a stretch of audio says about the tones in it."""

import numpy as np

from radard.stream import Floats
from radard.stream.tone.demodulator import HALF_BAND_HZ, MAX_CLOCK_ERROR

LOWEST_TONE_HZ = 15e3
# Noise alone peaks about 13 dB over its median.
LINE_DB = 20.0
# Under any converter's noise, so that digital silence still gives finite ratios.
MIN_POWER = 1e-20
# A near hand's echo can outweigh the tone, and pull the peak this far from the round frequency played.
PULL_HZ = 12.0
ROUND_HZ = 50.0
# Another microphone must hear the tone this much better, as a hand can shade one for a moment.
CLEARER_DB = 10.0


class Spectrum:
    def __init__(self, audio: Floats, rate_hz: float) -> None:
        window = np.blackman(len(audio))
        # A sine's peak is the square of its amplitude.
        self._power: Floats = np.abs(np.fft.rfft(audio * window) * (2 / window.sum())) ** 2 + MIN_POWER
        self.bin_hz = rate_hz / len(audio)
        self._noise_width_hz = rate_hz * float(window @ window / window.sum() ** 2)

    def band(self, centre_hz: float, half_width_hz: float) -> Floats:
        return self._power[self._bins(centre_hz, half_width_hz)]

    def peak(self, centre_hz: float, half_width_hz: float) -> tuple[float, float]:
        """The frequency and the power of the strongest line."""
        bins = self._bins(centre_hz, half_width_hz)
        index = min(max(1, bins.start + int(self._power[bins].argmax())), len(self._power) - 2)
        below, top, above = np.log(self._power[index - 1 : index + 2])
        shift = np.clip((above - below) / (2 * max(2 * top - below - above, 1e-9)), -0.5, 0.5)
        return float((index + shift) * self.bin_hz), float(np.exp(top + shift * (above - below) / 4))

    def prominence_db(self, centre_hz: float, half_width_hz: float) -> float:
        """How far the strongest line stands over the bins around it."""
        line_hz, power = self.peak(centre_hz, half_width_hz)
        return float(10 * np.log10(power / np.median(self.band(line_hz, HALF_BAND_HZ))))

    def snr_db(self, centre_hz: float, half_width_hz: float) -> float:
        """The strongest line over the noise in a demodulator's band."""
        return float(10 * np.log10(self.peak(centre_hz, half_width_hz)[1] / self.noise(centre_hz)))

    def noise(self, centre_hz: float) -> float:
        """The power in the band that a demodulator would keep, without its lines."""
        bin_power = np.median(self.band(centre_hz, HALF_BAND_HZ)) / np.log(2)
        return float(bin_power * 2 * HALF_BAND_HZ / self._noise_width_hz)

    def _bins(self, centre_hz: float, half_width_hz: float) -> slice:
        low, high = (round((centre_hz + sign * half_width_hz) / self.bin_hz) for sign in (-1, 1))
        return slice(max(0, low), high + 1)


def clearest_channel(frames: Floats, rate_hz: float, tone_hz: float, current: int = 0) -> int:
    """The column to listen to. One of a laptop's microphones may be dead or noisy."""
    if frames.shape[1] == 1:
        return 0
    snrs_db = [Spectrum(audio, rate_hz).snr_db(tone_hz, MAX_CLOCK_ERROR * tone_hz) for audio in frames.T]
    return int(np.argmax(snrs_db)) if max(snrs_db) > snrs_db[current] + CLEARER_DB else current


def find_tone(audio: Floats, rate_hz: float) -> float | None:
    """The frequency of the strongest steady tone that is high enough for sonar."""
    highest_hz = rate_hz / 2 - HALF_BAND_HZ
    if highest_hz <= LOWEST_TONE_HZ or len(audio) < 0.1 * rate_hz or not np.isfinite(audio).all():
        return None
    spectrum = Spectrum(audio, rate_hz)
    search = (highest_hz + LOWEST_TONE_HZ) / 2, (highest_hz - LOWEST_TONE_HZ) / 2
    if spectrum.prominence_db(*search) < LINE_DB:
        return None
    tone_hz, _ = spectrum.peak(*search)
    alone = spectrum.band(tone_hz, 2 * spectrum.bin_hz).sum() > 0.9 * spectrum.band(tone_hz, 100).sum()
    round_hz = ROUND_HZ * round(tone_hz / ROUND_HZ)
    return tone_hz if alone or abs(tone_hz - round_hz) > PULL_HZ else round_hz
