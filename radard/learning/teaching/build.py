"""Builds a sensor's model: templates of its examples, alone or beside those of the model in its settings.

An example is a short take with a lead-in. Its labelled annotations mark the motion, NO_GESTURE being
something to ignore, and its unlabelled ones mark stretches that say nothing. One with no label is the room.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import msgspec
from msgspec import structs

from radard.daemon.settings.models import BUILDER_VERSION
from radard.daemon.settings.taught import digest
from radard.events import NO_GESTURE
from radard.learning.training.examples import collect_examples
from radard.learning.training.negatives import MEANT, find_near_misses, wary_of
from radard.learning.training.trainer import learn_templates
from radard.recognition.clips import WholeMatcher
from radard.recognition.model import ENCODER_PART, Header, Model, shipped_parts
from radard.recognition.templates import Template
from radard.recordings.recording import Recording
from radard.stream import StreamFormat

YIELDING_WEIGHT = 0.4
# One motion to ignore is a chance likeness, and so many are a habit.
REPEATED = 3
ORIGIN = "Taught on the user's own sensor."
# For each label, in the order of its templates: a digest of its examples, and how many templates they gave.
GROUPS_PART = "groups.json"
FOLDS = 5


def build_model(examples: Sequence[Recording], base: Model | None, names: Mapping[str, str]) -> Model | None:
    """`names` are the base's gestures that remain, and what they are called. None if there is no gesture."""
    return build_with_held_out(examples, base, names, ())[0]


def build_with_held_out(
    examples: Sequence[Recording],
    base: Model | None,
    names: Mapping[str, str],
    held_out: Sequence[int],
    earlier: Model | None = None,
) -> tuple[Model | None, list[Model | None]]:
    """The model and, for each index in `held_out`, one that is built without that example.

    A gesture whose examples have not changed keeps the templates that it has in the `earlier` model.
    """
    base = base if names else None
    if not base and all(_label(each) in (None, NO_GESTURE) for each in examples):
        return None, [None] * len(held_out)
    start = _remaining(base, names) if base else _blank(examples[0].format)
    seen = [replace(each, format=start.view_of(each.format)) for each in examples]
    numbers: dict[str | None, list[int]] = {}
    for number, each in enumerate(seen):
        numbers.setdefault(_label(each), []).append(number)
    room = [seen[number] for number in numbers.pop(None, [])]
    encoder, known = start.parts[ENCODER_PART], _known_groups(earlier) if earlier else {}
    recipe = digest((BUILDER_VERSION, digest(encoder), start.header.transform))
    groups, folds = [], list[list[Template]]([] for _ in held_out[:FOLDS])
    for label, own in numbers.items():
        key = digest((recipe, label == NO_GESTURE, [_identity(seen[number]) for number in own]))
        tested = [set(held_out[fold::FOLDS]).intersection(own) for fold in range(len(folds))]
        takes = [seen[number] for number in own] if any(tested) or key not in known else []
        motions = collect_examples(takes, start.header.transform, encoder)
        templates = [replace(t, label=str(label), offset=0.0) for t in known.get(key, [])]
        groups.append((key, templates := templates or learn_templates(motions)))
        for fold, out in zip(folds, tested, strict=True):
            fold += learn_templates([m for m in motions if own[m.recording] not in out]) if out else templates
    taught = [template for _, templates in groups for template in templates]
    misses = find_near_misses(start.with_templates(taught + start.templates), room) if room else []
    misses = [each for each in misses if each.log_odds < MEANT]

    def model_of(templates: list[Template]) -> Model | None:
        model = start.with_templates(wary_of(misses, templates + _yielding(start.templates, templates)))
        return model if model.labels else None

    index = msgspec.json.encode([(key, len(templates)) for key, templates in groups])
    start, without = replace(start, parts=start.parts | {GROUPS_PART: index}), [*map(model_of, folds)]
    return model_of(taught), [without[at % FOLDS] for at in range(len(held_out))]


def _yielding(base: list[Template], taught: list[Template]) -> list[Template]:
    """A gesture of the base that a taught motion passes for gives way where both match."""
    matcher = WholeMatcher(base) if base else None
    nearest = [(matcher.matches(each.embeddings)[0], each.label) for each in taught if matcher]
    votes = Counter[str]()
    for match, label in nearest:
        if match.score > 0 and label != match.template.label:
            votes[match.template.label] += 1 if label == NO_GESTURE else REPEATED
    rivals = {label for label, count in votes.items() if count >= REPEATED}
    return [replace(each, weight=YIELDING_WEIGHT) if each.label in rivals else each for each in base]


def _label(example: Recording) -> str | None:
    return next((mark.label for mark in example.annotations if mark.label), None)


def _identity(example: Recording) -> object:
    """What its templates depend on."""
    marks = [(mark.start, mark.stop) for mark in example.annotations if mark.label]
    return example.format, marks, digest(example.samples[marks[0][0] : marks[0][1]].tobytes())


def _known_groups(model: Model) -> dict[str, list[Template]]:
    groups = msgspec.json.decode(model.parts.get(GROUPS_PART, b"[]"), type=list[tuple[str, int]])
    stops = accumulate(count for _, count in groups)
    return {
        key: model.templates[stop - count : stop] for (key, count), stop in zip(groups, stops, strict=True)
    }


def _blank(stream: StreamFormat) -> Model:
    header = Header(
        method="embedding",
        labels=(),
        receivers=stream.receivers,
        quadrature=stream.quadrature,
        transform="stft",
        origin=ORIGIN,
    )
    return Model(header, dict(shipped_parts()))


def _remaining(base: Model, names: Mapping[str, str]) -> Model:
    """A forgotten gesture becomes a motion to ignore, or its parts might pass for the remaining ones."""
    header = structs.replace(base.header, origin=f"{ORIGIN} Laid over: {base.header.origin}")
    return Model(header, base.parts).renamed({label: names.get(label, NO_GESTURE) for label in base.labels})
