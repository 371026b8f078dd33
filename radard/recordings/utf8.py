"""Text files are UTF-8."""

from collections.abc import Iterator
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
