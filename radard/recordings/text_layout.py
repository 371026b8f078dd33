"""Works out from a sample of its lines how a text table is written.

pandas' read_csv, left to guess, reads under half of the tests' layouts rightly, and takes 30 MB to import.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from radard.errors import RadardError
from radard.recordings import cells
from radard.recordings.table import MAX_COLUMNS
from radard.stream.rows import STAMP, RowStyle

CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d\d):(\d\d(?:[.,:]\d+)?)")


class NoTableError(RadardError):
    """Text with no rows of numbers, such as notes beside the recordings."""


class CellKind(Enum):
    NUMBER = auto()
    CLOCK = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Dialect:
    separator: str
    style: RowStyle

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        return cells.split_rows(map(self.plain, lines), self.separator)

    def plain(self, text: str) -> str:
        """One line or many. A stamp becomes the first cell."""
        if not self.style.stamped:
            return self.style.plain(text)
        stamps = map(STAMP.match, text.split("\n"))
        bodies = self.style.plain(text).split("\n")
        return "\n".join(
            stamp[1].replace(" ", "T").replace(",", ".") + self.separator + body
            if stamp and body.strip()
            else body
            for stamp, body in zip(stamps, bodies, strict=True)
        )


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    kinds: list[CellKind]
    decimals: list[str]
    has_unread_numbers: bool

    def fits(self, row: Sequence[str]) -> bool:
        return len(row) <= len(self.kinds) and all(
            kind is CellKind.TEXT or (index < len(row) and _kind(row[index]) is kind)
            for index, kind in enumerate(self.kinds)
        )


def find_layout(sample: Sequence[str], decimal: str | None) -> Layout:
    lines = [line for line in sample if re.search(r"\d", line)]
    if not lines:
        raise NoTableError("it holds no rows of numbers")
    style = RowStyle.learn(lines)
    plain = [style.plain(line) for line in lines]
    separator = cells.find_separator(plain)
    if separator == "," and _is_one_column_of_decimals(sample, plain, decimal):
        separator = cells.SPACES
    dialect = Dialect(separator, style)
    rows = list(dialect.rows(lines))
    # Other text does not count, however much of it there is.
    rows = [row for row in rows if any(map(cells.is_number, row))] or rows
    usual_width = Counter(map(len, rows)).most_common(1)[0][0]
    if usual_width > MAX_COLUMNS:
        raise RadardError(
            f"it has {usual_width} columns, over the limit of {MAX_COLUMNS}; save one sample a row"
        )
    columns = list(zip(*(row for row in rows if len(row) == usual_width), strict=True))
    kinds = [Counter(map(_kind, column[::-1])).most_common(1)[0][0] for column in columns]
    if CellKind.NUMBER not in kinds or len(columns[0]) < max(len(rows) / 2, 2):
        raise NoTableError("it holds no rows of plain numbers")
    numbers = [column if kind is CellKind.NUMBER else () for column, kind in zip(columns, kinds, strict=True)]
    proven = [decimal or cells.proven_decimal(column) for column in numbers]
    shared = next(filter(None, proven), None)
    decimals = [own or shared or _open_decimal(column) for own, column in zip(proven, numbers, strict=True)]
    has_unread_numbers = any(
        kind is CellKind.TEXT and len({cell for cell in column if re.search(r"\d", cell)}) > 10
        for column, kind in zip(columns, kinds, strict=True)
    )
    return Layout(dialect, kinds, decimals, has_unread_numbers)


def clock_seconds(cell: str) -> float:
    """Seconds since midnight. Raises ValueError."""
    if not (match := CLOCK.search(cell)):
        raise ValueError(cell)
    return (
        3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3].replace(",", ".").replace(":", "."))
    )


def _kind(cell: str) -> CellKind:
    if cells.is_number(cell):
        return CellKind.NUMBER
    return CellKind.CLOCK if CLOCK.search(cell) else CellKind.TEXT


def _is_one_column_of_decimals(sample: Sequence[str], lines: Sequence[str], decimal: str | None) -> bool:
    """A line such as 2,51 is one number in much of the world, and I and Q in the rest."""
    numeric = [line.strip() for line in lines if re.fullmatch(r"[-+\d,.\seE]+", line)]
    if not numeric or not all(re.fullmatch(r"[-+]?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in numeric):
        return False
    if decimal:
        return decimal == ","
    if any(re.fullmatch(r"\s*[^\W\d][^,]*,\s*[^\W\d][^,]*", line) for line in sample[:1]):
        return False
    wholes, _, fractions = zip(*(line.partition(",") for line in numeric), strict=True)
    padded = any(re.match(r"0\d", fraction) for fraction in fractions)
    few_wholes = len(set(wholes)) <= 10 and len(set(fractions)) > 5 * len(set(wholes))
    if "-0" in wholes or (padded and few_wholes):
        return True
    if padded or few_wholes:
        raise RadardError(
            f"{numeric[len(numeric) // 2]!r} may be one number or two;"
            " give --decimal , for one column, or --decimal . for I and Q"
        )
    return False


def _open_decimal(column: Sequence[str]) -> str:
    """Where every number is like 1,234, either reading gives the same signal at another scale."""
    numbers = [cells.plain(cell) for cell in column if cells.is_number(cell)]
    marked = [cell for cell in numbers if "." in cell or "," in cell]
    if marked and len(marked) < len(numbers):
        raise RadardError(
            f"the mark in {marked[0]!r} may stand for thousands or for decimals;"
            " name the decimal mark with --decimal . or --decimal ,"
        )
    return "," if marked and "," in marked[0] else "."
