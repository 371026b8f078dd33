"""Builds a sensor's model: its examples alone, or laid over the model in its settings.

An example is a short take with a lead-in. Its labelled annotations mark the motion, NO_GESTURE being
something to ignore, and its unlabelled ones mark stretches that say nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from msgspec import structs

from radard.events import NO_GESTURE
from radard.learning.training import TrainOptions, embedding, train_on_examples
from radard.learning.training.examples import Example, collect_examples, hardest, other_motions
from radard.learning.training.timing import learn_holds_s
from radard.learning.training.trainer import MOST_OTHERS
from radard.recognition.classify import ACCEPT_FROM, Prediction, layered, log_odds
from radard.recognition.classify.embedding import encode, shipped_encoder
from radard.recognition.classify.mistakes import Mistakes
from radard.recognition.model import FORMAT_VERSION, HEADER_NAME, Header, Model
from radard.recognition.motion.motion import Motion
from radard.recordings.recording import Recording

ORIGIN = "Taught on the user's own sensor."
# Below this, a prediction is far from passing even at the most sensitive setting.
HARMLESS_BELOW = 0.002
PART_SHARE = 0.65
# The likeness from which a mistake counts: one that was shown several times, and one that was a chance.
REPEATED_LIMIT, LONE_LIMIT = 0.47, 0.78
# A motion was repeated if so many others are this like it.
REPETITIONS, REPEATED_FROM = 2, 0.62


def build_model(examples: Sequence[Recording], base: Model | None, names: Mapping[str, str]) -> Model | None:
    """`names` are the base's gestures that remain, and what they are called. None if there is no gesture."""
    return build_with_held_out(examples, base, names, ())[0]


def build_with_held_out(
    examples: Sequence[Recording], base: Model | None, names: Mapping[str, str], held_out: Sequence[int]
) -> tuple[Model | None, list[Model | None]]:
    """The model and, for each index in `held_out`, one that is built without that example."""
    # Every layer sees the signal as the base does.
    seen = [replace(each, format=base.view_of(each.format)) if base else each for each in examples]
    options = TrainOptions(transform=base.header.transform if base else "stft", origin=ORIGIN)
    base = base if names else None
    motions = collect_examples(seen, options.transform, slow=True)
    own = train_on_examples(motions, "embedding", options) if motions else None
    if not (draft := _lay_over(base, names, own, None)):
        return None, [None] * len(held_out)

    def likeness(motion: Motion) -> float:
        return draft.classifier.judge(motion).confidence

    others = other_motions(seen, options.transform, draft.header.paces, draft.header.pause_s)
    motions += hardest(others, likeness, MOST_OTHERS)
    judged = [
        (each, base.classifier.judge(each.motion))
        for each in motions
        if base and each.motion.frames.pace in base.header.paces
    ]

    def without(out: int | None) -> Model | None:
        mistakes = _mistakes([pair for pair in judged if pair[0].recording != out], names)
        kept = [each for each in motions if each.recording != out]
        return _lay_over(base, names, own and _refit(own, kept), mistakes)

    model = without(None)
    assert model
    if base and own:
        # One layer's gesture may begin like the other's.
        gestures = [each for each in motions if each.label != NO_GESTURE]
        holds_s = map(max, model.header.holds_s, learn_holds_s(gestures, model.labels, model.classifier))
        model = Model(structs.replace(model.header, holds_s=tuple(holds_s)), model.parts)
    spares = [without(out) for out in held_out]
    return model, [Model(model.header, m.parts) if m and m.labels == model.labels else m for m in spares]


def rename(model: Model, old: str, new: str) -> Model:
    """The same model, with one of its gestures under a name that it does not have yet."""

    def relabelled(header: Header) -> Header:
        off_below_hz = {new if each == old else each: hz for each, hz in header.off_below_hz.items()}
        labels = tuple(new if each == old else each for each in header.labels)
        return structs.replace(header, labels=labels, off_below_hz=off_below_hz)

    parts = dict(model.parts)
    if model.header.method == "layered":
        names = msgspec.json.decode(parts[layered.NAMES_PART], type=dict[str, str])
        parts[layered.NAMES_PART] = msgspec.json.encode({k: new if v == old else v for k, v in names.items()})
        if (own := f"own/{HEADER_NAME}") in parts:
            parts[own] = msgspec.json.encode(relabelled(msgspec.json.decode(parts[own], type=Header)))
    return Model(relabelled(model.header), parts)


