"""What the teaching commands share: asking before a harmful change, and saying what was done."""

import argparse
import sys
from collections.abc import Callable

from radard.errors import RadardError
from radard.teaching.pupil import Pupil
from radard.teaching.teacher import NeedsConsentError, Outcome, Teacher


def add_yes_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing, and go ahead despite warnings")


def ask(question: str) -> str | None:
    """None when there is nobody to answer."""
    try:
        return input(question).strip().lower()
    except EOFError:
        print()
        return None


def carry_out(change: Callable[[Teacher], Outcome], pupil: Pupil, yes: bool) -> None:
    try:
        outcome = change(Teacher(pupil, consent=yes))
        _warn(outcome.warnings)
    except NeedsConsentError as error:
        _warn(error.warnings)
        if ask("Go ahead anyway? [y/N] ") not in ("y", "yes"):
            raise RadardError("nothing was changed; --yes goes ahead despite warnings") from None
        outcome = change(Teacher(pupil, consent=True))
    print("\n".join(outcome.lines))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}.", file=sys.stderr)
