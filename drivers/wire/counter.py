"""Finds lost samples from a board's sample counter."""

import numpy as np

from radard.stream import Gap, Rows
from radard.stream.gaps import MAX_COUNTED_LOSS

from .parser import MAX_UNPARSED_BYTES, Parser


def missing_samples(count: int) -> Gap:
    return Gap("the board's counter skips samples", count if 0 < count <= MAX_COUNTED_LOSS else 0)


class CounterCheck:
    """Replaces a parser's guesses at what was lost with what the counter column says."""

    def __init__(self, parser: Parser, column: int) -> None:
        self._parser = parser
        self._column = column
        self._last: float | None = None
        self._bytes_since_rows = MAX_UNPARSED_BYTES

    def feed(self, received: bytes) -> list[Rows | Gap]:
        parsed = self._parser.feed(received)
        runs = [item for item in parsed if not isinstance(item, Gap)]
        self._bytes_since_rows = 0 if runs else self._bytes_since_rows + len(received)
        if not runs:
            overdue = self._bytes_since_rows > MAX_UNPARSED_BYTES
            return [Gap(item.reason) for item in parsed if isinstance(item, Gap) and overdue]
        rows = np.concatenate(runs)
        counts = np.nan_to_num(rows[:, self._column], posinf=0, neginf=0)
        steps = np.diff(counts, prepend=counts[0] - 1 if self._last is None else self._last)
        self._last = counts[-1]
        items: list[Rows | Gap] = []
        start = 0
        for index in np.flatnonzero(steps != 1).tolist():
            # A counter may go back to 0 anywhere, and a signed one wraps by a power of two.
            if steps[index] < 0 and (counts[index] == 0 or steps[index] % 256 == 1):
                continue
            if index > start:
                items.append(rows[start:index])
            items.append(missing_samples(int(steps[index]) - 1))
            start = index
        return [*items, rows[start:]]
