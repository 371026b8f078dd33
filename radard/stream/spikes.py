"""Mends damage that still parses: a lost digit or a flipped bit, in a format without a checksum."""

import numpy as np

from radard.stream import Gap, Rows

HISTORY = 32
# Against the mean of the recent steps. Noise does not reach it, nor does a hand.
JUMP_RATIO = 6.0
MAX_SPIKE = 3
# A quiet converter holds still, and then flickers.
FLICKER_COUNTS = 2.0
# Rows looked at in one pass, so that a stream full of spikes still takes linear time.
BATCH = 256

_LIMIT_WEIGHTS = np.full(HISTORY, JUMP_RATIO / HISTORY)


class SpikeFilter:
    """A spike jumps far beyond the recent steps and comes straight back; a jump that stays is signal.

    A spike is bridged, not made a gap: no time was lost, real sensors have rare clicks of their own, and
    a gap would cost a gesture. Rows wait only at the start, and while a jump awaits the next few.
    """

    def __init__(self, channels: int) -> None:
        self._flicker = FLICKER_COUNTS
        self._history: Rows = np.empty((0, channels))
        self._held: Rows = np.empty((0, channels))

    def feed(self, item: Rows | Gap) -> list[Rows | Gap]:
        if isinstance(item, Gap):
            # A jump just before damage is part of it. A loss that nobody has counted stays so.
            dropped, self._held = len(self._held), self._held[:0]
            return [Gap(item.reason, item.lost_samples + dropped) if item.lost_samples else item]
        if not len(self._history):
            self._held = np.concatenate([self._held, item])
            if len(self._held) < HISTORY:
                return []
            self._history, item = _stand_in_history(self._held[:HISTORY]), item[:0]
            self._flicker = FLICKER_COUNTS * _count_size(self._held[:HISTORY])
        rows = np.concatenate([self._history, self._held, item])
        first = HISTORY + 1
        end = _bridge_spikes(rows, first, self._flicker)
        self._history, self._held = rows[end - first : end], rows[end:]
        return [rows[first:end]] if end > first else []


def _count_size(first_rows: Rows) -> float:
    """The converter's step, where it prints volts or sends fractions."""
    if (first_rows % 1 == 0).all():
        return 1.0
    steps = np.diff(np.sort(first_rows, axis=0), axis=0)
    return float(steps.min(where=steps > 0, initial=0.01))


def _stand_in_history(first_rows: Rows) -> Rows:
    """The very first row may be half a line, so the first rows are judged against their median."""
    middle = np.median(first_rows, axis=0)
    reach = np.quantile(np.abs(first_rows - middle), 0.75, axis=0)
    history: Rows = middle + np.outer(np.arange(HISTORY + 1) % 2, reach)
    return history


def _bridge_spikes(rows: Rows, row: int, flicker: float) -> int:
    """Bridge the spikes from `row` on, in place. Returns the first row that cannot be judged yet."""
    while row < len(rows):
        stretch = rows[row - HISTORY - 1 : row + BATCH]
        steps = np.abs(stretch[1:] - stretch[:-1]).max(axis=1)
        jumps = steps[HISTORY:] > np.correlate(steps[:-1], _LIMIT_WEIGHTS) + flicker
        smooth = int(jumps.argmax())
        if not jumps[smooth]:
            row += len(jumps)
            continue
        row += smooth
        jump, *after = np.abs(rows[row : row + MAX_SPIKE + 1] - rows[row - 1]).max(axis=1).tolist()
        if length := next((count for count, distance in enumerate(after, 1) if distance < jump / 2), 0):
            rows[row : row + length] = np.linspace(rows[row - 1], rows[row + length], length + 2)[1:-1]
        elif len(after) < MAX_SPIKE:
            break
        row += length or 1
    return row
