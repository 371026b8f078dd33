"""What every wire format offers."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from radard.stream import Gap

# Shape (samples, columns), in the converter's counts.
Rows = NDArray[np.float64]


class Parser(Protocol):
    def feed(self, received: bytes) -> list[Rows | Gap]:
        """Take the next bytes, cut anywhere."""
