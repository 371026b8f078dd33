"""radard record"""

import argparse
import math
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from radard.cli.shared import add_live_options
from radard.daemon.control.live import LiveStream, open_live
from radard.daemon.settings.models import setup_tags
from radard.errors import RadardError
from radard.recordings.reader import SIGMF_SUFFIXES, SUFFIXES
from radard.recordings.sigmf import SigmfWriter, refuse_replacing
from radard.stream import Gap, Samples

FIRST_SAMPLE_WAIT_S = 10.0


def add_record_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="writes FILE.sigmf-meta and FILE.sigmf-data")
    parser.add_argument(
        "-s", "--seconds", type=float, default=math.inf, metavar="S", help="how long (default: until Ctrl-C)"
    )
    parser.add_argument("--note", default="", metavar="TEXT", help="a description, kept in the recording")
    parser.add_argument("--label", default="", metavar="NAME", help="the gesture that you repeat in it")
    parser.add_argument("--person", default="", metavar="NAME", help="who makes the gestures")
    parser.add_argument("--mute", action="store_true", help="the daemon publishes no gestures meanwhile")
    parser.add_argument("--force", action="store_true", help="replace the recording if it exists")
    add_live_options(parser)


def run_record(args: argparse.Namespace) -> None:
    if not args.seconds > 0:
        raise RadardError("--seconds must be more than 0")
    if not (args.label + args.person).isprintable():
        raise RadardError("--label and --person take plain names, with no control characters")
    if (suffix := args.file.suffix.lower()) in SUFFIXES and suffix not in SIGMF_SUFFIXES:
        raise RadardError(f"recordings are written as SigMF; leave {suffix} off the name")
    refuse_replacing(args.file, args.force)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_live(args.config, args.sensor, mute=args.mute) as live:
        # Only a sensor that works may replace an earlier recording.
        blocks = _from_first_samples(live)
        tags = {"sensor": live.name, **setup_tags(live, live.format)}
        tags |= {"person": args.person.strip()} if args.person.strip() else {}
        with SigmfWriter(
            args.file,
            live.format,
            description=args.note,
            tags=tags,
            label=args.label.strip(),
            overwrite=args.force,
        ) as writer:
            print(f"Recording {live.name}; Ctrl-C stops.", file=sys.stderr)
            try:
                with suppress(KeyboardInterrupt):
                    _record(blocks, live, writer, args.seconds * live.format.sample_rate_hz)
            finally:
                if writer.samples_written:
                    print(f"Wrote {writer.duration_s:.1f} s to {writer.path}", file=sys.stderr)


def _from_first_samples(live: LiveStream) -> Iterator[Samples | Gap]:
    blocks, deadline_s = live.blocks(), time.monotonic() + FIRST_SAMPLE_WAIT_S
    for item in blocks:
        if not isinstance(item, Gap) and len(item):
            return chain([item], blocks)
        if time.monotonic() > deadline_s:
            break
    problem = live.status and live.status.problem
    raise RadardError(f"nothing was recorded: {problem or 'no samples came; run `radard doctor`'}")


def _record(blocks: Iterator[Samples | Gap], live: LiveStream, writer: SigmfWriter, wanted: float) -> None:
    problem = None
    for item in blocks:
        left = round(min(wanted - writer.samples_written, sys.maxsize // 2))
        writer.write(item if isinstance(item, Gap) else item[:left])
        if writer.samples_written > wanted - 1:
            return
        if live.status and live.status.problem != problem:
            problem = live.status.problem
            print(f"{live.name}: {problem or 'ok again'}", file=sys.stderr)
