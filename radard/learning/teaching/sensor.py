"""The sensor that is being taught, as the running daemon sees it, or else as the settings do."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from msgspec import structs

from radard.daemon.control.client import ControlClient, NotRunningError, find_daemon
from radard.daemon.control.protocol import SensorReport
from radard.daemon.sensors.switches import Switches, read_switches, write_switches
from radard.daemon.settings import SensorSettings, load_settings
from radard.daemon.settings.loader import choose_sensor
from radard.daemon.settings.models import ModelChoice, file_stamp, model_digest, taught_choice
from radard.daemon.settings.sensor import CLIPS_FOLDER, TAUGHT_MODEL
from radard.daemon.settings.taught import CATALOGUE_FILE, ROOM_FILE, Catalogue, Setup, read_catalogue
from radard.errors import RadardError
from radard.recognition.model import Model, load_model
from radard.recordings.recording import Recording, SampleStore
from radard.stream import Samples, StreamFormat, swapped

USUAL_REPETITIONS = 5
# Without direction, gestures lie closer together.
ONE_CHANNEL_REPETITIONS = 10
ONE_CHANNEL = (
    "This sensor has one channel, so direction is lost: toward and away look alike."
    " Choose gestures that differ in rhythm, length or speed."
)
MISSED_FOLDER = "missed"
# A tag: how fast the samples really came, by the computer's clock.
MEASURED_RATE = "measured_rate_hz"
MEASURED_RATE_TOLERANCE = 0.04


@dataclass(frozen=True)
class TaughtSensor:
    name: str
    format: StreamFormat
    setup: Setup
    folder: Path
    configured_model: str | None
    sensitivity: float
    # The settings' `gestures`, `arming_gesture` and `dial_gesture`.
    enabled: tuple[str, ...] | None = None
    arming_gesture: str | None = None
    dial_gesture: str | None = None
    urgent_gestures: tuple[str, ...] = ()
    # The name and the gesture of each action that it can set off.
    action_gestures: tuple[tuple[str, str], ...] = ()
    # Whether these gestures count, as the daemon said or as its switches were stored.
    switches: tuple[tuple[str, bool], ...] = ()
    daemon: ControlClient | None = None

    @classmethod
    def from_report(cls, report: SensorReport, daemon: ControlClient | None) -> Self:
        facts = (report.name, report.format, Setup.of(report, report.format), Path(report.folder))
        named = (report.gestures, report.arming_gesture, report.dial_gesture)
        used = (report.urgent_gestures, report.action_gestures)
        switches = tuple((label, label in report.enabled) for label in report.labels)
        return cls(*facts, report.configured_model, report.sensitivity, *named, *used, switches, daemon)

    @classmethod
    def from_settings(cls, settings: SensorSettings) -> Self:
        common = settings.common
        facts = (settings.name, settings.format, Setup.of(common, settings.format), settings.folder)
        named = (common.gestures, common.arming_gesture, common.dial_gesture)
        used = (common.urgent_gestures, settings.action_gestures)
        sensitivity = read_switches(settings.folder)[0].prune_overrides(common).effective_sensitivity(common)
        return cls(*facts, common.model, sensitivity, *named, *used).with_switches_now()

    def with_switches_now(self) -> Self:
        with suppress(RadardError):
            [report] = self.running_daemon().status(self.name).sensors
            return replace(self, switches=self.from_report(report, None).switches)
        return replace(self, switches=tuple(self._stored_switches().gestures.items()))

    def switch_on(self, gesture: str) -> None:
        try:
            self.running_daemon().switch_gesture(gesture, True, self.name)
        except NotRunningError:
            switches = self._stored_switches().with_gesture(gesture, True)
            write_switches(self.folder, switches.following(self._gesture_ids()))

    def identify_switches(self) -> None:
        """Call before names change. An earlier release stored a switch under its gesture's name alone."""
        switches, _ = read_switches(self.folder)
        if any(each.id is None for each in switches.overrides):
            write_switches(self.folder, switches.following(self._gesture_ids()))

    def _stored_switches(self) -> Switches:
        switches, _ = read_switches(self.folder)
        return switches.following(self._gesture_ids()) if switches.overrides else switches

    def _gesture_ids(self) -> dict[str, str]:
        with suppress(RadardError, OSError):
            return read_catalogue(self.folder).current.gesture_ids(self.base)
        return {}

    @property
    def taught_model(self) -> Path:
        return self.folder / TAUGHT_MODEL

    @property
    def usual_repetitions(self) -> int:
        return USUAL_REPETITIONS if self.format.quadrature else ONE_CHANNEL_REPETITIONS

    @property
    def base(self) -> Model | None:
        """The model in the settings, if it suits the sensor. Teaching adds to it."""
        return self._configured[0]

    @property
    def base_digest(self) -> str | None:
        return self._configured[1]

    @cached_property
    def _configured(self) -> tuple[Model | None, str | None]:
        # The digest first: if the file is replaced meanwhile, what is built on it shows as out of date.
        digest = model_digest(self.configured_model)
        if self.configured_model:
            model = load_model(self.configured_model)
            with suppress(RadardError):
                model.view_of(self.format)
                return model, digest
        return None, digest

    def taught_choice(self) -> ModelChoice | None:
        return taught_choice(self.folder, self.configured_model, self.setup, self.format)

    def model_in_use(self) -> Model | None:
        choice = self.taught_choice()
        return choice.model if choice else self.base

    def running_daemon(self) -> ControlClient:
        if not self.daemon:
            raise NotRunningError("no daemon is running; start the service (or `radard run`)")
        return self.daemon

    def enables(self, gesture: str) -> bool:
        listed = self.enabled is None or gesture in (
            *self.enabled,
            self.arming_gesture,
            self.dial_gesture,
            *self.urgent_gestures,
        )
        return gesture == self.arming_gesture or dict(self.switches).get(gesture, listed)

    def stamp(self) -> str:
        """Changes whenever its gestures or examples do, whoever changed them."""
        return str([file_stamp(self.folder / name) for name in (CATALOGUE_FILE, TAUGHT_MODEL, ROOM_FILE)])

    def clips_stamp(self) -> str:
        return str([file_stamp(self.folder / name) for name in (CLIPS_FOLDER, MISSED_FOLDER)])

    def tags(self) -> dict[str, str]:
        """For a recording that the sensor gives now."""
        return {"sensor": self.name, **self.setup.tags()}

    def adopt(self, recording: Recording) -> Recording:
        """A user's file, tagged with the settings that it was taken under."""
        tags = recording.tags
        if tags.get("sensor") != self.name or not Setup.from_tags(tags):
            setup = _as_far_as_it_fits(self.setup, recording.format)
            # What radard records is after the swaps, and any other file is as the wires gave it.
            if "sensor" not in tags:
                setup = structs.replace(setup, swap_iq=False, swap_receivers=False)
            tags = {"sensor": self.name, **setup.tags()}
        return replace(recording, tags=tags)

    def view_of(self, recording: Recording, catalogue: Catalogue | None = None) -> Recording:
        """As the sensor would give the same motion under today's settings, and tagged so."""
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
        catalogue = (catalogue or Catalogue()).under(self.setup)
        then = Setup.from_tags(recording.tags) or _as_far_as_it_fits(catalogue.assumed or self.setup, own)
        corrected = _corrected(recording, then, catalogue.setups.get(then.driver, then))
        return replace(corrected, format=replace(corrected.format, quadrature=self.format.quadrature))


