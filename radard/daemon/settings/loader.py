"""Reads a settings file."""

import os
import re
import tomllib
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from radard.daemon.outputs.actions.settings import (
    ActionSettings,
    FeedbackSettings,
    KeyboardSettings,
    check_actions,
    named,
    same_name,
)
from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.mqtt.settings import MqttSettings
from radard.daemon.outputs.zeromq.settings import ZmqSettings
from radard.daemon.policy import DEFAULT_MAX_DELAY_S
from radard.daemon.settings.sensor import SensorSettings, read_sensor
from radard.daemon.settings.state import follow_renames
from radard.daemon.settings.tables import convert
from radard.errors import RadardError, suggestion

SETTINGS_VERSION = 1
MAX_FILE_BYTES = 1 << 20
MAX_SENSORS = 64
# Each dot or bracket can open a table, and tomllib's memory grows with the square of a dotted key's length.
MAX_TABLES = 50_000
LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}""")
FILE_NAME = "radard.toml"
SYSTEM_SETTINGS = Path("/etc/radard") / FILE_NAME
SYSTEM_STATE = Path("/var/lib/radard")


class SettingsError(RadardError):
    """The settings are wrong, so trying again without changing them is of no use."""


class ServiceSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    state_folder: Path | None = None
    max_delay_s: Annotated[float, msgspec.Meta(ge=0.5, le=60)] = DEFAULT_MAX_DELAY_S


class _File(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    version: int = SETTINGS_VERSION
    sensor: list[dict[str, Any]] = []
    service: ServiceSettings = ServiceSettings()
    zmq: ZmqSettings = ZmqSettings()
    mqtt: MqttSettings | None = None
    history: HistorySettings = HistorySettings()
    action: tuple[ActionSettings, ...] = ()
    keyboard: KeyboardSettings = KeyboardSettings()
    feedback: FeedbackSettings = FeedbackSettings()


@dataclass(frozen=True)
class Settings:
    path: Path
    sensors: tuple[SensorSettings, ...]
    state_folder: Path
    # False where the settings name it, and it may hold other things too.
    owns_state_folder: bool
    zmq: ZmqSettings
    mqtt: MqttSettings | None
    history: HistorySettings
    # With the one that [feedback] adds.
    actions: tuple[ActionSettings, ...]
    keyboard: KeyboardSettings

    def sensor(self, name: str | None) -> SensorSettings:
        names = [each.name for each in self.sensors]
        return self.sensors[names.index(choose_sensor(name, names))]


def choose_sensor(name: str | None, names: list[str]) -> str:
    """The name may be left out where there is only one sensor."""
    if name is None:
        if len(names) > 1:
            raise RadardError(f"choose a sensor with --sensor: {', '.join(names)}")
        return names[0]
    if name not in names:
        raise RadardError(f"there is no sensor {name!r}; {suggestion(name, names)}")
    return name


def default_settings_path() -> Path:
    user_folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    places = (Path(FILE_NAME), user_folder / "radard" / FILE_NAME, SYSTEM_SETTINGS)
    for path in places:
        if path.exists():
            return path
    raise SettingsError(
        f"found no settings in {', '.join(map(str, places))}; give --config, or write some with `radard init`"
    )


def load_settings(path: Path | None = None) -> Settings:
    """Check everything that can be checked without a device or a model."""
    path = path or default_settings_path()
    try:
        return _interpret(read_toml(path), path.absolute())
    except RadardError as error:
        raise SettingsError(f"{path}: {error}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise RadardError("this is over 1 MB, so it is not a settings file")
        text = content.decode("utf-8-sig")
        if sum(map(text.count, ".[{")) > MAX_TABLES:
            raise RadardError(f"it has over {MAX_TABLES} dots and brackets, so it is not a settings file")
        if LONG_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except FileNotFoundError:
        raise RadardError("there is no such file; `radard init` writes one") from None
    except OSError as error:
        raise RadardError(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise RadardError("its encoding is not UTF-8; save it again as UTF-8") from None
    except ValueError as error:
        hint = "text needs quotes, and true and false are in lower case"
        raise RadardError(f"this is not valid TOML: {error}; {hint}") from None
    except RecursionError:
        raise RadardError("it is nested too deeply to be a settings file") from None


def _interpret(content: dict[str, Any], path: Path) -> Settings:
    if content.get("version", SETTINGS_VERSION) != SETTINGS_VERSION:
        raise RadardError(f"this radard reads settings of version {SETTINGS_VERSION}; upgrade it")
    if isinstance(content.get("sensor"), dict):
        raise RadardError("write [[sensor]], with double brackets")
    file = convert(content, _File, path.parent)
    if not 1 <= len(file.sensor) <= MAX_SENSORS:
        raise RadardError(f"there must be 1 to {MAX_SENSORS} [[sensor]] tables, not {len(file.sensor)}")
    state_folder = file.service.state_folder or default_state_folder(path)
    sensors: dict[str, SensorSettings] = {}
    for number, table in enumerate(file.sensor, 1):
        try:
            sensor = read_sensor(table, path.parent, state_folder)
            if sensor.name.casefold() in sensors:
                raise RadardError("another sensor has this name; give each its own")
        except RadardError as error:
            raise RadardError(f"sensor {table.get('name', number)!r}: {error}") from None
        used = tuple(
            (name, unicodedata.normalize("NFC", action.gesture))
            for name, action in named(file.action)
            if action.gesture and same_name(action.sensor, sensor.name)
        )
        sensor = replace(sensor, max_delay_s=file.service.max_delay_s, action_gestures=used)
        sensors[sensor.name.casefold()] = sensor
    actions = (*file.action, *file.feedback.actions())
    check_actions(actions, [sensor.name for sensor in sensors.values()], file.keyboard)
    return Settings(
        path=path,
        sensors=follow_renames(path, state_folder, tuple(sensors.values())),
        state_folder=state_folder,
        owns_state_folder=not file.service.state_folder,
        zmq=file.zmq,
        mqtt=file.mqtt,
        history=file.history,
        actions=actions,
        keyboard=file.keyboard,
    )


def default_state_folder(path: Path) -> Path:
    """Each settings file has its own, so that two set-ups with a sensor's name in common never mix."""
    if path.parent == SYSTEM_SETTINGS.parent:
        return SYSTEM_STATE
    return systemd_folder("STATE_DIRECTORY") or path.with_name(f"{path.stem}-state")


def systemd_folder(variable: str) -> Path | None:
    """A folder that systemd made for radard, and not one inherited from some other service."""
    folder = Path(os.environ.get(variable, ""))
    return folder if folder.name.startswith("radard") else None
