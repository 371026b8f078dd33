"""Which model a sensor uses: its taught one where there is one, or else the one in its settings."""

import os
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakValueDictionary

from radard.classify.model import Model, load_model
from radard.errors import RadardError
from radard.pipeline.recogniser import Recogniser
from radard.settings.loader import SettingsError
from radard.settings.sensor import SensorSettings
from radard.settings.tables import suggestion
from radard.stream import StreamFormat

FileStamp = tuple[int, int, int] | None
# Sensors with the same model share one copy, and a reload does not read an unchanged one again.
_loaded: WeakValueDictionary[tuple[str, FileStamp], Model] = WeakValueDictionary()


class Source(Protocol):
    """A sensor's settings, its report or its live stream."""

    @property
    def driver(self) -> str: ...
    @property
    def swap_iq(self) -> bool: ...
    @property
    def swap_receivers(self) -> bool: ...


def setup_tags(source: Source, stream: StreamFormat) -> dict[str, str]:
    """A recording's tags for the settings that it was taken under."""
    return {
        "driver": source.driver,
        "swap_iq": str(source.swap_iq).lower(),
        "swap_receivers": str(source.swap_receivers).lower(),
        "sample_rate": repr(float(stream.sample_rate_hz)),
        "carrier_hz": repr(float(stream.carrier_hz)),
    }


def file_stamp(path: os.PathLike[str] | str) -> FileStamp:
    """Changes whenever the file does. None if there is no such file."""
    try:
        facts = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


@dataclass(frozen=True)
class ModelChoice:
    # A file or a shipped model's name.
    source: str | None
    stamp: FileStamp = None
    taught: bool = False
    # Either a model that suits the sensor, or why there is none.
    model: Model | None = None
    problem: str | None = None

    @property
    def taught_stamp(self) -> FileStamp:
        return self.stamp if self.taught else None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.model.labels) if self.model else ()

    def recogniser(self, settings: SensorSettings) -> Recogniser | None:
        return Recogniser(self.model, settings.format, settings.common.sensitivity) if self.model else None

    def enabled(self, settings: SensorSettings) -> tuple[str, ...]:
        common = settings.common
        if common.gestures is None:
            return self.labels
        return tuple(label for label in self.labels if label in (*common.gestures, common.arming_gesture))

    def unknown_gesture(self, settings: SensorSettings) -> str | None:
        """Words about a gesture that the settings name and the model lacks."""
        for name in (settings.common.arming_gesture, *(settings.common.gestures or ())):
            if self.model and name is not None and name not in self.labels:
                return f"the model has no gesture {name!r}; {suggestion(name, self.labels)}"
        return None


def choose_model(settings: SensorSettings) -> ModelChoice:
    """Raises only for a mistake in the settings: teaching must never keep the daemon from starting."""
    taught = file_stamp(settings.taught_model) is not None
    source = str(settings.taught_model) if taught else settings.common.model
    if source is None:
        return ModelChoice(None, problem="it has no model yet; set `model`, or run `radard teach`")
    stamp = file_stamp(source)
    try:
        model = _loaded[source, stamp] = _loaded.get((source, stamp)) or load_model(source)
        choice = ModelChoice(source, stamp, taught, model)
        choice.recogniser(settings)
    except (RadardError, OSError) as error:
        if settings.model_is_explicit and not taught:
            raise SettingsError(f"sensor {settings.name!r}: {error}") from None
        return ModelChoice(source, stamp, taught, problem=f"it has no usable model: {error}")
    if not taught and (mistake := choice.unknown_gesture(settings)):
        raise SettingsError(f"sensor {settings.name!r}: {mistake}")
    return choice
