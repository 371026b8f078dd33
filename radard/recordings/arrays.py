"""Reading NumPy and MATLAB files. Nothing in them is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.recordings.table import MAX_COLUMNS, MAX_TABLE_BYTES, Table, table_recording
from radard.stream import CARRIER_LIMITS_HZ, SAMPLE_RATE_LIMITS_HZ

RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
CARRIER_NAMES = {"fc", "f0", "carrier", "carrierfrequency", "centerfrequency"}
DAMAGE = (ValueError, EOFError, OSError, TypeError, IndexError, zlib.error)
TOO_LARGE = f"its arrays are over the limit of {MAX_TABLE_BYTES >> 20} MB; save it as WAV or SigMF"


def read_numpy(path: Path, options: ReadOptions) -> Recording:
    try:
        # Mapping checks the header's shape against the file before any memory is taken.
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.lib.npyio.NpzFile):
            with content:
                if content.zip and sum(info.file_size for info in content.zip.infolist()) > MAX_TABLE_BYTES:
                    raise RadardError(TOO_LARGE)
                content = dict(content)
    except (*DAMAGE, zipfile.BadZipFile, MemoryError, SyntaxError, TokenError):
        raise RadardError("it is truncated, or is no array of numbers from numpy.save") from None
    return table_recording(str(path), _table(content), options)


def read_matlab(path: Path, options: ReadOptions) -> Recording:
    from scipy.io import loadmat, matlab, whosmat

    try:
        if sum(8 * np.prod(shape, dtype=float) for _, shape, _ in whosmat(path)) > MAX_TABLE_BYTES:
            raise RadardError(TOO_LARGE)
        content = loadmat(str(path), simplify_cells=True)
    except NotImplementedError:
        raise RadardError("it is a version 7.3 MAT file; save it again with save(..., '-v7')") from None
    except (*DAMAGE, matlab.MatReadError):
        raise RadardError("it is truncated, or is no MAT file; save it again with save(..., '-v7')") from None
    return table_recording(str(path), _table(content), options)


def _variables(name: str, value: object) -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array of numbers, with those inside structures."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {key: value[key] for key in value.dtype.names}
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _variables(f"{name}.{key}" if name else key, member)
    elif isinstance(value, np.ndarray | np.number | int | float) and np.asarray(value).dtype.kind in "iufc":
        yield name, np.squeeze(value)


def _table(content: object) -> Table:
    """The longest arrays side by side; time runs along an array's longer side."""
    variables = dict(_variables("", content))
    table = Table(
        rate_hz=_scalar(variables, RATE_NAMES, SAMPLE_RATE_LIMITS_HZ),
        carrier_hz=_scalar(variables, CARRIER_NAMES, CARRIER_LIMITS_HZ),
    )
    series = {name: array for name, array in variables.items() if array.size > 1}
    length = max((max(array.shape) for array in series.values()), default=0)
    for name, array in series.items():
        if length not in array.shape:
            continue
        if array.ndim > 2 or array.size > length * MAX_COLUMNS:
            raise RadardError(f"its array of shape {array.shape} is not a few columns of samples over time")
        columns = np.atleast_2d(array.T if array.shape[0] == length else array)
        for number, column in enumerate(columns, 1):
            stem = f"{name}{number}" if name and len(columns) > 1 else name
            parts = {"": column}
            if column.dtype.kind == "c":
                parts = {f".i{number}": column.real, f".q{number}": column.imag}
            table.names += [f"{stem}{part}".lstrip(".") for part in parts]
            with np.errstate(invalid="ignore", over="ignore"):
                table.columns += [values.astype(np.float64) for values in parts.values()]
    return table


def _scalar(variables: dict[str, NDArray[Any]], names: set[str], limits: tuple[float, float]) -> float | None:
    for name, array in variables.items():
        plain_name = name.rpartition(".")[2].lower().replace("_", "").removesuffix("hz")
        if plain_name in names and array.ndim == 0 and limits[0] <= array.real <= limits[1]:
            return float(array.real)
    return None
