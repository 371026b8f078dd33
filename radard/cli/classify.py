"""radard classify"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

from radard.classify.model import load_model
from radard.cli.model_options import add_model_options
from radard.cli.recording_options import add_recording_options, read_options
from radard.errors import RadardError
from radard.events import Rejection
from radard.pipeline.judge import judge_annotations
from radard.recordings.reader import open_recording
from radard.recordings.recording import Annotation
from radard.training.examples import LONGEST_S


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording with annotated spans, or a clip of one gesture")
    add_model_options(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    if not recording.annotations:
        if recording.duration_s > LONGEST_S:
            raise RadardError(f"{args.file} has no annotated spans; `radard replay` needs none")
        recording = replace(recording, annotations=(Annotation(0, len(recording.samples)),))
    rulings = judge_annotations(recording, model, args.sensitivity)
    for annotation, ruling in zip(recording.annotations, rulings, strict=True):
        reason = ruling.reason if isinstance(ruling, Rejection) else None
        if args.json:
            facts = {key: round(v, 4) if isinstance(v, float) else v for key, v in asdict(ruling).items()}
            del facts["emitted_s"]
            print(json.dumps(facts | {"reason": reason, "label": annotation.label}))
        else:
            notes = [f"would be rejected: {reason}"] if reason else []
            notes += [f"labelled {annotation.label}"] if annotation.label else []
            print(
                f"{ruling.start_s:9.2f} s  {ruling.gesture:16} {ruling.confidence:4.0%}  {'; '.join(notes)}"
            )
