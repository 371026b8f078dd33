"""Labels from an Audacity label file."""

import math
import re
import unicodedata
from itertools import islice
from pathlib import Path

from radard.errors import RadardError
from radard.recordings.cells import SPACES, find_separator, is_number, read_lines, split_rows, to_number
from radard.recordings.recording import Annotation, Recording

# Marks are loose, so one may hang this far over the end of a recording.
OVERHANG_S = 0.25
MAX_LABEL_FILE_BYTES = 16 << 20
# Audacity's line for a label's range of frequencies, or a comment, but not a spreadsheet's #N/A or #REF!.
NO_LABEL = re.compile(r"\\|#(?!N/A|[A-Z/0]+[!?])")
LABEL_SUFFIXES = (".labels.txt", ".txt", ".TXT")


def fit_annotation(annotation: Annotation, recording: Recording, where: str) -> Annotation:
    length, rate_hz = len(recording.samples), recording.format.sample_rate_hz
    if annotation.start >= length or annotation.stop > length + OVERHANG_S * rate_hz:
        raise RadardError(
            f"{where} lies past the last sample, at {recording.duration_s:.2f} s:"
            " the recording is truncated, or these are another one's labels"
        )
    if annotation.stop <= max(annotation.start, 0):
        raise RadardError(f"{where} spans no samples; mark the gesture from its start to its end")
    label = unicodedata.normalize("NFC", annotation.label or "").strip()
    if any(unicodedata.category(character) == "Cc" for character in label):
        raise RadardError(f"{where} has a control character in its name, {label[:40]!r}; type the name again")
    return Annotation(
        max(annotation.start, 0), min(annotation.stop, length), label or None, annotation.several
    )


def label_file_for(path: Path, suffix: str = LABEL_SUFFIXES[0]) -> Path:
    return path.with_name(re.sub(r"(?i)\.sigmf$", "", path.stem) + suffix)


def label_file_beside(path: Path) -> Path | None:
    for suffix in LABEL_SUFFIXES:
        beside = label_file_for(path, suffix)
        if beside.is_file() and not beside.samefile(path) and not _holds_samples(beside):
            return beside
    return None


def _holds_samples(path: Path) -> bool:
    """A take may be saved as both WAV and text. Labels are fewer than samples, and have words."""
    with path.open("rb") as file:
        lines = list(islice(file, 100, 200))
    return sum(not re.search(rb"[a-df-zA-DF-Z\x80-\xff\\]", line) for line in lines if line.strip()) > 75


def read_labels(path: Path, recording: Recording) -> tuple[Annotation, ...]:
    """Rows of start and end in seconds, and a name."""
    try:
        if path.stat().st_size > MAX_LABEL_FILE_BYTES:
            raise RadardError(f"it is over the limit of {MAX_LABEL_FILE_BYTES >> 20} MB")
        return _parse(list(read_lines(path)), recording)
    except RadardError as error:
        raise RadardError(f"label file {path}: {error}") from None


def _parse(lines: list[str], recording: Recording) -> tuple[Annotation, ...]:
    separator = find_separator([line for line in lines if re.match(r'[\s",;]*\d', line)])
    rows = [[cell.strip() for cell in row] for row in split_rows(lines, separator)]
    # A spreadsheet's table need not start in the first column.
    margin = min(
        (next(i for i, c in enumerate(row) if is_number(c)) for row in rows if any(map(is_number, row[:-1]))),
        default=0,
    )
    annotations: list[Annotation] = []
    for number, whole_row in enumerate(rows, 1):
        row = whole_row[margin:]
        if not row or NO_LABEL.match(row[0]):
            continue
        if not annotations and not _has_times(row):
            continue
        try:
            start, stop = (_sample(cell, recording) for cell in row[:2])
        except ValueError:
            raise RadardError(f"line {number} is not a start and an end in seconds, then a name") from None
        label = " ".join(row[2:] if separator == SPACES else row[2:3])
        annotations.append(fit_annotation(Annotation(start, stop, label), recording, f"line {number}"))
    if not annotations and any(map(str.strip, lines)):
        raise RadardError(
            "no line has a start and an end in seconds, then a name; rename it if it is not labels"
        )
    return tuple(annotations)


def _has_times(row: list[str]) -> bool:
    """Unlike a title or a header."""
    return len(row) > 1 and any(map(is_number, row[: 2 if len(row) > 2 else 1]))


def _sample(cell: str, recording: Recording) -> int:
    sample = to_number(cell, "," if "," in cell else ".") * recording.format.sample_rate_hz
    if not math.isfinite(sample):
        raise ValueError(cell)
    return round(sample)
