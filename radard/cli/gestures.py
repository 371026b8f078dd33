"""radard gestures"""

import argparse
from pathlib import Path

import msgspec

from radard.cli.actions import Actions, add_actions, chosen_action
from radard.cli.consent import carry_out
from radard.teaching.names import counted
from radard.teaching.overview import Overview, overview
from radard.teaching.pupil import find_pupil
from radard.teaching.teacher import Teacher

ACTIONS: Actions = {
    "list": ("", "show the sensor's gestures"),
    "rename": ("OLD NEW", "give a gesture another name"),
    "forget": ("NAME...", "stop recognising these; none forgets the examples of no gesture"),
    "undo": ("", "take back the last change"),
    "reset": ("", "go back to the model in the settings"),
    "rebuild": ("", "build the model again from the examples"),
    "export": ("FOLDER", "copy the examples, for `radard train`"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_actions(parser, ACTIONS)


def run(args: argparse.Namespace) -> None:
    action, words = chosen_action(args, ACTIONS)
    pupil = find_pupil(args.config, args.sensor)
    match action:
        case "list":
            known = overview(pupil)
            print(msgspec.json.encode(known).decode() if args.json else _describe(known))
        case "export":
            print(f"Copied {counted(Teacher(pupil).export(Path(words[0])), 'example')} to {words[0]}.")
        case "rename":
            carry_out(lambda teacher: teacher.rename(*words), pupil, args.yes)
        case "forget":
            carry_out(lambda teacher: teacher.forget(words), pupil, args.yes)
        case _:
            carry_out(getattr(Teacher, action), pupil, args.yes)


def _describe(known: Overview) -> str:
    rows = [
        (each.name, each.source + ("" if each.enabled else "; not enabled in the settings"))
        for each in known.gestures
    ]
    if known.no_gesture_examples:
        rows.append(("(no gesture)", f"{counted(known.no_gesture_examples, 'example')} of yours"))
    width = max((len(name) for name, _ in rows), default=0)
    count = counted(len(known.gestures), "gesture")
    lines = [f"{known.sensor} knows {count}{':' if rows else '; `radard teach NAME` adds one.'}"]
    lines += [f"  {name:{width}}  {source}" for name, source in rows]
    if known.last_change:
        lines.append(f"`radard gestures undo` would take back: {known.last_change}.")
    return "\n".join([*lines, *known.notes])
