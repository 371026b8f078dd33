"""Writing SigMF, the format that radard keeps recordings in."""

import fcntl
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, Self

import msgspec
import numpy as np

from radard import __version__
from radard.errors import RadardError
from radard.files import refuse_existing, write_atomically
from radard.recordings.recording import Annotation, Recording
from radard.recordings.sigmf_meta import FORMAT_VERSION, SIGMF_VERSION, Capture, Extension, Global, Meta, Span
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import append_gap

META_SUFFIX = ".sigmf-meta"
DATA_SUFFIX = ".sigmf-data"
ARCHIVE_SUFFIX = ".sigmf"
_META_END = b"]}"


def sigmf_paths(path: Path) -> tuple[Path, Path]:
    """The metadata's and the samples' files, from either of them or from their common stem."""
    stem = path.stem if path.suffix.lower() in (META_SUFFIX, DATA_SUFFIX, ARCHIVE_SUFFIX) else path.name
    if not stem:
        raise RadardError(f"{path} is a folder; give the recording a name")
    return path.with_name(stem + META_SUFFIX), path.with_name(stem + DATA_SUFFIX)


def refuse_replacing(path: Path, overwrite: bool) -> None:
    """Raises unless a recording may be written here. One that is still being written is never replaced."""
    meta_path, data_path = sigmf_paths(path)
    with suppress(FileNotFoundError), data_path.open("rb") as data:
        _lock(data, data_path)
    for each in (meta_path, data_path):
        refuse_existing(each, overwrite)


def _lock(data: BinaryIO, path: Path) -> None:
    try:
        fcntl.flock(data, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RadardError(
            f"{path} is still being recorded; stop that first, or choose another name"
        ) from None


def write_sigmf(path: Path, recording: Recording, *, overwrite: bool = False) -> Path:
    """Write a whole recording, or nothing. Returns the metadata's path."""
    meta_path, data_path = sigmf_paths(path)
    refuse_replacing(path, overwrite)
    captures = [Capture(0, float(recording.format.carrier_hz), 0)]
    for start, gaps in recording.gaps_by_index().items():
        captures.append(_capture_after(captures[-1], int(start), gaps))
    facts = _facts(recording.format, recording.description, recording.tags)
    # The metadata appears last, so that whoever finds it finds the samples too.
    with write_atomically(meta_path, overwrite=overwrite) as meta_file:
        meta_file.write(msgspec.json.encode(Meta(facts, _spans(recording.annotations), captures)))
        meta_file.flush()
        with write_atomically(data_path, overwrite=overwrite) as data_file:
            for block in recording.blocks():
                if not isinstance(block, Gap):
                    data_file.write(_encode(block, recording.format))
    return meta_path


class SigmfWriter:
    """Appends a stream to a recording that can be opened at any moment, even after a kill or a full disk."""

    def __init__(
        self,
        path: Path,
        stream_format: StreamFormat,
        *,
        description: str = "",
        tags: Mapping[str, str] | None = None,
        label: str = "",
        overwrite: bool = False,
    ) -> None:
        self.path, self._data_path = sigmf_paths(path)
        self.format = stream_format
        self.samples_written = 0
        self._gaps: list[Gap] = []
        self._sample_bytes = stream_format.receivers * (8 if stream_format.quadrature else 4)
        first = Capture(0, float(stream_format.carrier_hz), 0, _now())
        self._meta = Meta(_facts(stream_format, description, tags or {}), [], [first])
        self._meta.facts.label = label
        refuse_replacing(path, overwrite)
        with ExitStack() as undo:
            # Emptied only once it is locked, in case another writer has just started.
            self._data_path.touch()
            self._data = undo.enter_context(self._data_path.open("r+b", buffering=0))
            _lock(self._data, self._data_path)
            undo.callback(self.close)
            self._data.truncate(0)
            self._save_meta(overwrite)
            undo.pop_all()

    @property
    def duration_s(self) -> float:
        return self.samples_written / self.format.sample_rate_hz

    def write(self, item: Samples | Gap) -> None:
        """Raises RadardError when the disk takes no more; what was written stays readable."""
        if isinstance(item, Gap):
            if self.samples_written:
                append_gap(self._gaps, item)
        elif len(item):
            try:
                if self._gaps:
                    self._append_capture()
                self._append_samples(item)
            except OSError as error:
                self.write(Gap("the disk took no more"))
                raise RadardError(
                    f"{self._data_path}: {error.strerror}; the first {self.duration_s:.1f} s are saved"
                ) from error

    def annotate(self, annotations: Iterable[Annotation]) -> None:
        """Replace the annotations, which must lie within what has been written."""
        self._meta.annotations = _spans(annotations)
        self._save_meta(overwrite=True)

    def close(self) -> None:
        """A recording that got no samples leaves no files."""
        if self._data.closed:
            return
        with self._data:
            os.fsync(self._data.fileno())
            if not self.samples_written:
                self.path.unlink(missing_ok=True)
                self._data_path.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _save_meta(self, overwrite: bool) -> None:
        with write_atomically(self.path, overwrite=overwrite) as file:
            file.write(msgspec.json.encode(self._meta))

    def _append_capture(self) -> None:
        # One small write in place: a lossy link makes too many gaps to rewrite the file for each.
        capture = _capture_after(self._meta.captures[-1], self.samples_written, self._gaps)
        capture.datetime = _now()
        if capture.start > self._meta.captures[-1].start:
            with self.path.open("r+b", buffering=0) as file:
                end = self.path.stat().st_size - len(_META_END)
                try:
                    _write_at(file.fileno(), b"," + msgspec.json.encode(capture) + _META_END, end)
                except OSError:
                    file.truncate(end + len(_META_END))
                    _write_at(file.fileno(), _META_END, end)
                    raise
            self._meta.captures.append(capture)
        self._gaps.clear()

    def _append_samples(self, block: Samples) -> None:
        end = self.samples_written * self._sample_bytes
        try:
            _write_at(self._data.fileno(), _encode(block, self.format), end)
        except OSError:
            self._data.truncate(end)
            raise
        self.samples_written += len(block)


def _capture_after(last: Capture, start: int, gaps: Sequence[Gap]) -> Capture:
    lost = [int(gap.lost_samples) for gap in gaps]
    global_index = (last.global_index or 0) + start - last.start + sum(lost)
    return Capture(start, last.frequency, global_index, uncounted_gap=any(lost) and not all(lost))


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _write_at(descriptor: int, content: bytes, position: int) -> None:
    done = 0
    while done < len(content):
        done += os.pwrite(descriptor, content[done:], position + done)


def _encode(block: Samples, stream_format: StreamFormat) -> bytes:
    if stream_format.quadrature:
        return np.asarray(block, "<c8").tobytes()
    return np.asarray(block.real, "<f4").tobytes()


def _facts(stream_format: StreamFormat, description: str, tags: Mapping[str, str]) -> Global:
    return Global(
        datatype="cf32_le" if stream_format.quadrature else "rf32_le",
        version=SIGMF_VERSION,
        sample_rate=float(stream_format.sample_rate_hz),
        num_channels=stream_format.receivers,
        description=description,
        recorder=f"radard {__version__}",
        extensions=[Extension("radard", f"{FORMAT_VERSION}.0.0", optional=True)],
        format_version=FORMAT_VERSION,
        tags=dict(tags),
    )


def _spans(annotations: Iterable[Annotation]) -> list[Span]:
    spans = (Span(int(a.start), int(a.stop - a.start), a.label, a.several) for a in annotations)
    return sorted(spans, key=lambda span: span.start)
