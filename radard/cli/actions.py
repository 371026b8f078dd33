"""Teaching commands of the form `radard THING [ACTION WORD...]`, whose options may stand before or after."""

import argparse

from radard.cli.consent import add_yes_option
from radard.cli.live_options import add_live_options
from radard.errors import RadardError

# For each action, the words that it takes and what it does. The first lists, and is the default.
Actions = dict[str, tuple[str, str]]


def add_actions(parser: argparse.ArgumentParser, actions: Actions) -> None:
    parser.add_argument("action", nargs="?", choices=actions, metavar="ACTION", help="see below")
    parser.add_argument("words", nargs="*", metavar="WORD", help="what the action takes")
    parser.add_argument("--json", action="store_true", help="list as JSON lines")
    add_yes_option(parser)
    add_live_options(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    rows = [f"  {f'{name} {words}':18}  {purpose}" for name, (words, purpose) in actions.items()]
    parser.epilog = "\n".join(["actions:", *rows])


def chosen_action(args: argparse.Namespace, actions: Actions) -> tuple[str, list[str]]:
    listing = next(iter(actions))
    action = args.action or listing
    takes = actions[action][0]
    spare = len(args.words) - len(takes.split())
    if spare < 0 or (spare and not takes.endswith("...")):
        raise RadardError(f"{action} takes {takes or 'nothing more'}; put a name with spaces in quotes")
    if args.json and action != listing:
        raise RadardError(f"--json goes with {listing} only")
    return action, args.words
