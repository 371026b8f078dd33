"""Reading SigMF pairs and archives, in any of the standard's sample types."""

import re
import tarfile
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from radard.errors import RadardError
from radard.recordings.channels import assemble, channel_columns
from radard.recordings.labels import fit_annotation
from radard.recordings.options import ReadOptions
from radard.recordings.recording import BREAK, LOSS, Annotation, Recording
from radard.recordings.sigmf import ARCHIVE_SUFFIX, DATA_SUFFIX, META_SUFFIX, sigmf_paths
from radard.recordings.sigmf_meta import FORMAT_VERSION, Capture, Meta
from radard.recordings.utf8 import decode
from radard.stream import Floats, Gap

MAX_META_BYTES = 64 << 20
# A larger jump is a clock that was set, not a count.
MAX_LOST_SAMPLES = 1 << 36
DATATYPE = re.compile(r"([cr])(?:(f32|f64|[iu]16|[iu]32)_([lb]e)|([iu]8)(?:_[lb]e)?)")


@dataclass(frozen=True)
class _RawRows:
    path: Path
    first_byte: int
    value_type: np.dtype[Any]
    width: int

    @property
    def row_bytes(self) -> int:
        return self.width * self.value_type.itemsize

    def __call__(self, start: int, stop: int) -> Floats:
        offset = self.first_byte + start * self.row_bytes
        raw = np.fromfile(self.path, self.value_type, (stop - start) * self.width, offset=offset)
        rows = raw[: len(raw) // self.width * self.width].reshape(-1, self.width)
        if self.value_type.kind != "f":
            full_scale = 2.0 ** (8 * self.value_type.itemsize - 1)
            rows = rows / full_scale - (self.value_type.kind == "u")
        with np.errstate(over="ignore", invalid="ignore"):
            return rows.astype(np.float32, copy=False)


def read_sigmf(path: Path, options: ReadOptions) -> Recording:
    locate = _open_archive if path.suffix.lower() == ARCHIVE_SUFFIX and path.exists() else _open_pair
    meta, data_path, first_byte, size = locate(path)
    facts = meta.facts
    is_complex, value_type = _value_type(facts.datatype)
    if any(capture.header_bytes for capture in meta.captures[1:]):
        raise RadardError("it has headers between its samples (core:header_bytes); save it without them")
    header_bytes = meta.captures[0].header_bytes if meta.captures else 0
    rows = _RawRows(
        data_path, first_byte + header_bytes, value_type, (facts.num_channels or 1) * (1 + is_complex)
    )
    length, spare_bytes = divmod(max(size - header_bytes - facts.trailing_bytes, 0), rows.row_bytes)
    if spare_bytes:
        raise RadardError(f"it is truncated: {data_path.name} ends in the middle of a sample; copy it again")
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


def _open_archive(path: Path) -> tuple[Meta, Path, int, int]:
    try:
        with tarfile.open(path, "r:") as archive:
            files = [member for member in archive if member.isfile()]
            metas, datas = ([f for f in files if f.name.endswith(end)] for end in (META_SUFFIX, DATA_SUFFIX))
            if len(metas) != 1 or len(datas) != 1 or not (file := archive.extractfile(metas[0])):
                raise RadardError("the archive does not hold exactly one recording; unpack it with tar")
            return _parse(file, metas[0].size), path, datas[0].offset_data, datas[0].size
    except tarfile.TarError as error:
        raise RadardError(f"it is truncated, or no SigMF archive ({error})") from None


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
    return tuple(annotations)
