"""What new examples would do to the gestures that already work, in words for the user."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from radard.classify.model import Model
from radard.classify.verdict import ACCEPT_FROM, Verdict
from radard.events import NO_GESTURE
from radard.motion.motion import Motion
from radard.reasons import Reason
from radard.teaching.build import nearest_neighbour
from radard.teaching.names import spoken
from radard.training.examples import Example

FOLDS = 5
EXAMPLES_COMPARED = 20
# One mix-up may be one bad repetition.
LEAST_MIX_UPS = 2
CONFUSED_SHARE = 0.15
LOST_SHARE = 1 / 3
# A motion that a model is this sure of lies among that gesture's true ones.
PERFECT_FROM = 0.995


def held_out_verdicts(examples: Sequence[Example]) -> list[Verdict]:
    """For each example, the verdict of a model that has not seen it."""
    verdicts = [Verdict(example.label, 0.0, Reason.UNKNOWN) for example in examples]
    for fold in range(min(FOLDS, len(examples))):
        if model := nearest_neighbour([each for at, each in enumerate(examples) if at % FOLDS != fold]):
            for at in range(fold, len(examples), FOLDS):
                verdicts[at] = model.classifier.judge(examples[at].motion)
    return verdicts


def confusions(name: str, examples: Sequence[Example]) -> Iterator[str]:
    """Mix-ups between `name` and the other taught gestures. `examples` are all of them, newest first."""
    groups: dict[str, list[Example]] = {}
    for example in examples:
        groups.setdefault(example.label, []).append(example)
    sizes = {label: min(len(group), EXAMPLES_COMPARED) for label, group in groups.items()}
    compared = [example for label, group in groups.items() for example in group[: sizes[label]]]
    mix_ups: Counter[str] = Counter()
    unknown = 0
    for example, verdict in zip(compared, held_out_verdicts(compared), strict=True):
        taken_for = _outcome(verdict)
        if taken_for is None:
            unknown += example.label == name
        elif taken_for != example.label and name in (taken_for, example.label):
            mix_ups[example.label if taken_for == name else taken_for] += 1
    for other, count in mix_ups.most_common():
        total = sizes[name] + sizes[other]
        if count >= max(LEAST_MIX_UPS, CONFUSED_SHARE * total):
            yield (
                f"{spoken(name)} is easily confused with {spoken(other)}:"
                f" {count} of their {total} examples are taken for the other"
            )
    if name != NO_GESTURE and unknown > max(LEAST_MIX_UPS, sizes[name] / 2):
        yield f"the repetitions of {spoken(name)} differ so much that it will often be missed"


def takeovers(
    name: str, motions: Sequence[Motion], base: Model, names: Mapping[str, str], taught: Collection[str]
) -> Iterator[str]:
    """The base's own examples are not at hand, so its opinion of the new ones is the evidence."""
    taken_for: dict[str, list[float]] = {}
    for verdict in map(base.classifier.judge, motions):
        if verdict.confidence >= ACCEPT_FROM and (other := names.get(verdict.gesture, name)) != name:
            taken_for.setdefault(other, []).append(verdict.confidence)
    for other, confidences in taken_for.items():
        if len(confidences) >= max(LEAST_MIX_UPS, len(motions) / 2):
            yield (
                f"{spoken(name)} is easily confused with {spoken(other)}: {len(confidences)} of these"
                f" {len(motions)} repetitions pass for it now, and would stop doing so"
            )
        elif max(confidences) >= PERFECT_FROM and other not in taught:
            yield (
                f"this looks just like {spoken(other)}, which may then be missed; to keep the two apart,"
                f" teach {spoken(other)} as you do it"
            )


def losses(name: str, recent: Sequence[Motion], before: Model, after: Model) -> Iterator[str]:
    """Which of the motions that were lately accepted would stop being what they were."""
    had: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for motion in recent:
        if (was := _outcome(before.classifier.judge(motion))) and was not in (name, NO_GESTURE):
            had[was] += 1
            lost[was] += _outcome(after.classifier.judge(motion)) != was
    for label, count in lost.most_common():
        if count >= max(LEAST_MIX_UPS, LOST_SHARE * had[label]):
            yield f"{count} of the {had[label]} recent clips of {spoken(label)} would no longer count as that"


def _outcome(verdict: Verdict) -> str | None:
    """A gesture, NO_GESTURE for a match with such an example, or None for a match with nothing."""
    if verdict.confidence >= ACCEPT_FROM:
        return verdict.gesture
    return NO_GESTURE if verdict.doubt == Reason.NO_GESTURE else None
