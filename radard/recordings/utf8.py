"""Text files are UTF-8."""

from radard.errors import RadardError


def decode(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RadardError('it is not UTF-8 text; save it again as UTF-8 ("CSV UTF-8" in Excel)') from None
