"""radard features and radard import"""

import argparse
import sys
from pathlib import Path

import numpy as np

from radard.cli.models.options import add_person_option
from radard.cli.recordings.options import add_recording_options, read_options
from radard.errors import RadardError
from radard.files import refuse_existing, write_atomically
from radard.learning.exchange import export_features, import_network
from radard.recognition.model import MAX_MODEL_BYTES, NetworkError, save_model
from radard.recordings.people import name_people
from radard.recordings.reader import open_recordings

# Under this, the network has probably numbered its classes in another way, or is never sure.
LEAST_ACCURACY = 0.6


def add_features_arguments(parser: argparse.ArgumentParser) -> None:
    _add_shared_arguments(parser)
    add_person_option(parser)


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="annotated recordings, or folders"
    )
    parser.add_argument("--output", required=True, type=Path, metavar="FILE", help="the file to write")
    parser.add_argument("--force", action="store_true", help="replace the output if it exists")
    add_recording_options(parser)


def run_features(args: argparse.Namespace) -> None:
    refuse_existing(args.output, args.force)
    recordings = open_recordings(args.paths, read_options(args), need_labels=True)
    arrays = export_features(name_people(recordings, args.person_pattern))
    with write_atomically(args.output, overwrite=args.force) as file:
        np.savez(file, allow_pickle=False, **arrays)
    shape, names = arrays["features"].shape, ", ".join(arrays["class_names"])
    print(f"Wrote {args.output}: features of shape {shape}, in the classes {names}", file=sys.stderr)


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", type=Path, metavar="ONNX", help="a network trained on `radard features`")
    _add_shared_arguments(parser)
    parser.add_argument(
        "--threshold", type=float, default=0.8, metavar="P", help="the probability to accept (default 0.8)"
    )
    parser.epilog = "Give the same recordings again. They supply the templates that spot the gestures."


def run_import(args: argparse.Namespace) -> None:
    refuse_existing(args.output, args.force)
    if args.network.stat().st_size > MAX_MODEL_BYTES // 2:
        raise RadardError(f"{args.network} is over {MAX_MODEL_BYTES >> 21} MB, the limit for a network")
    recordings = open_recordings(args.paths, read_options(args), need_labels=True)
    try:
        model, accuracy = import_network(args.network.read_bytes(), recordings, args.threshold)
    except NetworkError as error:
        raise RadardError(f"{args.network}: {error}") from None
    save_model(model, args.output, overwrite=args.force)
    labels = ", ".join(model.labels)
    print(f"Wrote {args.output}: {labels}. It accepts {accuracy:.0%} of these gestures.", file=sys.stderr)
    if accuracy < LEAST_ACCURACY:
        cure = f"Check that the outputs are in the order {labels}, none; or lower --threshold."
        print(f"That is too few. {cure}", file=sys.stderr)
