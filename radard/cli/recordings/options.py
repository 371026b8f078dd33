"""The options that read a recording, and that apply a model and a sensor's rules to it."""

import argparse
import re
from pathlib import Path

from radard.daemon.policy import DEFAULT_ARMED_S, Rules
from radard.errors import RadardError, suggestion
from radard.recognition.model import Model
from radard.recordings.options import ReadOptions

FREQUENCY = re.compile(r"(\d+\.?\d*(?:e\+?\d{1,2})?)\s*([kmg]?)(?:hz)?")
PREFIX_FACTORS = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def hertz(text: str) -> float:
    """A frequency as people type it: 24.125e9, 24.125GHz or 4k."""
    match = FREQUENCY.fullmatch(text.strip().lower())
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is no frequency, such as 4000, 24.125e9 or 24.125GHz")
    return float(match[1]) * PREFIX_FACTORS[match[2]]


def tone(text: str) -> float | str:
    return "auto" if text.strip().lower() == "auto" else hertz(text)


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what a recording does not say")
    group.add_argument("--rate", type=hertz, metavar="HZ", help="samples a second")
    group.add_argument("--carrier", type=hertz, metavar="HZ", help="the radar's frequency, such as 24.125e9")
    group.add_argument(
        "--tone", type=tone, metavar="HZ|auto", help="the audio is a microphone's, of a speaker's steady tone"
    )
    group.add_argument(
        "--columns",
        default="",
        metavar="I,Q",
        help="the columns or channels to read, by name or by number from 1: one, I,Q or I1,Q1,I2,Q2",
    )
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a text file's decimal mark")
    group.add_argument("--labels", type=Path, metavar="FILE", help="an Audacity label file")
    group.add_argument(
        "--folder-labels",
        action=argparse.BooleanOptionalAction,
        help="whether a folder's name is the gesture in its unlabelled recordings",
    )


def read_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(
        rate_hz=args.rate,
        carrier_hz=args.carrier,
        columns=tuple(column.strip() for column in args.columns.split(",")) if args.columns else (),
        labels=args.labels,
        folder_labels=args.folder_labels,
        decimal=args.decimal,
        tone_hz=args.tone,
    )


def add_model_options(parser: argparse.ArgumentParser, *, sensitivity: bool = True) -> None:
    parser.add_argument("--model", required=True, help="a model file, or a name from `radard models`")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    if sensitivity:
        parser.add_argument(
            "--sensitivity", type=float, default=0.5, metavar="0..1", help="higher accepts more (default 0.5)"
        )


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
