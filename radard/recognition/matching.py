"""Matches every template against the stream by subsequence dynamic time warping, which needs no rests.

A path earns, at each step, its similarity less its template's cost for that step. So of two good matches
that overlap, the longer one scores more, and a short gesture does not win inside a long one.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from radard.events import NO_GESTURE
from radard.recognition.front_end.log_snr import resampling
from radard.recognition.templates import LONGEST_STEPS, Template
from radard.stream import Floats

# Stored scores were fitted with these, so a change needs a new model format.
# This is for staying on a template's step, or skipping one.
WARP_COST = 0.15
# A match is looked at from this many steps after its end, and for the last time at this many.
FIRST_LOOK, LAST_LOOK = 2, 8
# It is held while a path of another gesture has this share of its score, and has not lost this much.
CONTEST_SHARE, FAILING_LOSS, LONGEST_HOLD_STEPS = 0.5, 0.5, 40
# A hand hardly ever takes less than this share of its template's time.
BRISK_SHARE = 0.7
# Two cells before each template stop a path from running on from the template before. The second starts one.
LEAD = 2


@dataclass(eq=False)
class Match:
    template: Template
    score: float
    # The stream's step after its last, and the template's step for each of its own.
    stop: int
    path: list[int]
    # The best score of another gesture that ended about then, and of one that is still under way.
    rival: float = 0.0
    contender: float = 0.0
    # Whether it has to wait for that one.
    contested: bool = False
    # Set once nobody wants another look at it.
    spent: bool = False

    @property
    def start(self) -> int:
        return self.stop - len(self.path)


def advance(before: Floats, gains: Floats, after: Floats) -> None:
    """One step of the stream. A path may skip a cell, or stay on one once, so its slope is a half to two.

    A row holds two scores for each cell: of the best path, and of the best that has only just arrived there.
    """
    warped = before - WARP_COST
    arrived = np.maximum(warped[0, :-2], before[0, 1:-1], out=after[1, 2:])
    np.maximum(arrived, warped[1, 2:], out=after[0, 2:])
    after += gains


def trace(rows: Iterable[Floats], cell: int, first: int) -> list[int]:
    """The path into `cell`, counted from the template's `first`, through the rows before, newest first."""
    path, stayed = [cell - first], False
    for row in rows:
        skipping, advancing = row.item(0, cell - 2) - WARP_COST, row.item(0, cell - 1)
        stayed = not stayed and row.item(1, cell) - WARP_COST > max(skipping, advancing)
        cell -= 0 if stayed else 1 + (skipping > advancing)
        if cell < first:
            break
        path.append(cell - first)
    return path[::-1]


def warp_whole(gains: Floats) -> Floats:
    """The rows of paths from the first cell at the first step, for gains of (steps, cells, sequences)."""
    gains = np.pad(gains, ((0, 0), (LEAD, 0), (0, 0)))
    rows = np.full((len(gains), 2, *gains.shape[1:]), -np.inf, np.float32)
    rows[0, :, LEAD] = gains[0, LEAD]
    for step in range(1, len(gains)):
        advance(rows[step - 1], gains[step], rows[step])
    return rows


def stretch(values: Floats, length: int) -> Floats:
    """Evenly, along the first axis."""
    places = (np.arange(len(values)) + 0.5) / len(values)
    return resampling(places, (np.arange(length) + 0.5) / length).T @ values


