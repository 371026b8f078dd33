"""Who made each recording, where its own tags do not say."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.recordings.recording import Recording

PERSON = "person"
SPLIT_FOLDERS = {"train", "training", "test", "testing", "val", "valid", "validation"}


def name_people(recordings: Sequence[Recording], pattern: str | None = None) -> list[Recording]:
    """A pattern overrules a recording's tag, and a tag overrules its folder."""
    if pattern:
        return [replace(r, tags={**r.tags, PERSON: _matched(pattern, r.name)}) for r in recordings]
    names = _by_folder([each for each in recordings if Path(each.name).is_file()])
    return [replace(r, tags={PERSON: names[r.name], **r.tags}) if r.name in names else r for r in recordings]


def _matched(pattern: str, path: str) -> str:
    try:
        matches = list(re.finditer(pattern, path))
    except re.error as error:
        raise RadardError(f"the person pattern {pattern!r} is no regular expression: {error}") from None
    # The last, since the folders above the recordings may match by chance.
    if not (name := matches and matches[-1][matches[-1].lastindex or 0]):
        raise RadardError(f"the person pattern {pattern!r} finds no name in {path}")
    return name


def _by_folder(recordings: Sequence[Recording]) -> dict[str, str]:
    """The highest folder that tells recordings apart and is no gesture, as in alice/push or push/alice."""
    labels = [{m.label.casefold() for m in r.annotations if m.label} - {NO_GESTURE} for r in recordings]
    no_names = SPLIT_FOLDERS.union(*labels, [NO_GESTURE])
    folders = [Path(recording.name).absolute().parent.resolve() for recording in recordings]
    paths = [[part for part in folder.parts if part.casefold() not in no_names] for folder in folders]
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
    names = {r.name: path[shared] for r, path in zip(recordings, paths, strict=True) if len(path) > shared}
    # Folders that share no gesture divide the gestures, and not the people.
    made = {
        (label, names[r.name])
        for r, own in zip(recordings, labels, strict=True)
        if r.name in names
        for label in own
    }
    return names if len(made) > len({label for label, _ in made}) else {}
