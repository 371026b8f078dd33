"""The sensor that is being taught, as the running daemon sees it, or else as the settings do."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from radard.classify.model import Model, load_model
from radard.control.client import ControlClient, NotRunningError, find_daemon
from radard.errors import RadardError
from radard.recordings.recording import Recording
from radard.settings import load_settings
from radard.settings.loader import choose_sensor
from radard.settings.sensor import TAUGHT_MODEL
from radard.stream import StreamFormat

USUAL_REPETITIONS = 5
# Without direction, gestures lie closer together.
ONE_CHANNEL_REPETITIONS = 10
ONE_CHANNEL = (
    "This sensor has one channel, so direction is lost: toward and away look alike."
    " Choose gestures that differ in rhythm, length or speed."
)


@dataclass(frozen=True)
class Pupil:
    name: str
    format: StreamFormat
    folder: Path
    configured_model: str | None
    sensitivity: float
    # The settings' `gestures` and `arming_gesture`.
    enabled: tuple[str, ...] | None
    arming_gesture: str | None
    daemon: ControlClient | None

    @property
    def taught_model(self) -> Path:
        return self.folder / TAUGHT_MODEL

    @property
    def usual_repetitions(self) -> int:
        return USUAL_REPETITIONS if self.format.quadrature else ONE_CHANNEL_REPETITIONS

    @cached_property
    def base(self) -> Model | None:
        """The model in the settings, if it suits the sensor. Teaching adds to it."""
        if self.configured_model:
            model = load_model(self.configured_model)
            with suppress(RadardError):
                model.view_of(self.format)
                return model
        return None

    def model_in_use(self) -> Model | None:
        return load_model(self.taught_model) if self.taught_model.exists() else self.base

    def running_daemon(self) -> ControlClient:
        if not self.daemon:
            raise NotRunningError("no daemon is running; start the service, or `radard run`")
        return self.daemon

    def enables(self, gesture: str) -> bool:
        return self.enabled is None or gesture in (*self.enabled, self.arming_gesture)

    def view_of(self, recording: Recording) -> Recording:
        """As this sensor would have seen it. Rate and carrier may differ, since models work in m/s."""
        own = recording.format
        if own.receivers != self.format.receivers:
            raise RadardError(
                f"{recording.name} has {own.receivers} receiver(s) but the sensor has"
                f" {self.format.receivers}; record on this sensor"
            )
        if self.format.quadrature and not own.quadrature:
            raise RadardError(
                f"{recording.name} has one channel but the sensor has I and Q; record on this sensor"
            )
        return replace(recording, format=replace(own, quadrature=self.format.quadrature))


def find_pupils(settings_path: Path | None = None, sensor: str | None = None) -> dict[str, Pupil]:
    """Every sensor of the daemon or the settings. `sensor` only helps to choose among daemons."""
    try:
        daemon = find_daemon(settings_path, sensor)
        pupils = [
            Pupil(
                each.name,
                each.format,
                Path(each.folder),
                each.configured_model,
                each.sensitivity,
                each.gestures,
                each.arming_gesture,
                daemon,
            )
            for each in daemon.status().sensors
        ]
    except NotRunningError:
        pupils = [
            Pupil(
                each.name,
                each.format,
                each.folder,
                each.common.model,
                each.common.sensitivity,
                each.common.gestures,
                each.common.arming_gesture,
                None,
            )
            for each in load_settings(settings_path).sensors
        ]
    return {pupil.name: pupil for pupil in pupils}


def find_pupil(settings_path: Path | None = None, sensor: str | None = None) -> Pupil:
    pupils = find_pupils(settings_path, sensor)
    return pupils[choose_sensor(sensor, list(pupils))]
