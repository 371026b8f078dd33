"""Builds a sensor's model: its examples alone, or laid over the model in its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from radard.classify import layered
from radard.classify.model import Model
from radard.events import NO_GESTURE
from radard.front_end.stft import Transform
from radard.training import TrainOptions, train_on_examples
from radard.training.examples import Example
from radard.training.timing import learn_timing

ORIGIN = "Taught on the user's own sensor."
# Below this, not even the most sensitive setting accepts a verdict.
HARMLESS_BELOW = 0.1


def build_model(examples: Sequence[Example], base: Model | None, names: Mapping[str, str]) -> Model | None:
    """`names` are the base's gestures that remain, and what they are called. None if there is no gesture."""
    own = nearest_neighbour(examples, base.header.transform if base else "stft")
    if not base or not names:
        return own
    labels = tuple(sorted({*names.values(), *(own.labels if own else ())}))
    mistakes = nearest_neighbour([_as_mistake(example, base, names) for example in examples])
    header = structs.replace(
        base.header,
        method="layered",
        labels=labels,
        holds_s=(base.header.pause_s,) * len(labels),
        shortest_s=min(base.header.shortest_s, (own or base).header.shortest_s),
        origin=f"{ORIGIN} Laid over: {base.header.origin}",
    )
    model = Model(header, layered.pack(base, names, own, mistakes))
    pause_s, holds_s = _timing(model, examples, base, names)
    return Model(structs.replace(header, pause_s=pause_s, holds_s=holds_s), model.parts)


def nearest_neighbour(examples: Sequence[Example], transform: Transform = "stft") -> Model | None:
    if all(example.label == NO_GESTURE for example in examples):
        return None
    return train_on_examples(examples, "knn", TrainOptions(transform=transform, origin=ORIGIN))


def _as_mistake(example: Example, base: Model, names: Mapping[str, str]) -> Example:
    """Where the base is right, the example guards its neighbourhood against a veto."""
    verdict = base.classifier.judge(example.motion)
    wrong = verdict.confidence >= HARMLESS_BELOW and names.get(verdict.gesture) not in (example.label, None)
    return replace(example, label=verdict.gesture if wrong else NO_GESTURE)


def _timing(
    model: Model, examples: Sequence[Example], base: Model, names: Mapping[str, str]
) -> tuple[float, tuple[float, ...]]:
    """Waits long enough for the gestures of both layers, since one may begin like another."""
    base_holds_s = dict(zip(base.labels, base.header.holds_s, strict=True))
    by_name = {name: base_holds_s[label] for label, name in names.items()}
    holds_s = tuple(by_name.get(label, max(by_name.values())) for label in model.labels)
    gestures = [example for example in examples if example.label != NO_GESTURE]
    if not gestures:
        return base.header.pause_s, holds_s
    own_pause_s, own_holds_s = learn_timing(gestures, model.labels, model.classifier)
    return max(base.header.pause_s, own_pause_s), tuple(map(max, holds_s, own_holds_s))
