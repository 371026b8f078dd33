"""A study as rows of text, for the terminal and for the report."""

from radard.study.options import SUMMARIES
from radard.study.results import Study

Rows = list[list[str]]


def overview(study: Study) -> str:
    return (
        f"{study.clips} clips of {len(study.labels)} gestures, from {study.recordings} recording(s)."
        f" Each random trial learns from {1 - study.test_share:.0%} and tests on {study.test_share:.0%}."
    )


def method_rows(study: Study) -> Rows:
    """The best method first."""
    kinds = list(next(iter(study.methods.values())).held_out)
    rows = [["method", "what it is", "accuracy", "spread", "trials", *(f"new {kind}" for kind in kinds)]]
    for name, result in sorted(study.methods.items(), key=lambda item: -item[1].accuracy):
        spread = f"{result.spread:.1%}" if result.trials > 1 else "-"
        held_out = (f"{result.held_out[kind].accuracy:.1%}" for kind in kinds)
        rows.append([name, SUMMARIES[name], f"{result.accuracy:.1%}", spread, str(result.trials), *held_out])
    return rows


def tag_rows(study: Study) -> list[Rows]:
    """A table for each tag, with the accuracy of the random trials at each of its values."""
    tables = []
    for tag, values in next(iter(study.methods.values())).by_tag.items():
        rows = [[f"by {tag}", *values]]
        for name, result in sorted(study.methods.items(), key=lambda item: -item[1].accuracy):
            found = result.by_tag[tag]
            rows.append([name, *(f"{found[value]:.1%}" if value in found else "-" for value in values)])
        tables.append(rows)
    return tables
