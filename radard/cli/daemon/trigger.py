"""radard trigger"""

import argparse
import queue
from pathlib import Path

from radard.cli.shared import add_config_option, aligned
from radard.daemon.control.client import NotRunningError, find_daemon
from radard.daemon.outputs.actions.runner import ActionRunner
from radard.daemon.outputs.actions.settings import find_action, named
from radard.daemon.settings import Settings, load_settings
from radard.errors import RadardError


def add_trigger_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", metavar="ACTION", help="its name or number (default: list them)")
    parser.add_argument("--here", action="store_true", help="run it as you, even if the daemon is running")
    add_config_option(parser, "the running daemon's")


def run_trigger(args: argparse.Namespace) -> None:
    try:
        daemon = find_daemon(args.config)
    except NotRunningError:
        daemon = None
    settings = load_settings(Path(daemon.status().settings_file) if daemon else args.config)
    if not settings.actions:
        raise RadardError(f"{settings.path} has no [[action]]; add one, as docs/actions.md shows")
    if args.action is None:
        print(aligned([[name, action.summary] for name, action in named(settings.actions)], text_columns=2))
        return
    name = find_action(settings.actions, args.action)
    if daemon and not args.here:
        try:
            daemon.try_action(name)
        except RadardError as error:
            raise RadardError(f"action {name} failed in the daemon: {error}") from None
        print(f"Action {name} worked in the daemon, with the settings that it last loaded.")
    else:
        _try_here(settings, name)
        print(f"Action {name} worked here. A service may have fewer rights, so try it there too.")


def _try_here(settings: Settings, name: str) -> None:
    outcome: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    runner = ActionRunner(settings.path.parent, settings.state_folder)
    try:
        runner.configure(settings.actions, settings.keyboard)
        runner.try_action(name, outcome.put, settings.sensors[0].name)
        if problem := outcome.get():
            raise RadardError(f"action {name} failed: {problem}")
    finally:
        runner.close()
