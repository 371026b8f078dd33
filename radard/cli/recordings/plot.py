"""radard plot"""

import argparse
import math
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import get_args

from radard.cli.recordings.options import add_recording_options, read_options
from radard.errors import RadardError
from radard.files import write_atomically
from radard.progress import progress
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording
from radard.tools.plot import picture_format
from radard.tools.plot.picture import take_picture


def add_plot_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a recording")
    add("-o", "--output", type=Path, help="a PNG, SVG or PDF file (default: the recording's name, here)")
    add("--force", action="store_true", help="replace the output if it exists")
    add("--model", help="show this model's events: a file, or a name from `radard models`")
    add("--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)")
    add("--start", type=float, default=0.0, metavar="S", help="the first second to show")
    add("--end", type=float, default=math.inf, metavar="S", help="the last second to show")
    add("--max-speed", type=float, metavar="M/S", help="the top of the speed axis (default: to fit)")
    add("--transform", choices=get_args(Transform), help="the front end (default: the model's, or stft)")
    add_recording_options(parser)


def run_plot(args: argparse.Namespace) -> None:
    output = args.output or Path(f"{args.file.stem}.png")
    file_format = picture_format(output, args.force)
    if args.max_speed is not None and not 0 < args.max_speed < math.inf:
        raise RadardError("--max-speed must be above 0")
    recording = open_recording(args.file, read_options(args))
    # Only now, so that a mistake is reported without waiting for matplotlib.
    from radard.tools.plot.draw import save_plot

    model = load_model(args.model) if args.model else None
    if model:
        recording = replace(recording, format=model.view_of(recording.format))
    transform = args.transform or (model.header.transform if model else "stft")
    picture = take_picture(recording, args.start, args.end, transform)
    findings = None
    if model:
        recogniser = Recogniser(model, recording.format, args.sensitivity)
        found = recogniser.run(progress(recording.blocks(), "Recognising"))
        placed = map(recording.in_file_time, found)
        findings = list(takewhile(lambda finding: finding.start_s < args.end, placed))
    with write_atomically(output, overwrite=args.force) as file:
        save_plot(file, file_format, recording, picture, findings, args.max_speed)
    print(output)
