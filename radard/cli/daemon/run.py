import argparse
import os
import signal
import sys

from radard.cli.shared import add_config_option


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("-v", "--verbose", action="store_true", help="log every gesture and rejection too")


def run_run(args: argparse.Namespace) -> int:
    # Loading takes a moment, and neither signal should count as a crash meanwhile.
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

    from radard.daemon.service import Daemon
    from radard.daemon.settings import SettingsError
    from radard.daemon.settings.plan import load_plan
    from radard.daemon.system import share_one_heap, start_logging

    share_one_heap()
    start_logging(args.verbose)
    try:
        daemon = Daemon(load_plan(args.config, starting=True))
    except SettingsError as error:
        print(f"radard: {error}", file=sys.stderr)
        # The unit does not restart on this status.
        return os.EX_CONFIG
    daemon.run()
    return 0
