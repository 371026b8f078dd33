"""What the user says about a recording that its file does not."""

import logging
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from radard.errors import RadardError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    rate_hz: float | None = None
    carrier_hz: float | None = None
    # Names, or numbers from 1: one channel; I and Q; or I and Q of two receivers.
    columns: tuple[str, ...] = ()
    # An Audacity label file, in place of the recording's own labels.
    labels: Path | None = None
    # Whether folders' names are labels; None decides from the recordings.
    folder_labels: bool | None = None
    # "." or ",", for a text file whose numbers can be read both ways.
    decimal: str | None = None
    # The audio is a microphone's, of a speaker's tone.
    tone_hz: float | Literal["auto"] | None = None

    def __post_init__(self) -> None:
        if self.tone_hz and self.carrier_hz:
            raise RadardError("--tone is for a microphone and --carrier for a radar; give only one of them")


def in_keys(message: str, rate_key: str) -> str:
    """A reader's message for a settings file or Python, which have keys in place of options."""
    keys = {"rate": rate_key, "carrier": "carrier_hz", "tone": "tone_hz"}
    message = message.replace("--tone auto", '--tone = "auto"')
    message = re.sub(r"--(rate|carrier|tone) (?=\d)", r"--\1 = ", message)
    return re.sub(r"--(rate|carrier|tone)\b", lambda option: keys[option[1]], message)


def settle_rate_hz(stated_hz: float | None, options: ReadOptions) -> float:
    if rate_hz := _settle("sample rate", stated_hz, options.rate_hz):
        return rate_hz
    raise RadardError("it does not say its sample rate; give it in hertz, such as --rate 4000")


def settle_carrier_hz(stated_hz: float | None, options: ReadOptions) -> float:
    if carrier_hz := _settle("carrier", stated_hz, options.carrier_hz):
        return carrier_hz
    raise RadardError(
        "it does not say the radar's frequency; give it in hertz, such as --carrier 24.125e9,"
        " or give --tone auto if it is a microphone's recording of a tone"
    )


def _settle(what: str, stated_hz: float | None, given_hz: float | None) -> float | None:
    if stated_hz and given_hz and not math.isclose(stated_hz, given_hz, rel_tol=0.01):
        log.warning(
            "a recording states a %s of %g Hz, so %g Hz is not used for it", what, stated_hz, given_hz
        )
    return stated_hz or given_hz
