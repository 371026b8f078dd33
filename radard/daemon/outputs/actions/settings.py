"""The [[action]] tables. No message here quotes a URL, an argument or a header, as those hold secrets."""

import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from radard.errors import RadardError

MAX_ACTIONS = 100
# What an action is told: `{sensor}` in a URL or body, and RADARD_SENSOR in a command's environment.
FACTS = ("event", "sensor", "gesture", "confidence", "travel_m", "steps", "problem", "time")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)
WEB_KEYS = ("method", "body", "headers", "headers_file", "headers_credential", "ca_file")


class Event(StrEnum):
    GESTURE = "gesture"
    DIAL = "dial"
    DIAL_TOWARD = "dial_toward"
    DIAL_AWAY = "dial_away"
    DIAL_START = "dial_start"
    DIAL_STOP = "dial_stop"
    ARMED = "armed"
    DISARMED = "disarmed"
    FAULT = "fault"
    RECOVERED = "recovered"


STEP_EVENTS = (Event.DIAL, Event.DIAL_TOWARD, Event.DIAL_AWAY)


class ActionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=64)] | None = None
    on: Event | None = None
    gesture: str | None = None
    sensor: str | None = None
    step_m: Annotated[float, msgspec.Meta(ge=0.002, le=1)] | None = None
    command: tuple[str, ...] | None = None
    url: str | None = None
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] | None = None
    body: str | dict[str, Any] | None = None
    headers: dict[str, str] | None = None
    headers_file: Path | None = None
    headers_credential: str | None = None
    ca_file: Path | None = None
    cooldown_s: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 0.0
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = 10.0
    max_delay_s: Annotated[float, msgspec.Meta(ge=0.1, le=600)] | None = None

    def __post_init__(self) -> None:
        if self.on is None and self.gesture is None:
            raise ValueError(f"say when it runs: give gesture, or on ({', '.join(Event)})")
        if self.gesture is not None and self.event != Event.GESTURE:
            raise ValueError(f'gesture does not go with on = "{self.on}"; remove one of them')
        if self.step_m and self.event not in STEP_EVENTS:
            raise ValueError(f"step_m needs on to be one of {', '.join(STEP_EVENTS)}")
        if self.name and self.name.isdecimal():
            raise ValueError("a name needs a letter, as a number means an action's place in the file")
        if (self.command is None) == (self.url is None):
            raise ValueError("give either command or url")
        if self.url is not None:
            self._check_request(self.url)
        elif not self.command or not self.command[0] or "\0" in "".join(self.command):
            raise ValueError('command is a program and its arguments, such as ["playerctl", "next"]')
        elif given := [key for key in WEB_KEYS if getattr(self, key) is not None]:
            raise ValueError(f"{given[0]} goes with url, not with command")

    def _check_request(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.port != 0
            valid = valid and bool((parts.hostname or "").encode("idna"))
            valid = valid and not re.search(r"[\s{}\0-\x1f]", parts.netloc)
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("url must be http:// or https://, then a fixed host, and a port if need be")
        if self.method == "GET" and self.body is not None:
            raise ValueError("a GET request has no body; remove method or body")
        if self.headers_file and self.headers_credential:
            raise ValueError("give headers_file or headers_credential, not both")
        if not all(HEADER.fullmatch(f"{name}: {value}") for name, value in (self.headers or {}).items()):
            raise ValueError("a header's name is one word, and its value is one line of ASCII")
        for name in PLACEHOLDER.findall(f"{url} {self.body}"):
            if name not in FACTS:
                raise ValueError(f"{{{name}}} is unknown; choose from {', '.join(FACTS)}")

    @property
    def event(self) -> Event:
        return self.on or Event.GESTURE

    @property
    def longest_wait_s(self) -> float:
        """A late lamp does harm, while late news of a fault is still news."""
        return self.max_delay_s or (60.0 if self.event in (Event.FAULT, Event.RECOVERED) else 2.0)

    @property
    def summary(self) -> str:
        when = f"{self.gesture or self.event}{f' at {self.sensor}' if self.sensor else ''}"
        target = f"run {Path(self.command[0].partition(' ')[0]).name}" if self.command else None
        return f"on {when}, {target or f'call {urlsplit(self.url).hostname!s}'}"


def same_name(wanted: str | None, name: str) -> bool:
    """None suits every name. An accent can be saved in two ways."""
    return wanted is None or unicodedata.normalize("NFC", wanted) == unicodedata.normalize("NFC", name)


def named(actions: Sequence[ActionSettings]) -> Iterator[tuple[str, ActionSettings]]:
    """An action with no name goes by its number."""
    return ((action.name or str(number), action) for number, action in enumerate(actions, 1))


def find_action(actions: Sequence[ActionSettings], wanted: str) -> str:
    """The name of the action that has this name or number."""
    for number, (name, _) in enumerate(named(actions), 1):
        if wanted in (name, str(number)):
            return name
    raise RadardError(f"there is no action {wanted!r}; `radard trigger` lists them")


def check_actions(actions: Sequence[ActionSettings], sensor_names: Collection[str]) -> None:
    if len(actions) > MAX_ACTIONS:
        raise RadardError(f"there may be up to {MAX_ACTIONS} [[action]] tables, not {len(actions)}")
    names = [name for name, _ in named(actions)]

    def check(action: ActionSettings) -> None:
        if action.name and names.count(action.name) > 1:
            raise RadardError("another action has this name; give each its own")
        if not any(same_name(action.sensor, name) for name in sensor_names):
            raise RadardError(f"there is no sensor {action.sensor!r}; choose from {', '.join(sensor_names)}")

    _check_each(actions, check)


def check_programs(actions: Sequence[ActionSettings], settings_folder: Path) -> None:
    """Raises RadardError if a program or a file that an action needs is missing."""
    _check_each(actions, lambda action: check_files(action, settings_folder))


def check_files(action: ActionSettings, settings_folder: Path) -> None:
    if action.command:
        find_program(action.command[0], settings_folder)
    elif action.headers_file or action.ca_file:
        from radard.daemon.outputs.actions.web import WebRequest

        WebRequest(action).check_files()


def find_program(name: str, settings_folder: Path) -> str:
    path = str(settings_folder / os.path.expanduser(name)) if "/" in name else name  # noqa: PTH111
    if found := shutil.which(path):
        return found
    if Path(path).is_absolute() and os.path.isfile(path):  # noqa: PTH113
        raise RadardError(f"{path} may not be run; allow that with chmod +x")
    if " " in name:
        raise RadardError(
            'there is no such program; give each argument its own quotes: ["playerctl", "next"]'
        )
    raise RadardError(f"there is no program {name!r}; install it, or give its whole path")


def unknown_gestures(
    actions: Sequence[ActionSettings], gestures_by_sensor: Mapping[str, Collection[str]]
) -> str | None:
    """Words for the first action that waits for a gesture which no model has."""
    for name, action in named(actions):
        sensors = [each for sensor, each in gestures_by_sensor.items() if same_name(action.sensor, sensor)]
        known = sorted({gesture for gestures in sensors for gesture in gestures})
        if action.gesture and not any(same_name(action.gesture, gesture) for gesture in known):
            choices = f", or choose from {', '.join(known)}" if known else ""
            return f"action {name}: there is no gesture {action.gesture!r}; teach it{choices}"
    return None


def _check_each(actions: Sequence[ActionSettings], check: Callable[[ActionSettings], None]) -> None:
    for name, action in named(actions):
        try:
            check(action)
        except RadardError as error:
            raise RadardError(f"action {name}: {error}") from None
