"""Runs every chosen method on the same splits."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from msgspec import structs

from radard.progress import progress
from radard.tools.study import curves
from radard.tools.study.advice import advise
from radard.tools.study.classifiers import Predict, PrincipalComponents
from radard.tools.study.dataset import StudyData
from radard.tools.study.methods import Trained, prepare, trial_count
from radard.tools.study.options import StudyOptions
from radard.tools.study.results import Accuracy, MethodResult, Study, Tally
from radard.tools.study.similarity import canonical_correlations
from radard.tools.study.splits import Split, group_splits, random_splits

# A curve has many points, so each gets this share of a method's trials.
CURVE_SHARE = 0.1
MOST_ORIGINS = 5


def compare(data: StudyData, options: StudyOptions) -> Study:
    held_out = _held_out_splits(data) if options.groups else {}
    results = {name: _run(name, data, options, held_out) for name in options.methods}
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
        methods=results,
        correlations=correlations.round(4).tolist(),
        advice=advise(data.labels, correlations, np.array(results[judge].confusion), judge, options.keep),
    )


def _held_out_splits(data: StudyData) -> dict[str, list[Split]]:
    people, files = data.tag("person"), [clip.recording.name for clip in data.clips]
    groups = {"person": people} if all(people) else {}
    if len(set(files)) > len(set(people)) or not groups:
        groups["recording"] = files
    return {kind: splits for kind, names in groups.items() if (splits := group_splits(data.classes, names))}


def _run(name: str, data: StudyData, options: StudyOptions, held_out: dict[str, list[Split]]) -> MethodResult:
    def splits(count: int) -> Iterable[Split]:
        return islice(random_splits(data.classes, options.test_share, options.seed), count)

    predict, trials = prepare(name, data, options), trial_count(name, len(data.clips), options)
    result = MethodResult(*structs.astuple(_score(predict, data, progress(splits(trials), name, trials))))
    for kind, folds in held_out.items():
        result.held_out[kind] = _score(predict, data, progress(folds, f"{name} by {kind}"))
    few: Sequence[Split] = list(splits(min(100, max(2, round(CURVE_SHARE * trials)))))
    if isinstance(predict, PrincipalComponents):
        result.by_components = curves.by_components(predict, data, few)
    elif isinstance(predict, Trained) and predict.method == "cnn":
        result.by_epoch = curves.by_epoch(predict, data, each_set=name == "paper-cnn")
    elif isinstance(predict, Trained) or name == "knn-l1":
        result.by_examples = curves.by_examples(predict, data, few)
    return result


def _score(predict: Predict, data: StudyData, splits: Iterable[Split]) -> Accuracy:
    tally = Tally(data)
    for split in splits:
        tally.add(split.test, predict(split))
    return tally.score()
