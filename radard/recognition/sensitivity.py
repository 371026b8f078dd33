"""The range of a sensitivity: a type for what is decoded, and a check for what is passed."""

from typing import Annotated

import msgspec

from radard.errors import RadardError

Sensitivity = Annotated[float, msgspec.Meta(ge=0, le=1)]


def check_sensitivity(value: float) -> None:
    try:
        msgspec.convert(float(value), Sensitivity)
    except msgspec.ValidationError:
        raise RadardError(
            f"sensitivity goes from 0 to 1, and is not {value:g}; the usual value is 0.5"
        ) from None
