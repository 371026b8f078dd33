"""radard history"""

import argparse
import re
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path

import msgspec

from radard.cli.shared import add_live_options, aligned, parse_duration
from radard.daemon.control.client import NotRunningError, find_daemon
from radard.daemon.outputs.history.store import DayCount, Filter, History, Kind
from radard.daemon.settings.loader import choose_sensor, load_settings
from radard.errors import RadardError

USUAL_COUNT = 50
DAYS_AGO = {"today": 0, "yesterday": 1}


def add_history_arguments(parser: argparse.ArgumentParser) -> None:
    add_live_options(parser)
    parser.add_argument("--since", metavar="WHEN", help="yesterday, today, 2h, 3 days, 08:30 or 2027-01-31")
    parser.add_argument("--until", metavar="WHEN", help="up to, and not including, this time")
    parser.add_argument(
        "--kind", action="append", choices=list(map(str, Kind)), help="only this kind; may be repeated"
    )
    parser.add_argument("--gesture", metavar="NAME", help="only this gesture")
    parser.add_argument(
        "-n", "--count", type=int, metavar="N", help=f"the newest N ({USUAL_COUNT} without --since or --json)"
    )
    parser.add_argument("--days", action="store_true", help="count the entries of each day")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    parser.add_argument("--clear", action="store_true", help="erase the history, or that of --sensor")


def run_history(args: argparse.Namespace) -> None:
    try:
        report = find_daemon(args.config, args.sensor).status()
        folder, sensors = Path(report.state_folder), [sensor.name for sensor in report.sensors]
        enabled = any(output.name == "history" for output in report.publishers)
    except NotRunningError:
        settings = load_settings(args.config)
        folder, sensors = settings.state_folder, [sensor.name for sensor in settings.sensors]
        enabled = settings.history.enabled
    history = History(folder)
    now = datetime.now().astimezone()
    since, until = (None if text is None else parse_time(text, now) for text in (args.since, args.until))
    wanted = Filter(args.sensor, tuple(args.kind or ()), args.gesture, since, until)
    if args.count is not None and args.count < 1:
        raise RadardError("--count must be 1 or more")
    # A sensor that has left the settings still has its history.
    if args.sensor is not None and args.sensor not in history.sensors():
        choose_sensor(args.sensor, sensors)
    if args.clear:
        if wanted != Filter(args.sensor) or args.count or args.days:
            raise RadardError("--clear erases everything, so it takes no filter but --sensor")
        history.clear(args.sensor)
        print("The history is erased.", file=sys.stderr)
        return
    if args.days:
        shown = _print_days(history.days(wanted), args.json)
    else:
        count = args.count or (None if since or args.json else USUAL_COUNT)
        shown = _print_entries(history, wanted, count, args.json)
        if shown == count and not args.count:
            print(f"These are the newest {count}; --since shows more.", file=sys.stderr)
    if history.damaged:
        print(
            f"{history.path} is damaged, so some entries may be missing. The daemon mends it.",
            file=sys.stderr,
        )
    if not enabled:
        print("The history is off: the settings have [history] enabled = false.", file=sys.stderr)
    elif not shown:
        print("There are no such entries.", file=sys.stderr)


def parse_time(text: str, now: datetime) -> datetime:
    """A day means its start, and a time of day the last one that has passed. Both are local."""
    words = text.strip().lower()
    try:
        if words in DAYS_AGO:
            return datetime.combine(now.date() - timedelta(DAYS_AGO[words]), time()).astimezone()
        if (ago := parse_duration(words.removesuffix(" ago"))) is not None:
            return now - ago
        if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", words):
            hour, _, rest = words.partition(":")
            clock = time.fromisoformat(f"{hour:0>2}:{rest}")
            return datetime.combine(now.date() - timedelta(clock > now.time()), clock).astimezone()
        return datetime.fromisoformat(words.upper()).astimezone()
    except (ValueError, OverflowError):
        raise RadardError(
            f"cannot tell when {text!r} is; write yesterday, 2h, '3 days', 08:30 or '2027-01-31 08:30'"
        ) from None


def _print_entries(history: History, wanted: Filter, count: int | None, as_json: bool) -> int:
    entries = history.entries(wanted, limit=count, newest_first=bool(count))
    shown = 0
    for entry in reversed(list(entries)) if count else entries:
        shown += 1
        if as_json:
            print(msgspec.json.encode(entry.to_dict()).decode())
        else:
            local = datetime.fromisoformat(entry.time).astimezone()
            print(f"{local:%a %d %b %H:%M:%S}  {entry.sensor}{': ' * bool(entry.sensor)}{entry.words}")
    return shown


def _print_days(days: list[DayCount], as_json: bool) -> int:
    if as_json:
        for day in days:
            print(msgspec.json.encode(day).decode())
    elif days:
        kinds = [kind for kind in Kind if any(kind in day.counts for day in days)]
        rows = [
            [f"{date.fromisoformat(day.day):%a %Y-%m-%d}", *(str(day.counts.get(kind, 0)) for kind in kinds)]
            for day in days
        ]
        print(aligned([["day", *kinds], *rows]))
    return len(days)
