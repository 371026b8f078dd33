"""Reading NumPy and MATLAB files. Nothing in them is ever unpickled."""

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.recordings.table import MAX_COLUMNS, MAX_TABLE_BYTES, Table, table_recording
from radard.stream import CARRIER_LIMITS_HZ, SAMPLE_RATE_LIMITS_HZ

RATE_NAMES = {"fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency"}
CARRIER_NAMES = {"fc", "f0", "carrier", "carrierfrequency", "centerfrequency"}
DAMAGE = (ValueError, EOFError, OSError, TypeError, IndexError, MemoryError, zlib.error)
TOO_LARGE = f"its arrays are over the limit of {MAX_TABLE_BYTES >> 20} MB; save it as NPY or WAV"
# Types of element, classes of array and one flag, from MathWorks' "MAT-File Format".
MAT_ARRAY = 14
MAT_COMPRESSED = 15
MAT_TEXT = 16
MAT_CONTAINERS = (1, 2, 3)
MAT_SPARSE = 5
MAT_OBJECT = 17
MAT_COMPLEX = 0x800
# About what Python takes for each member of a cell array or a structure.
MAT_MEMBER_BYTES = 1000


@dataclass(frozen=True)
class _MappedColumn:
    """Maps its file anew for each slice, so that neither memory nor an open file stays in use."""

    path: Path
    length: int
    pick: Callable[[object], NDArray[Any]]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice, /) -> NDArray[Any]:
        try:
            return np.array(self.pick(np.load(self.path, mmap_mode="r"))[span])
        except DAMAGE:
            raise RadardError(f"{self.path}: it was changed or removed while it was being read") from None


def read_numpy(path: Path, options: ReadOptions) -> Recording:
    try:
        # Mapping checks the header's shape against the file before any memory is taken.
        content = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(content, np.lib.npyio.NpzFile):
            with content:
                if content.zip and sum(info.file_size for info in content.zip.infolist()) > MAX_TABLE_BYTES:
                    raise RadardError(TOO_LARGE)
                content = dict(content)
    except (*DAMAGE, zipfile.BadZipFile, SyntaxError, TokenError):
        raise RadardError("it is truncated, or is no array of numbers from numpy.save") from None
    table = _table(content)
    if isinstance(content, np.memmap):
        table.columns = [
            _MappedColumn(path, len(column), partial(_column, number))
            for number, column in enumerate(table.columns)
            if column is not None
        ]
    return table_recording(str(path), table, options)


def _column(number: int, content: object) -> NDArray[Any]:
    return np.asarray(_table(content).columns[number])


def read_matlab(path: Path, options: ReadOptions) -> Recording:
    from scipy.io import loadmat, matlab

    try:
        if matlab.matfile_version(str(path))[0] == 1:
            _check_matlab_size(path)
        content = loadmat(str(path), simplify_cells=True)
    except NotImplementedError:
        raise RadardError("it is a version 7.3 MAT file; save it again with save(..., '-v7')") from None
    except (*DAMAGE, matlab.MatReadError, struct.error, RecursionError):
        raise RadardError("it is truncated, or is no MAT file; save it again with save(..., '-v7')") from None
    return table_recording(str(path), _table(content), options)


class _Inflater(io.RawIOBase):
    """A compressed element of a MAT file, as a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._zlib = file, zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._zlib.eof and (packed := self._zlib.unconsumed_tail or self._file.read(1 << 16)):
            if part := self._zlib.decompress(packed, len(buffer)):
                buffer[: len(part)] = part
                return len(part)
        return 0


def _check_matlab_size(path: Path) -> None:
    """SciPy has no limit, and tells the shapes of the outermost arrays only."""
    needed_bytes = 0
    with path.open("rb") as file:
        order = "<" if file.read(128)[126:] == b"IM" else ">"
        while tag := file.read(8):
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == MAT_COMPRESSED:
                inflated = io.BufferedReader(_Inflater(file))
                costs = _matlab_costs(inflated, order, math.inf)
            else:
                file.seek(-8, io.SEEK_CUR)
                costs = _matlab_costs(file, order, 8 + size)
            for cost_bytes in costs:
                if (needed_bytes := needed_bytes + cost_bytes) > MAX_TABLE_BYTES:
                    raise RadardError(TOO_LARGE)
            file.seek(end)


def _matlab_costs(file: IO[bytes], order: str, left_bytes: float) -> Iterator[int]:
    """The memory that each element will take, before it is read past. An array's parts are elements too."""
    while left_bytes > 0 and (tag := file.read(8)):
        kind, size = struct.unpack(f"{order}II", tag)
        # A small element lies within its tag.
        size = 0 if kind >> 16 else size + -size % 8
        if kind == MAT_ARRAY and size:
            (flags,) = struct.unpack(f"{order}8xI4x", file.read(16))
            left_bytes -= 24
            if flags & 0xFF == MAT_OBJECT:
                continue
            (dimension_bytes,) = struct.unpack(f"{order}4xI", file.read(8))
            shape = file.read(min(dimension_bytes + -dimension_bytes % 8, 256))
            # A sparse array stores only some of its values.
            count = 1
            if flags & 0xFF != MAT_SPARSE:
                count = abs(math.prod(np.frombuffer(shape[:dimension_bytes], f"{order}i4").tolist()))
            value_bytes = (
                MAT_MEMBER_BYTES if flags & 0xFF in MAT_CONTAINERS else 16 * bool(flags & MAT_COMPLEX)
            )
            yield MAT_MEMBER_BYTES + count * value_bytes
            left_bytes -= 8 + len(shape)
            continue
        # Text takes four bytes a letter.
        yield 100 + size * (4 if kind >= MAT_TEXT else 1)
        left_bytes -= 8 + size
        while size and (part := file.read(min(size, 1 << 20))):
            size -= len(part)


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
                table.is_complex = True
                parts = {f".i{number}": column.real, f".q{number}": column.imag}
            table.names += [f"{stem}{part}".lstrip(".") for part in parts]
            table.columns += parts.values()
    return table


def _scalar(variables: dict[str, NDArray[Any]], names: set[str], limits: tuple[float, float]) -> float | None:
    for name, array in variables.items():
        plain_name = name.rpartition(".")[2].lower().replace("_", "").removesuffix("hz")
        if plain_name in names and array.ndim == 0 and limits[0] <= array.real <= limits[1]:
            return float(array.real)
    return None
