"""Builds a sensor's model: its examples alone, or laid over the model in its settings.

An example is a short take with a lead-in. Its labelled annotations mark the motion, NO_GESTURE being
something to ignore, and its unlabelled ones mark stretches that say nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
from msgspec import structs

from radard.classify import layered
from radard.classify.model import HEADER_NAME, Header, Model
from radard.events import NO_GESTURE, Gesture
from radard.front_end.frames import Frames
from radard.front_end.stft import Transform
from radard.motion.motion import Motion
from radard.motion.spans import locate, take_frames
from radard.pipeline.recogniser import Recogniser
from radard.recordings.recording import Recording
from radard.training import TrainOptions, train_on_examples
from radard.training.examples import Example
from radard.training.timing import learn_timing

ORIGIN = "Taught on the user's own sensor."
# Below this, not even the most sensitive setting accepts a verdict.
HARMLESS_BELOW = 0.1
CORRECTION_ROUNDS = 3


def build_model(examples: Sequence[Recording], base: Model | None, names: Mapping[str, str]) -> Model | None:
    """`names` are the base's gestures that remain, and what they are called. None if there is no gesture."""
    return build_with_held_out(examples, base, names, ())[0]


def build_with_held_out(
    examples: Sequence[Recording], base: Model | None, names: Mapping[str, str], held_out: Sequence[int]
) -> tuple[Model | None, list[Model | None]]:
    """The model and, for each index in `held_out`, one that is built without that example."""
    motions = [each for number, example in enumerate(examples) for each in _marked(example, number, base)]
    model = _layer(motions, base, names)
    # With one false event gone, another part of the same motion may pass, so that is learned too.
    for _ in range(CORRECTION_ROUNDS):
        if not (model and (false_events := list(_false_events(examples, model, base)))):
            break
        motions += false_events
        model = _layer(motions, base, names)
    return model, [_layer([m for m in motions if m.recording != out], base, names) for out in held_out]


def rename(model: Model, old: str, new: str) -> Model:
    """The same model, with one of its gestures under a name that it does not have yet."""

    def relabelled(header: Header) -> Header:
        return structs.replace(header, labels=tuple(new if each == old else each for each in header.labels))

    parts = dict(model.parts)
    if model.header.method == "layered":
        names = msgspec.json.decode(parts[layered.NAMES_PART], type=dict[str, str])
        parts[layered.NAMES_PART] = msgspec.json.encode({k: new if v == old else v for k, v in names.items()})
        if (own := f"own/{HEADER_NAME}") in parts:
            parts[own] = msgspec.json.encode(relabelled(msgspec.json.decode(parts[own], type=Header)))
    return Model(relabelled(model.header), parts)


def _frames(example: Recording, base: Model | None) -> Frames:
    """As `base` sees the signal, which every layer over it must share."""
    seen = replace(example, format=base.view_of(example.format)) if base else example
    return take_frames(seen, 0, len(seen.samples), base.header.transform if base else "stft")


def _marked(example: Recording, number: int, base: Model | None) -> Iterator[Example]:
    frames, rate_hz = _frames(example, base), example.format.sample_rate_hz
    for mark in example.annotations:
        if mark.label:
            yield _cut(frames, mark.label, mark.start / rate_hz, mark.stop / rate_hz, number)


def _false_events(examples: Sequence[Recording], model: Model, base: Model | None) -> Iterator[Example]:
    for number, example in enumerate(examples):
        rate_hz = example.format.sample_rate_hz
        marks = [(m.start / rate_hz, m.stop / rate_hz) for m in example.annotations if m.label == NO_GESTURE]
        for each in Recogniser(model, example.format).run(example.blocks()) if marks else ():
            if isinstance(each, Gesture) and any(each.start_s < b and each.end_s > a for a, b in marks):
                yield _cut(_frames(example, base), NO_GESTURE, each.start_s, each.end_s, number)


def _cut(frames: Frames, label: str, start_s: float, end_s: float, number: int) -> Example:
    # A false event may be only the beginning of a motion, so its mark is taken to the letter.
    start, stop = frames.times_s.searchsorted((start_s, end_s)).tolist()
    if label != NO_GESTURE or start == stop:
        start, stop = locate(frames, start_s, end_s)
    return Example(label, Motion.cut(frames, start, stop), number)


def _layer(examples: Sequence[Example], base: Model | None, names: Mapping[str, str]) -> Model | None:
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
