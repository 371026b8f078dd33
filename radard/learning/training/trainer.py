"""The steps that every method shares."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.training import knn
from radard.learning.training.examples import Example, collect_examples, require_gestures
from radard.learning.training.negatives import find_near_misses, ignoring, wary_of
from radard.learning.training.options import TrainOptions
from radard.learning.training.templates import make_templates
from radard.recognition.classify.knn import load as load_knn
from radard.recognition.clips import WholeMatcher
from radard.recognition.model import Header, Method, Model, shipped_parts
from radard.recognition.templates import Template
from radard.recordings.recording import Recording

log = logging.getLogger(__name__)

FEWEST_EXAMPLES = 3
MAX_GESTURES = 200
MAX_ORIGIN_CHARACTERS = 500
# The examples of each gesture, and the share that templates must misname, for envelopes to get a trial.
FEWEST_COMPARED = 12
MOST_COMPARED = 60
TOLERABLE_ERRORS = 0.08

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
    examples = _labelled(recordings, options)
    fit = _fit_for(method, examples, options)
    # Only a classifier learns from what lies between labelled gestures, and looking takes a second pass.
    skipped = set() if fit else _lessons(examples)
    return assemble(_with_near_misses(examples, recordings, options, skipped), method, options, fit)


def find_examples(recordings: Sequence[Recording], options: TrainOptions) -> list[Example]:
    """The gestures, and the other motions that are most like them."""
    return _with_near_misses(_labelled(recordings, options), recordings, options, set())


def _labelled(recordings: Sequence[Recording], options: TrainOptions) -> list[Example]:
    for recording in recordings[1:]:
        first = recordings[0]
        if (recording.format.receivers, recording.format.quadrature) != (
            first.format.receivers,
            first.format.quadrature,
        ):
            raise RadardError(
                f"{recording.name} and {first.name} have different channels; train on one kind of sensor"
            )
    examples = collect_examples(recordings, options.transform)
    require_gestures(examples)
    counts = Counter(example.label for example in examples)
    marked = {mark.label for recording in recordings for mark in recording.annotations if mark.label}
    for label in sorted(marked - {NO_GESTURE}):
        if not counts[label]:
            raise RadardError(f"no motion was found for {label!r}; look at it with `radard plot`")
        if counts[label] < FEWEST_EXAMPLES:
            log.warning(
                "%r has %d example(s), and needs %d to be reliable.", label, counts[label], FEWEST_EXAMPLES
            )
    return examples


def _with_near_misses(
    examples: list[Example], recordings: Sequence[Recording], options: TrainOptions, skipped: set[int]
) -> list[Example]:
    if len(skipped) == len(recordings):
        return examples
    return [*examples, *find_near_misses(assemble(examples, "embedding", options, None), recordings, skipped)]


def _lessons(examples: Sequence[Example]) -> set[int]:
    """The recordings that hold a gesture."""
    return {example.recording for example in examples if example.label != NO_GESTURE}


def _fit_for(method: Method, examples: Sequence[Example], options: TrainOptions) -> Fit | None:
    if method == "embedding":
        return knn.fit if _envelopes_do_better(examples, options) else None
    # Imported by name, since only the CNN needs torch.
    fit: Fit = import_module(f"radard.learning.training.{method}").fit
    return fit


def _envelopes_do_better(examples: Sequence[Example], options: TrainOptions) -> bool:
    """Gestures may differ in less than the encoder keeps. Enough examples show that, if some are held out."""
    labels = tuple(sorted({example.label for example in examples} - {NO_GESTURE}))
    groups = [[each for each in examples if each.label == label][:MOST_COMPARED] for label in labels]
    if len(groups) < 2 or min(map(len, groups)) < FEWEST_COMPARED:
        return False
    kept = [each for group in groups for each in group[len(group) // 3 :]]
    held_out = [each for group in groups for each in group[: len(group) // 3]]
    matcher = WholeMatcher(learn_templates(kept))
    errors = sum(matcher.matches(each.steps.embeddings)[0].template.label != each.label for each in held_out)
    if errors < TOLERABLE_ERRORS * len(held_out):
        return False
    envelopes = load_knn(knn.fit(kept, labels, options), labels, 1)
    return sum(envelopes.judge(each.motion).gesture != each.label for each in held_out) <= errors


def assemble(examples: Sequence[Example], method: Method, options: TrainOptions, fit: Fit | None) -> Model:
    """Templates spot the gestures. The classifier that `fit` gives, if any, then names them."""
    labels = tuple(sorted({example.label for example in examples} - {NO_GESTURE}))
    if len(labels) > MAX_GESTURES:
        raise RadardError(
            f"there are {len(labels)} different labels, and a model holds {MAX_GESTURES} at most"
        )
    frames = examples[0].motion.frames
    header = Header(
        method=method,
        labels=labels,
        receivers=frames.spectra.shape[1],
        quadrature=frames.quadrature,
        transform=options.transform,
        origin=options.origin,
        classes=labels if fit else (),
    )
    model = Model(header, {**shipped_parts(), **(fit(examples, labels, options) if fit else {})})
    templates = learn_templates(examples)
    return model.with_templates(
        [replace(t, classified=bool(fit) and t.label != NO_GESTURE) for t in templates]
    )


def learn_templates(examples: Sequence[Example]) -> list[Template]:
    templates = []
    for label in sorted({example.label for example in examples} - {NO_GESTURE}):
        templates += make_templates(label, [each.steps for each in examples if each.label == label])
    # Between labelled gestures lie the hand's own tries, which say nothing against them.
    lessons = _lessons(examples)
    room = [example for example in examples if example.recording not in lessons]
    return wary_of(room, templates) + ignoring(examples)
