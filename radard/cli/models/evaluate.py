"""radard evaluate"""

import argparse
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from radard.cli.recordings.options import (
    add_model_options,
    add_policy_options,
    add_recording_options,
    read_options,
    read_rules,
)
from radard.cli.shared import aligned
from radard.daemon.policy import apply_rules
from radard.errors import RadardError
from radard.files import write_atomically
from radard.learning.evaluation import CURVE_SENSITIVITIES, Score, score_clips, score_each, tags_of
from radard.recognition.model import load_model
from radard.recordings.reader import open_recordings
from radard.recordings.recording import Recording
from radard.tools.plot import picture_format

FIGURES = (
    *("gestures", "right", "false_events", "precision", "recall", "f1"),
    *("false_events_per_hour", "median_delay_s", "duration_s"),
)
UNTAGGED = "(none)"


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders")
    add_model_options(parser)
    add("--clips", action="store_true", help="only name each labelled span, as for tightly cut clips")
    add("--curve", action="store_true", help="also give misses and false events at each sensitivity")
    add("--picture", type=Path, metavar="FILE", help="draw that curve as a PNG, SVG or PDF file")
    add("--force", action="store_true", help="replace the picture if it exists")
    add("--by", metavar="TAG", help="also give a score for each person, folder, recording or other tag")
    add_policy_options(parser)
    add_recording_options(parser)


def run_evaluate(args: argparse.Namespace) -> None:
    if args.clips and (args.curve or args.picture or args.gestures or args.arming_gesture):
        raise RadardError("--clips rejects nothing, so it has no curve and no rules; leave one of them out")
    if args.picture:
        file_format = picture_format(args.picture, args.force)
        # Before the long work, so that a missing extra is reported at once.
        from radard.tools.plot.draw import save_curve
    model = load_model(args.model)
    policy = partial(apply_rules, rules=read_rules(args, model))
    recordings = open_recordings(args.paths, read_options(args), need_labels=args.clips)
    groups = _groups(recordings, args.by) if args.by else {}
    steps = CURVE_SENSITIVITIES if args.curve or args.picture else ()
    if args.clips:
        scores = {args.sensitivity: score_clips(model, recordings, args.sensitivity)}
    else:
        scores = score_each(model, recordings, [args.sensitivity, *steps], policy)
    score = Score.total(each := scores[args.sensitivity])
    curve = {step: Score.total(scores[step]) for step in steps}
    by = {value: Score.total(each[number] for number in numbers) for value, numbers in groups.items()}
    if args.json:
        print(json.dumps(_report(score, curve, by)), flush=True)
    else:
        named = f"{score.right} of {score.gestures} clips are named correctly ({_shown(score.recall, '.1%')})"
        parts = [named if args.clips else _summary(score), _confusion(score)]
        parts += [_comparison(args.by, by)] if by else []
        parts += [_comparison("sensitivity", {f"{step:.1f}": curve[step] for step in steps})] if steps else []
        print(*parts, sep="\n\n", flush=True)
    if args.picture:
        if not score.gestures:
            raise RadardError("a picture of misses needs recordings with labelled gestures")
        points = [(step, 1 - (s.recall or 0), s.false_events_per_hour or 0) for step, s in curve.items()]
        with write_atomically(args.picture, overwrite=args.force) as file:
            save_curve(file, file_format, f"{args.model}: {_extent(score)}", points)


def _groups(recordings: Sequence[Recording], tag: str) -> dict[str, list[int]]:
    tags = [tags_of(recording) for recording in recordings]
    if not any(tag in each for each in tags):
        known = sorted({name for each in tags for name in each})
        raise RadardError(f"no recording has the tag {tag!r}; choose from {', '.join(known)}")
    groups: dict[str, list[int]] = {}
    for number, each in enumerate(tags):
        groups.setdefault(each.get(tag, UNTAGGED), []).append(number)
    return dict(sorted(groups.items()))


def _report(score: Score, curve: Mapping[float, Score], by: Mapping[str, Score]) -> dict[str, object]:
    def figures(part: Score) -> dict[str, object]:
        return {name: getattr(part, name) for name in FIGURES}

    report = figures(score) | {"confusion": score.matrix, "rejections": score.rejections}
    if curve:
        report["curve"] = [
            {"sensitivity": step, "recall": point.recall, "false_per_hour": point.false_events_per_hour}
            | {"false_events": point.false_events, "f1": point.f1}
            for step, point in curve.items()
        ]
    if by:
        report["by"] = {value: figures(part) for value, part in by.items()}
    return report | {"events": [asdict(event) for event in score.events]}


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
