"""Arrays as a model stores them."""

import io
import math
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# 200 gestures of 120 examples each take a third of this.
MAX_ARRAY_BYTES = 96 << 20


def write_arrays(arrays: Mapping[str, ArrayLike]) -> bytes:
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def read_arrays(part: bytes) -> dict[str, NDArray[Any]]:
    """Raises ValueError for a part that is damaged, or that would unpack past the limit."""
    arrays = {}
    with zipfile.ZipFile(io.BytesIO(part)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
            raise ValueError(f"its arrays unpack to more than {MAX_ARRAY_BYTES >> 20} MB, a model's limit")
        for name in archive.namelist():
            # np.load would first allocate whatever size the header claims.
            file = io.BytesIO(archive.read(name))
            np.lib.format.read_magic(file)
            shape, by_columns, kind = np.lib.format.read_array_header_1_0(file)
            values = np.frombuffer(file.getbuffer(), kind, math.prod(shape), file.tell())
            arrays[name.removesuffix(".npy")] = values.reshape(shape, order="F" if by_columns else "C")
    return arrays
