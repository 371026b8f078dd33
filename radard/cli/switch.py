import argparse

from radard.cli.live_options import add_config_option
from radard.cli.status import CHANGED, gestures_off
from radard.control.client import find_daemon
from radard.errors import RadardError

POSITIONS = {"on": True, "off": False, "reset": None}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gesture", nargs="?", metavar="GESTURE", help="leave it out to list the gestures")
    parser.add_argument("position", nargs="?", choices=POSITIONS, help="`reset` goes back to the settings")
    add_config_option(parser, "the running daemon's")
    parser.add_argument("--sensor", metavar="NAME", help="only this sensor (default: all with the gesture)")
    parser.epilog = "A gesture that is off is still recognised, and is rejected. It outlasts a restart."


def run(args: argparse.Namespace) -> None:
    if args.gesture and not args.position:
        raise RadardError("after the gesture, say on, off or reset")
    daemon = find_daemon(args.config, args.sensor)
    if args.gesture:
        report = daemon.switch_gesture(args.gesture, POSITIONS[args.position], args.sensor)
    else:
        report = daemon.status(args.sensor)
    for sensor in report.sensors:
        off = gestures_off(sensor.status)
        for name in sensor.labels:
            on = f"on ({CHANGED})" if name in sensor.status.configured_off else "on"
            print(f"{sensor.name}: {name} is {f'off ({off[name]})' if name in off else on}")
