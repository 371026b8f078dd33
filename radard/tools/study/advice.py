"""Turns correlations and confusions into advice on which gestures to use."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from radard.tools.study.similarity import Matrix, alike_groups, easiest_set

# Two gestures are worth merging when this share of them is taken for each other.
MIXED_UP = 0.05
MOST_PAIRS = 5
MOST_MERGED = 4


class Advice(Struct):
    alike: list[list[str]]
    merge: list[list[str]]
    easiest: list[str]
    sentences: list[str]


def advise(labels: Sequence[str], correlations: Matrix, confusion: Matrix, method: str, keep: int) -> Advice:
    """`confusion` holds the counts of `method`, which check what the correlations suggest."""
    advice = Advice([], [], [], [])
    groups = alike_groups(correlations)
    if crowd := next((group for group in groups if _is_crowd(len(group), len(labels))), None):
        groups.remove(crowd)
        advice.sentences.append(
            f"{len(crowd)} of the {len(labels)} gestures look alike, so their spectrograms give no grouping."
            " A faint echo does that, and so do gestures that are made in many ways."
        )
    for group in groups:
        names, share = [labels[number] for number in group], _mixed_up(confusion, group)
        similarity = np.mean([correlations[pair] for pair in combinations(group, 2)])
        facts = f"{_listed(names)} look alike (correlation {similarity:.2f})"
        advice.alike.append(names)
        if share >= MIXED_UP:
            advice.merge.append(names)
            advice.sentences.append(
                f"{facts}, and {method} mixes up {share:.0%} of them: merge them, or keep one."
            )
        else:
            advice.sentences.append(f"{facts}, but {method} mixes up {share:.1%} of them: you can keep them.")
    mixed = np.zeros_like(correlations)
    for one, other in combinations(range(len(labels)), 2):
        mixed[one, other] = mixed[other, one] = _mixed_up(confusion, [one, other])
    merged = [set(group) for group in groups if _mixed_up(confusion, group) >= MIXED_UP]
    pairs = [p for p in combinations(range(len(labels)), 2) if not any(set(p) <= group for group in merged)]
    for pair in sorted(pairs, key=lambda pair: -mixed[pair])[:MOST_PAIRS]:
        if mixed[pair] >= MIXED_UP:
            advice.merge.append(names := [labels[number] for number in pair])
            advice.sentences.append(
                f"{method} mixes up {mixed[pair]:.0%} of {_listed(names)}: merge them, or keep one."
            )
    if not advice.merge:
        advice.sentences.append(
            f"Nothing needs merging: {method} mixes up under {MIXED_UP:.0%} of any two gestures."
        )
    # A pair that is mixed up is hard, whatever its spectrograms look like.
    chosen = easiest_set(correlations + mixed / MIXED_UP, min(keep, len(labels)))
    advice.easiest = [labels[number] for number in chosen]
    if keep < len(labels):
        advice.sentences.append(f"The {keep} easiest to tell apart are {_listed(advice.easiest)}.")
    return advice


def _is_crowd(size: int, gestures: int) -> bool:
    """A group of all the gestures, or of most of many, says more about the signal than about them."""
    return size == gestures > 2 or size > max(MOST_MERGED, gestures / 2)


def _mixed_up(confusion: Matrix, group: list[int]) -> float:
    within = confusion[np.ix_(group, group)]
    return float((within.sum() - within.trace()) / confusion[group].sum())


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
