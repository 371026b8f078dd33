"""A simulated person in front of a simulated sensor, for trying radard without one."""

from typing import Annotated, Literal

import msgspec

from radard.driver import Driver
from radard.simulator import VOCABULARIES, Scene, Stream
from radard.stream import Samples, StreamFormat

from .pacing import PacedSettings, Pacer

# Taps move a few centimetres, which takes a short wavelength to see.
TAPS_CARRIER_HZ = 40e9
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class SimulateSettings(PacedSettings, frozen=True, kw_only=True):
    vocabulary: Literal["taps", "hand", "shapes"] | None = None
    # The sensor's own keys, which say what is worth performing.
    model: str | None = None
    dial_gesture: str | None = None
    gestures_shown: tuple[str, ...] = ()
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    distractions: Share = 0.0
    harshness: Share = 0.3
    company: Annotated[int, msgspec.Meta(ge=0, le=20)] = 0


class SimulateDriver(Driver[SimulateSettings]):
    settings_type = SimulateSettings

    def __init__(self, settings: SimulateSettings) -> None:
        super().__init__(settings)
        vocabulary = settings.vocabulary or _suited_vocabulary(settings)
        usual = VOCABULARIES[vocabulary].format
        self.format = StreamFormat(
            settings.sample_rate or usual.sample_rate_hz,
            settings.carrier_hz or usual.carrier_hz,
            settings.receivers or usual.receivers,
            settings.quadrature,
        )
        self.paced = settings.speed == 1
        self._scene = Scene(
            vocabulary,
            format=self.format,
            seed=settings.seed,
            gestures=settings.gestures_shown,
            distractions=settings.distractions,
            harshness=settings.harshness,
            company=settings.company,
        )

    def open(self) -> None:
        self._stream = Stream(self._scene, dial_after=self.settings.dial_gesture)
        self._pacer = Pacer(self.format.sample_rate_hz, self.settings.speed)

    def read(self) -> Samples:
        samples, _ = self._stream.read(self._pacer.block_samples)
        self._pacer.wait_for(len(samples))
        return samples

    def close(self) -> None:
        """A simulation holds nothing."""


def _suited_vocabulary(settings: SimulateSettings) -> str:
    if settings.model in VOCABULARIES:
        return str(settings.model)
    if settings.receivers == 2:
        return "shapes"
    return "hand" if settings.carrier_hz and settings.carrier_hz < TAPS_CARRIER_HZ else "taps"
