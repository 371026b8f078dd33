"""radard label"""

import argparse
from pathlib import Path

from radard.classify.model import load_model
from radard.cli.recording_options import add_recording_options, read_options
from radard.errors import RadardError
from radard.events import Gesture
from radard.files import refuse_existing, write_atomically
from radard.pipeline.recogniser import Recogniser
from radard.plot.picture import take_picture
from radard.progress import progress
from radard.recordings.labels import label_file_for
from radard.recordings.reader import open_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a recording")
    add("-o", "--output", type=Path, metavar="FILE", help="(default: NAME.labels.txt beside the recording)")
    add("--force", action="store_true", help="replace the labels that the recording has")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--name", default="", help="the label of every motion (default: none, to fill in)")
    source.add_argument("--model", help="name the gestures with this model")
    add("--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if not args.name.isprintable():
        raise RadardError("--name takes a plain name, with no tab or other control character")
    recording = open_recording(args.file, read_options(args))
    output = args.output or label_file_for(Path(recording.name))
    refuse_existing(output, args.force)
    # A label file beside a recording stands in for the recording's own marks.
    if not (args.output or args.force) and any(not mark.several for mark in recording.annotations):
        raise RadardError(
            f"{args.file} already has labels; write elsewhere with -o, or replace them with --force"
        )
    if args.model:
        recogniser = Recogniser(load_model(args.model), recording.format, args.sensitivity)
        findings = map(recording.in_file_time, recogniser.run(progress(recording.blocks(), "Recognising")))
        rows = [
            (each.start_s, each.end_s, each.gesture if isinstance(each, Gesture) else "") for each in findings
        ]
    else:
        name = args.name or next((mark.label for mark in recording.annotations if mark.several), "")
        rows = [(*span_s, name or "") for span_s in take_picture(recording).motions_s]
    rows = sorted((max(0.0, start_s), end_s, name) for start_s, end_s, name in rows if end_s > start_s)
    if not rows:
        raise RadardError(f"no motion was found in {args.file}; look at it with `radard plot`")
    with write_atomically(output, overwrite=args.force) as file:
        file.write("".join(f"{start_s:.6f}\t{end_s:.6f}\t{name}\n" for start_s, end_s, name in rows).encode())
    print(f"Wrote {len(rows)} label(s) to {output}. In Audacity, use File > Import > Labels to correct them.")
