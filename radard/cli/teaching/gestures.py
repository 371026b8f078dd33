"""radard gestures"""

import argparse
from datetime import datetime
from pathlib import Path

import msgspec

from radard.cli.teaching.shared import Actions, add_actions, bring_up_to_date, carry_out, chosen_action
from radard.learning.teaching.overview import ExampleSummary, Overview, examples, overview
from radard.learning.teaching.sensor import find_sensor
from radard.learning.teaching.teacher import MAX_EXAMPLES, Teacher
from radard.learning.teaching.words import counted, spoken

ACTIONS: Actions = {
    "list": ("", "show the sensor's gestures"),
    "rename": ("OLD NEW", "give a gesture another name"),
    "forget": ("NAME...", "stop recognising these; none forgets the motions to ignore"),
    "examples": ("[NAME]", "show the examples of one gesture, or of all"),
    "remove": ("ID...", "stop using these examples"),
    "undo": ("", "take back the last change"),
    "redo": ("", "make again what undo took back"),
    "reset": ("", "go back to the model in the settings"),
    "rebuild": ("", "build the model again from the examples"),
    "export": ("FOLDER", "copy the examples, for `radard train`"),
}


def add_gestures_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)


def run_gestures(args: argparse.Namespace) -> None:
    # A second listing, whose one word may be left out.
    listing = args.action == "examples" and len(args.words) <= 1
    action, words = (args.action, args.words) if listing else chosen_action(args, ACTIONS)
    sensor = find_sensor(args.config, args.sensor)
    match action:
        case "list":
            bring_up_to_date(sensor)
            known = overview(sensor)
            print(msgspec.json.encode(known).decode() if args.json else _describe(known))
        case "examples":
            found = examples(sensor, words[0] if words else None, MAX_EXAMPLES)
            for each in reversed(found):
                print(msgspec.json.encode(each).decode() if args.json else _line(each))
            if not found and not args.json:
                print("There are no examples of yours; `radard teach NAME` adds some.")
        case "remove":
            carry_out(lambda teacher: teacher.remove_examples(words), sensor, args.yes)
        case "export":
            print(f"Copied {counted(Teacher(sensor).export(Path(words[0])), 'example')} to {words[0]}.")
        case "rename":
            carry_out(lambda teacher: teacher.rename(*words), sensor, args.yes)
        case "forget":
            carry_out(lambda teacher: teacher.forget(words), sensor, args.yes)
        case _:
            carry_out(getattr(Teacher, action), sensor, args.yes)


def _describe(known: Overview) -> str:
    rows = [(each.name, each.source + ("" if each.enabled else "; switched off")) for each in known.gestures]
    if known.no_gesture_examples:
        room = f", {known.room_examples} of them from the room" if known.room_examples else ""
        rows.append(
            ("(motions to ignore)", f"{counted(known.no_gesture_examples, 'example')} of yours{room}")
        )
    width = max((len(name) for name, _ in rows), default=0)
    count = counted(len(known.gestures), "gesture")
    lines = [f"{known.sensor} knows {count}{':' if rows else '; `radard teach NAME` adds one.'}"]
    lines += [f"  {name:{width}}  {source}" for name, source in rows]
    if known.last_change:
        lines.append(f"`radard gestures undo` would take back: {known.last_change}.")
    if known.next_change:
        lines.append(f"`radard gestures redo` would make again: {known.next_change}.")
    return "\n".join([*lines, *known.notes])


def _line(example: ExampleSummary) -> str:
    when = f"{datetime.fromisoformat(example.time).astimezone():%d %b %Y %H:%M}  " if example.time else ""
    facts = f"{example.summary}: {example.problem}" if example.problem else example.summary
    return f"{example.id}  {when}{spoken(example.gesture)}, from {example.source}: {facts}"