def find_sensors(settings_path: Path | None = None, sensor: str | None = None) -> dict[str, TaughtSensor]:
    """Every sensor of the daemon or the settings. `sensor` only helps to choose among daemons."""
    try:
        daemon = find_daemon(settings_path, sensor)
        sensors = [TaughtSensor.from_report(each, daemon) for each in daemon.status().sensors]
    except NotRunningError:
        sensors = [TaughtSensor.from_settings(each) for each in load_settings(settings_path).sensors]
    return {each.name: each for each in sensors}


def find_sensor(settings_path: Path | None = None, sensor: str | None = None) -> TaughtSensor:
    sensors = find_sensors(settings_path, sensor)
    return sensors[choose_sensor(sensor, list(sensors))]


@dataclass(frozen=True)
class _Swapped:
    """Swaps as it is read, so that a thousand examples need not be in memory."""

    store: SampleStore
    iq: bool
    receivers: bool

    def __len__(self) -> int:
        return len(self.store)

    def __getitem__(self, span: slice, /) -> Samples:
        return swapped(self.store[span], self.iq, self.receivers)


def _as_far_as_it_fits(setup: Setup, stream: StreamFormat) -> Setup:
    """A recording with a rate or a carrier of its own is not touched when the sensor's is corrected."""

    def if_shared(setting: float | None, own: float) -> float | None:
        return setting if setting and math.isclose(setting, own, rel_tol=1e-6) else None

    return structs.replace(
        setup,
        sample_rate=if_shared(setup.sample_rate, stream.sample_rate_hz),
        carrier_hz=if_shared(setup.carrier_hz, stream.carrier_hz),
    )


def _corrected(recording: Recording, then: Setup, now: Setup) -> Recording:
    """A changed setting is taken to have been wrong before, with the sensor itself as it was."""
    stream, samples = recording.format, recording.samples
    swaps = (then.swap_iq != now.swap_iq and stream.quadrature, then.swap_receivers != now.swap_receivers)
    if any(swaps):
        samples = _Swapped(samples, *swaps)
    rate_hz = carrier_hz = None
    if (
        then.sample_rate
        and now.sample_rate
        and not _rate_was_right(recording, then.sample_rate, now.sample_rate)
    ):
        rate_hz = now.sample_rate
        stream = replace(stream, sample_rate_hz=stream.sample_rate_hz / then.sample_rate * rate_hz)
    if then.carrier_hz and now.carrier_hz:
        carrier_hz = now.carrier_hz
        stream = replace(stream, carrier_hz=carrier_hz)
    tags = {key: value for key, value in recording.tags.items() if key not in Setup.__struct_fields__}
    tags |= structs.replace(now, sample_rate=rate_hz, carrier_hz=carrier_hz).tags()
    return replace(recording, format=stream, samples=samples, tags=tags)


def _rate_was_right(recording: Recording, then_hz: float, now_hz: float) -> bool:
    """Then the board itself has been given another rate since."""
    try:
        measured_hz = float(recording.tags[MEASURED_RATE])
    except (KeyError, ValueError):
        return False
    return abs(measured_hz - then_hz) < min(MEASURED_RATE_TOLERANCE * then_hz, abs(measured_hz - now_hz))
