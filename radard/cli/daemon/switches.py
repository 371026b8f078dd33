"""radard pause, resume, reload, sensitivity and switch"""

import argparse

from radard.cli.daemon.status import CHANGED, describe_pause, describe_sensitivity, gestures_off
from radard.cli.shared import add_config_option, add_daemon_options, chosen_sensor, parse_duration
from radard.daemon.control.client import find_daemon
from radard.daemon.control.protocol import LONGEST_PAUSE_S
from radard.errors import RadardError


def add_pause_arguments(parser: argparse.ArgumentParser) -> None:
    add_daemon_options(parser)
    parser.add_argument(
        "--for", dest="lasting", metavar="TIME", help="resume by itself after 30m, 2h or the like"
    )


def run_pause(args: argparse.Namespace) -> None:
    name, for_s = chosen_sensor(args), None
    if args.lasting is not None:
        lasting = parse_duration(args.lasting)
        if not (lasting and (for_s := lasting.total_seconds()) <= LONGEST_PAUSE_S):
            raise RadardError(
                f"cannot pause for {args.lasting!r}; give a time with its unit, such as 30m or 2h,"
                f" of up to {LONGEST_PAUSE_S // 86_400} days"
            )
    for sensor in find_daemon(args.config, name).pause(name, for_s).sensors:
        print(f"{sensor.name}: {describe_pause(sensor.status)}")


add_resume_arguments = add_daemon_options


def run_resume(args: argparse.Namespace) -> None:
    name = chosen_sensor(args)
    for sensor in find_daemon(args.config, name).resume(name).sensors:
        print(f"{sensor.name}: resumed")


def add_reload_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser, "the running daemon's")


def run_reload(args: argparse.Namespace) -> None:
    print(f"reloaded {find_daemon(args.config).reload().settings_file}")


def add_sensitivity_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "value", nargs="?", metavar="VALUE", help="0 to 1, or `reset` for the settings' value"
    )
    add_config_option(parser, "the running daemon's")
    parser.add_argument("--sensor", metavar="NAME", help="only this sensor (default: all)")
    parser.epilog = "Lower gives fewer false gestures, and higher fewer missed ones. It outlasts a restart."


def run_sensitivity(args: argparse.Namespace) -> None:
    try:
        value = None if args.value in (None, "reset") else float(args.value.replace(",", "."))
    except ValueError:
        raise RadardError(f"{args.value!r} is no sensitivity; give a number from 0 to 1, or reset") from None
    daemon = find_daemon(args.config, args.sensor)
    report = daemon.status(args.sensor) if args.value is None else daemon.set_sensitivity(value, args.sensor)
    for sensor in report.sensors:
        print(f"{sensor.name}: {describe_sensitivity(sensor.status)}")


POSITIONS = {"on": True, "off": False, "reset": None}


def add_switch_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("gesture", nargs="?", metavar="GESTURE", help="leave it out to list the gestures")
    parser.add_argument("position", nargs="?", choices=POSITIONS, help="`reset` goes back to the settings")
    add_config_option(parser, "the running daemon's")
    parser.add_argument("--sensor", metavar="NAME", help="only this sensor (default: all with the gesture)")
    parser.epilog = "A gesture that is off is still recognised, and is rejected. It outlasts a restart."


def run_switch(args: argparse.Namespace) -> None:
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
