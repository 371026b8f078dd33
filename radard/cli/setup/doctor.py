"""radard doctor"""

import argparse
import json
import sys
from dataclasses import asdict

from radard.cli.shared import add_live_options
from radard.tools.doctor.examination import examine


def add_doctor_arguments(parser: argparse.ArgumentParser) -> None:
    add_live_options(parser)
    parser.add_argument("--no-push", action="store_true", help="only listen; ask for no push")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each check")
    parser.epilog = "The exit status is 1 if a fault was found."


def run_doctor(args: argparse.Namespace) -> int:
    faulty = False
    for check in examine(args.config, args.sensor, _prompt, push=not args.no_push):
        faulty |= check.verdict == "fault"
        if args.json:
            print(json.dumps(asdict(check)), flush=True)
            continue
        print(f"  {check.verdict:<6}{_sentence(check.finding)}", flush=True)
        if check.cure:
            print(f"        {_sentence(check.cure)}", flush=True)
    _prompt("Mend the fault, and run `radard doctor` again." if faulty else "No fault was found.")
    return int(faulty)


def _prompt(words: str) -> None:
    print(words, file=sys.stderr, flush=True)


def _sentence(words: str) -> str:
    return f"{words if words.startswith('radard') else words[0].upper() + words[1:]}."
