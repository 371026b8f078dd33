"""radard clips"""

import argparse
from datetime import datetime
from itertools import islice

import msgspec

from radard.cli.teaching.shared import Actions, add_actions, bring_up_to_date, carry_out, chosen_action
from radard.errors import RadardError
from radard.learning.teaching.review import (
    ClipSummary,
    find_clip,
    keep_clips,
    keep_missed,
    replay,
    summaries,
)
from radard.learning.teaching.sensor import TaughtSensor, find_sensor
from radard.learning.teaching.wording import describe_findings
from radard.learning.teaching.words import spoken

USUAL_COUNT = 20
ACTIONS: Actions = {
    "list": ("", "show recent clips, the newest last"),
    "on": ("", "have the daemon keep clips"),
    "off": ("", "have it stop"),
    "missed": ("", "you just tried and it missed: keep the last seconds, even with clips off"),
    "replay": ("ID", "run a clip through the model in use"),
    "mark": ("ID NAME", "learn that the clip is this gesture, or none for a motion to ignore"),
}


def add_clips_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)
    parser.add_argument(
        "-n", "--count", type=int, default=USUAL_COUNT, metavar="N", help="how many to list (default 20)"
    )


def run_clips(args: argparse.Namespace) -> None:
    action, words = chosen_action(args, ACTIONS)
    sensor = find_sensor(args.config, args.sensor)
    match action:
        case "list":
            _list(sensor, args.count, args.json)
        case "on" | "off":
            print(keep_clips(sensor, action == "on"))
        case "missed":
            kept = keep_missed(sensor)
            for each in reversed(kept):
                print(_line(each))
            if any(each.choices for each in kept):
                print("To learn from one, run `radard clips mark ID NAME`.")
            else:
                print(f"Sorry: {kept[0].no_choice}.")
        case "replay":
            bring_up_to_date(sensor)
            clip = find_clip(sensor.folder, words[0])
            print(f"Then: {clip.description}")
            print(f"Now:  {describe_findings(replay(sensor, clip.excerpt()))}")
            print(f"File: {clip.path}")
        case "mark":
            clip = find_clip(sensor.folder, words[0])
            print(f"Clip {_line(next(summaries(sensor, [clip])))}")
            carry_out(lambda teacher: teacher.correct(clip, words[1]), sensor, args.yes)


def _list(sensor: TaughtSensor, count: int, as_json: bool) -> None:
    if count < 1:
        raise RadardError("--count must be 1 or more")
    clips = list(islice(summaries(sensor), count))
    for clip in reversed(clips):
        print(msgspec.json.encode(clip).decode() if as_json else _line(clip))
    if not as_json and not (
        sensor.daemon and sensor.daemon.status(sensor.name).sensors[0].status.keeping_clips
    ):
        print("No clips are being kept now; with the daemon running, `radard clips on` starts that.")
    elif not as_json and not clips:
        print("There are no clips yet; each gesture or rejected motion will leave one.")


def _line(clip: ClipSummary) -> str:
    local = datetime.fromisoformat(clip.time).astimezone()
    marked = f"; marked as {spoken(clip.marked)}" if clip.marked else ""
    return f"{clip.id}  {local:%a %d %b %H:%M:%S}  {clip.description}{marked}"
