"""A computer's own speaker and microphone as a Doppler sensor. Only the band around the tone leaves it."""

import math
from dataclasses import dataclass
from statistics import median
from typing import Annotated

import msgspec
import numpy as np

from radard.driver import Device, DriverSettings, Remark
from radard.errors import DeviceError, RadardError
from radard.stream import Floats, Gap, Samples
from radard.stream.tone import Demodulator, tone_format
from radard.stream.tone.demodulator import HALF_BAND_HZ, MOST_CLOCK_ERROR
from radard.stream.tone.spectrum import LINE_DB, Spectrum

from .capture import FADE_OUT_S, OVERFLOWED
from .capture_process import CaptureDriver, list_cards
from .cards import lasting_name
from .sonar_faults import FADED, UNHEARD, heard_fault, routing_fault

# In the order of trying: the lower ones are heard by more people.
TONES_HZ = (20000, 21000, 19000, 18000)
# Of full scale. Every tone is tried at the least, so one that nobody measures is never loud.
LEAST_LEVEL, MOST_LEVEL = 0.01, 0.3
# The tone over the noise in its band. Real recordings with clear gestures have 42 to 52 dB.
WANTED_DB, FAINT_DB, USABLE_DB, LOST_DB = 50.0, 40.0, 30.0, 15.0
MEASURE_S = 0.2
# The card's queue, a fade, and a slow path such as Bluetooth, or a sound server that is just waking.
ARRIVAL_S = 3.0
# After the queue ran dry, until the tone is surely back at the microphone.
RECOVERY_S = 0.4
LOST_S = 1.5
# A filter learns a steady tone within this time.
FADING_S = 10.0
# A hand changes the tone's strength too, so its level follows only a lasting change of over 6 dB.
LEVELLING_S = 8.0

Name = Annotated[str, msgspec.Meta(min_length=1)]


class SonarSettings(DriverSettings, frozen=True, kw_only=True):
    device: Name | None = None
    output_device: Name | None = None
    tone_hz: Annotated[float, msgspec.Meta(ge=17000, le=22000)] | None = None


@dataclass(frozen=True)
class Tone:
    played_hz: int
    # By the microphone's clock.
    heard_hz: float
    level: float
    snr_db: float

    def at_level(self, level: float) -> "Tone":
        return Tone(self.played_hz, self.heard_hz, level, self.snr_db + 20 * math.log10(level / self.level))

    def levelled(self) -> "Tone":
        """At the lowest level that is enough, or else at the highest."""
        return self.at_level(
            min(max(self.level * 10 ** ((WANTED_DB - self.snr_db) / 20), LEAST_LEVEL), MOST_LEVEL)
        )


