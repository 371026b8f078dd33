"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal

from radard.health import Problem

Verdict = Literal["ok", "note", "fault"]


@dataclass(frozen=True)
class Check:
    check: str
    verdict: Verdict
    finding: str
    cure: str | None = None


def fault(problem: Problem) -> Check:
    return Check(problem.kind, "fault", problem.cause, problem.cure)
