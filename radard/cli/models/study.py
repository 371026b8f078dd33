"""radard study"""

import argparse
from importlib import import_module
from pathlib import Path

import msgspec

from radard.cli.models.options import add_person_option
from radard.cli.recordings.options import add_recording_options, read_options
from radard.cli.shared import aligned
from radard.errors import RadardError
from radard.files import refuse_existing, write_atomically
from radard.recordings.people import name_people
from radard.recordings.reader import open_recordings
from radard.tools.study.options import METHOD_SETS, SUMMARIES, StudyOptions


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders")
    add("--json", action="store_true", help="print one JSON object")
    add("--report", type=Path, metavar="FILE", help="also write an HTML report with pictures")
    add("--force", action="store_true", help="replace the report if it exists")
    add("--methods", default="default", metavar="A,B", help=f"from: {', '.join([*METHOD_SETS, *SUMMARIES])}")
    add("--trials", type=int, metavar="N", help="random splits (default 1000, and fewer for a large set)")
    add("--own-trials", type=int, metavar="N", help="for methods that `train` offers (default 20, CNNs 1)")
    add("--test-share", type=float, default=0.3, metavar="SHARE", help="of each random split (default 0.3)")
    add("--random-only", action="store_true", help="do not hold out whole people and recordings")
    add("--window", type=float, default=1.0, metavar="S", help="a clip's length in the papers' methods")
    add("--merge", action="append", default=[], metavar="NEW=A,B", help="study labels A and B as one")
    add("--keep", type=int, default=5, metavar="N", help="advise on the easiest N gestures (default 5)")
    add("--seed", type=int, default=0)
    add_person_option(parser)
    add_recording_options(parser)


def run_study(args: argparse.Namespace) -> None:
    options = StudyOptions(
        methods=_methods(args.methods),
        trials=args.trials,
        own_trials=args.own_trials,
        test_share=args.test_share,
        window_s=args.window,
        groups=not args.random_only,
        merged=_merged(args.merge),
        keep=args.keep,
        seed=args.seed,
    )
    if args.report:
        refuse_existing(args.report, args.force)
    recordings = open_recordings(args.paths, read_options(args), need_labels=True)
    recordings = name_people(recordings, args.person_pattern)
    # Imported only now, so that --help and a mistake are answered at once, and before the long work,
    # so that a missing extra is too.
    from radard.tools.study import compare, dataset, report, tables

    if any("cnn" in name for name in options.methods):
        import_module("radard.learning.training.cnn")
    data = dataset.StudyData(recordings, options.window_s, options.merged)
    study = compare.compare(data, options)
    if args.json:
        print(msgspec.json.encode(study, enc_hook=lambda array: array.tolist()).decode(), flush=True)
    else:
        parts = [aligned(tables.method_rows(study), text_columns=2), "\n".join(tables.method_notes(study))]
        parts += [f"{caption}\n{aligned(rows)}" for caption, rows in tables.tag_tables(study)]
        print(tables.overview(study), *parts, "\n".join(study.advice.sentences), sep="\n\n", flush=True)
    if args.report:
        with write_atomically(args.report, overwrite=args.force) as file:
            file.write(report.render(study, data).encode())


def _methods(text: str) -> tuple[str, ...]:
    words = [word.strip() for word in text.lower().split(",")]
    names = dict.fromkeys(name for word in words for name in METHOD_SETS.get(word, [word]))
    if unknown := [name for name in names if name not in SUMMARIES]:
        raise RadardError(
            f"there is no method {unknown[0]!r}; choose from {', '.join([*METHOD_SETS, *SUMMARIES])}"
        )
    return tuple(names)


def _merged(merges: list[str]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for merge in merges:
        new, _, old = merge.partition("=")
        if not (new.strip() and old):
            raise RadardError(
                "--merge takes a new name and the labels that get it, such as tap=tap_in,tap_out"
            )
        merged |= {label.strip(): new.strip() for label in old.split(",")}
    return merged
