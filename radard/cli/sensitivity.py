import argparse

from radard.cli.live_options import add_config_option
from radard.cli.status import describe_sensitivity
from radard.control.client import find_daemon
from radard.errors import RadardError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "value", nargs="?", metavar="VALUE", help="0 to 1, or `reset` for the settings' value"
    )
    add_config_option(parser, "the running daemon's")
    parser.add_argument("--sensor", metavar="NAME", help="only this sensor (default: all)")
    parser.epilog = "Lower gives fewer false gestures, and higher fewer missed ones. It outlasts a restart."


def run(args: argparse.Namespace) -> None:
    try:
        value = None if args.value in (None, "reset") else float(args.value.replace(",", "."))
    except ValueError:
        raise RadardError(f"{args.value!r} is no sensitivity; give a number from 0 to 1, or reset") from None
    daemon = find_daemon(args.config, args.sensor)
    report = daemon.status(args.sensor) if args.value is None else daemon.set_sensitivity(value, args.sensor)
    for sensor in report.sensors:
        print(f"{sensor.name}: {describe_sensitivity(sensor.status)}")
