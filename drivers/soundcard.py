"""A sensor on a sound card: left is I, and right is Q."""

import time
from typing import Annotated

import msgspec
import numpy as np
import soxr

from radard.driver import READ_TIMEOUT_S, Device, Driver, DriverSettings
from radard.errors import DeviceError, RadardError
from radard.stream import Gap, Samples, StreamFormat
from radard.wires import channel_names, join_channels

from .capture import FLAG_BYTES, stable_name
from .capture_process import CaptureProcess
from .pacing import BLOCK_S

# soxr works in blocks of output samples: at this rate and quality it holds back 11 ms on average,
# but 43 ms at its next quality, and 180 ms at 1 kHz. Only the lowest few kilohertz matter to us.
LOWEST_RATE_HZ = 12800.0
RESAMPLER_QUALITY = "LQ"
# Resampling makes a clipped signal ripple; cutting just below full scale keeps the clipping plain to see.
CLIP_LEVEL = 0.999
REOPEN_AFTER_SILENCE_S = 3.0


class SoundcardSettings(DriverSettings, frozen=True, kw_only=True):
    device: Annotated[str, msgspec.Meta(min_length=1)]
    channels: tuple[Annotated[int, msgspec.Meta(ge=1, le=32)], ...] = ()


class SoundcardDriver(Driver[SoundcardSettings]):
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
        self._capture: CaptureProcess | None = None
        self._delay_s = 0.0

    def open(self) -> None:
        rate_hz = self.format.sample_rate_hz
        request = {"inputs": max(self._inputs) + 1, "rate_hz": rate_hz, "block_s": BLOCK_S}
        self._capture = CaptureProcess({"device": self.settings.device, **request})
        try:
            stream = self._capture.reply()
            # A card that opens and stays silent is not back yet.
            if self._capture.receive(REOPEN_AFTER_SILENCE_S) is None:
                raise self._silent()
        except DeviceError:
            self.close()
            raise
        self._resampler = soxr.ResampleStream(
            stream["rate_hz"], rate_hz, stream["channels"], quality=RESAMPLER_QUALITY
        )
        self._channels = stream["channels"]
        self._heard_s = time.monotonic()
        self._capture.allow_delay(self._delay_s)

    def read(self) -> Samples | Gap:
        assert self._capture, "the driver is not open"
        block = self._capture.receive(READ_TIMEOUT_S + self._delay_s)
        if block is None:
            if time.monotonic() - self._heard_s > REOPEN_AFTER_SILENCE_S:
                raise self._silent()
            return np.empty((0, self.format.receivers), np.complex64)
        self._heard_s = time.monotonic()
        frames = np.frombuffer(block, np.float32, offset=FLAG_BYTES).reshape(-1, self._channels)
        resampled = self._resampler.resample_chunk(frames)
        if any(block[:FLAG_BYTES]):
            return Gap("the sound card overflowed", len(resampled))
        if self._inputs != list(range(self._channels)):
            resampled = resampled.take(self._inputs, axis=1)
        return join_channels(resampled.clip(-CLIP_LEVEL, CLIP_LEVEL), self.format.quadrature)

    def allow_delay(self, delay_s: float) -> None:
        if delay_s != self._delay_s:
            self._delay_s = delay_s
            if capture := self._capture:
                capture.allow_delay(delay_s)

    def close(self) -> None:
        if self._capture:
            self._capture.kill()
            self._capture = None

    def _silent(self) -> DeviceError:
        return DeviceError(
            f"no data is arriving from the sound card {self.settings.device!r};"
            " check its cable, and the sound server if there is one"
        )

    @classmethod
    def devices(cls) -> list[Device]:
        process = CaptureProcess()
        try:
            cards = process.reply()["cards"]
        finally:
            process.kill()
        names = [stable_name(card["name"]) for card in cards]
        return [
            Device(
                name if names.count(name) == 1 else card["name"],
                "mono input: one-channel sensors only" if card["max_input_channels"] == 1 else "stereo input",
            )
            for name, card in zip(names, cards, strict=True)
        ]
