"""radard trial"""

import argparse
import re
import sys
import time
from contextlib import redirect_stdout, suppress
from pathlib import Path

import msgspec

from radard.cli.shared import add_live_options
from radard.cli.teaching.shared import ask, bring_up_to_date, carry_out
from radard.daemon.control.live import open_live
from radard.errors import RadardError
from radard.learning.teaching.sensor import TaughtSensor, find_sensor
from radard.learning.teaching.trial import Trial, TrialReport
from radard.stream import Gap

NO_SAMPLES_S = 10.0


def add_trial_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "gestures", nargs="*", metavar="GESTURE", help="which to ask for (default: all that are on)"
    )
    parser.add_argument("-n", "--count", type=int, metavar="N", help="how often to ask for each (default 3)")
    parser.add_argument(
        "--seconds",
        type=float,
        default=60.0,
        metavar="S",
        help="of ordinary activity afterwards (default 60)",
    )
    parser.add_argument("--json", action="store_true", help="report as JSON, and learn nothing")
    add_live_options(parser)


def run_trial(args: argparse.Namespace) -> None:
    sensor = find_sensor(args.config, args.sensor)
    bring_up_to_date(sensor)
    trial = Trial(sensor, args.count, args.gestures, args.seconds)
    # Ctrl-C ends the trial early, and still reports on it.
    with redirect_stdout(sys.stderr if args.json else sys.stdout), suppress(KeyboardInterrupt):
        _listen(trial, sensor, args.config)
    trial.stop()
    report = trial.report()
    if args.json:
        print(msgspec.json.encode(report).decode())
        return
    print("\n".join(["", report.verdict, *report.lines, f"Next: {report.next_step}"]))
    if numbers := _choose_mistakes(report):
        carry_out(lambda teacher: teacher.learn_mistakes(trial, numbers), sensor, yes=False)


def _listen(trial: Trial, sensor: TaughtSensor, settings_path: Path | None) -> None:
    with open_live(settings_path, sensor.name, mute=True) as live:
        if live.daemon:
            print(f"Meanwhile {sensor.name} publishes no gestures.")
        print(trial.prompt, flush=True)
        heard_s = time.monotonic()
        for item in live.blocks():
            if not isinstance(item, Gap) and len(item):
                heard_s = time.monotonic()
            elif time.monotonic() - heard_s > NO_SAMPLES_S:
                problem = (live.status and live.status.problem) or "no samples come; run `radard doctor`"
                if not trial.step:
                    raise RadardError(f"the trial cannot start: {problem}")
                print(f"The trial ends early: {problem}.")
                return
            if trial.feed(item):
                print(
                    *([f"  {trial.feedback}"] if trial.feedback else []), trial.prompt, sep="\n", flush=True
                )
                if live.status and live.status.problem:
                    print(f"  The daemon may not give it, since {live.status.problem}.", flush=True)
            if trial.over:
                return


def _choose_mistakes(report: TrialReport) -> list[int]:
    if report.mistakes:
        print("Mistakes:")
    for each in report.mistakes:
        print(f"  {each.number}: {each.description}{'' if each.learnable else ' (nothing to learn from)'}")
    learnable = [each.number for each in report.mistakes if each.learnable]
    if learnable:
        print("Learn only where you really did what was asked.")
    while learnable and (
        answer := ask("Learn from which? Give their numbers, a for all, or Enter for none: ")
    ):
        numbers = learnable if answer in ("a", "all") else [int(n) for n in re.findall(r"\d{1,9}", answer)]
        if answer in ("n", "no", "none", "q"):
            break
        if numbers and set(numbers) <= set(learnable):
            return numbers
        print(f"Sorry: choose among {', '.join(map(str, learnable))}.")
    return []
