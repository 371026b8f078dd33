import argparse
import fcntl
import math
import os
import select
import stat
import sys
import termios
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from radard.cli.shared import add_config_option
from radard.daemon.outputs.messages import (
    DialMessage,
    FindingMessage,
    Message,
    RejectedMessage,
    StatusMessage,
    WindowMessage,
    steady_now_s,
    topic_of,
)
from radard.daemon.outputs.zeromq.settings import DEFAULT_ADDRESS
from radard.daemon.outputs.zeromq.subscriber import DEFAULT_MAX_AGE_S, subscribe
from radard.errors import RadardError

SILENCE_S = 3.0
FIRST_PIPE_POLL_MS = 1
LONGEST_PIPE_POLL_MS = 50


def add_listen_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print each payload as a line of JSON")
    parser.add_argument(
        "--connect",
        metavar="ADDRESS",
        help=f"the daemon's address (default: the settings', or else {DEFAULT_ADDRESS})",
    )
    add_config_option(parser)
    parser.add_argument("--sensor", metavar="NAME", help="only this sensor")
    parser.add_argument("--rejected", action="store_true", help="also motion that was not accepted")
    parser.add_argument("--windows", action="store_true", help="also the verdict on every 1 s window")
    parser.add_argument("--dial", action="store_true", help="with --json: also the dial's travel")
    parser.add_argument("--status", action="store_true", help="also every status message")
    parser.add_argument("--count", type=int, metavar="N", help="stop after N messages")
    parser.add_argument(
        "--max-age",
        type=float,
        default=DEFAULT_MAX_AGE_S,
        metavar="SECONDS",
        help="drop what a slow reader has not taken by then (default %(default)g; inf keeps everything)",
    )
    parser.add_argument("--server-key", type=Path, metavar="FILE", help="for CURVE: the daemon's .key")
    parser.add_argument("--secret-key", type=Path, metavar="FILE", help="for CURVE: your .key_secret")


def describe(message: Message) -> str:
    if isinstance(message, StatusMessage):
        return f"{message.sensor}: {message.problem or message.state}{' (paused)' if message.paused else ''}"
    if isinstance(message, DialMessage):
        return f"{message.sensor}: dial {message.phase} {100 * message.travel_m:+.1f} cm"
    assert isinstance(message, FindingMessage)
    what = message.gesture
    if isinstance(message, RejectedMessage):
        what = f"rejected ({message.reason}), nearest {what}"
    elif isinstance(message, WindowMessage):
        what = f"window {what}"
    return (
        f"{message.sensor}: {what}  {message.confidence:.0%}  {message.start_s:.2f} to {message.end_s:.2f} s"
    )


def run_listen(args: argparse.Namespace) -> None:
    address = args.connect or _address_in(args.config)
    shown = {"gesture": True, "rejected": args.rejected, "window": args.windows, "status": args.status}
    # A program that expects only gestures must not be surprised by a new dial.
    shown["dial"] = args.dial or not args.json
    only = [args.sensor] if args.sensor else []
    topics = [topic_of(kind, *only) for kind in shown if shown[kind] or kind == "status"]
    # Whatever is not printed in full is told on standard error, when it changes.
    told: dict[str | None, str] = {}
    printed, warned = 0, False
    keys = {"server_key_file": args.server_key, "secret_key_file": args.secret_key}
    with subscribe(address, topics, max_age_s=args.max_age, **keys) as source:
        while args.count is None or printed < args.count:
            message = source.receive(SILENCE_S)
            if source.dropped and not warned:
                warned = True
                print("dropping messages that the reader is too slow for; see --max-age", file=sys.stderr)
            if message and shown[message.kind]:
                clock = f"{datetime.now():%H:%M:%S}"
                line = message.to_json().decode() if args.json else f"{clock} {describe(message)}"
                print(line, flush=True)
                last = printed + 1 == args.count
                if last or args.max_age == math.inf or _is_read_by(source.expires_s, line):
                    printed += 1
                else:
                    source.dropped += 1
                continue
            about = message.sensor if message else None
            news = describe(message) if message else _silence(address, args)
            if told.get(about) != news:
                print(news, file=sys.stderr)
            told = {**told, about: news, None: ""} if message else {None: news}


def _is_read_by(deadline_s: float, line: str) -> bool:
    """Wait until a pipe's reader takes the line just printed, or else take it back: a pipe is a queue too."""
    pipe = sys.stdout.fileno()
    if not stat.S_ISFIFO(os.fstat(pipe).st_mode):
        return True
    size = len(f"{line}\n".encode(sys.stdout.encoding, "backslashreplace"))
    reader_gone = select.poll()
    reader_gone.register(pipe, 0)
    wait_ms = FIRST_PIPE_POLL_MS
    while unread := int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder):
        if unread == size and steady_now_s() > deadline_s and _take_back(pipe, size):
            return False
        if reader_gone.poll(wait_ms):
            raise BrokenPipeError
        wait_ms = min(2 * wait_ms, LONGEST_PIPE_POLL_MS)
    return True


def _take_back(pipe: int, size: int) -> bool:
    taken = b""
    with suppress(OSError):
        # Linux opens the other end of a pipe by this name.
        other_end = os.open(f"/proc/self/fd/{pipe}", os.O_RDONLY | os.O_NONBLOCK)
        try:
            taken = os.read(other_end, size)
        finally:
            os.close(other_end)
    if len(taken) < size:
        # The reader has just begun on it.
        os.write(pipe, taken)
    return len(taken) == size


def _silence(address: str, args: argparse.Namespace) -> str:
    checks = ["radard runs there", *([f"has a sensor {args.sensor!r}"] if args.sensor else [])]
    checks += ["allows your key"] if args.secret_key else []
    return f"nothing from {address} yet; still listening. Check that {' and '.join(checks)}"


def _address_in(settings_path: Path | None) -> str:
    from radard.daemon.settings import load_settings

    try:
        address = load_settings(settings_path).zmq.bind
    except (RadardError, PermissionError):
        if settings_path:
            raise
        # A client need have no settings of its own.
        return DEFAULT_ADDRESS
    for everywhere in ("*", "0.0.0.0", "lo"):
        address = address.replace(f"//{everywhere}:", "//127.0.0.1:")
    return address.replace("[::]", "[::1]")
