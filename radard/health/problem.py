"""A fault of a signal, for programs and for people."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["no_data", "garbled", "nan", "zeros", "clipping", "dead_channel", "i_equals_q", "sample_rate"]


@dataclass(frozen=True)
class Problem:
    kind: Kind
    cause: str
    cure: str

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}"
