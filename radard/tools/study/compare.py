"""Runs every chosen method on the same splits."""

import logging
from collections.abc import Sequence
from itertools import islice

import numpy as np
from msgspec import structs

from radard.learning.parallel import parallel_map
from radard.tools.study import curves
from radard.tools.study.advice import advise
from radard.tools.study.classifiers import PrincipalComponents
from radard.tools.study.dataset import StudyData
from radard.tools.study.methods import Trained, prepare, trial_count
from radard.tools.study.options import StudyOptions
from radard.tools.study.results import Accuracy, MethodResult, StudiedClip, Study, Tally
from radard.tools.study.similarity import canonical_correlations
from radard.tools.study.splits import Indices, Split, group_splits, random_splits

log = logging.getLogger(__name__)

# A curve has many points, so each gets this share of a method's trials.
CURVE_SHARE = 0.1
MOST_CURVE_TRIALS = 100
MOST_ORIGINS = 5
# Every person has a fold of their own, but recordings may be thousands.
MOST_RECORDING_FOLDS = 10


def compare(data: StudyData, options: StudyOptions) -> Study:
    held_out = _held_out_splits(data) if options.groups else {}
    trials = {name: trial_count(name, len(data.clips), options) for name in options.methods}
    drawn = list(islice(random_splits(data.classes, options.test_share, options.seed), max(trials.values())))
    results = {name: _run(name, data, options, drawn[:count], held_out) for name, count in trials.items()}
    correlations = canonical_correlations(data.images, data.classes)
    # The advice is for someone who will run radard, so its own method judges where it took part.
    judge = max(
        results,
        key=lambda name: (name == "radard-embedding", name.startswith("radard"), results[name].accuracy),
    )
    descriptions = dict.fromkeys(filter(None, (recording.description for recording in data.recordings)))
    return Study(
        clips=len(data.clips),
        recordings=len(data.recordings),
        origin=list(descriptions)[:MOST_ORIGINS],
        labels=data.labels,
        counts=np.bincount(data.classes).tolist(),
        test_share=options.test_share,
        window_s=options.window_s,
        segments=[
            StudiedClip(
                clip.recording.name, clip.label, each.motion.start_s, each.motion.end_s, clip.recording.tags
            )
            for clip, each in zip(data.clips, data.examples("stft"), strict=True)
        ],
        splits={"random": drawn, **held_out},
        methods=results,
        correlations=correlations.round(4).tolist(),
        advice=advise(data.labels, correlations, np.array(results[judge].confusion), judge, options.keep),
    )


def _held_out_splits(data: StudyData) -> dict[str, list[Split]]:
    people, files = data.tag("person"), [clip.recording.name for clip in data.clips]
    splits = {"person": group_splits(data.classes, people) if all(people) else []}
    if any(people) and not all(people):
        log.warning("%s names no person, so no score for a new person is given", files[people.index("")])
    if len(set(files)) > len(set(people)) or not splits["person"]:
        splits["recording"] = group_splits(data.classes, files, MOST_RECORDING_FOLDS)
    return {kind: folds for kind, folds in splits.items() if folds}


def _run(
    name: str, data: StudyData, options: StudyOptions, drawn: list[Split], held_out: dict[str, list[Split]]
) -> MethodResult:
    predict = prepare(name, data, options)
    # The first is run in this process, which keeps its model for the learning curves.
    predicted = [predict(drawn[0]), *parallel_map(predict, drawn[1:], name)]
    result = MethodResult(*structs.astuple(_score(data, drawn, predicted)))
    for kind, folds in held_out.items():
        result.held_out[kind] = _score(data, folds, list(parallel_map(predict, folds, f"{name} by {kind}")))
    few = drawn[: min(MOST_CURVE_TRIALS, max(2, round(CURVE_SHARE * len(drawn))))]
    if isinstance(predict, PrincipalComponents):
        result.by_components = curves.by_components(predict, data, few)
    elif isinstance(predict, Trained) and predict.method == "cnn":
        result.by_epoch = curves.by_epoch(predict, data, each_set=name == "paper-cnn")
    elif isinstance(predict, Trained) or name == "knn-l1":
        result.by_examples = curves.by_examples(predict, data, few)
    return result


def _score(data: StudyData, splits: Sequence[Split], predictions: Sequence[Indices]) -> Accuracy:
    tally = Tally(data)
    for split, predicted in zip(splits, predictions, strict=True):
        tally.add(split.test, predicted)
    return tally.score()
