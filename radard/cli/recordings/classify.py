"""radard classify and radard label"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

from radard.cli.recordings.options import add_model_options, add_recording_options, read_options
from radard.errors import RadardError
from radard.events import Gesture, Rejection
from radard.files import refuse_existing, write_atomically
from radard.learning.training.examples import LONGEST_S
from radard.progress import progress
from radard.recognition.clips import judge_annotations
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.labels import label_file_for
from radard.recordings.reader import open_recording
from radard.recordings.recording import Annotation
from radard.tools.plot.picture import take_picture


def add_classify_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording with annotated spans, or a clip of one gesture")
    add_model_options(parser)
    add_recording_options(parser)


def run_classify(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    if not recording.annotations:
        if recording.duration_s > LONGEST_S:
            raise RadardError(f"{args.file} has no annotated spans; `radard replay` needs none")
        recording = replace(recording, annotations=(Annotation(0, len(recording.samples)),))
    findings = judge_annotations(recording, model, args.sensitivity)
    for annotation, finding in zip(recording.annotations, findings, strict=True):
        reason = finding.reason if isinstance(finding, Rejection) else None
        if args.json:
            facts = {key: round(v, 4) if isinstance(v, float) else v for key, v in asdict(finding).items()}
            del facts["emitted_s"]
            print(json.dumps(facts | {"reason": reason, "label": annotation.label}))
        else:
            notes = [f"would be rejected: {reason}"] if reason else []
            notes += [f"labelled {annotation.label}"] if annotation.label else []
            named = f"{finding.start_s:9.2f} s  {finding.gesture:16} {finding.confidence:4.0%}"
            print(f"{named}  {'; '.join(notes)}")


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a recording")
    add("-o", "--output", type=Path, metavar="FILE", help="(default: NAME.labels.txt beside the recording)")
    add("--force", action="store_true", help="replace the labels that the recording has")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--name", default="", help="the label of every motion (default: none, to fill in)")
    source.add_argument("--model", help="name the gestures with this model")
    add("--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)")
    add_recording_options(parser)


def run_label(args: argparse.Namespace) -> None:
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