class SonarDriver(CaptureDriver[SonarSettings]):
    settings_type = SonarSettings
    closed_while_paused = True
    analogue = False
    default_model = "taps"
    _grace_s = FADE_OUT_S

    def __init__(self, settings: SonarSettings) -> None:
        super().__init__(settings)
        if settings.carrier_hz or settings.sample_rate or settings.receivers == 2 or not settings.quadrature:
            raise RadardError(
                "a sonar's signal follows from its tone, which tone_hz can set;"
                " remove profile, carrier_hz, sample_rate, receivers and quadrature"
            )
        self._tones_hz = (round(settings.tone_hz),) if settings.tone_hz else TONES_HZ
        # Models and teaching need the format before any tone is measured. Another is at most 10% off.
        self.format = tone_format(self._tones_hz[0])
        self._tone: Tone | None = None
        self._routing_fault: str | None = None

    def open(self) -> None:
        self._process = self._start(
            self.settings.device,
            output_device=self.settings.output_device,
            rate_hz=2 * (max(self._tones_hz) + HALF_BAND_HZ),
        )
        try:
            self._process.send(delay_s=0)
            tone = self._choose_tone()
        except BaseException:
            self.close()
            raise
        self._process.send(delay_s=self._delay_s)
        self._play(tone)
        self._demodulator = Demodulator(self._card_rate_hz, tone.heard_hz)
        self._now_s = self._tone_heard_s = self._levelled_s = 0.0
        self._deaf_until_s = -math.inf
        self._snrs_db: list[float] = []

    def read(self) -> Samples | Gap:
        assert self._tone, "the driver is not open"
        frames, flags = self._receive()
        self._now_s += len(frames) / self._card_rate_hz
        if flags:
            self._deaf_until_s = self._now_s + RECOVERY_S
            self._deafness = "the sound card overflowed" if flags & OVERFLOWED else "the tone was interrupted"
        # The demodulator runs on, to keep its time and what it knows of the clocks and the noise.
        samples = self._demodulator.feed(frames[:, 0])
        if len(samples):
            self._follow_tone(self._tone)
            if self._now_s - len(samples) / self.format.sample_rate_hz < self._deaf_until_s:
                return Gap(self._deafness, len(samples))
        return samples

    def remarks(self) -> tuple[Remark, ...]:
        if not (self._capture and (tone := self._tone)):
            return ()
        finding = (
            f"the tone of {tone.played_hz / 1000:g} kHz is played at {20 * math.log10(tone.level):.0f} dB of"
            f" full scale, and is heard {min(tone.snr_db, 99):.0f} dB above the noise"
        )
        faint_cure = "that is faint, so raise the volume, or bring the microphone nearer the speaker"
        remarks = [Remark("tone", finding, faint_cure if tone.snr_db < FAINT_DB else None)]
        if tone.played_hz != self._tones_hz[0]:
            finding = f"speeds are reckoned for {self._tones_hz[0] / 1000:g} kHz, and so are a little off"
            remarks.append(Remark("tone_hz", finding, f"set tone_hz = {tone.played_hz}"))
        if self._routing_fault:
            remarks.append(Remark("routing", *self._routing_fault.split("; ", 1)))
        return tuple(remarks)

    @classmethod
    def devices(cls) -> list[Device]:
        cards = list_cards()
        inputs, outputs = cards["inputs"], cards["outputs"]
        if not outputs:
            return []
        speakers = ", ".join(repr(lasting_name(card, outputs)) for card in outputs)
        return [
            Device(lasting_name(card, inputs), f"the usual microphone; speakers: {speakers}", obvious=False)
            for card in inputs
            if card["index"] == cards["default_input"]
        ]

    def _choose_tone(self) -> Tone:
        """The first that works well, or else the best."""
        before = Spectrum(self._listen(), self._card_rate_hz)
        last_hz = self._tone.played_hz if self._tone else None
        self._tone = None
        # Keep to the last one, and leave a neighbour's alone.
        order = sorted(self._tones_hz, key=lambda hz: (hz != last_hz, _snr_db(before, hz, 200) > LOST_DB))
        tones = []
        for tone_hz in order:
            tone, audio = self._try_tone(tone_hz, before)
            self._routing_fault = routing_fault(self._process.pid)
            if tone:
                # Never louder into headphones.
                tones.append(tone := tone if self._routing_fault else tone.levelled())
            if self._routing_fault or (tone and tone.level < MOST_LEVEL):
                break
        best = max(tones, key=lambda tone: tone.snr_db, default=None)
        if not best or best.snr_db < USABLE_DB:
            raise DeviceError(self._routing_fault or heard_fault(audio, self._card_rate_hz))
        return best

    def _try_tone(self, tone_hz: int, before: Spectrum) -> tuple[Tone | None, Floats]:
        self._process.send(tone_hz=tone_hz, level=LEAST_LEVEL)
        # Half, so that the demodulator still finds the tone if a moving hand misleads this measurement.
        reach_hz = MOST_CLOCK_ERROR * tone_hz / 2
        near = tone_hz, reach_hz
        # A faint line that was there before is the computer's own whine.
        least_power = 0.0 if _snr_db(before, *near) > USABLE_DB else 4 * before.peak(*near)[1]
        heard = 0
        for _ in range(round(ARRIVAL_S / MEASURE_S)):
            spectrum = Spectrum(audio := self._listen(), self._card_rate_hz)
            if spectrum.prominence_db(*near) > LINE_DB and spectrum.peak(*near)[1] > least_power:
                heard += 1
                # The first holds the fade.
                if heard > 1:
                    heard_hz = min(max(spectrum.peak(*near)[0], tone_hz - reach_hz), tone_hz + reach_hz)
                    return Tone(tone_hz, heard_hz, LEAST_LEVEL, _snr_db(spectrum, *near)), audio
        return None, audio

    def _listen(self) -> Floats:
        audio: Floats = np.empty(0, np.float32)
        while len(audio) < (count := round(MEASURE_S * self._card_rate_hz)):
            audio = np.concatenate((audio, self._receive()[0][:, 0]))
        return audio[-count:]

    def _play(self, tone: Tone) -> None:
        self._tone = tone
        self._process.send(tone_hz=tone.played_hz, level=tone.level)

    def _follow_tone(self, tone: Tone) -> None:
        """Notice that it is gone, or that the volume has been changed."""
        snr_db = _decibels(self._demodulator.tone_power / self._demodulator.noise_power)
        if snr_db > LOST_DB:
            self._tone_heard_s = self._now_s
        elif self._now_s - self._tone_heard_s > LOST_S:
            raise DeviceError(
                routing_fault(self._process.pid) or (FADED if self._now_s < FADING_S else UNHEARD)
            )
        self._snrs_db.append(snr_db)
        if self._now_s - self._levelled_s < LEVELLING_S:
            return
        self._tone = tone = Tone(tone.played_hz, tone.heard_hz, tone.level, median(self._snrs_db))
        self._levelled_s, self._snrs_db = self._now_s, []
        wanted = tone.levelled()
        if wanted.level > 2 * tone.level:
            self._routing_fault = routing_fault(self._process.pid)
        if wanted.level < tone.level / 2 or (wanted.level > 2 * tone.level and not self._routing_fault):
            self._play(wanted)


def _snr_db(spectrum: Spectrum, centre_hz: float, half_width_hz: float) -> float:
    return _decibels(spectrum.peak(centre_hz, half_width_hz)[1] / spectrum.noise(centre_hz))


def _decibels(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-10))
