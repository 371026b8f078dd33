"""A sensor on a sound card: left is I, and right is Q."""

from typing import Annotated

import msgspec
import numpy as np
import soxr

from radard.driver import Device, DriverSettings
from radard.errors import RadardError
from radard.stream import Gap, Samples, StreamFormat, channel_names, join_channels

from .capture_process import CaptureDriver, list_cards
from .cards import lasting_name

# soxr works in blocks of output samples: at this rate and quality it holds back 11 ms on average,
# but 43 ms at its next quality, and 180 ms at 1 kHz. Only the lowest few kilohertz matter to us.
LOWEST_RATE_HZ = 12800.0
RESAMPLER_QUALITY = "LQ"
# Resampling makes a clipped signal ripple; cutting just below full scale keeps the clipping plain to see.
CLIP_LEVEL = 0.999


class SoundcardSettings(DriverSettings, frozen=True, kw_only=True):
    device: Annotated[str, msgspec.Meta(min_length=1)]
    channels: tuple[Annotated[int, msgspec.Meta(ge=1, le=32)], ...] = ()


class SoundcardDriver(CaptureDriver[SoundcardSettings]):
    settings_type = SoundcardSettings

    def __init__(self, settings: SoundcardSettings) -> None:
        super().__init__(settings)
        if settings.carrier_hz is None:
            raise RadardError(
                "a sound-card sensor needs carrier_hz, such as 24.125e9, or a profile that sets it"
            )
        rate_hz = max(settings.sample_rate or 0.0, LOWEST_RATE_HZ)
        self.format = StreamFormat(rate_hz, settings.carrier_hz, settings.receivers or 1, settings.quadrature)
        names = channel_names(self.format.receivers, self.format.quadrature)
        self._inputs = [number - 1 for number in settings.channels] or list(range(len(names)))
        if not len(self._inputs) == len(set(self._inputs)) == len(names):
            raise RadardError(f"channels must give a different input for each of {', '.join(names)}")

    def open(self) -> None:
        rate_hz = self.format.sample_rate_hz
        self._start(self.settings.device, inputs=max(self._inputs) + 1, rate_hz=rate_hz)
        self._resampler = soxr.ResampleStream(
            self._card_rate_hz, rate_hz, self._channels, quality=RESAMPLER_QUALITY
        )

    def read(self) -> Samples | Gap:
        frames, overflowed = self._receive()
        if not len(frames):
            return np.empty((0, self.format.receivers), np.complex64)
        resampled = self._resampler.resample_chunk(frames)
        if overflowed:
            return Gap("the sound card overflowed", len(resampled))
        if self._inputs != list(range(self._channels)):
            resampled = resampled.take(self._inputs, axis=1)
        return join_channels(resampled.clip(-CLIP_LEVEL, CLIP_LEVEL), self.format.quadrature)

    @classmethod
    def devices(cls) -> list[Device]:
        cards = list_cards()["inputs"]
        return [
            Device(
                lasting_name(card, cards),
                "mono input: one-channel sensors only" if card["max_input_channels"] == 1 else "stereo input",
            )
            for card in cards
        ]
