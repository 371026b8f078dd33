"""radard evaluate"""

import argparse
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from radard.cli.models.options import add_person_option, add_training_options, given_training_options
from radard.cli.recordings.options import add_policy_options, add_recording_options, read_options, read_rules
from radard.cli.shared import aligned
from radard.daemon.policy import apply_rules
from radard.errors import RadardError
from radard.files import write_atomically
from radard.learning import training
from radard.learning.cross_validation import hold_out
from radard.learning.evaluation import Score, groups_by, labels_in, score_clips, score_each, totals_by
from radard.recognition.model import Model, load_model
from radard.recognition.sensitivity import check_sensitivity
from radard.recordings.people import name_people
from radard.recordings.reader import open_recordings
from radard.recordings.recording import Recording
from radard.tools.plot import picture_format

log = logging.getLogger(__name__)

FIGURES = (
    *("gestures", "right", "false_events", "precision", "recall", "f1"),
    *("false_events_per_hour", "median_delay_s", "duration_s", "trained_on"),
)


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", help="a model file, or a name from `radard models`")
    source.add_argument(
        "--hold-out", metavar="TAG", help="train anew without each person, folder, recording or other tag"
    )
    add("--json", action="store_true", help="print one JSON object")
    add("--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)")
    add("--clips", action="store_true", help="only name each labelled span, as for tightly cut clips")
    add("--curve", action="store_true", help="also give misses and false events at each sensitivity")
    add("--picture", type=Path, metavar="FILE", help="draw that curve as a PNG, SVG or PDF file")
    add("--force", action="store_true", help="replace the picture if it exists")
    add("--by", metavar="TAG", help="also give a score for each person, folder, recording or other tag")
    add_policy_options(parser)
    add_person_option(parser)
    add_recording_options(parser)
    add_training_options(parser, "training, with --hold-out")


def run_evaluate(args: argparse.Namespace) -> None:
    if args.clips and (args.curve or args.picture or args.gestures or args.arming_gesture):
        raise RadardError("--clips rejects nothing, so it has no curve and no rules; leave one of them out")
    if args.picture:
        file_format = picture_format(args.picture, args.force)
        # Before the long work, so that a missing extra is reported at once.
        from radard.tools.plot.draw import save_curve
    score, by = _evaluate(args)
    if args.json:
        print(json.dumps(_report(score, by)), flush=True)
    else:
        named = f"{score.right} of {score.gestures} clips are named correctly ({_shown(score.recall, '.1%')})"
        curve = {f"{step:.1f}": point for step, point in score.curve.items()}
        tables = [(f"new {args.hold_out}", score.folds), (args.by, by), ("sensitivity", curve)]
        parts = [named if args.clips else _summary(score), _confusion(score)]
        print(*parts, *(_comparison(*table) for table in tables if table[1]), sep="\n\n", flush=True)
    if score.trained_on:
        log.warning(
            "The model was trained on %d of these labelled spans, so this score is too high."
            " Use other recordings, or `--hold-out person` in place of --model.",
            score.trained_on,
        )
    if args.picture:
        if not score.gestures:
            raise RadardError("a picture of misses needs recordings with labelled gestures")
        points = [(at, 1 - (s.recall or 0), s.false_events_per_hour or 0) for at, s in score.curve.items()]
        title = f"{args.model or f'A new {args.hold_out}'}: {_extent(score)}"
        with write_atomically(args.picture, overwrite=args.force) as file:
            save_curve(file, file_format, title, points)


def _evaluate(args: argparse.Namespace) -> tuple[Score, dict[str, Score]]:
    """The whole score, and that of each value of the tag in --by."""
    check_sensitivity(args.sensitivity)
    choices = given_training_options(args)
    if args.model and (choices or args.method):
        raise RadardError("--model is trained already; --method and its options go with --hold-out")
    model, options = args.model and load_model(args.model), training.TrainOptions(**choices)
    recordings = open_recordings(args.paths, read_options(args), need_labels=args.clips or not model)
    recordings = name_people(recordings, args.person_pattern)
    groups = groups_by(recordings, args.by) if args.by else {}
    known = () if model else labels_in(recordings)

    def score_with(model: Model, recordings: Sequence[Recording]) -> list[Score]:
        if args.clips:
            return score_clips(model, recordings, args.sensitivity)
        policy, curve = partial(apply_rules, rules=read_rules(args, model)), bool(args.curve or args.picture)
        return score_each(model, recordings, args.sensitivity, curve, policy, known)

    if model:
        score = Score.total(scores := score_with(model, recordings))
    else:
        train = partial(training.train, method=args.method or "embedding", options=options)
        score = Score.total(scores := hold_out(recordings, args.hold_out, train, score_with))
        score.folds = totals_by(scores, groups_by(recordings, args.hold_out))
    return score, totals_by(scores, groups)


def _report(score: Score, by: Mapping[str, Score]) -> dict[str, object]:
    report = _figures(score)
    for key, parts in {"folds": score.folds, "by": by}.items():
        if parts:
            report[key] = {value: _figures(part) for value, part in parts.items()}
    return report | {"events": [asdict(event) for event in score.events]}


def _figures(score: Score) -> dict[str, object]:
    figures = {name: getattr(score, name) for name in FIGURES}
    if score.curve:
        figures["curve"] = [
            {"sensitivity": step, "recall": point.recall, "false_per_hour": point.false_events_per_hour}
            | {"false_events": point.false_events, "f1": point.f1}
            for step, point in score.curve.items()
        ]
    return figures | {"confusion": score.matrix, "rejections": score.rejections}


def _shown(value: float | None, style: str, unit: str = "") -> str:
    return "-" if value is None else f"{value:{style}}{unit}"


def _extent(score: Score) -> str:
    return f"{score.gestures} gestures in {score.duration_s / 60:.1f} min"


def _summary(score: Score) -> str:
    rejections = ", ".join(f"{count} {reason}" for reason, count in score.rejections.most_common())
    lines = {
        "Gestures": f"{score.right} right of {score.gestures}, in {score.duration_s / 60:.1f} min",
        "Precision": _shown(score.precision, ".1%"),
        "Recall": _shown(score.recall, ".1%"),
        "F1": _shown(score.f1, ".1%"),
        "False events": f"{score.false_events} ({_shown(score.false_events_per_hour, '.1f')} an hour)",
        "Median delay": _shown(score.median_delay_s, ".3f", " s"),
        "Rejected": rejections or "nothing",
    }
    return "\n".join(f"{name:14}{value}" for name, value in lines.items())


def _confusion(score: Score) -> str:
    matrix = score.matrix
    rows = ([label, *map(str, counts.values())] for label, counts in matrix.items())
    return aligned([["annotated \\ announced", *matrix], *rows])


def _comparison(title: str, scores: Mapping[str, Score]) -> str:
    rows = [[title, "gestures", "missed", "recall", "false events", "an hour", "F1"]]
    for name, score in scores.items():
        found = [str(score.gestures), str(score.gestures - score.right), _shown(score.recall, ".1%")]
        false = [str(score.false_events), _shown(score.false_events_per_hour, ".1f")]
        rows.append([name, *found, *false, _shown(score.f1, ".1%")])
    return aligned(rows)
