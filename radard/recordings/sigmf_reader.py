"""Reading SigMF pairs and archives, in any of the standard's sample types."""

import lzma
import re
import tarfile
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from radard.errors import RadardError
from radard.recordings.cells import decode
from radard.recordings.channels import assemble, channel_columns
from radard.recordings.labels import fit_annotation
from radard.recordings.options import ReadOptions
from radard.recordings.recording import BREAK, LOSS, Annotation, Recording
from radard.recordings.sigmf import ARCHIVE_SUFFIX, DATA_SUFFIX, META_SUFFIX, sigmf_paths
from radard.recordings.sigmf_meta import FORMAT_VERSION, Capture, Meta
from radard.recordings.table import MAX_TABLE_BYTES
from radard.stream import Floats, Gap

T = TypeVar("T")

MAX_META_BYTES = 64 << 20
# A larger jump is a clock that was set, not a count.
MAX_LOST_SAMPLES = 1 << 36
DATATYPE = re.compile(r"([cr])(?:(f32|f64|[iu]16|[iu]32)_([lb]e)|([iu]8)(?:_[lb]e)?)")


@dataclass(frozen=True)
class _RawRows:
    # A file, or what was unpacked from one.
    source: Path | bytes
    first_byte: int
    value_type: np.dtype[Any]
    width: int

    @property
    def row_bytes(self) -> int:
        return self.width * self.value_type.itemsize

    def __call__(self, start: int, stop: int) -> Floats:
        offset = self.first_byte + start * self.row_bytes
        if isinstance(self.source, Path):
            raw = np.fromfile(self.source, self.value_type, (stop - start) * self.width, offset=offset)
        else:
            raw = np.frombuffer(
                self.source[offset : offset + (stop - start) * self.row_bytes], self.value_type
            )
        rows = raw[: len(raw) // self.width * self.width].reshape(-1, self.width)
        if self.value_type.kind != "f":
            full_scale = 2.0 ** (8 * self.value_type.itemsize - 1)
            rows = rows / full_scale - (self.value_type.kind == "u")
        with np.errstate(over="ignore", invalid="ignore"):
            return rows.astype(np.float32, copy=False)


def read_sigmf(path: Path, options: ReadOptions) -> Recording:
    locate = _open_pair if path.suffix.lower() in (META_SUFFIX, DATA_SUFFIX) else _open_archive
    meta, source, first_byte, size = locate(path)
    facts = meta.facts
    is_complex, value_type = _value_type(facts.datatype)
    if any(capture.header_bytes for capture in meta.captures[1:]):
        raise RadardError("it has headers between its samples (core:header_bytes); save it without them")
    header_bytes = meta.captures[0].header_bytes if meta.captures else 0
    rows = _RawRows(
        source, first_byte + header_bytes, value_type, (facts.num_channels or 1) * (1 + is_complex)
    )
    length, spare_bytes = divmod(max(size - header_bytes - facts.trailing_bytes, 0), rows.row_bytes)
    if spare_bytes:
        raise RadardError("it is truncated: its data end in the middle of a sample; copy it again")
    recording = assemble(
        str(path),
        rows,
        length,
        channel_columns(rows.width, options),
        options,
        rate_hz=facts.sample_rate,
        carrier_hz=_carrier_hz(meta),
        # Other programs save I and Q as two real channels; radard's real channels are receivers.
        paired=is_complex or not facts.format_version,
        is_complex=is_complex,
    )
    recording = recording.with_gaps(_gaps(meta))
    annotations = _annotations(meta, recording)
    return replace(recording, annotations=annotations, description=facts.description, tags=facts.tags)


def _open_pair(path: Path) -> tuple[Meta, Path, int, int]:
    meta_path, data_path = sigmf_paths(path)
    if not meta_path.exists():
        raise RadardError(f"its other half, {meta_path.name}, is missing; keep the two files together")
    with meta_path.open("rb") as file:
        meta = _parse(file, meta_path.stat().st_size)
    if meta.facts.dataset:
        data_path = data_path.parent / Path(meta.facts.dataset).name
    if not data_path.is_file():
        raise RadardError(f"its other half, {data_path.name}, is missing; keep the two files together")
    return meta, data_path, 0, data_path.stat().st_size


def _open_archive(path: Path) -> tuple[Meta, Path | bytes, int, int]:
    """A compressed archive cannot be read a slice at a time, so its samples are unpacked into memory."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as packed:
                _check_unpacked(sum(info.file_size for info in packed.infolist()))
                facts, samples = _halves({info.filename: info for info in packed.infolist()})
                return _parse(packed.open(facts), facts.file_size), packed.read(samples), 0, samples.file_size
        compressed = path.suffix.lower() != ARCHIVE_SUFFIX
        with tarfile.open(path, "r:*" if compressed else "r:") as archive:
            files = {}
            for member in archive:
                if compressed:
                    _check_unpacked(member.offset_data + member.size)
                if member.isfile() and member.name.endswith((META_SUFFIX, DATA_SUFFIX)):
                    files[member.name] = member
            meta, data = _halves(files)
            meta_file, data_file = archive.extractfile(meta), archive.extractfile(data)
            assert meta_file
            assert data_file
            if compressed:
                return _parse(meta_file, meta.size), data_file.read(), 0, data.size
            return _parse(meta_file, meta.size), path, data.offset_data, data.size
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        EOFError,
        OSError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
    ) as error:
        raise RadardError(f"it is truncated, or no SigMF archive ({str(error).splitlines()[0]})") from None


def _check_unpacked(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise RadardError(f"it holds over {MAX_TABLE_BYTES >> 20} MB; unpack it first")


def _halves(files: Mapping[str, T]) -> tuple[T, T]:
    """The metadata and the samples. macOS adds a hidden file beside each."""
    names = [name for name in files if not Path(name).name.startswith("._")]
    metas, datas = ([name for name in names if name.endswith(end)] for end in (META_SUFFIX, DATA_SUFFIX))
    if len(metas) != 1 or len(datas) != 1:
        raise RadardError("the archive does not hold exactly one recording; unpack it first")
    return files[metas[0]], files[datas[0]]


def _parse(file: IO[bytes], size: int) -> Meta:
    if size > MAX_META_BYTES:
        raise RadardError(f"its metadata is over the limit of {MAX_META_BYTES >> 20} MB; split the recording")
    try:
        meta = msgspec.json.decode(decode(file.read()), type=Meta, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RadardError(f"its metadata is not valid SigMF: {error}") from None
    if meta.facts.format_version > FORMAT_VERSION:
        raise RadardError("a newer radard wrote it; upgrade radard to read it")
    return meta


def _value_type(datatype: str) -> tuple[bool, np.dtype[Any]]:
    if not (match := DATATYPE.fullmatch(datatype.lower())):
        raise RadardError(f"core:datatype {datatype!r} is no SigMF sample type, such as cf32_le or ci16_le")
    number = match[2] or match[4]
    byte_order = ">" if match[3] == "be" else "<"
    return match[1] == "c", np.dtype(f"{byte_order}{number[0]}{int(number[1:]) // 8}")


def _carrier_hz(meta: Meta) -> float | None:
    stated_hz = [capture.frequency for capture in meta.captures if capture.frequency]
    if stated_hz and max(stated_hz) - min(stated_hz) > 0.01 * abs(stated_hz[0]):
        raise RadardError("its captures have different carriers; split it into one recording for each")
    return stated_hz[0] if stated_hz else None


def _gaps(meta: Meta) -> Iterator[tuple[int, Gap]]:
    """Each capture follows a gap, whose length the global index may give."""
    captures = sorted(meta.captures, key=lambda capture: capture.start)
    for last, capture in pairwise([Capture(0), *captures]):
        index, lost = capture.start - meta.facts.offset, 0
        if capture.global_index is not None and last.global_index is not None:
            lost = capture.global_index - last.global_index - (capture.start - last.start)
        if counted := 0 < lost <= MAX_LOST_SAMPLES:
            yield index, Gap(LOSS, lost)
        if capture.uncounted_gap or not counted:
            yield index, Gap(BREAK)


def _annotations(meta: Meta, recording: Recording) -> tuple[Annotation, ...]:
    take_stops = [*recording.breaks, len(recording.samples)]
    annotations = []
    for number, span in enumerate(meta.annotations, 1):
        start = span.start - meta.facts.offset
        # With no count, a span runs to the end of its capture.
        take_stop = take_stops[bisect_right(recording.breaks, start)]
        stop = take_stop if span.count is None else start + span.count
        annotation = Annotation(start, stop, span.label, span.several)
        annotations.append(fit_annotation(annotation, recording, f"annotation {number}"))
    if meta.facts.label and not annotations:
        whole = Annotation(0, len(recording.samples), meta.facts.label, several=True)
        annotations.append(fit_annotation(whole, recording, "radard:label"))
    return tuple(annotations)
