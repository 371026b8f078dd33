"""A computer's own speaker and microphone as a Doppler sensor. Only the band around the tone leaves it."""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import Annotated

import msgspec
import numpy as np

from radard.driver import Device, DriverSettings, Remark
from radard.errors import DeviceError, RadardError
from radard.stream import Floats, Gap, Samples
from radard.stream.tone import Demodulator, tone_format
from radard.stream.tone.demodulator import HALF_BAND_HZ, MAX_CLOCK_ERROR
from radard.stream.tone.spectrum import LINE_DB, Spectrum, clearest_channel

from .capture import OVERFLOWED
from .capture_process import USUAL_RATES_HZ, CaptureDriver, CaptureProcess, StreamRefusedError, list_cards
from .cards import Card, lasting_name
from .sonar_faults import FADED, FILTERED, UNHEARD, heard_fault
from .sonar_route import Route
from .sound_server import ask_server

# In the order of trying: the lower ones are heard by more people.
TONES_HZ = (20000, 21000, 19000, 18000)
# Of full scale. Every tone is tried at the minimum, so one that nobody measures is never loud.
MIN_LEVEL = 0.01
MAX_LEVEL = 0.3
# The tone over the noise in its band. Real recordings with clear gestures have 42 to 52 dB.
TARGET_SNR_DB = 50.0
FAINT_SNR_DB = 40.0
USABLE_SNR_DB = 30.0
LOST_SNR_DB = 15.0
MEASURE_S = 0.2
# Another sonar's tone within this distance would be taken for an echo.
NEIGHBOUR_HZ = 200.0
# The card's buffer, a fade, and a slow path such as Bluetooth, or a sound server that is just waking.
ARRIVAL_S = 3.0
# After an underflow or a change of level, until the microphone surely hears the result.
RECOVERY_S = 0.4
SETTLING_S = 1.0
LOST_S = 1.5
# A filter learns a steady tone within this time.
FADING_S = 10.0
# A hand changes the tone's strength too, so the level follows the median over this time, with a dead band.
LEVELLING_S = 8.0
DEAD_BAND_DB = 6.0
# More than a hand can add. The level falls at once when the tone is this far over its target.
TOO_LOUD_DB = 9.0
# After such a fall, the level is measured again this soon.
RELEVELLING_S = 2.0
# A drop of this much may mean that the sound goes elsewhere now. The check starts a process, so it is rare.
REROUTED_DB = 6.0
MIN_ROUTE_AGE_S = 0.3
MAX_ROUTE_AGE_S = 60.0

Name = Annotated[str, msgspec.Meta(min_length=1)]


class SonarSettings(DriverSettings, frozen=True, kw_only=True):
    device: Name | None = None
    output_device: Name | None = None
    tone_hz: Annotated[float, msgspec.Meta(ge=17000, le=22000)] | None = None
    allow_headphones: bool = False


@dataclass(frozen=True)
class Tone:
    played_hz: int
    # By the microphone's clock.
    heard_hz: float
    channel: int
    level: float
    snr_db: float

    def levelled(self, max_level: float) -> "Tone":
        """At the lowest level that is enough, or else at the highest."""
        level = min(max(self.level * 10 ** ((TARGET_SNR_DB - self.snr_db) / 20), MIN_LEVEL), max_level)
        return replace(self, level=level, snr_db=self.snr_db + 20 * math.log10(level / self.level))


