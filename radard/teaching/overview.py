"""What a sensor knows now."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from radard.classify.model import load_model
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.teaching.catalogue import Revision, read_catalogue
from radard.teaching.draft import FINGERPRINT_PART
from radard.teaching.names import counted, spoken
from radard.teaching.pupil import ONE_CHANNEL, Pupil


@dataclass(frozen=True)
class KnownGesture:
    name: str
    examples: int
    # Its name in the configured model, if it comes from there.
    in_model: str | None
    enabled: bool
    source: str


@dataclass(frozen=True)
class Overview:
    sensor: str
    gestures: list[KnownGesture]
    no_gesture_examples: int
    usual_repetitions: int
    # The change that undoing would take back.
    last_change: str | None
    # The taught model is not what the examples and the settings would now give.
    stale: bool
    notes: list[str]


def overview(pupil: Pupil) -> Overview:
    catalogue = read_catalogue(pupil.folder)
    revision = catalogue.current
    counts = Counter(entry.label for entry in revision.examples)
    in_model = {name: label for label, name in revision.base_names(pupil.base).items()}
    gestures = [
        KnownGesture(
            name,
            counts[name],
            in_model.get(name),
            pupil.enables(name),
            _source(name, counts[name], in_model.get(name), pupil.configured_model),
        )
        for name in revision.gestures(pupil.base)
    ]
    staleness = _staleness(pupil, revision)
    notes = [
        *([staleness] if staleness else []),
        *([] if pupil.format.quadrature else [ONE_CHANNEL]),
        *(f"Note that {each}." for each in settings_conflicts(pupil, [each.name for each in gestures])),
    ]
    last_change = revision.change if catalogue.earlier else None
    return Overview(
        pupil.name, gestures, counts[NO_GESTURE], pupil.usual_repetitions, last_change, bool(staleness), notes
    )


def settings_conflicts(pupil: Pupil, gestures: Collection[str]) -> Iterator[str]:
    if pupil.arming_gesture and pupil.arming_gesture not in gestures:
        yield (
            f"the settings' arming_gesture is {spoken(pupil.arming_gesture)}, and without that gesture"
            " no other counts"
        )
    for name in pupil.enabled or ():
        if name not in gestures:
            yield f"the settings enable {spoken(name)}, which the sensor lacks; take it out there too"


def _source(name: str, examples: int, in_model: str | None, model: str | None) -> str:
    parts = [f"{'' if in_model == name else f'{in_model} '}from the model {model}"] if in_model else []
    return " and ".join([*parts, *([f"{counted(examples, 'example')} of yours"] if examples else [])])


def _staleness(pupil: Pupil, revision: Revision) -> str | None:
    cure = "`radard gestures rebuild` builds it again from the examples."
    if not pupil.taught_model.exists():
        wanted = revision.gestures(pupil.base) and not revision.is_blank
        return f"The taught model is missing; {cure}" if wanted else None
    try:
        built_from = load_model(pupil.taught_model).parts.get(FINGERPRINT_PART)
    except RadardError:
        return f"The taught model cannot be read; {cure}"
    if built_from is None:
        return f"The sensor uses {pupil.taught_model}, which teaching did not make, and not these gestures."
    if built_from != revision.fingerprint(pupil.configured_model):
        return f"The examples or the settings' model have changed since the taught model was built; {cure}"
    return None
