"""Pictures of recordings."""

from pathlib import Path

from radard.errors import RadardError
from radard.files import refuse_existing

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def picture_format(path: Path, overwrite: bool) -> str:
    """Raises unless a picture may be written here."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise RadardError(f"{path} must end in {', '.join(PICTURE_SUFFIXES)}")
    refuse_existing(path, overwrite)
    return path.suffix[1:].lower()
