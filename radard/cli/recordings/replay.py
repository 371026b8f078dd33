"""radard replay"""

import argparse
import math
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from radard.cli.recordings.options import (
    add_model_options,
    add_policy_options,
    add_recording_options,
    read_options,
    read_rules,
)
from radard.daemon.outputs.messages import DialMessage, Message, Stamper
from radard.daemon.pipeline import LonePipeline
from radard.errors import RadardError
from radard.events import Finding, Gesture, Rejection, Window
from radard.progress import progress
from radard.recognition.dial import DialStep
from radard.recognition.model import load_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.reader import open_recording
from radard.recordings.recording import BLOCK_SAMPLES, Recording
from radard.stream import Gap, Samples

if TYPE_CHECKING:
    from radard.daemon.outputs.zeromq.publisher import Broadcast

PACED_BLOCK_S = 0.04


def add_replay_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a recording")
    add_model_options(parser)
    parser.add_argument("--windows", action="store_true", help="print the verdict on each second instead")
    parser.add_argument("--rejected", action="store_true", help="print rejected motions too")
    add_policy_options(parser)
    parser.add_argument("--dial", metavar="GESTURE", help="start the dial after this gesture, and print it")
    parser.add_argument(
        "--speed", type=float, default=0, metavar="X", help="1 is real time (default flat out)"
    )
    parser.add_argument("--publish", action="store_true", help="publish on ZeroMQ, as the daemon does")
    parser.add_argument("--bind", metavar="ADDRESS", help="where to publish, if not the daemon's default")
    parser.add_argument("--sensor", default="replay", metavar="NAME", help="the sensor's name in messages")
    add_recording_options(parser)


def run_replay(args: argparse.Namespace) -> None:
    if not 0 <= args.speed < math.inf:
        raise RadardError(f"--speed {args.speed} is no pace; 1 is real time, and 0 is flat out")
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    recogniser = Recogniser(model, recording.format, args.sensitivity)
    pipeline, stamper = (
        LonePipeline(recording.format, recogniser, read_rules(args, model, args.dial)),
        Stamper(),
    )
    pipeline.windows = args.windows
    shown = (Window if args.windows else Gesture, DialStep, *([Rejection] if args.rejected else []))
    found: Counter[type] = Counter()
    with _broadcast(args, stamper) as broadcast:

        def tell(outcomes: Iterable[Finding | DialStep]) -> None:
            for outcome in outcomes:
                found[type(outcome)] += 1
                if isinstance(outcome, DialStep):
                    message: Message = stamper.stamp(DialMessage, args.sensor, **asdict(outcome))
                else:
                    message = stamper.message(args.sensor, outcome)
                if broadcast:
                    broadcast.publish(message)
                if isinstance(outcome, shown):
                    print(message.to_json().decode() if args.json else _describe(outcome), flush=True)

        for item in _paced(recording, args.speed):
            if broadcast:
                broadcast.keep_up(pipeline.now_s)
                pipeline.windows = args.windows or broadcast.wants_windows(args.sensor)
            pipeline.feed(item)
            tell(pipeline.take())
        pipeline.finish()
        tell(pipeline.take())
    if not any(found[kind] for kind in shown):
        hint = f"; --rejected shows {found[Rejection]} other motion(s)" if found[Rejection] else ""
        print(f"No gesture was found{hint}.", file=sys.stderr)


def _describe(outcome: Finding | DialStep) -> str:
    if isinstance(outcome, DialStep):
        return f"{outcome.emitted_s:20.2f} s  dial {outcome.phase:11} {100 * outcome.travel_m:+.1f} cm"
    line = f"{outcome.start_s:9.2f} to {outcome.end_s:7.2f} s  {outcome.gesture:16} {outcome.confidence:4.0%}"
    return f"{line}  rejected: {outcome.reason}" if isinstance(outcome, Rejection) else line


def _paced(recording: Recording, speed: float) -> Iterator[Samples | Gap]:
    samples_per_s = speed * recording.format.sample_rate_hz
    block_s = PACED_BLOCK_S * speed or math.inf
    size = math.ceil(min(BLOCK_SAMPLES, block_s * recording.format.sample_rate_hz))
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
    from radard.daemon.outputs.zeromq.publisher import Broadcast

    with Broadcast(args.bind, args.sensor, stamper) as broadcast:
        if not broadcast.await_subscribers():
            print(f"Nobody has subscribed at {broadcast.settings.bind}; replaying anyway.", file=sys.stderr)
        yield broadcast
