import argparse
import sys
from datetime import datetime
from pathlib import Path

from radard.cli.live_options import add_config_option
from radard.errors import RadardError
from radard.publish.messages import (
    FindingMessage,
    Message,
    RejectedMessage,
    StatusMessage,
    WindowMessage,
    topic_of,
)
from radard.publish.zeromq.settings import DEFAULT_ADDRESS

SILENCE_S = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    parser.add_argument("--status", action="store_true", help="also every status message")
    parser.add_argument("--count", type=int, metavar="N", help="stop after N messages")
    parser.add_argument("--server-key", type=Path, metavar="FILE", help="for CURVE: the daemon's .key")
    parser.add_argument("--secret-key", type=Path, metavar="FILE", help="for CURVE: your .key_secret")


def describe(message: Message) -> str:
    if isinstance(message, StatusMessage):
        return f"{message.sensor}: {message.problem or message.state}{' (paused)' if message.paused else ''}"
    assert isinstance(message, FindingMessage)
    what = message.gesture
    if isinstance(message, RejectedMessage):
        what = f"rejected ({message.reason}), nearest {what}"
    elif isinstance(message, WindowMessage):
        what = f"window {what}"
    return (
        f"{message.sensor}: {what}  {message.confidence:.0%}  {message.start_s:.2f} to {message.end_s:.2f} s"
    )


def run(args: argparse.Namespace) -> None:
    from radard.subscriber import subscribe

    address = args.connect or _address_in(args.config)
    shown = {"gesture": True, "rejected": args.rejected, "window": args.windows, "status": args.status}
    only = [args.sensor] if args.sensor else []
    topics = [topic_of(kind, *only) for kind in shown if shown[kind] or kind == "status"]
    # Whatever is not printed in full is told on standard error, when it changes.
    told: dict[str | None, str] = {}
    printed = 0
    with subscribe(
        address, topics, server_key_file=args.server_key, secret_key_file=args.secret_key
    ) as source:
        while args.count is None or printed < args.count:
            message = source.receive(SILENCE_S)
            if message and shown[message.kind]:
                printed += 1
                clock = f"{datetime.now():%H:%M:%S}"
                print(message.to_json().decode() if args.json else f"{clock} {describe(message)}", flush=True)
                continue
            about = message.sensor if message else None
            news = describe(message) if message else _silence(address, args)
            if told.get(about) != news:
                print(news, file=sys.stderr)
            told = {**told, about: news, None: ""} if message else {None: news}


def _silence(address: str, args: argparse.Namespace) -> str:
    doubts = ["radard runs there", *([f"has a sensor {args.sensor!r}"] if args.sensor else [])]
    doubts += ["allows your key"] if args.secret_key else []
    return f"nothing from {address} yet; still listening. Check that {' and '.join(doubts)}"


def _address_in(settings_path: Path | None) -> str:
    from radard.settings import load_settings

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
