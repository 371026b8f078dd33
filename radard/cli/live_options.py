"""The options of every command that needs a live sensor or a running daemon."""

import argparse
from pathlib import Path

DEFAULT_PLACES = "./radard.toml, ~/.config/radard/radard.toml or /etc/radard/radard.toml"


def add_config_option(parser: argparse.ArgumentParser, default: str = DEFAULT_PLACES) -> None:
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help=f"settings (default: {default})")


def add_live_options(parser: argparse.ArgumentParser) -> None:
    """Pass `args.config` and `args.sensor` on to `open_live`, `find_sensor` or `find_daemon`."""
    add_config_option(parser, f"the running daemon's, or else {DEFAULT_PLACES}")
    parser.add_argument("--sensor", metavar="NAME", help="which sensor, where there are several")


def add_daemon_options(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser, "the running daemon's")
    parser.add_argument("sensor", nargs="?", metavar="SENSOR", help="a sensor's name (default: all)")
    parser.add_argument("--sensor", dest="sensor_option", metavar="NAME", help="the same as SENSOR")


def chosen_sensor(args: argparse.Namespace) -> str | None:
    name: str | None = args.sensor or args.sensor_option
    return name