def _refit(like: Model, examples: Sequence[Example]) -> Model | None:
    """With other examples and the same timing, which takes far longer to learn."""
    holds_s = dict(zip(like.labels, like.header.holds_s, strict=True))
    if not (labels := tuple(sorted({each.label for each in examples} - {NO_GESTURE}))):
        return None
    header = structs.replace(like.header, labels=labels, holds_s=tuple(holds_s[label] for label in labels))
    return Model(header, like.parts | embedding.fit(examples, labels, TrainOptions()))


def _lay_over(
    base: Model | None, names: Mapping[str, str], own: Model | None, mistakes: Mistakes | None
) -> Model | None:
    if not base:
        return own
    layers = [base, own] if own else [base]
    holds_s = dict(zip(own.labels, own.header.holds_s, strict=True)) if own else {}
    off_below_hz = {names[k]: hz for k, hz in base.header.off_below_hz.items() if k in names}
    off_below_hz = {name: hz for name, hz in off_below_hz.items() if name not in holds_s}
    for label, hold_s in zip(base.labels, base.header.holds_s, strict=True):
        if label in names:
            holds_s[names[label]] = max(hold_s, holds_s.get(names[label], 0))
    header = structs.replace(
        base.header,
        format_version=FORMAT_VERSION,
        method="layered",
        labels=tuple(sorted(holds_s)),
        pause_s=max(layer.header.pause_s for layer in layers),
        holds_s=tuple(holds_s[label] for label in sorted(holds_s)),
        shortest_s=min(layer.header.shortest_s for layer in layers),
        origin=f"{ORIGIN} Laid over: {base.header.origin}",
        paces=tuple(sorted({pace for layer in layers for pace in layer.header.paces})),
        off_below_hz=off_below_hz,
    )
    return Model(header, layered.pack(base, names, own, mistakes))


def _mistakes(judged: Sequence[tuple[Example, Prediction]], names: Mapping[str, str]) -> Mistakes | None:
    """From what the base says of each example."""
    right = [each for each, prediction in judged if names.get(prediction.gesture) == each.label]
    wrong = [
        (each, prediction)
        for each, prediction in judged
        if names.get(prediction.gesture, each.label) != each.label and prediction.confidence >= HARMLESS_BELOW
    ]
    # Half of a double tap that is to be ignored says nothing against a tap.
    announced = [each for each, prediction in wrong if prediction.confidence >= ACCEPT_FROM]
    wrong = [pair for pair in wrong if not any(_is_part(pair[0], whole) for whole in announced)]
    if not wrong:
        return None
    examples, encoder = [each for each, _ in wrong], shipped_encoder()
    points = np.array([encode(each.motion, encoder)[:-1] for each in (*examples, *right)])
    points, guards = np.split(points, [len(wrong)])
    # The finder offers several spans of one motion, which are no repetitions.
    occasions = np.array([(each.recording, each.motion.start_s, each.motion.end_s) for each in examples])
    recordings, starts_s, ends_s = occasions.T[:, :, None]
    apart = (recordings != recordings.T) | (starts_s > ends_s.T) | (ends_s < starts_s.T)
    repeated = (apart & (points @ points.T > REPEATED_FROM)).sum(axis=1) >= REPETITIONS
    return Mistakes(
        encoder,
        points,
        limits=np.where(repeated, REPEATED_LIMIT, LONE_LIMIT),
        odds=np.array([log_odds(prediction.confidence) for _, prediction in wrong]),
        levels_db=np.array([each.motion.level_db for each in examples]),
        guards=guards,
    )


def _is_part(example: Example, whole: Example) -> bool:
    part, motion = example.motion, whole.motion
    within = motion.start_s < (part.start_s + part.end_s) / 2 < motion.end_s
    return (
        example.recording == whole.recording and within and part.duration_s < PART_SHARE * motion.duration_s
    )
