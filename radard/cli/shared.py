"""The options that find a daemon or a live sensor, and tables of text."""

import argparse
import re
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

DEFAULT_PLACES = "./radard.toml, ~/.config/radard/radard.toml or /etc/radard/radard.toml"
TIME_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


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


def parse_duration(text: str) -> timedelta | None:
    """Such as 30m, 1,5 hrs or 1h30m. None if it is not one."""
    words, part = text.strip().lower(), r"(\d{1,9}(?:[.,]\d{0,9})?) *([a-z]+) *"
    if not re.fullmatch(f"(?:{part}){{1,5}}", words):
        return None
    total = timedelta()
    for number, unit in re.findall(part, words):
        stem = (unit.removesuffix("s") or unit).replace("hr", "h").replace("wk", "w")
        if not (units := [each for each in TIME_UNITS if each.startswith(stem)]) or unit == "ms":
            return None
        try:
            total += timedelta(**{units[0]: float(number.replace(",", "."))})
        except OverflowError:
            return None
    return total


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """The first `text_columns` are flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<" * text_columns + ">" * (len(widths) - text_columns)
    return "\n".join("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows)
