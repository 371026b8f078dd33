"""A recording, played as if it were a sensor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from radard.driver import Driver
from radard.errors import RadardError
from radard.recordings.options import in_keys
from radard.recordings.reader import ReadOptions, open_recording
from radard.stream import Gap, Samples

from .pacing import PacedSettings, Pacer


class ReplaySettings(PacedSettings, frozen=True, kw_only=True):
    path: Path
    loop: bool = False
    tone_hz: float | Literal["auto"] | None = None


class ReplayDriver(Driver[ReplaySettings]):
    settings_type = ReplaySettings

    def __init__(self, settings: ReplaySettings) -> None:
        super().__init__(settings)
        try:
            options = ReadOptions(settings.sample_rate, settings.carrier_hz, tone_hz=settings.tone_hz)
            self._recording = open_recording(settings.path, options)
        except RadardError as error:
            raise RadardError(in_keys(str(error), "sample_rate")) from None
        self.format = self._recording.format
        self.paced = settings.speed == 1
        if settings.receivers not in (None, self.format.receivers):
            raise RadardError(
                f"receivers is {settings.receivers}, but {settings.path} holds {self.format.receivers};"
                " correct it, or leave it out"
            )
        if self.format.quadrature and not settings.quadrature:
            raise RadardError(f"{settings.path} holds both I and Q; leave out quadrature = false")

    def open(self) -> None:
        self._pacer = Pacer(self.format.sample_rate_hz, self.settings.speed)
        self._items = self._play()

    def read(self) -> Samples | Gap:
        try:
            item = next(self._items)
        except StopIteration:
            raise EOFError from None
        except OSError as error:
            # Not a DeviceError: opening the file again would repeat its gestures.
            raise RadardError(f"{self.settings.path}: {error.strerror}") from None
        if not isinstance(item, Gap):
            self._pacer.wait_for(len(item))
        return item

    def close(self) -> None:
        self._items = iter(())

    def _play(self) -> Iterator[Samples | Gap]:
        yield from self._blocks()
        while self.settings.loop:
            yield Gap("the recording starts again")
            yield from self._blocks()

    def _blocks(self) -> Iterator[Samples | Gap]:
        # A read from the file costs the same for a second as for one block.
        size = self._pacer.block_samples
        for item in self._recording.blocks(25 * size):
            if isinstance(item, Gap):
                yield item
            else:
                yield from (item[first : first + size] for first in range(0, len(item), size))
