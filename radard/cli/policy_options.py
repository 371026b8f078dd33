"""The options that apply a sensor's rules to a recording."""

import argparse

from radard.classify.model import Model
from radard.errors import RadardError
from radard.policy import DEFAULT_ARMED_S, Rules
from radard.settings.tables import suggestion


def add_policy_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gestures", metavar="A,B", help="only these gestures count (default: all)")
    parser.add_argument("--arming-gesture", metavar="GESTURE", help="the others count only after this one")
    parser.add_argument(
        "--armed-s",
        type=float,
        default=DEFAULT_ARMED_S,
        metavar="SECONDS",
        help="how long arming lasts (default %(default)g)",
    )


def read_rules(args: argparse.Namespace, model: Model, dial_gesture: str | None = None) -> Rules:
    if not args.armed_s > 0:
        raise RadardError(f"--armed-s {args.armed_s:g} leaves no time for a gesture; the usual value is 5")
    if dial_gesture and dial_gesture == args.arming_gesture:
        raise RadardError("the dial would take every gesture made after arming; give --dial another gesture")
    listed = model.labels if args.gestures is None else [name.strip() for name in args.gestures.split(",")]
    counting = [name for name in (*listed, args.arming_gesture, dial_gesture) if name]
    for name in counting:
        if name not in model.labels:
            raise RadardError(f"the model has no gesture {name!r}; {suggestion(name, model.labels)}")
    return Rules(
        gestures_off=frozenset(model.labels).difference(counting),
        arming_gesture=args.arming_gesture,
        armed_s=args.armed_s,
        dial_gesture=dial_gesture,
        hold_s=model.longest_hold_s,
    )
