"""radard train"""

import argparse
import sys
from pathlib import Path

from radard.cli.models.options import add_training_options, given_training_options
from radard.cli.recordings.options import add_recording_options, read_options
from radard.files import refuse_existing
from radard.learning.provenance import with_provenance
from radard.learning.training import TrainOptions, train
from radard.recognition.model import save_model
from radard.recordings.reader import open_recordings


def add_train_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders"
    )
    parser.add_argument("--output", required=True, type=Path, metavar="MODEL", help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")
    parser.add_argument("--origin", metavar="TEXT", help="where the data came from, kept in the model")
    add_training_options(parser, "the method")
    add_recording_options(parser)


def run_train(args: argparse.Namespace) -> None:
    refuse_existing(args.output, args.force)
    options = TrainOptions(**given_training_options(args))
    recordings = open_recordings(args.paths, read_options(args), need_labels=True)
    model = with_provenance(train(recordings, args.method or "embedding", options), recordings)
    save_model(model, args.output, overwrite=args.force)
    print(f"Wrote {args.output}: {', '.join(model.labels)}", file=sys.stderr)
    if not model.quadrature:
        print("The signal has one channel, so toward and away look alike to this model.", file=sys.stderr)
