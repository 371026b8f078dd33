"""Text: one sample on each line, as whole numbers."""

import re

import numpy as np

from radard.stream import Gap

from .parser import Rows

MAX_LINE_BYTES = 256
SHOWN_BYTES = 24

_NUMBER = rb"[-+]?\d{1,10}"
_SEPARATOR = rb"(?:[ \t]*+[,;][ \t]*+|[ \t]++)"
_ONLY_NUMBERS = bytes.maketrans(b",;", b"  ")
_NOT_TEXT = re.compile(rb"[^\t\n\x20-\x7e]")


class CsvParser:
    def __init__(self, columns: int) -> None:
        self._columns = columns
        line = rb"[ \t]*+%s[ \t,;]*+\n++" % _SEPARATOR.join([_NUMBER] * columns)
        self._good_lines = re.compile(rb"^(?:%s)++" % line, re.MULTILINE)
        self._unfinished = b""

    def feed(self, received: bytes) -> list[Rows | Gap]:
        text = self._unfinished + received.replace(b"\r", b"\n")
        end = text.rfind(b"\n") + 1
        items: list[Rows | Gap] = []
        position = 0
        for run in self._good_lines.finditer(text, 0, end):
            items += self._damage(text[position : run.start()])
            numbers = np.fromstring(run[0].translate(_ONLY_NUMBERS), np.int64, sep=" ")
            items.append(numbers.reshape(-1, self._columns).astype(np.float64))
            position = run.end()
        items += self._damage(text[position:end])
        self._unfinished = text[end:]
        if len(self._unfinished) > MAX_LINE_BYTES:
            items.append(Gap(self._describe(self._unfinished)))
            # The mark keeps the rest of this line from passing for a whole one.
            self._unfinished = b"..."
        return items

    def _damage(self, text: bytes) -> list[Gap]:
        lines = [line for line in text.split(b"\n") if line.strip() and not line.startswith(b"#")]
        return [Gap(self._describe(lines[0]), len(lines))] if lines else []

    def _describe(self, line: bytes) -> str:
        if _NOT_TEXT.search(line):
            return "the bytes are not text, as with a wrong baud rate or a binary format"
        return f"the line {line[:SHOWN_BYTES].decode()!r} is not {self._columns} whole numbers"
