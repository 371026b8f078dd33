"""A sensor on a sound card: left is I, and right is Q."""

from typing import Annotated

import msgspec
import numpy as np

from radard.driver import Device, DriverSettings
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat, channel_names, join_channels

from .capture_process import USUAL_RATES_HZ, CaptureDriver, list_cards
from .cards import choose_card, lasting_name
from .resampler import Resampler

# Its flat band holds a hand at 7 m/s, even at 77 GHz.
LOWEST_RATE_HZ = 12800.0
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
        rate_hz, needed = self.format.sample_rate_hz, max(self._inputs) + 1
        with self._opening() as process:
            card = choose_card(self.settings.device, process.cards()[0])
            if (present := card["max_input_channels"]) < needed:
                raise DeviceError(
                    f"the sound card {card['name']!r} has {present} of the {needed} inputs needed;"
                    " use a stereo line input, or for a one-channel sensor set quadrature = false"
                )
            rates_hz = sorted(
                [*USUAL_RATES_HZ, rate_hz, card["default_rate_hz"]], key=lambda hz: hz < rate_hz
            )
            # Asked for one channel, a stereo card may mix its two.
            self._open_input(card, max(needed, min(2, present)), rates_hz)
        self._resampler = Resampler(self._card_rate_hz, rate_hz, len(self._inputs))

    def read(self) -> Samples | Gap:
        frames, overflowed = self._receive()
        if self._inputs != list(range(self._channels)):
            frames = frames.take(self._inputs, axis=1)
        resampled = self._resampler.feed(frames)
        if overflowed:
            return Gap("the sound card overflowed", len(resampled))
        limited = np.maximum(np.minimum(resampled, CLIP_LEVEL), -CLIP_LEVEL)
        return join_channels(limited, self.format.quadrature)

    @classmethod
    def devices(cls) -> list[Device]:
        cards = list_cards()[0]
        return [
            Device(
                lasting_name(card, cards),
                "mono input: one-channel sensors only" if card["max_input_channels"] == 1 else "stereo input",
            )
            for card in cards
        ]
