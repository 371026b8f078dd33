import argparse

from radard.cli.live_options import add_daemon_options, chosen_sensor
from radard.control.client import find_daemon

add_arguments = add_daemon_options


def run(args: argparse.Namespace) -> None:
    name = chosen_sensor(args)
    for sensor in find_daemon(args.config, name).pause(name).sensors:
        print(f"{sensor.name}: paused")
