"""The [[action]], [keyboard] and [feedback] tables.

No message here quotes a URL, an argument or a header, as those hold secrets.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec

from radard.daemon.outputs.actions.key_names import parse_keys
from radard.errors import RadardError

MAX_ACTIONS = 100
DEFAULT_TIMEOUT_S = 10.0
ACTION_MAX_DELAY_S = 2.0
NEWS_MAX_DELAY_S = 60.0
SOUND_MAX_DELAY_S = 0.5
# What an action is told: `{sensor}` in a URL or body, and RADARD_SENSOR in a command's environment.
FACTS = ("event", "sensor", "gesture", "confidence", "travel_m", "steps", "problem", "action", "time")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)


class Event(StrEnum):
    GESTURE = "gesture"
    DIAL = "dial"
    DIAL_TOWARD = "dial_toward"
    DIAL_AWAY = "dial_away"
    DIAL_START = "dial_start"
    DIAL_STOP = "dial_stop"
    FEEDBACK = "feedback"
    HEARD = "heard"
    NEARLY = "nearly"
    NOT_NOW = "not_now"
    ARMED = "armed"
    DISARMED = "disarmed"
    FAULT = "fault"
    RECOVERED = "recovered"
    PAUSED = "paused"
    RESUMED = "resumed"
    NO_MOTION = "no_motion"
    MOTION_RESUMED = "motion_resumed"
    HEARTBEAT = "heartbeat"
    GAVE_UP = "gave_up"


STEP_EVENTS = (Event.DIAL, Event.DIAL_TOWARD, Event.DIAL_AWAY)
# The event that begins a state, and the one that ends it. Alerts are the states that a carer is told of.
ALERTS = {Event.FAULT: Event.RECOVERED, Event.PAUSED: Event.RESUMED, Event.NO_MOTION: Event.MOTION_RESUMED}
STATES = {Event.ARMED: Event.DISARMED, **ALERTS}
OPPOSITES = STATES | {end: beginning for beginning, end in STATES.items()}
NEWS_EVENTS = (*ALERTS, *ALERTS.values(), Event.HEARTBEAT, Event.GAVE_UP)

TARGETS = ("command", "url", "key", "click", "scroll")
WEB_KEYS = ("method", "body", "headers", "headers_file", "headers_credential", "ca_file")
# The settings that go only with some targets, or some events.
TARGETS_BY_KEY = {
    **dict.fromkeys(WEB_KEYS, ("url",)),
    "hold_s": ("key", "click"),
    "retry_s": ("command", "url"),
    "timeout_s": ("command", "url"),
}
EVENTS_BY_KEY = {
    "step_m": STEP_EVENTS,
    "every_s": (Event.HEARTBEAT,),
    "quiet_s": (Event.NO_MOTION, Event.MOTION_RESUMED),
}

Text = Annotated[str, msgspec.Meta(min_length=1)]


class ActionSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=64)] | None = None
    on: Event | None = None
    gesture: str | None = None
    sensor: str | None = None
    step_m: Annotated[float, msgspec.Meta(ge=0.002, le=1)] | None = None
    every_s: Annotated[float, msgspec.Meta(ge=1, le=86_400)] | None = None
    quiet_s: Annotated[float, msgspec.Meta(ge=1, le=604_800)] | None = None
    command: tuple[str, ...] | None = None
    url: str | None = None
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] | None = None
    body: str | dict[str, Any] | None = None
    headers: dict[str, str] | None = None
    headers_file: Path | None = None
    headers_credential: str | None = None
    ca_file: Path | None = None
    key: Annotated[str, msgspec.Meta(max_length=200)] | None = None
    click: Literal["left", "right", "middle"] | None = None
    scroll: Literal["up", "down"] | None = None
    hold_s: Annotated[float, msgspec.Meta(ge=0.01, le=5)] | None = None
    cooldown_s: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 0.0
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=60)] | None = None
    max_delay_s: Annotated[float, msgspec.Meta(ge=0.1, le=600)] | None = None
    retry_s: Annotated[float, msgspec.Meta(ge=0, le=86_400)] | None = None

    def __post_init__(self) -> None:
        if self.name and self.name.isdecimal():
            raise ValueError("a name needs a letter, as a number means an action's place in the file")
        self._check_event()
        self._check_target()

    def _check_event(self) -> None:
        if self.on is None and self.gesture is None:
            raise ValueError(f"say when it runs: give gesture, or on ({', '.join(Event)})")
        if self.gesture is not None and self.event != Event.GESTURE:
            raise ValueError(f'gesture does not go with on = "{self.on}"; remove one of them')
        for key, events in EVENTS_BY_KEY.items():
            if getattr(self, key) and self.event not in events:
                raise ValueError(f"{key} needs on to be {' or '.join(events)}")
        if self.retry_s and self.event in (*STEP_EVENTS, Event.HEARTBEAT):
            raise ValueError(f"a late {self.event} would mislead; remove retry_s")

    def _check_target(self) -> None:
        if len(given := [key for key in TARGETS if getattr(self, key) is not None]) != 1:
            raise ValueError(f"give one of {', '.join(TARGETS)}")
        for key, targets in TARGETS_BY_KEY.items():
            if getattr(self, key) is not None and given[0] not in targets:
                raise ValueError(f"{key} goes with {' or '.join(targets)}, not with {given[0]}")
        if self.url is not None:
            self._check_request(self.url)
        if self.key is not None:
            parse_keys(self.key)
        if self.command is not None and (not any(self.command[:1]) or "\0" in "".join(self.command)):
            raise ValueError('command is a program and its arguments, such as ["playerctl", "next"]')
        if self.event == Event.DIAL and (self.key or self.click):
            raise ValueError(f'a {given[0]} has no direction; use on = "dial_toward" and "dial_away"')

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
        default_s = NEWS_MAX_DELAY_S if self.event in NEWS_EVENTS else ACTION_MAX_DELAY_S
        return max(self.max_delay_s or default_s, self.retry_s or 0)

    @property
    def time_limit_s(self) -> float:
        return self.timeout_s or DEFAULT_TIMEOUT_S

    @property
    def timed_out(self) -> str:
        return f"it did not finish within {self.time_limit_s:g} s, and was stopped; see timeout_s"

    @property
    def may_stay_open(self) -> bool:
        """Whether a command that goes on running is a program that was opened, and not one that hangs."""
        return not (self.timeout_s or self.retry_s or self.event in (*STEP_EVENTS, Event.HEARTBEAT))

    @property
    def uses_keyboard(self) -> bool:
        return bool(self.key or self.click or self.scroll)

    @property
    def summary(self) -> str:
        return f"on {self.gesture or self.event}{f' at {self.sensor}' if self.sensor else ''}, {self._deed()}"

    def _deed(self) -> str:
        if self.command:
            return f"run {Path(self.command[0].partition(' ')[0]).name}"
        if self.url:
            return f"call {urlsplit(self.url).hostname!s}"
        return (
            f"press {self.key}"
            if self.key
            else f"click {self.click}"
            if self.click
            else f"scroll {self.scroll}"
        )


class SoundAction(ActionSettings, frozen=True, kw_only=True):
    """The action that [feedback] adds. Its command plays what it is given on standard input."""

    volume: float

    def _deed(self) -> str:
        return "play a sound"


class FeedbackSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sounds: bool = False
    volume: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.5
    # In ALSA's words, as `aplay -L` lists them.
    device: Text = "default"

    def actions(self) -> tuple[ActionSettings, ...]:
        if not self.sounds:
            return ()
        sound = SoundAction(
            name="feedback",
            on=Event.FEEDBACK,
            command=("aplay", "--quiet", f"--device={self.device}"),
            volume=self.volume,
            timeout_s=DEFAULT_TIMEOUT_S,
            max_delay_s=SOUND_MAX_DELAY_S,
        )
        return (sound,)


class KeyboardSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    gadget: Text | None = None
    mouse_gadget: Text | None = None

    def __post_init__(self) -> None:
        if self.mouse_gadget and not self.gadget:
            raise ValueError("mouse_gadget needs gadget too")
        if "\0" in f"{self.gadget}{self.mouse_gadget}":
            raise ValueError('a gadget is a path, such as "/dev/hidg0"')

    def check(self, action: ActionSettings) -> None:
        if self.gadget and action.key and not all(key.usage for key in parse_keys(action.key)):
            raise RadardError("a USB keyboard of the boot kind has no media keys; choose another key")
        if self.gadget and (action.click or action.scroll) and not self.mouse_gadget:
            raise RadardError('a keyboard cannot click or scroll; add [keyboard] mouse_gadget = "/dev/hidg1"')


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


def check_actions(
    actions: Sequence[ActionSettings], sensor_names: Collection[str], keyboard: KeyboardSettings
) -> None:
    if len(actions) > MAX_ACTIONS:
        raise RadardError(f"there may be up to {MAX_ACTIONS} [[action]] tables, not {len(actions)}")
    names = [name for name, _ in named(actions)]
    for name, action in named(actions):
        try:
            if action.name and names.count(action.name) > 1:
                raise RadardError("another action has this name; give each its own")
            if not any(same_name(action.sensor, sensor) for sensor in sensor_names):
                raise RadardError(
                    f"there is no sensor {action.sensor!r}; choose from {', '.join(sensor_names)}"
                )
            keyboard.check(action)
        except RadardError as error:
            raise RadardError(f"action {name}: {error}") from None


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
