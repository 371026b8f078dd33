"""The steps that every method shares."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from msgspec import structs

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.training.examples import (
    Example,
    collect_examples,
    hardest,
    other_motions,
    require_gestures,
)
from radard.learning.training.options import TrainOptions
from radard.learning.training.timing import learn_holds_s, learn_pause_s, shortest_gesture_s
from radard.recognition.model import FINDER_PART, Header, Method, Model
from radard.recognition.motion.network import shipped_finder
from radard.recordings.recording import Recording

log = logging.getLogger(__name__)

FEWEST_EXAMPLES = 3
MAX_GESTURES = 200
MAX_ORIGIN_CHARACTERS = 500
# Of the motions that are no gesture, a model learns from this many: those most like one.
MOST_OTHERS = 1500
# For each method, how many times the odds that a gesture needs fall from the least sensitivity to the most.
SENSITIVITY_RANGES = {"embedding": 3000.0, "knn": 200.0, "cnn": 3000.0}
# The other methods are never sure enough of a gesture to bear so much doubt in a busy room.
EMBEDDING_OVER_ROOM_DB = 6.0

Fit = Callable[[Sequence[Example], tuple[str, ...], TrainOptions], dict[str, bytes]]


def train(
    recordings: Sequence[Recording], method: Method = "embedding", options: TrainOptions | None = None
) -> Model:
    """The label "none" marks an example of no gesture, and so does motion outside every annotation."""
    options = options or TrainOptions()
    if not options.origin:
        descriptions = dict.fromkeys(recording.description for recording in recordings)
        origin = " ".join([f"{len(recordings)} recording(s).", *descriptions]).strip()
        options = replace(options, origin=origin[:MAX_ORIGIN_CHARACTERS])
    return train_on_examples(find_examples(recordings, method, options), method, options)


def find_examples(recordings: Sequence[Recording], method: Method, options: TrainOptions) -> list[Example]:
    """The gestures, and the other motions that are most like them."""
    for recording in recordings[1:]:
        first = recordings[0]
        if (recording.format.receivers, recording.format.quadrature) != (
            first.format.receivers,
            first.format.quadrature,
        ):
            raise RadardError(
                f"{recording.name} and {first.name} have different channels; train on one kind of sensor"
            )
    gestures = collect_examples(recordings, options.transform, slow=method == "embedding")
    require_gestures(gestures)
    counts = Counter(example.label for example in gestures)
    marked = {mark.label for recording in recordings for mark in recording.annotations if mark.label}
    for label in sorted(marked - {NO_GESTURE}):
        if not counts[label]:
            raise RadardError(f"no motion was found for {label!r}; look at it with `radard plot`")
        if counts[label] < FEWEST_EXAMPLES:
            log.warning(
                "%r has %d example(s), and needs %d to be reliable.", label, counts[label], FEWEST_EXAMPLES
            )
    draft = train_on_examples(gestures, "knn" if method == "cnn" else method, options)
    others = other_motions(recordings, options.transform, draft.header.paces, draft.header.pause_s)
    near_misses = hardest(others, lambda motion: draft.classifier.judge(motion).confidence, MOST_OTHERS)
    return [*gestures, *near_misses]


def train_on_examples(examples: Sequence[Example], method: Method, options: TrainOptions) -> Model:
    # Imported by name, since only the CNN needs torch.
    return assemble(examples, method, options, import_module(f"radard.learning.training.{method}").fit)


def assemble(examples: Sequence[Example], method: Method, options: TrainOptions, fit: Fit) -> Model:
    """Adds the finder and the timing to the parts that `fit` gives."""
    gestures = [example for example in examples if example.label != NO_GESTURE]
    labels = tuple(sorted({example.label for example in gestures}))
    if len(labels) > MAX_GESTURES:
        raise RadardError(
            f"there are {len(labels)} different labels, and a model holds {MAX_GESTURES} at most"
        )
    frames, pause_s = gestures[0].motion.frames, learn_pause_s(gestures)
    header = Header(
        method=method,
        labels=labels,
        receivers=frames.spectra.shape[1],
        quadrature=frames.quadrature,
        transform=options.transform,
        pause_s=pause_s,
        holds_s=(pause_s,) * len(labels),
        shortest_s=shortest_gesture_s(gestures),
        origin=options.origin,
        paces=tuple(sorted({example.motion.frames.pace for example in gestures})),
        sensitivity_range=SENSITIVITY_RANGES[method],
        over_room_db=EMBEDDING_OVER_ROOM_DB if method == "embedding" else 0.0,
    )
    parts = fit(examples, labels, options)
    parts[FINDER_PART] = shipped_finder()
    holds_s = learn_holds_s(gestures, labels, Model(header, parts).classifier)
    return Model(structs.replace(header, holds_s=holds_s), parts)
