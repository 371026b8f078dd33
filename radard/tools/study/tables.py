"""A study as rows of text, for the terminal and for the report."""

from collections.abc import Mapping

from radard.tools.study.options import PAPER_FIGURES, SUMMARIES
from radard.tools.study.results import Accuracy, Study

Rows = list[list[str]]


def overview(study: Study) -> str:
    return (
        f"{study.clips} clips of {len(study.labels)} gestures, from {study.recordings} recording(s)."
        f" Each random trial learns from {1 - study.test_share:.0%} and tests on {study.test_share:.0%}."
    )


def method_notes(study: Study) -> list[str]:
    """How to read the columns of `method_rows`."""
    kinds = next(iter(study.methods.values())).held_out
    return [
        '"accuracy" comes from random trials, in which a method has learned from the same people and'
        " recordings that it is tested on. That makes it too high for everyday use.",
        *(f'"new {kind}" tests on a {kind} that the method has never seen.' for kind in kinds),
        '"the papers" is what their authors measured on their own data, with random trials: five hand'
        " gestures at 25 GHz, and for the CNN four shapes at 5.8 GHz. Your gestures may be easier or harder.",
    ]


def method_rows(study: Study) -> Rows:
    """The best method first."""
    kinds = list(next(iter(study.methods.values())).held_out)
    rows = [
        [
            "method",
            "what it is",
            "accuracy",
            "spread",
            "trials",
            *(f"new {kind}" for kind in kinds),
            "the papers",
        ]
    ]
    for name, result in sorted(study.methods.items(), key=lambda item: -item[1].accuracy):
        spread = f"{result.spread:.1%}" if result.trials > 1 else "-"
        held_out = (f"{result.held_out[kind].accuracy:.1%}" for kind in kinds)
        ours = (f"{result.accuracy:.1%}", spread, str(result.trials), *held_out)
        rows.append([name, SUMMARIES[name], *ours, PAPER_FIGURES.get(name, "-")])
    return rows


def tag_tables(study: Study) -> list[tuple[str, Rows]]:
    """A caption and a table for the accuracy at each value of each tag."""
    ranked = dict(sorted(study.methods.items(), key=lambda item: -item[1].accuracy))
    first = next(iter(ranked.values()))
    tables = []
    for tag in first.by_tag:
        caption = f"The random trials, split by {tag}. The methods have learned from every {tag} here."
        tables.append((caption, _tag_rows(f"by {tag}", tag, ranked)))
        if tag in first.held_out:
            unseen = {name: result.held_out[tag] for name, result in ranked.items()}
            caption = f"The same, when the methods have never seen the {tag} that they are tested on."
            tables.append((caption, _tag_rows(f"as a new {tag}", tag, unseen)))
    return tables


def _tag_rows(title: str, tag: str, scores: Mapping[str, Accuracy]) -> Rows:
    values = list(next(iter(scores.values())).by_tag[tag])
    rows = [[title, *values]]
    for name, score in scores.items():
        found = score.by_tag[tag]
        rows.append([name, *(f"{found[value]:.1%}" if value in found else "-" for value in values)])
    return rows
