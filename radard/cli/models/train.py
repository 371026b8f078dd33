"""radard train"""

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_args

from radard.cli.recordings.options import add_recording_options, read_options
from radard.files import refuse_existing
from radard.learning.training import TrainOptions, train
from radard.recognition.classify.cnn import Architecture
from radard.recognition.classify.distances import Distance
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import Method, save_model
from radard.recordings.reader import open_recordings


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders"
    )
    parser.add_argument(
        "--method", choices=get_args(Method), default="embedding", help="(default embedding, as teach)"
    )
    parser.add_argument("--output", required=True, type=Path, metavar="MODEL", help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")
    parser.add_argument("--transform", choices=get_args(Transform), help="the front end (default stft)")
    parser.add_argument("--origin", metavar="TEXT", help="where the data came from, kept in the model")
    parser.add_argument("--distance", choices=get_args(Distance), help="for knn (default dtw)")
    cnn = parser.add_argument_group("for cnn")
    cnn.add_argument("--architecture", choices=get_args(Architecture), help="(default compact)")
    cnn.add_argument("--seed", type=int, help="the same seed gives the same model (default 0)")
    cnn.add_argument("--input-size", type=size, metavar="SPEEDSxTIMES", help="(default 40x32; paper: 32x32)")
    cnn.add_argument("--members", type=int, help="compact: networks that vote (default 4; 1 for much data)")
    cnn.add_argument("--steps", type=int, help="compact: batches to train on (default: more for more data)")
    cnn.add_argument("--width", type=int, help="compact: maps in the first layer (default 48; 64 for one)")
    cnn.add_argument("--variety", type=float, help="compact: augmentation, from 0 to 2 (default 1)")
    cnn.add_argument("--epochs", type=int, help="paper: the most epochs (default 50)")
    add_recording_options(parser)


def size(text: str) -> tuple[int, int]:
    speeds, times = text.lower().split("x")
    return int(speeds), int(times)


def run_train(args: argparse.Namespace) -> None:
    refuse_existing(args.output, args.force)
    given = {field.name: getattr(args, field.name, None) for field in fields(TrainOptions)}
    options = TrainOptions(**{name: value for name, value in given.items() if value is not None})
    recordings = open_recordings(args.paths, read_options(args), need_labels=True)
    model = train(recordings, args.method, options)
    save_model(model, args.output, overwrite=args.force)
    print(f"Wrote {args.output}: {', '.join(model.labels)}", file=sys.stderr)
    if not model.quadrature:
        print("The signal has one channel, so toward and away look alike to this model.", file=sys.stderr)
