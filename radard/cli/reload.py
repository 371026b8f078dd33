import argparse

from radard.cli.live_options import add_config_option
from radard.control.client import find_daemon


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser, "the running daemon's")


def run(args: argparse.Namespace) -> None:
    print(f"reloaded {find_daemon(args.config).reload().settings_file}")
