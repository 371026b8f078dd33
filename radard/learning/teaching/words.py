"""Gestures' names, and errors in words for someone who has no terminal."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from radard.errors import RadardError, suggestion
from radard.events import NO_GESTURE

# What users read for NO_GESTURE.
TO_IGNORE = "motion to ignore"


class ChangedError(RadardError):
    """What the user was shown is no longer so, and nothing has been saved."""


def plain_words(error: Exception | str) -> str:
    return re.sub(r" \([^()]*`[^()]*\)$", "", str(error)).replace("`", "")


MAX_NAME_CHARACTERS = 60


def resolve_name(typed: str, known: Collection[str] = ()) -> str:
    """The known name that `typed` means, whatever its case or spacing; or else a clean new one."""
    if typed in known:
        return typed
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    kinds = {unicodedata.category(character) for character in name}
    if kinds & {"Cc", "Cs"}:
        raise RadardError("a gesture's name cannot hold control characters, or bytes that are not UTF-8")
    if not kinds - {"Cf", "Zs"} or len(name) > MAX_NAME_CHARACTERS:
        raise RadardError(f"give the gesture a name of 1 to {MAX_NAME_CHARACTERS} characters")
    return next((each for each in (NO_GESTURE, *known) if each.casefold() == name.casefold()), name)


def known_name(typed: str, known: Collection[str]) -> str:
    name = resolve_name(typed, known)
    if name not in known:
        raise RadardError(
            f"there is no gesture {name!r}; {suggestion(name, known) if known else 'teach one first'}"
        )
    return name


def spoken(name: str) -> str:
    return f"“{TO_IGNORE if name == NO_GESTURE else name}”"


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(spoken, names))


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def lasting(duration_s: float) -> str:
    return counted(round(duration_s / 60), "minute") if duration_s >= 90 else f"{duration_s:.0f} s"
