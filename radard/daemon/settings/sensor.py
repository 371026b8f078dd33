"""A [[sensor]] table: the keys that every sensor has, and its driver's."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import msgspec

from radard.daemon.policy import DEFAULT_ARMED_S, DEFAULT_MAX_DELAY_S, Rules
from radard.daemon.settings.tables import convert, keys_of
from radard.driver import Driver, DriverSettings, driver_names, find_driver
from radard.errors import RadardError, suggestion
from radard.recognition.dial import check_dial
from radard.recognition.sensitivity import Sensitivity
from radard.stream import Samples, StreamFormat, swapped

TAUGHT_MODEL = "taught.model"
CLIPS_FOLDER = "clips"
# Its groups are the clip's name and its outcome. No other file in that folder is radard's.
CLIP_FILE = re.compile(r"(\d{8}T\d{6}\.\d{3}Z-\d+-(gesture|rejected))\.sigmf-(?:meta|data)")
MAX_NAME_CHARACTERS = 48
NAME_KEYS = ("name", "group", "gestures", "arming_gesture", "urgent_gestures", "dial_gesture")

PROFILES: dict[str, dict[str, Any]] = {
    "cw25": {"driver": "soundcard", "carrier_hz": 25e9, "receivers": 1, "model": "hand"},
    "dual58": {
        "driver": "serial",
        "format": "csv",
        "baud": 230400,
        "sample_rate": 600,
        "carrier_hz": 5.8e9,
        "receivers": 2,
        "model": "shapes",
    },
}


class CommonSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    profile: str | None = None
    driver: str
    model: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    swap_iq: bool = False
    swap_receivers: bool = False
    sensitivity: Sensitivity = 0.5
    # None enables every gesture of the model.
    gestures: tuple[str, ...] | None = None
    arming_gesture: str | None = None
    armed_s: Annotated[float, msgspec.Meta(gt=0, le=3600)] = DEFAULT_ARMED_S
    urgent_gestures: tuple[str, ...] = ()
    repeat_s: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 0.0
    dial_gesture: str | None = None
    group: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARACTERS)] | None = None
    keep_clips: bool = False
    clips_max_mb: Annotated[float, msgspec.Meta(gt=0, le=10_000)] = 50.0

    def __post_init__(self) -> None:
        # Safe as a folder's name, and as one level of a ZeroMQ or MQTT topic.
        letters = all(unicodedata.category(each)[0] in "LMN" or each in "_ .-'" for each in self.name)
        if not (
            letters and 0 < len(self.name) <= MAX_NAME_CHARACTERS and self.name == self.name.strip(" .-")
        ):
            raise ValueError(
                f"name takes up to {MAX_NAME_CHARACTERS} letters, digits, underscores and apostrophes,"
                " with spaces, dots or hyphens between"
            )
        if self.dial_gesture and self.dial_gesture == self.arming_gesture:
            raise ValueError("the dial would take every gesture made after arming; give dial_gesture another")

    def enables(self, gesture: str) -> bool:
        always = (self.arming_gesture, self.dial_gesture, *self.urgent_gestures)
        return self.gestures is None or gesture in (*self.gestures, *always)


@dataclass(frozen=True)
class SensorSettings:
    common: CommonSettings
    driver_settings: DriverSettings
    format: StreamFormat
    # Where the sensor's taught model, examples and clips live. It may not exist yet.
    folder: Path
    # True where `model` was written out, rather than filled in by the profile.
    model_is_explicit: bool
    # From [service].
    max_delay_s: float = DEFAULT_MAX_DELAY_S
    # The name and the gesture of each action that this sensor can set off.
    action_gestures: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return self.common.name

    @property
    def taught_model(self) -> Path:
        return self.folder / TAUGHT_MODEL

    def rules(self, gestures_off: Iterable[str], hold_s: float) -> Rules:
        common = self.common
        return Rules(
            gestures_off=frozenset(gestures_off),
            arming_gesture=common.arming_gesture,
            armed_s=common.armed_s,
            urgent_gestures=frozenset(common.urgent_gestures),
            repeat_s=common.repeat_s,
            dial_gesture=common.dial_gesture,
            group=common.group,
            max_delay_s=self.max_delay_s,
            hold_s=hold_s,
        )

    def create_driver(self) -> Driver[Any]:
        return find_driver(self.common.driver)(self.driver_settings)

    def orient(self, samples: Samples) -> Samples:
        """Undo the mounting: apply `swap_iq` and `swap_receivers` to a driver's block."""
        return swapped(samples, self.common.swap_iq, self.common.swap_receivers)


def read_sensor(table: Mapping[str, Any], settings_folder: Path, state_folder: Path) -> SensorSettings:
    defaults = _profile_defaults(table)
    driver_type = _driver_type({**defaults, **table})
    if driver_type.default_model:
        defaults = {"model": driver_type.default_model, **defaults}
    common_keys, driver_keys = keys_of(CommonSettings), keys_of(driver_type.settings_type)
    # A profile's keys for its usual driver do not apply when another is chosen.
    keys = {key: value for key, value in defaults.items() if key in common_keys | driver_keys} | dict(table)
    # A driver may declare one of the common keys too, in order to read it.
    driver_settings = convert(
        {key: value for key, value in keys.items() if key not in common_keys - driver_keys},
        driver_type.settings_type,
        settings_folder,
        common_keys,
    )
    common = convert({key: keys[key] for key in common_keys & keys.keys()}, CommonSettings, settings_folder)
    # An accent can be saved in two ways, and a topic matches only one.
    common = msgspec.structs.replace(common, **{key: _composed(getattr(common, key)) for key in NAME_KEYS})
    try:
        os.fsencode(common.name)
    except UnicodeEncodeError:
        raise RadardError("this locale cannot give a folder that name; use a UTF-8 locale") from None
    if common.model and _is_path(common.model, settings_folder):
        model_path = convert({"model": common.model}, dict[str, Path], settings_folder)["model"]
        common = msgspec.structs.replace(common, model=str(model_path))
    stream_format = driver_type(driver_settings).format
    if common.swap_receivers and stream_format.receivers < 2:
        raise RadardError("swap_receivers needs two receivers; remove it, or set receivers = 2")
    if common.swap_iq and not stream_format.quadrature:
        raise RadardError("a one-channel sensor has no Q to swap; remove swap_iq")
    if common.dial_gesture:
        check_dial(stream_format)
    return SensorSettings(
        common, driver_settings, stream_format, state_folder / common.name, "model" in table
    )


def _composed(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_composed, value))
    return value and unicodedata.normalize("NFC", value)


def _is_path(model: str, settings_folder: Path) -> bool:
    return not model.isidentifier() or (settings_folder / model).is_file()


def _profile_defaults(table: Mapping[str, Any]) -> dict[str, Any]:
    if "profile" not in table:
        return {}
    profile = str(table["profile"])
    if profile not in PROFILES:
        raise RadardError(f"there is no profile {profile!r}; {suggestion(profile, PROFILES)}")
    return PROFILES[profile]


def _driver_type(table: Mapping[str, Any]) -> type[Driver[Any]]:
    if "driver" not in table:
        for key in table:
            if near := get_close_matches(key.lower(), ("driver", "profile"), 1, cutoff=0.75):
                raise RadardError(f"unknown key {key!r}; did you mean {near[0]!r}?")
        raise RadardError(f"give a profile ({', '.join(PROFILES)}) or a driver ({', '.join(driver_names())})")
    name = str(table["driver"])
    try:
        return find_driver(name)
    except RadardError:
        raise RadardError(f"there is no driver {name!r}; {suggestion(name, driver_names())}") from None
