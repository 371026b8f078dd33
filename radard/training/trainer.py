"""The steps that every method shares."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from msgspec import structs

from radard.classify.model import Header, Method, Model
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.motion.spans import LONGEST_PAUSE_S
from radard.recordings.recording import Recording
from radard.training.examples import Example, collect_examples
from radard.training.options import TrainOptions
from radard.training.timing import learn_timing, shortest_gesture_s

log = logging.getLogger(__name__)

FEWEST_EXAMPLES = 3
MAX_GESTURES = 200
MAX_ORIGIN_CHARACTERS = 500


def train(
    recordings: Sequence[Recording], method: Method = "knn", options: TrainOptions | None = None
) -> Model:
    """The label "none" marks an example of no gesture, and so does motion outside every annotation."""
    options = options or TrainOptions()
    for recording in recordings[1:]:
        first = recordings[0]
        if (recording.format.receivers, recording.format.quadrature) != (
            first.format.receivers,
            first.format.quadrature,
        ):
            raise RadardError(
                f"{recording.name} and {first.name} have different channels; train on one kind of sensor"
            )
    if not options.origin:
        descriptions = dict.fromkeys(recording.description for recording in recordings)
        origin = " ".join([f"{len(recordings)} recording(s).", *descriptions]).strip()
        options = replace(options, origin=origin[:MAX_ORIGIN_CHARACTERS])
    examples = collect_examples(recordings, options.transform)
    counts = Counter(example.label for example in examples)
    marked = {mark.label for recording in recordings for mark in recording.annotations if mark.label}
    for label in sorted(marked - {NO_GESTURE}):
        if not counts[label]:
            raise RadardError(f"no motion was found for {label!r}; look at it with `radard plot`")
        if counts[label] < FEWEST_EXAMPLES:
            log.warning(
                "%r has %d example(s), and needs %d to be reliable.", label, counts[label], FEWEST_EXAMPLES
            )
    return train_on_examples(examples, method, options)


def train_on_examples(examples: Sequence[Example], method: Method, options: TrainOptions) -> Model:
    gestures = [example for example in examples if example.label != NO_GESTURE]
    labels = tuple(sorted({example.label for example in gestures}))
    if len(labels) > MAX_GESTURES:
        raise RadardError(
            f"there are {len(labels)} different labels, and a model holds {MAX_GESTURES} at most"
        )
    frames = gestures[0].motion.frames
    header = Header(
        method=method,
        labels=labels,
        receivers=frames.spectra.shape[1],
        quadrature=frames.quadrature,
        transform=options.transform,
        pause_s=LONGEST_PAUSE_S,
        holds_s=(LONGEST_PAUSE_S,) * len(labels),
        shortest_s=shortest_gesture_s(gestures),
        origin=options.origin,
    )
    # Imported by name, since only the CNN needs torch.
    parts = import_module(f"radard.training.{method}").fit(examples, labels, options)
    pause_s, holds_s = learn_timing(gestures, labels, Model(header, parts).classifier)
    return Model(structs.replace(header, pause_s=pause_s, holds_s=holds_s), parts)
