"""What the teaching commands share: asking before a harmful change, and saying what was done."""

import argparse
import sys
from collections.abc import Callable

from radard.errors import RadardError
from radard.teaching.errors import ChangedError
from radard.teaching.names import spoken
from radard.teaching.proposal import Proposal
from radard.teaching.refresh import refresh
from radard.teaching.sensor import TaughtSensor
from radard.teaching.teacher import Teacher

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
        if asking := bool(proposal.warnings) and not yes:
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
    for line in proposal.report:
        print(line, flush=True)
    for warning in proposal.warnings:
        print(f"Warning: {warning}.", file=sys.stderr)


def _consent(proposal: Proposal, sensor: TaughtSensor) -> Proposal:
    if offer := proposal.rename_offer:
        print(f"To give {spoken(offer[0])} the name {spoken(offer[1])} instead, answer r.")
    answer = ask(f"Go ahead anyway? [y/N{'/r' if offer else ''}] ")
    if offer and answer in ("r", "rename"):
        renaming = Teacher(sensor, proposal.seen).rename(*offer)
        _show(renaming)
        return _consent(renaming, sensor) if renaming.warnings else renaming
    if answer not in YES:
        raise RadardError("nothing was changed; --yes goes ahead despite warnings")
    return proposal
