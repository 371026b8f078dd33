"""radard evaluate"""

import argparse
import json
from pathlib import Path

from radard.classify.model import load_model
from radard.cli.model_options import add_model_options
from radard.cli.recording_options import add_recording_options, read_options
from radard.cli.table import aligned
from radard.events import NO_GESTURE
from radard.recordings.reader import open_recordings
from radard.training.evaluation import Score, evaluate

FIGURES = ("gestures", "right", "false_events", "precision", "recall", "f1", "false_events_per_hour")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders"
    )
    add_model_options(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    score = evaluate(model, open_recordings(args.paths, read_options(args)), args.sensitivity)
    labels = [*sorted({label for pair in score.confusion for label in pair} - {NO_GESTURE}), NO_GESTURE]
    matrix = {row: {column: score.confusion[row, column] for column in labels} for row in labels}
    if args.json:
        figures = {name: getattr(score, name) for name in (*FIGURES, "median_delay_s", "duration_s")}
        print(json.dumps(figures | {"confusion": matrix, "rejections": score.rejections}))
    else:
        print(_summary(score), _table(matrix), sep="\n\n")


def _summary(score: Score) -> str:
    def shown(value: float | None, style: str, unit: str = "") -> str:
        return "-" if value is None else f"{value:{style}}{unit}"

    rejections = ", ".join(f"{count} {reason}" for reason, count in score.rejections.most_common())
    lines = {
        "Gestures": f"{score.right} right of {score.gestures}, in {score.duration_s / 60:.1f} min",
        "Precision": shown(score.precision, ".1%"),
        "Recall": shown(score.recall, ".1%"),
        "F1": shown(score.f1, ".1%"),
        "False events": f"{score.false_events} ({shown(score.false_events_per_hour, '.1f')} an hour)",
        "Median delay": shown(score.median_delay_s, ".3f", " s"),
        "Rejected": rejections or "nothing",
    }
    return "\n".join(f"{name:14}{value}" for name, value in lines.items())


def _table(matrix: dict[str, dict[str, int]]) -> str:
    rows = ([label, *map(str, counts.values())] for label, counts in matrix.items())
    return aligned([["annotated \\ announced", *matrix], *rows])
