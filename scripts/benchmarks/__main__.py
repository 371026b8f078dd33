"""Measures radard's cost beside its yardsticks, and prints a Markdown table. Run it on a quiet machine."""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

from . import calls, commands, live, replay, upkeep, vocabulary
from .measuring import DATA, Bench

PARTS = {
    "still": live.still_hand,
    "soundcard": live.soundcard_gestures,
    "serial": live.serial_gestures,
    "sensors": live.many_sensors,
    "start": live.start_up,
    "vocabulary": vocabulary.live_cost,
    "replay": replay.replay,
    "commands": commands.on_recordings,
    "networks": commands.with_networks,
    "study": commands.study,
    "upkeep": upkeep.on_a_sensor,
    "calls": calls.from_python,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--model", default="taps", help="a model of the four taps (default: the shipped one)")
    parser.add_argument("--seconds", type=float, default=45, help="the length of each live measurement")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    if not 5 <= args.seconds <= 150:
        parser.error("--seconds takes 5 to 150")
    if not DATA.is_dir():
        parser.error("this needs the recordings in ../shared/data")
    model = str(Path(args.model).absolute()) if Path(args.model).is_file() else args.model
    # As an install does, even where Python is told to write no bytecode.
    for package in ("radard", "drivers"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    print(f"{os.cpu_count()} {platform.machine()} cores, load {os.getloadavg()[0]:.1f}, model {args.model}\n")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    missed = False
    for name in args.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="radard-benchmark") as folder:
            for row in PARTS[name](Bench(Path(folder), model, args.seconds)):
                met = "" if row.met is None else "yes" if row.met else "NO"
                print(f"| {row.measure} | {row.result} | {row.target} | {met} |", flush=True)
                missed |= met == "NO"
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
