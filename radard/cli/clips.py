"""radard clips"""

import argparse
from datetime import datetime
from itertools import islice

import msgspec

from radard.cli.actions import Actions, add_actions, chosen_action
from radard.cli.consent import carry_out
from radard.errors import RadardError
from radard.teaching.clips import ClipSummary, describe_findings, find_clip, keep_clips, summaries
from radard.teaching.names import spoken
from radard.teaching.pupil import Pupil, find_pupil
from radard.teaching.teacher import Teacher

USUAL_COUNT = 20
ACTIONS: Actions = {
    "list": ("", "show recent clips, the newest last"),
    "on": ("", "have the daemon keep clips"),
    "off": ("", "have it stop"),
    "replay": ("ID", "run a clip through the model in use"),
    "mark": ("ID NAME", "learn that the clip is this gesture, or none"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)
    parser.add_argument(
        "-n", "--count", type=int, default=USUAL_COUNT, metavar="N", help="how many to list (default 20)"
    )


def run(args: argparse.Namespace) -> None:
    action, words = chosen_action(args, ACTIONS)
    pupil = find_pupil(args.config, args.sensor)
    match action:
        case "list":
            _list(pupil, args.count, args.json)
        case "on" | "off":
            print(keep_clips(pupil, action == "on"))
        case "replay":
            clip = find_clip(pupil.folder, words[0])
            print(f"Then: {describe_findings([clip.finding])}")
            print(f"Now:  {describe_findings(Teacher(pupil).replay(clip.excerpt()))}")
            print(f"File: {clip.path}")
        case "mark":
            clip = find_clip(pupil.folder, words[0])
            print(f"Clip {_line(clip.summary())}")
            carry_out(lambda teacher: teacher.correct(clip, words[1]), pupil, args.yes)


def _list(pupil: Pupil, count: int, as_json: bool) -> None:
    if count < 1:
        raise RadardError("--count must be 1 or more")
    clips = list(islice(summaries(pupil.folder), count))
    for clip in reversed(clips):
        print(msgspec.json.encode(clip).decode() if as_json else _line(clip))
    if not as_json and not (pupil.daemon and pupil.daemon.status(pupil.name).sensors[0].status.keeping_clips):
        print("No clips are being kept now; with the daemon running, `radard clips on` starts that.")
    elif not as_json and not clips:
        print("There are no clips yet; each gesture or rejected motion will leave one.")


def _line(clip: ClipSummary) -> str:
    local = datetime.fromisoformat(clip.time).astimezone()
    marked = f"; marked as {spoken(clip.marked)}" if clip.marked else ""
    return f"{clip.id}  {local:%a %d %b %H:%M:%S}  {clip.description}{marked}"
