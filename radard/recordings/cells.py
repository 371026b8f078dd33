"""Rows and numbers as loggers and spreadsheets write them."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from radard.errors import RadardError

NOT_UTF8 = 'it is not UTF-8 text; save it again as UTF-8 ("CSV UTF-8" in Excel)'


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RadardError(NOT_UTF8) from None


def read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError:
        raise RadardError(NOT_UTF8) from None


SPACES = " "
NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE)
GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in (".,", ",.")
}
OTHER_MARK = {".": ",", ",": "."}
_PLAIN = str.maketrans("\N{MINUS SIGN}", "-", "'\N{RIGHT SINGLE QUOTATION MARK}")


def plain(cell: str) -> str:
    """Without padding, a typeset minus, or spaces and apostrophes between thousands."""
    return re.sub(r"(?<=\d) (?=\d{3})", "", unicodedata.normalize("NFKC", cell).translate(_PLAIN).strip())


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(plain(cell)))


def to_number(cell: str, decimal: str) -> float:
    """Raises ValueError."""
    cell, grouping = plain(cell), OTHER_MARK[decimal]
    if GROUPED[grouping].fullmatch(cell):
        cell = cell.replace(grouping, "")
    elif grouping in cell:
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that the numbers prove: 1,234 proves none, and 0,234 and 1.234.567 prove a comma."""
    votes = dict.fromkeys(OTHER_MARK, 0)
    for cell in filter(NUMBER.fullmatch, map(plain, cells)):
        for mark, other in OTHER_MARK.items():
            if cell.count(mark) > 1:
                votes[other] += 1
            elif mark in cell and not GROUPED[mark].fullmatch(cell):
                votes[mark] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def find_separator(lines: Sequence[str]) -> str:
    """A comma here may still turn out to be the decimal mark of a single column."""

    def most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in lines) > len(lines)

    for separator in "\t;|":
        if most(re.escape(separator)):
            return separator
    if most(r"^\s*[-+]?\d+(,\d+)?(\s+[-+]?\d+,\d+)+(\s+[^,]*)?$"):
        return SPACES
    return "," if most(",") else SPACES


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """One row for each line, without the empty cells at its end."""
    for number, line in enumerate(lines, 1):
        if '"' in line:
            try:
                row = next(csv.reader([line.strip("\n")], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                raise RadardError(f"line {number} is not a row of a table") from None
        else:
            row = line.split(None if separator == SPACES else separator)
        while row and not row[-1].strip():
            row.pop()
        yield row
