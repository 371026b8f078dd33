"""Teaching's own error, and any error's words for someone who has no terminal."""

import re

from radard.errors import RadardError


class ChangedError(RadardError):
    """What the user was shown is no longer so, and nothing has been saved."""


def plain_words(error: Exception | str) -> str:
    return re.sub(r" \([^()]*`[^()]*\)$", "", str(error)).replace("`", "")
