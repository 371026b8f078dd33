"""radard room"""

import argparse
from datetime import datetime

import msgspec

from radard.cli.teaching.shared import Actions, add_actions, carry_out, chosen_action
from radard.learning.teaching.overview import Overview, overview
from radard.learning.teaching.room import (
    LONGEST_MINUTES,
    cancel_room_learning,
    hardest_moments,
    start_room_learning,
)
from radard.learning.teaching.sensor import find_sensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.words import counted

ACTIONS: Actions = {
    "show": ("", "say what has been learned from the room"),
    "last": ("", "no gesture was meant in the last hour: learn from it now"),
    "next": ("", "no gesture will be meant in the next hour: the daemon learns from it then"),
    "ignore": ("", "make a motion to ignore of all that gave a gesture in the last hour"),
    "cancel": ("", "take back `next`"),
    "forget": ("", "forget all that was learned from the room"),
}


def add_room_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)
    parser.add_argument(
        "-m",
        "--minutes",
        type=float,
        default=LONGEST_MINUTES,
        metavar="N",
        help="in place of an hour (up to 60)",
    )


def run_room(args: argparse.Namespace) -> None:
    action, _ = chosen_action(args, ACTIONS)
    sensor = find_sensor(args.config, args.sensor)
    match action:
        case "show":
            known = overview(sensor)
            facts = {"sensor": known.sensor, "examples": known.room_examples, "learning": known.room}
            print(msgspec.json.encode(facts).decode() if args.json else _describe(known))
        case "last":
            carry_out(
                lambda teacher: teacher.learn_room(hardest_moments(sensor, args.minutes)), sensor, args.yes
            )
        case "ignore":
            carry_out(
                lambda teacher: teacher.ignore_room(hardest_moments(sensor, args.minutes)), sensor, args.yes
            )
        case "next":
            print(start_room_learning(sensor, args.minutes))
        case "cancel":
            print(cancel_room_learning(sensor))
        case "forget":
            carry_out(Teacher.forget_room, sensor, args.yes)


def _describe(known: Overview) -> str:
    lines = [f"{known.sensor} has learned from {counted(known.room_examples, 'motion')} of the room."]
    if known.room and known.room.until:
        lines.append(
            f"It is learning more until {datetime.fromisoformat(known.room.until).astimezone():%H:%M}."
        )
    elif known.room:
        lines.append(f"The last `radard room next` ended like this. {known.room.result}")
    return "\n".join(lines)
