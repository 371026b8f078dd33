"""The keys that an action can press. Each is named for its place on a US keyboard."""

from string import ascii_lowercase
from typing import NamedTuple

from radard.errors import suggestion

# A boot keyboard's report has a bit for each modifier, and room for six other keys.
FIRST_MODIFIER_USAGE = 0xE0
MAX_KEYS_DOWN = 6


class Key(NamedTuple):
    # In linux/input-event-codes.h.
    evdev: str
    # On USB HID's keyboard page. Media keys are on another page, which a boot keyboard lacks.
    usage: int | None


def _in_order(first_usage: int, names: str) -> dict[str, Key]:
    return {name: Key(f"KEY_{name.upper()}", usage) for usage, name in enumerate(names.split(), first_usage)}


MEDIA_KEYS = ("playpause", "nextsong", "previoussong", "stopcd", "mute", "volumeup", "volumedown")
KEYS = {
    **_in_order(0x04, " ".join(f"{ascii_lowercase}1234567890")),
    **_in_order(0x28, "enter esc backspace tab space minus equal leftbrace rightbrace backslash"),
    **_in_order(0x33, "semicolon apostrophe grave comma dot slash capslock"),
    **_in_order(0x3A, " ".join(f"f{number}" for number in range(1, 13))),
    **_in_order(0x46, "sysrq scrolllock pause insert home pageup delete end pagedown right left down up"),
    **_in_order(0x68, " ".join(f"f{number}" for number in range(13, 25))),
    **_in_order(FIRST_MODIFIER_USAGE, "leftctrl leftshift leftalt leftmeta"),
    **_in_order(FIRST_MODIFIER_USAGE + 4, "rightctrl rightshift rightalt rightmeta"),
    **{name: Key(f"KEY_{name.upper()}", None) for name in MEDIA_KEYS},
}
ALIASES = {
    "ctrl": "leftctrl",
    "control": "leftctrl",
    "shift": "leftshift",
    "alt": "leftalt",
    "altgr": "rightalt",
    "meta": "leftmeta",
    "super": "leftmeta",
    "cmd": "leftmeta",
    "return": "enter",
    "escape": "esc",
    "print": "sysrq",
    "period": "dot",
    **dict(zip("-=[]\\", ("minus", "equal", "leftbrace", "rightbrace", "backslash"), strict=True)),
    **dict(zip(";'`,./", ("semicolon", "apostrophe", "grave", "comma", "dot", "slash"), strict=True)),
}


def is_modifier(key: Key) -> bool:
    return (key.usage or 0) >= FIRST_MODIFIER_USAGE


def parse_keys(combination: str) -> tuple[Key, ...]:
    """The keys of "ctrl+alt+t", modifiers first. Raises ValueError."""
    keys = []
    for written in combination.split("+"):
        name = written.lower().replace(" ", "").replace("_", "")
        if not name:
            raise ValueError('key is one name, or several joined by +, such as "space" or "ctrl+equal"')
        if not (key := KEYS.get(ALIASES.get(name, name))):
            raise ValueError(f"there is no key {written.strip()!r}; {suggestion(name, [*KEYS, *ALIASES])}")
        keys.append(key)
    if sum(not is_modifier(key) for key in keys) > MAX_KEYS_DOWN:
        raise ValueError(f"a combination holds up to {MAX_KEYS_DOWN} keys beside its modifiers")
    return tuple(sorted(dict.fromkeys(keys), key=is_modifier, reverse=True))