class SonarDriver(CaptureDriver[SonarSettings]):
    settings_type = SonarSettings
    closed_while_paused = True
    analogue = False
    default_model = "taps"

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
        self._route = Route(settings.device, settings.output_device, settings.allow_headphones)

    def open(self) -> None:
        self._route.check_before_opening()
        with self._opening() as self._process:
            self._open_cards(self._process)
            tone = self._choose_tone()
        self._demodulator = Demodulator(self._card_rate_hz, tone.heard_hz)
        self._now_s = self._tone_heard_s = self._route_checked_s = 0.0
        self._deaf_until_s = -math.inf
        self._peak_snr_db = -math.inf
        self._play(tone, TARGET_SNR_DB, LEVELLING_S)

    def read(self) -> Samples | Gap:
        assert self._tone, "the driver is not open"
        frames, flags = self._receive()
        self._now_s += len(frames) / self._card_rate_hz
        if flags:
            self._deafen("the sound card overflowed" if flags & OVERFLOWED else "the tone was interrupted")
        # The demodulator runs on, to keep its time and what it knows of the clocks and the noise.
        samples = self._demodulator.feed(frames[:, self._tone.channel])
        if len(samples):
            self._follow_tone(self._tone, frames)
            if self._now_s - len(samples) / self.format.sample_rate_hz < self._deaf_until_s:
                return Gap(self._deafness, len(samples))
        return samples

    def remarks(self) -> tuple[Remark, ...]:
        if not (self._streaming and (tone := self._tone)):
            return ()
        finding = (
            f"the tone of {tone.played_hz / 1000:g} kHz is played at {20 * math.log10(tone.level):.0f} dB of"
            f" full scale, and is heard {min(tone.snr_db, 99):.0f} dB above the noise"
        )
        faint_cure = "that is faint, so raise the volume, or bring the microphone nearer the speaker"
        remarks = [Remark("tone", finding, faint_cure if tone.snr_db < FAINT_SNR_DB else None)]
        if tone.played_hz != self._tones_hz[0]:
            finding = f"speeds are calculated for {self._tones_hz[0] / 1000:g} kHz, and so are a little off"
            remarks.append(Remark("tone_hz", finding, f"set tone_hz = {tone.played_hz}"))
        if self._route.filtered:
            remarks.append(Remark("routing", *FILTERED.split("; ", 1)))
        elif not self._route.known:
            remarks.append(Remark("routing", "no sound server says where the tone goes, so it stays quiet"))
        return tuple(remarks)

    @classmethod
    def devices(cls) -> list[Device]:
        inputs, outputs = list_cards()
        if not outputs:
            return []
        nodes = ask_server().nodes
        speakers = [lasting_name(card, outputs) for card in outputs] + [node.name for node in nodes["sink"]]
        others = [node.name for node in nodes["source"] if not node.name.endswith(".monitor")]
        description = f"the usual microphone; speakers: {', '.join(map(repr, dict.fromkeys(speakers)))}"
        description += f"; microphones: {', '.join(map(repr, others))}" if others else ""
        usual = (card for card in inputs if card["default_input"])
        return [Device(lasting_name(card, inputs), description, obvious=False) for card in usual]

    @property
    def _max_level(self) -> float:
        return MAX_LEVEL if self._route.known and not self._route.filtered else MIN_LEVEL

    def _open_cards(self, process: CaptureProcess) -> None:
        (microphone, source), (speaker, sink) = self._route.choose_cards(*process.cards())
        min_rate_hz = 2 * (max(self._tones_hz) + HALF_BAND_HZ)
        rates_hz = [hz for hz in USUAL_RATES_HZ if hz >= min_rate_hz]
        card: Card = speaker
        try:
            process.open_stream(card, min(2, card["max_output_channels"]), rates_hz, output=True, node=sink)
            card = microphone
            self._open_input(card, min(2, card["max_input_channels"]), rates_hz, source)
        except StreamRefusedError:
            if card["default_rate_hz"] >= min_rate_hz:
                raise
            raise DeviceError(
                f"the sound card {card['name']!r} stops at {card['default_rate_hz'] / 2000:g} kHz,"
                " below the tone; use one that runs at 48 kHz, such as a laptop's own"
            ) from None

    def _choose_tone(self) -> Tone:
        """The first that works well, or else the best."""
        before = [Spectrum(audio, self._card_rate_hz) for audio in self._listen().T]
        last_hz = self._tone.played_hz if self._tone else None
        self._tone = None

        def is_taken(tone_hz: int) -> bool:
            return any(spectrum.snr_db(tone_hz, NEIGHBOUR_HZ) > LOST_SNR_DB for spectrum in before)

        self._route.check(self._process.pid)
        tones = []
        for tone_hz in sorted(self._tones_hz, key=lambda hz: (hz != last_hz, is_taken(hz))):
            tone, audio = self._try_tone(tone_hz, before)
            self._route.check(self._process.pid)
            if tone:
                tones.append(tone := tone.levelled(self._max_level))
            if self._route.filtered or (tone and tone.snr_db > TARGET_SNR_DB - DEAD_BAND_DB):
                break
        best = max(tones, key=lambda tone: tone.snr_db, default=None)
        if not best or best.snr_db < USABLE_SNR_DB:
            raise self._route.back_off(heard_fault(audio, self._card_rate_hz))
        return best

    def _try_tone(self, tone_hz: int, before: list[Spectrum]) -> tuple[Tone | None, Floats]:
        self._process.send(tone_hz=tone_hz, level=MIN_LEVEL)
        # Half, so that the demodulator still finds the tone if a moving hand misleads this measurement.
        reach_hz = MAX_CLOCK_ERROR * tone_hz / 2
        near = tone_hz, reach_hz
        # A faint line that was there before is the computer's own whine.
        min_powers = [
            0.0 if each.snr_db(*near) > USABLE_SNR_DB else 4 * each.peak(*near)[1] for each in before
        ]
        heard = 0
        for _ in range(round(ARRIVAL_S / MEASURE_S)):
            channel = clearest_channel(frames := self._listen(), self._card_rate_hz, tone_hz)
            spectrum = Spectrum(frames[:, channel], self._card_rate_hz)
            peak_hz, power = spectrum.peak(*near)
            heard += spectrum.prominence_db(*near) > LINE_DB and power > min_powers[channel]
            # The first holds the fade.
            if heard > 1:
                heard_hz = min(max(peak_hz, tone_hz - reach_hz), tone_hz + reach_hz)
                return Tone(tone_hz, heard_hz, channel, MIN_LEVEL, spectrum.snr_db(*near)), frames[:, channel]
        return None, frames[:, frames.std(axis=0).argmax()]

    def _listen(self) -> Floats:
        frames: Floats = np.empty((0, self._channels), np.float32)
        while len(frames) < (count := round(MEASURE_S * self._card_rate_hz)):
            frames = np.concatenate((frames, self._receive()[0]))
        return frames[-count:]

    def _play(self, tone: Tone, heard_snr_db: float, level_in_s: float) -> None:
        """`heard_snr_db` is what the microphone may go on hearing until the new level arrives."""
        self._tone, self._unsettled_snr_db = tone, heard_snr_db
        self._settled_at_s, self._level_at_s = self._now_s + SETTLING_S, self._now_s + level_in_s
        self._snrs_db: list[float] = []
        self._process.send(tone_hz=tone.played_hz, level=float(tone.level))

    def _deafen(self, reason: str) -> None:
        self._deaf_until_s, self._deafness = self._now_s + RECOVERY_S, reason

    def _follow_tone(self, tone: Tone, frames: Floats) -> None:
        """Notices that it is too loud, goes elsewhere, is gone, or has been too faint for a while."""
        snr_db = 10 * math.log10(max(self._demodulator.tone_power / self._demodulator.noise_power, 1e-10))
        settled = self._now_s > self._settled_at_s
        excess_db = snr_db - max(TARGET_SNR_DB, -math.inf if settled else self._unsettled_snr_db)
        if excess_db > TOO_LOUD_DB and tone.level > MIN_LEVEL:
            lowered = replace(tone, snr_db=TARGET_SNR_DB + excess_db).levelled(tone.level)
            return self._play(lowered, snr_db, RELEVELLING_S)
        self._peak_snr_db = max(self._peak_snr_db, snr_db)
        dropped = snr_db < self._peak_snr_db - REROUTED_DB
        if self._now_s - self._route_checked_s > (MIN_ROUTE_AGE_S if dropped else MAX_ROUTE_AGE_S):
            self._peak_snr_db, self._route_checked_s = snr_db, self._now_s
            self._route.check(self._process.pid)
            if tone.level > self._max_level:
                return self._play(tone.levelled(self._max_level), snr_db, RELEVELLING_S)
        if snr_db > LOST_SNR_DB:
            self._tone_heard_s = self._now_s
        elif self._now_s - self._tone_heard_s > LOST_S:
            self._route.check(self._process.pid)
            raise self._route.back_off(FADED if self._now_s < FADING_S else UNHEARD, worked_s=self._now_s)
        if settled:
            self._snrs_db.append(snr_db)
            if self._now_s >= self._level_at_s:
                self._level(replace(tone, snr_db=median(self._snrs_db)), frames)
        return None

    def _level(self, tone: Tone, frames: Floats) -> None:
        channel = clearest_channel(frames, self._card_rate_hz, tone.heard_hz, tone.channel)
        self._tone = replace(tone, channel=channel)
        self._level_at_s, self._snrs_db = self._now_s + LEVELLING_S, []
        if channel != tone.channel:
            return self._deafen("the sonar changed to its other microphone")
        if tone.levelled(MAX_LEVEL).snr_db > tone.snr_db + DEAD_BAND_DB:
            self._route.check(self._process.pid)
        wanted = tone.levelled(self._max_level)
        if abs(wanted.snr_db - tone.snr_db) > DEAD_BAND_DB:
            self._play(wanted, tone.snr_db, LEVELLING_S)
        return None