class Matcher:
    """Works on one unbroken run of steps, numbered from its start."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self._templates = sorted(templates, key=lambda each: each.label)
        self._lasts = np.cumsum([LEAD + len(each.embeddings) for each in self._templates]) - 1
        self._firsts = self._lasts + 1 - [len(each.embeddings) for each in self._templates]
        cells = self._lasts[-1] + 1
        self._embeddings = np.zeros((templates[0].embeddings.shape[1], cells), np.float32)
        self._costs, self._blank = np.full(cells, np.inf, np.float32), np.full(cells, -np.inf, np.float32)
        self._blank[self._firsts - 1] = 0
        self._start = np.stack((self._blank, self._blank))
        for first, each in zip(self._firsts, self._templates, strict=True):
            self._embeddings[:, first : first + len(each.embeddings)] = each.weight * each.embeddings.T
            self._costs[first : first + len(each.costs)] = each.weight * each.costs
        self.labels, self._groups, self._label_of = np.unique(
            [each.label for each in self._templates], return_index=True, return_inverse=True
        )
        self._rows = deque([self._start], LONGEST_STEPS + LONGEST_HOLD_STEPS)
        self._ends: deque[list[float]] = deque([[0.0] * len(self.labels)], LAST_LOOK)
        self._count = 0
        # The best match that has ended lately: its score, template and stop; and it, once it has been traced.
        self._leader: tuple[float, int, int] | None = None
        self._match: Match | None = None
        # The most that a path of another gesture has scored since then.
        self._top_contender = 0.0
        # For each label, the score with which it would take the lead.
        self._to_beat: list[float] = []
        # For each cell, the steps that a brisk hand needs to finish its template.
        cell = np.arange(cells)
        self._to_go = (self._lasts[self._lasts.searchsorted(cell)] - cell) * BRISK_SHARE + FIRST_LOOK
        lengths = self._lasts + 1 - self._firsts
        usual = min(lengths[self._label_of == label].mean() for label in range(len(self.labels)))
        self._briefest = min(usual * BRISK_SHARE, LAST_LOOK) + FIRST_LOOK

    @property
    def leading(self) -> bool:
        """Whether a match is still to be looked at."""
        return self._leader is not None

    @property
    def nearest(self) -> str:
        """The gesture that has matched best in the last moments, however badly."""
        scores = np.where(self.labels == NO_GESTURE, -np.inf, np.max(self._ends, axis=0))
        return str(self.labels[scores.argmax()])

    @property
    def steps_to_go(self) -> float:
        """Until a match may be due its first look, or its next."""
        row = self._rows[-1][0]
        steps = float(self._to_go[row >= max(row.max() / 2, FAILING_LOSS)].min(initial=self._briefest))
        if self._leader and not (self._match and self._match.spent):
            return min(steps, max(1, self._leader[2] + FIRST_LOOK - self._count))
        return steps

    def feed(self, embeddings: Floats) -> Iterator[Match | None]:
        """For each step, the match that is due a look."""
        rows, before = self._warp(embeddings, self._rows[-1]), self._ends[-1]
        ends = np.maximum.reduceat(rows[:, 0, self._lasts], self._groups, axis=1).tolist()
        lives = np.maximum.reduceat(rows[:, 0], self._firsts[self._groups], axis=1).tolist()
        for row, ended, live in zip(rows, ends, lives, strict=True):
            self._count += 1
            self._rows.append(row)
            self._ends.append(ended)
            best = max(ended)
            label = ended.index(best)
            if best > max(0.0, before[label], self._to_beat[label] if self._leader else 0.0):
                self._leader, self._match = (best, int(row[0, self._lasts].argmax()), self._count), None
                # A longer match takes over only if its further steps have added to it.
                self._to_beat = [best if n == label else max(best, each) for n, each in enumerate(live)]
                self._top_contender = 0.0
            before = ended
            if self._leader:
                label = int(self._label_of[self._leader[1]])
                self._top_contender = max(self._top_contender, 0.0, *live[:label], *live[label + 1 :])
            yield self._look(live) if self._leader and self._count - self._leader[2] >= FIRST_LOOK else None

    def best(self, embeddings: Floats) -> list[Match]:
        """Each label's best match in these steps, which are not part of the stream; the best first."""
        rows = self._warp(embeddings, self._start)
        ends, found = rows[:, 0, self._lasts], []
        scores = np.maximum.reduceat(ends.max(axis=0), self._groups)
        for label, score in enumerate(scores.tolist()):
            own = np.where(self._label_of == label, ends, -np.inf)
            step, number = divmod(int(own.argmax()), own.shape[1])
            path = trace(rows[:step][::-1], int(self._lasts[number]), int(self._firsts[number]))
            rival = float(np.delete(scores, label).max(initial=0))
            found.append(Match(self._templates[number], score, step + 1, path, rival))
        return sorted(found, key=lambda match: -match.score)

    def _warp(self, embeddings: Floats, before: Floats) -> Floats:
        gains = embeddings @ self._embeddings
        gains -= self._costs
        rows = np.full((len(gains), *before.shape), -np.inf, np.float32)
        for gain, row in zip(gains, rows, strict=True):
            advance(before, gain, row)
            before = np.maximum(row, self._blank, out=row)
        return rows

    def _look(self, live: list[float]) -> Match | None:
        assert self._leader
        score, number, stop = self._leader
        label, waited = int(self._label_of[number]), self._count - stop
        if not (match := self._match):
            rows = islice(reversed(self._rows), waited + 1, waited + LONGEST_STEPS)
            path = trace(rows, int(self._lasts[number]), int(self._firsts[number]))
            match = self._match = Match(self._templates[number], score, stop, path)
            match.rival = max(
                0.0, *(s for ended in self._ends for s in (*ended[:label], *ended[label + 1 :], 0.0))
            )
        contender = max(0.0, 0.0, *live[:label], *live[label + 1 :])
        failing = max(self._top_contender - FAILING_LOSS, CONTEST_SHARE * score)
        match.contested = contender > failing and waited < LONGEST_HOLD_STEPS
        # A path that has failed says no more against it than one that never came near.
        match.contender = min(contender, CONTEST_SHARE * score)
        if waited >= LAST_LOOK and not match.contested:
            self._leader = None
        return match
