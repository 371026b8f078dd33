"""Matches every template against the stream by subsequence dynamic time warping, which needs no rests.

A path earns, at each step, its similarity less its template's cost for that step. So of two good matches
that overlap, the longer one scores more, and a short gesture does not win inside a long one.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from radard.events import NO_GESTURE
from radard.recognition.templates import LONGEST_STEPS, Template
from radard.stream import Floats

# Stored scores were fitted with these, so a change needs a new model format.
# This is for staying on a template's step, or skipping one.
WARP_COST = 0.15
_WARP_COST = np.array(WARP_COST, np.float32)
# The steps after a match's end at which it is looked at. The score is fitted from the first full look on.
FIRST_LOOK = 1
FULL_LOOK = 2
LAST_LOOK = 8
# It is held while a path of another gesture has this share of its score, and has not lost this much.
CONTEST_SHARE = 0.5
FAILING_LOSS = 0.5
LONGEST_HOLD_STEPS = 40
# For waking: the score from which a path is worth it, the shares of the best path's score from which an
# ended match or another path may still win, and the most that a failing path usually loses in a step.
PROMISING_SCORE = 1.0
NEAR_LEADER_SHARE = 0.7
NEAR_PATH_SHARE = 0.9
FAST_LOSS = 0.17
# Such another path cuts the wait for the best to no less than this.
PATIENT_STEPS = 2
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
    # Cleared once another look is unlikely to make a gesture of it.
    hopeful: bool = True

    @property
    def start(self) -> int:
        return self.stop - len(self.path)


@dataclass
class _Leader:
    """The best match that has ended lately."""

    score: float
    number: int
    label: int
    stop: int
    # For each label, the score with which it would take the lead.
    to_beat: list[float]
    # The score of the best path of another gesture: now, and at most since this ended.
    contender: float = 0.0
    top_contender: float = 0.0
    # Traced at its first look.
    match: Match | None = None

    @property
    def contest(self) -> float:
        """What the contender has yet to lose before this may be announced."""
        return self.contender - max(self.top_contender - FAILING_LOSS, CONTEST_SHARE * self.score)


def _best_other(scores: list[float], label: int) -> float:
    return max([0.0, *scores[:label], *scores[label + 1 :]])


def warp(gains: Floats, before: Floats, starts: Floats | float = -np.inf) -> Floats:
    """A row for each step of gains. A path may skip a cell, or stay on one once: its slope is a half to two.

    A row holds two scores for each cell: of the best path, and of the best that has only just arrived there.
    `starts` are the scores with which new paths begin.
    """
    rows = np.empty((len(gains) + 1, *before.shape), np.float32)
    rows[0], rows[1:] = before, gains[:, None]
    # Making a view costs as much as the arithmetic, so few are made at each step.
    warped, reached = np.full((2, *before.shape), -np.inf, np.float32)
    skipping, staying, best, arrived = warped[0, :-2], warped[1, 2:], reached[0, 2:], reached[1, 2:]
    for row, advancing in zip(rows[1:], rows[:, 0, 1:-1], strict=False):
        np.subtract(before, _WARP_COST, warped)
        np.maximum(np.maximum(skipping, advancing, out=arrived), staying, out=best)
        before = np.maximum(np.add(row, reached, row), starts, out=row)
    return rows[1:]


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
    first = np.full((2, LEAD + gains.shape[1], gains.shape[2]), -np.inf, np.float32)
    first[:, LEAD] = gains[0, 0]
    led = np.concatenate((np.zeros((len(gains) - 1, LEAD, gains.shape[2]), np.float32), gains[1:]), axis=1)
    return np.concatenate((first[None], warp(led, first)))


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
        labels = [each.label for each in self._templates]
        self.labels = sorted(set(labels))
        self._label_of = np.searchsorted(self.labels, labels)
        self._groups = self._label_of.searchsorted(range(len(self.labels)))
        self._label_firsts = self._firsts[self._groups]
        self._rows = deque([self._start], LONGEST_STEPS + LONGEST_HOLD_STEPS)
        self._ends: deque[list[float]] = deque([[0.0] * len(self.labels)], LAST_LOOK)
        # For each label, the score of its best path.
        self._lives = self._ends[0]
        self._count = 0
        self._leader: _Leader | None = None
        # For each cell, the steps left in its template.
        self._to_go = self._lasts[self._lasts.searchsorted(np.arange(cells))] - np.arange(cells)

    @property
    def leading(self) -> bool:
        """Whether a match is still to be looked at."""
        return self._leader is not None

    @property
    def nearest(self) -> str:
        """The gesture that has matched best in the last moments, however badly."""
        scores = dict(zip(self.labels, map(max, zip(*self._ends, strict=True)), strict=True))
        return max(scores, key=lambda label: -math.inf if label == NO_GESTURE else scores[label])

    @property
    def steps_to_go(self) -> float:
        """Until a gesture that is under way is expected to be announced. It decides only when to wake."""
        row, leader = self._rows[-1][0], self._leader
        if (top := max(self._lives)) < PROMISING_SCORE:
            return math.inf
        if leader and leader.score > NEAR_LEADER_SHARE * top:
            if leader.contest > 0:
                return math.ceil(leader.contest / FAST_LOSS)
            if leader.match and (leader.match.hopeful or leader.score >= top):
                return 1 if leader.match.hopeful else math.inf
        soonest = min(self._to_go[row >= NEAR_PATH_SHARE * top].tolist())
        return max(soonest, min(self._to_go.item(row.argmax()), PATIENT_STEPS)) + FIRST_LOOK

    def feed(self, embeddings: Floats) -> Iterator[Match | None]:
        """For each step, the match that is due a look."""
        rows, before = self._warp(embeddings, self._rows[-1]), self._ends[-1]
        ends = np.maximum.reduceat(rows[:, 0].take(self._lasts, axis=1), self._groups, axis=1).tolist()
        lives = np.maximum.reduceat(rows[:, 0], self._label_firsts, axis=1).tolist()
        for row, ended, live in zip(rows, ends, lives, strict=True):
            self._count += 1
            self._rows.append(row)
            self._ends.append(ended)
            if (best := max(ended)) > 0:
                label = ended.index(best)
                if best > before[label] and (not self._leader or best > self._leader.to_beat[label]):
                    # A longer match takes over only if its further steps have added to it.
                    to_beat = [best if n == label else max(best, each) for n, each in enumerate(live)]
                    number = int(row[0].take(self._lasts).argmax())
                    self._leader = _Leader(best, number, label, self._count, to_beat)
            before, self._lives = ended, live
            yield self._look(self._leader, live) if self._leader else None

    def best(self, embeddings: Floats) -> list[Match]:
        """Each label's best match in these steps, which are not part of the stream; the best first."""
        rows = self._warp(embeddings, self._start)
        ends, found = rows[:, 0, self._lasts], []
        scores = np.maximum.reduceat(ends.max(axis=0), self._groups).tolist()
        for label, score in enumerate(scores):
            own = np.where(self._label_of == label, ends, -np.inf)
            step, number = divmod(int(own.argmax()), own.shape[1])
            path = trace(rows[:step][::-1], int(self._lasts[number]), int(self._firsts[number]))
            found.append(Match(self._templates[number], score, step + 1, path, _best_other(scores, label)))
        return sorted(found, key=lambda match: -match.score)

    def _warp(self, embeddings: Floats, before: Floats) -> Floats:
        gains = embeddings.dot(self._embeddings)
        gains -= self._costs
        return warp(gains, before, self._start)

    def _look(self, leader: _Leader, live: list[float]) -> Match | None:
        leader.contender = _best_other(live, leader.label)
        leader.top_contender = max(leader.top_contender, leader.contender)
        if (waited := self._count - leader.stop) < FIRST_LOOK:
            return None
        if not (match := leader.match):
            rows = islice(reversed(self._rows), waited + 1, waited + LONGEST_STEPS)
            path = trace(rows, int(self._lasts[leader.number]), int(self._firsts[leader.number]))
            match = leader.match = Match(self._templates[leader.number], leader.score, leader.stop, path)
        if waited <= FULL_LOOK:
            match.rival = max(_best_other(ended, leader.label) for ended in self._ends)
        match.contested = leader.contest > 0 and waited < LONGEST_HOLD_STEPS
        # A path that has failed says no more against it than one that never came near.
        match.contender = min(leader.contender, CONTEST_SHARE * leader.score)
        if waited >= LAST_LOOK and not match.contested:
            self._leader = None
        return match
