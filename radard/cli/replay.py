"""radard replay"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from radard.classify.model import load_model
from radard.cli.model_options import add_model_options
from radard.cli.recording_options import add_recording_options, read_options
from radard.errors import RadardError
from radard.events import Finding, Gesture, Rejection, WindowVerdict
from radard.pipeline.recogniser import Recogniser
from radard.progress import progress
from radard.publish.messages import Stamper
from radard.recordings.reader import open_recording
from radard.recordings.recording import BLOCK_SAMPLES, Recording
from radard.stream import Gap, Samples

if TYPE_CHECKING:
    from radard.publish.zeromq.broadcast import Broadcast

PACED_BLOCK_S = 0.04


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording")
    add_model_options(parser)
    parser.add_argument("--windows", action="store_true", help="print the verdict on each second instead")
    parser.add_argument("--rejected", action="store_true", help="print rejected motions too")
    parser.add_argument(
        "--speed", type=float, default=0, metavar="X", help="1 is real time (default flat out)"
    )
    parser.add_argument("--publish", action="store_true", help="publish on ZeroMQ, as the daemon does")
    parser.add_argument("--bind", metavar="ADDRESS", help="where to publish, if not the daemon's default")
    parser.add_argument("--sensor", default="replay", metavar="NAME", help="the sensor's name in messages")
    add_recording_options(parser)


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.speed < math.inf:
        raise RadardError(f"--speed {args.speed} is no pace; 1 is real time, and 0 is flat out")
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    recogniser = Recogniser(model, recording.format, args.sensitivity)
    recogniser.windows = args.windows
    shown = (WindowVerdict if args.windows else Gesture, *([Rejection] if args.rejected else []))
    stamper = Stamper()
    with _broadcast(args, stamper) as broadcast:

        def blocks() -> Iterator[Samples | Gap]:
            for item in _paced(recording, args.speed):
                if broadcast:
                    broadcast.keep_up(recogniser.now_s)
                    recogniser.windows = args.windows or broadcast.wants_windows(args.sensor)
                yield item

        found: Counter[type] = Counter()
        for finding in recogniser.run(blocks()):
            found[type(finding)] += 1
            message = stamper.message(args.sensor, finding)
            if broadcast:
                broadcast.publish(message)
            if isinstance(finding, shown):
                print(message.to_json().decode() if args.json else _describe(finding), flush=True)
    if not any(found[kind] for kind in shown):
        hint = f"; --rejected shows {found[Rejection]} other motion(s)" if found[Rejection] else ""
        print(f"No gesture was found{hint}.", file=sys.stderr)


def _describe(finding: Finding) -> str:
    line = f"{finding.start_s:9.2f} to {finding.end_s:7.2f} s  {finding.gesture:16} {finding.confidence:4.0%}"
    return f"{line}  rejected: {finding.reason}" if isinstance(finding, Rejection) else line


def _paced(recording: Recording, speed: float) -> Iterator[Samples | Gap]:
    samples_per_s = speed * recording.format.sample_rate_hz
    size = min(BLOCK_SAMPLES, math.ceil(PACED_BLOCK_S * samples_per_s)) or BLOCK_SAMPLES
    items = recording.blocks(size)
    if not sys.stdout.isatty():
        # On a terminal the events themselves show the progress.
        items = progress(items, "Replaying", math.ceil(len(recording.samples) / size))
    due_s = time.monotonic()
    for item in items:
        if speed and not isinstance(item, Gap):
            due_s += len(item) / samples_per_s
            time.sleep(max(0.0, due_s - time.monotonic()))
        yield item


@contextmanager
def _broadcast(args: argparse.Namespace, stamper: Stamper) -> Iterator["Broadcast | None"]:
    if not (args.publish or args.bind):
        yield None
        return
    from radard.publish.zeromq.broadcast import Broadcast

    with Broadcast(args.bind, args.sensor, stamper) as broadcast:
        if not broadcast.await_subscribers():
            print(f"Nobody has subscribed at {broadcast.settings.bind}; replaying anyway.", file=sys.stderr)
        yield broadcast
