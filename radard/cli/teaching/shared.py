"""What the teaching commands share: their action words, asking first, and saying what was done."""

import argparse
import sys
from collections.abc import Callable

from radard.cli.shared import add_live_options
from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.teaching import findings as found
from radard.learning.teaching.proposal import Proposal
from radard.learning.teaching.refresh import refresh
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.wording import describe_note, describe_risk
from radard.learning.teaching.words import ChangedError, spoken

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


# Others may change the gestures while a proposal is worked out, and then it is worked out again.
ATTEMPTS = 5
YES = ("y", "yes")


def add_yes_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing, and go ahead despite warnings")


def ask(question: str) -> str | None:
    """None when there is nobody to answer."""
    try:
        return input(question).strip().lower()
    except EOFError:
        print()
        return None


def bring_up_to_date(sensor: TaughtSensor) -> None:
    """As a daemon would, for a command that looks at the taught model."""
    try:
        if why := refresh(sensor):
            print(f"The taught model has been built again, since {why}.", file=sys.stderr)
    except (RadardError, OSError) as error:
        print(f"Warning: {error}.", file=sys.stderr)


def carry_out(change: Callable[[Teacher], Proposal], sensor: TaughtSensor, yes: bool) -> None:
    for attempt in range(1, ATTEMPTS + 1):
        proposal = change(Teacher(sensor))
        if asking := bool(proposal.risks) and not yes:
            _show(proposal)
            proposal = _consent(proposal, sensor)
        try:
            outcome = proposal.commit()
        except ChangedError:
            # An answer holds only for what was shown.
            if asking or attempt == ATTEMPTS:
                raise
        else:
            if not asking:
                _show(proposal)
            print("\n".join(outcome.lines))
            return


def _show(proposal: Proposal) -> None:
    for note in proposal.notes:
        print(f"{describe_note(note)}{_hint(note)}", flush=True)
    for risk in proposal.risks:
        print(f"Warning: {describe_risk(risk)}.{_hint(risk)}", file=sys.stderr)


def _hint(finding: found.Note | found.Risk) -> str:
    match finding:
        case found.Spared():
            return " If nobody meant a gesture then, `radard room ignore` silences them too."
        case found.RoomSetsOff():
            return " After saving it, `radard room last` may help."
        case found.TooAlike(label, gesture) if label == NO_GESTURE:
            return f" Teach {spoken(gesture)} as you make it first, and radard can check that."
        case found.StillFires() | found.LessonFails(cause=found.Cause.LIKE_IGNORED):
            return " `radard gestures examples` lists what has been taught."
    return ""


def _consent(proposal: Proposal, sensor: TaughtSensor) -> Proposal:
    if offer := proposal.rename_offer:
        print(f"To give {spoken(offer[0])} the name {spoken(offer[1])} instead, answer r.")
    answer = ask(f"Go ahead anyway? [y/N{'/r' if offer else ''}] ")
    if offer and answer in ("r", "rename"):
        renaming = Teacher(sensor, proposal.seen).rename_instead(*offer)
        _show(renaming)
        return _consent(renaming, sensor) if renaming.risks else renaming
    if answer not in YES:
        raise RadardError("nothing was changed; --yes goes ahead despite warnings")
    return proposal
