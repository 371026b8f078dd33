"""radard devices"""

import argparse
import json
import sys
from contextlib import suppress

from radard.control.client import running_daemons
from radard.discovery import discover
from radard.errors import RadardError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON line for each device")


def run(args: argparse.Namespace) -> None:
    found = discover()
    for driver, device in found.devices:
        if args.json:
            print(json.dumps({"driver": driver, "device": device.name, "description": device.description}))
        else:
            print(f"{driver:<10} {json.dumps(device.name, ensure_ascii=False)}  {device.description}")
    notes = [f"{driver}: {problem}" for driver, problem in found.problems.items()]
    if not found.devices:
        notes.append("Found no sound card or serial port. Plug one in; a sound card needs the group audio.")
    with suppress(RadardError):
        reports = running_daemons().values()
        if holders := [
            each.name
            for report in reports
            for each in report.sensors
            if each.driver in ("soundcard", "sonar")
        ]:
            notes.append(f"A sound card that is in use may not be listed; radard runs {', '.join(holders)}.")
    for note in notes:
        print(note, file=sys.stderr)
