"""Text: one sample on each line."""

import re
from collections import deque

import numpy as np

from radard.stream import Gap, Rows
from radard.stream.rows import RowStyle, named_pairs

MAX_LINE_BYTES = 256
SHOWN_BYTES = 24
# This many unreadable lines in a row may show how the board prints its samples.
LINES_TO_LEARN = 12
# After this many samples that is settled, and a burst of other text cannot change it.
ROWS_TO_SETTLE = 100

_NUMBER = r"[-+]?\d{1,10}+(?:\.\d{1,20}+(?:[eE][-+]?[01]?\d)?+|[eE]-\d\d?+)?+"
_SEPARATOR = r"(?:[ \t]*+[,;|][ \t]*+|[ \t]++)"
_ONLY_NUMBERS = bytes.maketrans(b",;|", b"   ")
_NOT_TEXT = re.compile(r"[^\t\n\x20-\x7e]")


class CsvParser:
    def __init__(self, columns: int, by_name: bool = False) -> None:
        """With `by_name`, values that the board names I and Q are taken in that order, and no others."""
        self._columns, self._by_name = columns, by_name
        self._unfinished = b""
        self._unread: deque[str] = deque(maxlen=LINES_TO_LEARN)
        self._rows_read = 0
        self._adopt(RowStyle())

    def feed(self, received: bytes) -> list[Rows | Gap]:
        lines, end, self._unfinished = (self._unfinished + received.replace(b"\r", b"\n")).rpartition(b"\n")
        text = (lines + end).decode(errors="replace")
        items = self._parse(text)
        if self._rows_read < ROWS_TO_SETTLE and self._learn(text, items):
            items = self._parse(text)
        if len(self._unfinished) > MAX_LINE_BYTES:
            items.append(Gap(self._describe(self._unfinished.decode(errors="replace"))))
            # The mark keeps the rest of this line from passing for a whole one.
            self._unfinished = b"..."
        return items

    def _adopt(self, style: RowStyle) -> None:
        self._style = style
        pairs = named_pairs(style.names) if self._by_name else ()
        self._picked = list(pairs) if len(pairs) == self._columns else None
        self._width = len(style.names) if self._picked else self._columns
        line = rf"[ \t]*+{_SEPARATOR.join([_NUMBER] * self._width)}[ \t,;|]*+\n++"
        self._good_lines = re.compile(rf"^(?:{line})++", re.MULTILINE | re.ASCII)

    def _learn(self, text: str, items: list[Rows | Gap]) -> bool:
        """Whether the latest lines showed another style."""
        self._unread += (line[:MAX_LINE_BYTES] for line in _sample_lines(text))
        if not any(isinstance(item, Gap) for item in items) or len(self._unread) < LINES_TO_LEARN:
            return False
        before, style = self._style, RowStyle.learn(self._unread)
        self._adopt(style)
        if 2 * sum(bool(self._good_lines.match(style.plain(line) + "\n")) for line in self._unread) <= len(
            self._unread
        ):
            self._adopt(before)
        return self._style != before

    def _parse(self, text: str) -> list[Rows | Gap]:
        text = self._style.plain(text)
        items: list[Rows | Gap] = []
        position = 0
        for run in self._good_lines.finditer(text):
            items += self._damage(text[position : run.start()])
            # Whole numbers are the usual case, and are converted several times as fast.
            kind = np.float64 if "." in run[0] or "e" in run[0].lower() else np.int64
            numbers = np.fromstring(run[0].encode().translate(_ONLY_NUMBERS), kind, sep=" ")
            rows = numbers.reshape(-1, self._width).astype(np.float64)
            items.append(rows[:, self._picked] if self._picked else rows)
            self._rows_read += len(rows)
            position = run.end()
        return items + self._damage(text[position:])

    def _damage(self, text: str) -> list[Gap]:
        lines = _sample_lines(text)
        return [Gap(self._describe(lines[0]), len(lines))] if lines else []

    def _describe(self, line: str) -> str:
        if _NOT_TEXT.search(line):
            return "the bytes are not text, as with a wrong baud rate or a binary format"
        return f"the line {line[:SHOWN_BYTES]!r} is not {self._width} number{'s' * (self._width > 1)}"


def _sample_lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
