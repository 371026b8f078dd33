"""Builds a sensor's model: templates of its examples, alone or beside those of the model in its settings.

An example is a short take with a lead-in. Its labelled annotations mark the motion, NO_GESTURE being
something to ignore, and its unlabelled ones mark stretches that say nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from radard.events import NO_GESTURE
from radard.learning.training import TrainOptions, train_on_examples
from radard.learning.training.examples import collect_examples
from radard.learning.training.trainer import learn_templates
from radard.recognition.model import ENCODER_PART, Model
from radard.recordings.recording import Recording

ORIGIN = "Taught on the user's own sensor."


def build_model(examples: Sequence[Recording], base: Model | None, names: Mapping[str, str]) -> Model | None:
    """`names` are the base's gestures that remain, and what they are called. None if there is no gesture."""
    return build_with_held_out(examples, base, names, ())[0]


def build_with_held_out(
    examples: Sequence[Recording], base: Model | None, names: Mapping[str, str], held_out: Sequence[int]
) -> tuple[Model | None, list[Model | None]]:
    """The model and, for each index in `held_out`, one that is built without that example."""
    seen = [replace(each, format=base.view_of(each.format)) if base else each for each in examples]
    options = TrainOptions(transform=base.header.transform if base else "stft", origin=ORIGIN)
    base = _remaining(base, names) if base and names else None
    motions = collect_examples(seen, options.transform, base.parts[ENCODER_PART] if base else None)

    def without(out: int | None) -> Model | None:
        kept = [each for each in motions if each.recording != out]
        if base:
            return base.with_templates([*base.templates, *learn_templates(kept)])
        taught = any(each.label != NO_GESTURE for each in kept)
        return train_on_examples(kept, "embedding", options) if taught else None

    return without(None), [without(out) for out in held_out]


def rename(model: Model, old: str, new: str) -> Model:
    return model.renamed({old: new})


def _remaining(base: Model, names: Mapping[str, str]) -> Model:
    header = structs.replace(base.header, origin=f"{ORIGIN} Laid over: {base.header.origin}")
    templates = [each for each in base.templates if each.label in (*names, NO_GESTURE)]
    kept = Model(header, base.parts).with_templates(templates)
    return kept.renamed({label: names.get(label, NO_GESTURE) for label in base.labels})
