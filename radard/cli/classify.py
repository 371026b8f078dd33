"""radard classify"""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path

from radard.classify.model import load_model
from radard.cli.model_options import add_model_options
from radard.cli.recording_options import add_recording_options, read_options
from radard.errors import RadardError
from radard.motion.spans import annotated_motions
from radard.pipeline.judge import Judge
from radard.recordings.reader import open_recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording with annotated spans")
    add_model_options(parser)
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    if not recording.annotations:
        raise RadardError(f"{args.file} has no annotated spans; `radard replay` finds gestures without them")
    recording = replace(recording, format=model.view_of(recording.format))
    judge = Judge(model, args.sensitivity)
    motions = annotated_motions(recording, model.header.transform)
    for annotation, motion in zip(recording.annotations, motions, strict=True):
        ruling = judge.rule(motion)
        if args.json:
            facts = {key: round(v, 4) if isinstance(v, float) else v for key, v in asdict(ruling).items()}
            print(json.dumps(facts | {"label": annotation.label}))
        else:
            notes = [f"would be rejected: {ruling.reason}"] if ruling.reason else []
            notes += [f"labelled {annotation.label}"] if annotation.label else []
            print(
                f"{ruling.start_s:9.2f} s  {ruling.gesture:16} {ruling.confidence:4.0%}  {'; '.join(notes)}"
            )
