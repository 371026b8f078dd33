"""radard teach"""

import argparse
import re
from dataclasses import replace
from pathlib import Path

from radard.cli.recordings.options import add_recording_options, read_options
from radard.cli.shared import add_live_options
from radard.cli.teaching.shared import add_yes_option, ask, carry_out
from radard.daemon.control.live import open_live
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching.excerpts import Excerpt
from radard.learning.teaching.lesson import GAVE_UP, MAX_REPETITIONS, Lesson, LiveLesson
from radard.learning.teaching.listener import motions_in_file
from radard.learning.teaching.sensor import ONE_CHANNEL, TaughtSensor, find_sensor
from radard.learning.teaching.teacher import Teacher
from radard.recordings.reader import open_recordings


def add_teach_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"the gesture, or {NO_GESTURE} for motion to ignore")
    parser.add_argument(
        "-n",
        "--count",
        type=int,
        metavar="N",
        help="repetitions to take (default 5; 10 on a one-channel sensor; all in a file)",
    )
    parser.add_argument(
        "--from", dest="files", nargs="+", type=Path, metavar="FILE", help="recordings of repetitions"
    )
    parser.add_argument(
        "--drop", nargs="+", type=int, default=[], metavar="N", help="repetitions to leave out, by number"
    )
    add_yes_option(parser)
    add_live_options(parser)
    add_recording_options(parser)


def run_teach(args: argparse.Namespace) -> None:
    sensor = find_sensor(args.config, args.sensor)
    usual = MAX_REPETITIONS if args.files else sensor.usual_repetitions
    lesson = Teacher(sensor).plan_lesson(args.name, usual if args.count is None else args.count)
    if not sensor.format.quadrature:
        print(ONE_CHANNEL)
    if args.files:
        _read_files(lesson, sensor, args)
    else:
        _listen(lesson, sensor, args.config)
    for number in args.drop:
        lesson.choose(number, keep=False)
    _review(lesson, sensor, args)
    print("Building the model and checking it…", flush=True)
    carry_out(lambda teacher: teacher.learn(lesson), sensor, args.yes)


def _read_files(lesson: Lesson, sensor: TaughtSensor, args: argparse.Namespace) -> None:
    options = read_options(args)
    # A microphone's recording is read by its tone, and has no carrier to assume.
    if not (options.carrier_hz or options.tone_hz or sensor.setup.driver == "sonar"):
        options = replace(options, carrier_hz=sensor.format.carrier_hz)
    excerpts: list[Excerpt] = []
    for recording in open_recordings(args.files, options):
        excerpts += motions_in_file(
            sensor.view_of(sensor.adopt(recording)), lesson.name, lesson.wanted - len(excerpts)
        )
    lesson.add(excerpts)


def _listen(lesson: Lesson, sensor: TaughtSensor, settings_path: Path | None) -> None:
    with open_live(settings_path, sensor.name, mute=True) as live:
        if live.daemon:
            print(f"Meanwhile {sensor.name} publishes no gestures.", flush=True)
        listening, said = LiveLesson(lesson, sensor), None
        left_out: list[int] = []
        for item in live.blocks():
            for repetition in listening.feed(item):
                print(f"  {lesson.repetitions.index(repetition) + 1}: {repetition.summary}", flush=True)
                if restored := [str(n) for n in left_out if lesson.repetitions[n - 1].kept]:
                    print(f"  That brings back {', '.join(restored)}.", flush=True)
                left_out = [n for n, each in enumerate(lesson.repetitions, 1) if not each.kept]
                said = None
            if listening.over:
                break
            if (prompt := listening.prompt(live.status)) != said:
                print(said := prompt, flush=True)
        listening.finish()
    if not lesson.complete and listening.timed_out:
        print(GAVE_UP)
    if not lesson.repetitions:
        raise RadardError("no motion was seen, so nothing was changed; `radard doctor` checks the signal")


def _review(lesson: Lesson, sensor: TaughtSensor, args: argparse.Namespace) -> None:
    choices = "Enter saves; a number drops or restores that one; " + ("" if args.files else "m adds more; ")
    while True:
        print("Repetitions:")
        for number, repetition in enumerate(lesson.repetitions, 1):
            print(f"  {number}: {repetition.summary}")
        if args.yes or not (answer := ask(f"{choices}q quits: ")):
            return
        if answer in ("q", "quit"):
            raise RadardError("nothing was changed")
        try:
            if answer in ("m", "more") and not args.files:
                lesson.ask_for_more()
                _listen(lesson, sensor, args.config)
            for number in re.findall(r"\d{1,9}", answer):
                lesson.choose(int(number))
        except RadardError as error:
            print(f"Sorry: {error}.")
