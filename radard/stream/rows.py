"""Lines of samples as programs print them, whether they come from a file or over a wire."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self, TypeVar

T = TypeVar("T")

I_WORDS = {"i", "in", "inphase", "re", "real", "left"}
Q_WORDS = {"q", "quadrature", "im", "imag", "imaginary", "right"}
VOLTS_BY_UNIT = {
    **dict.fromkeys(["v", "volt", "volts"], 1.0),
    **dict.fromkeys(["mv", "millivolt", "millivolts"], 1e-3),
    **dict.fromkeys(["uv", "\N{GREEK SMALL LETTER MU}v", "microvolt", "microvolts"], 1e-6),
}

_NUMBER_AHEAD = r"(?=[-+\u2212]?\.?\d)"
_TIME_OF_DAY = (
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+|,\d{3})?(?:Z|[-+]\d\d:?\d\d)?"
)
# What a terminal or a logger puts before a line: "10:15:10.014 -> ", "[12.345] " or "1700000000.032 ".
STAMP = re.compile(
    rf"^\[? *({_TIME_OF_DAY}|\d+\.\d+(?=\] +\S| *-?>|: )|\d{{10}}\.\d+)"
    r"(?:\]|:|(?= )|(?=-?>)) *(?:-?>|[:|,;\t]|- )? *",
    re.MULTILINE,
)
_NAME = r"""["']?\b({})["']? ?[:=] *""" + _NUMBER_AHEAD
_UNIT = r"(?<=\d) ?({})(?![\w:=])"
ANY_NAME = re.compile(_NAME.format(r"[A-Za-z]\w*"))
ANY_UNIT = re.compile(
    _UNIT.format("[mu\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]?[Vs]|v|[Vv]olts?|counts?|LSB")
)
ANY_LEAD = re.compile(r"""\s*([^\d,;|\t"]*?)""" + _NUMBER_AHEAD)
# What closes a tuple, a list, an object, or Python's way of printing bytes.
_CLOSING = r"""(?:\\r)?(?:\\n)?[')\]}]+,? *$"""


@dataclass(frozen=True)
class RowStyle:
    """What most rows have besides numbers and separators. Only that is removed, so other text stays text."""

    stamped: bool = False
    # As in "I:512,Q:498", "2.51 V, 2.09 V", and "(512, 498)" or "RX 512,498".
    names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    lead: str = ""

    @classmethod
    def learn(cls, lines: Sequence[str]) -> Self:
        stamped = _usual((bool(STAMP.match(line)) for line in lines), False)
        lines = [cls(stamped).plain(line) for line in lines]
        names = _usual((tuple(ANY_NAME.findall(line)) for line in lines), ())
        found = [ANY_UNIT.findall(line) for line in lines]
        units = tuple(sorted(set(chain(*found)))) if _usual(map(bool, found), False) else ()
        lines = [cls(False, names, units).plain(line) for line in lines]
        lead = _usual((match[1] if (match := ANY_LEAD.match(line)) else "" for line in lines), "")
        # In a table that spaces divide, a word before the numbers is a column.
        is_column = re.fullmatch(r"[\w ]+ ", lead) and not re.search(r"[,;|\t]", lines[len(lines) // 2])
        return cls(stamped, names, units, "" if is_column else lead.strip())

    def plain(self, text: str) -> str:
        """One line or many, without the stamps and the rest."""
        for pattern, replacement in self._patterns:
            text = pattern.sub(replacement, text)
        return text

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], str]]:
        volts = {unit: size for unit in self.units if (size := volts_per_unit(unit))}
        # Where volts and millivolts are mixed, the prefix becomes an exponent.
        exponents = [
            (re.compile(_UNIT.format(unit)), f"e{math.log10(size):.0f}")
            for unit, size in volts.items()
            if size < 1 and len(set(volts.values())) > 1
        ]
        patterns = {
            STAMP.pattern: self.stamped,
            _NAME.format("|".join(self.names)): self.names,
            _UNIT.format("|".join(self.units)): self.units,
            rf"^ *{re.escape(self.lead)} *|{_CLOSING}": self.lead,
        }
        return exponents + [
            (re.compile(pattern, re.MULTILINE), "") for pattern, used in patterns.items() if used
        ]


def _usual(values: Iterable[T], otherwise: T) -> T:
    counts = Counter(values)
    return next((value for value, count in counts.items() if 2 * count > counts.total()), otherwise)


def name_words(name: str) -> set[str]:
    """The words of a column's name: "timeStamp_ms" has time, stamp and ms."""
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def volts_per_unit(name: str) -> float | None:
    """Of a column whose name ends in its unit, as "Channel B (mV)" does."""
    words = re.findall(r"[^\W\d_]+", name.casefold())
    return VOLTS_BY_UNIT.get(words[-1]) if words else None


def named_pairs(names: Sequence[str]) -> tuple[int, ...]:
    """The positions of I and Q of each receiver in turn, or nothing where the names do not tell."""
    words = [name_words(name) for name in names]
    by_name = sorted(range(len(names)), key=lambda index: names[index].casefold())
    i_columns = [index for index in by_name if words[index] & I_WORDS and not words[index] & Q_WORDS]
    q_columns = [index for index in by_name if words[index] & Q_WORDS]
    if len(i_columns) != len(q_columns):
        return ()
    return tuple(index for pair in zip(i_columns, q_columns, strict=True) for index in pair)
