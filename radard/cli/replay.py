"""radard replay"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from radard.classify.model import load_model
from radard.cli.model_options import add_model_options
from radard.cli.recording_options import add_recording_options, read_options
from radard.errors import RadardError
from radard.events import Finding, Gesture, Rejection
from radard.pipeline.recogniser import Recogniser
from radard.progress import progress
from radard.publish.messages import Stamper
from radard.recordings.reader import open_recording
from radard.recordings.recording import BLOCK_SAMPLES

if TYPE_CHECKING:
    from radard.publish.zeromq.publisher import ZmqPublisher

SUBSCRIBER_WAIT_S = 5.0
# Subscribers that are already running try to connect ten times a second.
OTHER_SUBSCRIBERS_WAIT_S = 0.3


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
    if not args.speed >= 0:
        raise RadardError(f"--speed {args.speed} is no pace; 1 is real time, and 0 is flat out")
    model = load_model(args.model)
    recording = open_recording(args.file, read_options(args))
    recogniser = Recogniser(model, recording.format, args.sensitivity)
    stamper = Stamper()
    with ExitStack() as stack:
        publisher = stack.enter_context(_publisher(args.bind)) if args.publish or args.bind else None
        if publisher:
            _await_subscribers(publisher)
        recogniser.windows = args.windows or bool(publisher and publisher.wants_windows(args.sensor))
        blocks = recording.blocks()
        if not sys.stdout.isatty():
            # On a terminal the events themselves show the progress.
            blocks = progress(blocks, "Replaying", 1 + len(recording.samples) // BLOCK_SAMPLES)
        for finding in _paced(recogniser.run(blocks), args.speed):
            message = stamper.message(args.sensor, finding)
            if publisher:
                publisher.publish(message)
            if (
                args.rejected
                if isinstance(finding, Rejection)
                else isinstance(finding, Gesture) != args.windows
            ):
                print(message.to_json().decode() if args.json else _describe(finding), flush=True)


def _describe(finding: Finding) -> str:
    line = f"{finding.start_s:9.2f} to {finding.end_s:7.2f} s  {finding.gesture:16} {finding.confidence:4.0%}"
    return f"{line}  rejected: {finding.reason}" if isinstance(finding, Rejection) else line


def _paced(findings: Iterator[Finding], speed: float) -> Iterator[Finding]:
    began_s = time.monotonic()
    for finding in findings:
        if speed:
            time.sleep(max(0.0, began_s + finding.emitted_s / speed - time.monotonic()))
        yield finding


def _publisher(address: str | None) -> "ZmqPublisher":
    from radard.publish.zeromq.publisher import ZmqPublisher
    from radard.publish.zeromq.settings import DEFAULT_ADDRESS, ZmqSettings

    try:
        return ZmqPublisher(ZmqSettings(bind=address or DEFAULT_ADDRESS))
    except ValueError as error:
        raise RadardError(str(error)) from None


def _await_subscribers(publisher: "ZmqPublisher") -> None:
    if not publisher.wait_for_subscriber(SUBSCRIBER_WAIT_S):
        print(f"Nobody has subscribed at {publisher.settings.bind}; replaying anyway.", file=sys.stderr)
    time.sleep(OTHER_SUBSCRIBERS_WAIT_S)
    publisher.take_subscriptions()
