"""Complex samples as the separate signals on a sensor's wires: I, Q, then the second receiver's."""

import numpy as np
from numpy.typing import ArrayLike

from radard.stream import Floats, Samples


def channel_names(receivers: int, quadrature: bool) -> list[str]:
    numbers = [""] if receivers == 1 else ["1", "2"]
    return [f"{part}{number}" for number in numbers for part in ("IQ" if quadrature else "I")]


def join_channels(columns: ArrayLike, quadrature: bool) -> Samples:
    """From one column for each channel."""
    values = np.ascontiguousarray(columns, np.float32)
    return values.view(np.complex64) if quadrature else values.astype(np.complex64)


def split_channels(samples: Samples, quadrature: bool) -> Floats:
    """One row for each channel."""
    rows = np.ascontiguousarray(samples).view(np.float32).T
    return np.ascontiguousarray(rows if quadrature else rows[::2])
