"""The errors that a user can cause and cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class RadardError(Exception):
    """Bad input. The message is shown as it is, so it names the cause and the cure."""


class DeviceError(RadardError):
    """A sensor is absent, lost or unusable for now; opening it again later may work."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    near = get_close_matches(word.lower(), choices, 1) or [each for each in choices if each.startswith(word)]
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(choices)}"
