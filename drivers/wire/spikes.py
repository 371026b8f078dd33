"""Removes damage that still parses: a lost digit or a flipped bit, in a format without a checksum."""

import numpy as np

from radard.stream import Gap

from .parser import Rows

HISTORY = 32
# Against the mean of the recent steps. Noise does not reach it, nor does a hand.
JUMP_RATIO = 8.0
LONGEST_SPIKE = 3
# A quiet converter flickers by one step of its resolution, which is up to 64 for left-justified counts.
FLICKER_STEPS = 2.0
COARSEST_STEP = 64.0
# Rows looked at in one pass, so that a stream full of spikes still takes linear time.
BATCH = 256


class SpikeFilter:
    """A spike jumps far beyond the recent steps and comes straight back; a jump that stays is signal.

    Rows are held back only at the start, and while a jump awaits the next few.
    """

    def __init__(self, channels: int) -> None:
        self._history: Rows = np.empty((0, channels))
        self._held: Rows = np.empty((0, channels))

    def feed(self, item: Rows | Gap) -> list[Rows | Gap]:
        if isinstance(item, Gap):
            # A jump just before damage is part of it.
            dropped, self._held = len(self._held), self._held[:0]
            return [Gap(item.reason, item.lost_samples + dropped)]
        self._held = np.concatenate([self._held, item])
        if not len(self._history):
            if len(self._held) < HISTORY:
                return []
            # The first row may be half a line, so the first rows are judged against their median.
            first = self._held[:HISTORY]
            middle = np.median(first, axis=0)
            reach = np.quantile(np.abs(first - middle), 0.75, axis=0)
            self._history = middle + np.outer(np.arange(HISTORY + 1) % 2, reach / 2)
        items: list[Rows | Gap] = []
        while len(self._held):
            if smooth := self._smooth_rows():
                items.append(self._release(smooth))
            elif (length := self._spike_length()) is None:
                break
            elif length:
                self._held = self._held[length:]
                items.append(Gap("samples are damaged", length))
            else:
                items.append(self._release(1))
        return items

    def _smooth_rows(self) -> int:
        """How many of the held rows come before the first jump."""
        steps = _steps(np.concatenate([self._history, self._held[:BATCH]]))
        recent_sums = np.convolve(steps[:-1], np.ones(HISTORY), "valid")
        jumps = steps[HISTORY:] > recent_sums * (JUMP_RATIO / HISTORY)
        return int(jumps.argmax()) if jumps.any() else len(jumps)

    def _spike_length(self) -> int | None:
        """Of the jump at the first held row: 0 if it is signal, None if that is not known yet."""
        jump, *after = np.abs(self._held[: LONGEST_SPIKE + 1] - self._history[-1]).max(axis=1).tolist()
        steps = _steps(self._history)
        if jump <= FLICKER_STEPS * steps[steps > 0].min(initial=COARSEST_STEP):
            return 0
        for length, distance in enumerate(after, 1):
            if distance < jump / 2:
                return length
        return 0 if len(after) == LONGEST_SPIKE else None

    def _release(self, count: int) -> Rows:
        rows, self._held = self._held[:count], self._held[count:]
        self._history = np.concatenate([self._history, rows])[-HISTORY - 1 :]
        return rows


def _steps(rows: Rows) -> Rows:
    steps: Rows = np.abs(rows[1:] - rows[:-1]).max(axis=1)
    return steps
