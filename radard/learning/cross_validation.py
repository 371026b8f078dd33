"""A fair score for a method: each person, or other group, is scored by a model that never saw them."""

from collections.abc import Callable, Sequence

from radard.errors import RadardError
from radard.learning.evaluation import UNTAGGED, Score, groups_by, labels_in
from radard.learning.parallel import parallel_map
from radard.recognition.model import Model
from radard.recordings.recording import Recording

Train = Callable[[Sequence[Recording]], Model]
ScoreEach = Callable[[Model, Sequence[Recording]], list[Score]]


def hold_out(recordings: Sequence[Recording], tag: str, train: Train, score_each: ScoreEach) -> list[Score]:
    """The score of each recording, by a model of all the recordings with another value of that tag."""
    folds = groups_by(recordings, tag)
    # A recording of nobody in particular may be of the person who is held out.
    for number in folds.get(UNTAGGED, ()):
        if labels_in([recordings[number]]):
            raise RadardError(f"{recordings[number].name} has gestures but no {tag}; tag it, or leave it out")
    if len(folds.keys() - {UNTAGGED}) < 2:
        raise RadardError(f"the recordings have only one {tag}, so there is nothing to hold out")

    def score_fold(value: str) -> list[Score]:
        held = set(folds[value])
        try:
            model = train([each for number, each in enumerate(recordings) if number not in held])
            return score_each(model, [recordings[number] for number in folds[value]])
        except RadardError as error:
            raise RadardError(f"with {tag} {value} held out, {error}") from None

    scores: dict[int, Score] = {}
    for value, fold in zip(folds, parallel_map(score_fold, list(folds), "Holding out"), strict=True):
        scores.update(zip(folds[value], fold, strict=True))
    return [scores[number] for number in range(len(recordings))]
