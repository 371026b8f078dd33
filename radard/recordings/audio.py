"""Reading WAV and FLAC: left is I, and right is Q."""

import io
import logging
import re
import struct
from functools import partial
from pathlib import Path
from typing import IO, Any

import soundfile

from radard.errors import RadardError
from radard.recordings.channels import RowReader, assemble, channel_columns
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.stream import Floats

log = logging.getLogger(__name__)

# A recorder that writes to a pipe cannot know the length, and claims about 2 or 4 GB.
UNKNOWN_LENGTH_BYTES = 0x7FFF_0000
VALUE_BYTES = {
    "PCM_U8": 1,
    "ULAW": 1,
    "ALAW": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}
CHUNK = struct.Struct("<4sI")
MAX_CHUNKS = 1000
AS_ROWS = {"dtype": "float32", "always_2d": True}


def read_audio(path: Path, options: ReadOptions) -> Recording:
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise RadardError(f"it is damaged, or not WAV or FLAC ({error.error_string.rstrip('.')})") from None
    read_rows, length = _unfinished_wav(path, info) or (partial(_read_rows, path), info.frames)
    if length:
        read_rows(length - 1, length)
    columns = channel_columns(info.channels, options)
    return assemble(str(path), read_rows, length, columns, options, rate_hz=info.samplerate)


def _unfinished_wav(path: Path, info: Any) -> tuple[RowReader, int] | None:
    """A recorder writes the length last, so one that died left it wrong. The samples then fill the file."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(12)[:4] != b"RIFF" or info.subtype not in VALUE_BYTES:
            return None
        for _ in range(MAX_CHUNKS):
            name, stated_bytes = CHUNK.unpack(file.read(8).ljust(8, b"\0"))
            if name == b"data":
                break
            file.seek(stated_bytes + stated_bytes % 2, io.SEEK_CUR)
        first_byte = file.tell()
        end = first_byte + stated_bytes
        if name != b"data" or (end <= size and _only_tags_follow(file, end, size)):
            return None
    row_bytes = info.channels * VALUE_BYTES[info.subtype]
    length = max(0, size - first_byte) // row_bytes
    if length and stated_bytes < UNKNOWN_LENGTH_BYTES:
        log.warning(
            "%s is unfinished or truncated: its header says %.1f s, and the %.1f s that it holds are read",
            *(path, stated_bytes / row_bytes / info.samplerate, length / info.samplerate),
        )

    def read_rows(start: int, stop: int) -> Floats:
        with path.open("rb") as file:
            file.seek(first_byte + start * row_bytes)
            raw = io.BytesIO(file.read((stop - start) * row_bytes))
        layout = {"samplerate": info.samplerate, "channels": info.channels, "subtype": info.subtype}
        rows: Floats = soundfile.read(raw, format="RAW", endian="LITTLE", **layout, **AS_ROWS)[0]
        return rows

    return read_rows, length


def _only_tags_follow(file: IO[bytes], end: int, size: int) -> bool:
    file.seek(end)
    # Not every program pads an odd length as it should.
    after = file.read(9).removeprefix(b"\0" if end % 2 else b"")
    if (
        len(after) < CHUNK.size
        or after.startswith(b"ID3")
        or (after.startswith(b"TAG") and size - end == 128)
    ):
        return True
    name, chunk_bytes = CHUNK.unpack_from(after)
    return bool(re.fullmatch(rb"[\w ]{4}", name)) and end + CHUNK.size + chunk_bytes <= size


def _read_rows(path: Path, start: int, stop: int) -> Floats:
    try:
        rows: Floats = soundfile.read(path, start=start, stop=stop, **AS_ROWS)[0]
    except soundfile.LibsndfileError:
        raise RadardError(
            f"{path}: it is truncated or damaged; copy it again, or save what is left from an audio editor"
        ) from None
    return rows
