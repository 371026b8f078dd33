"""Reading WAV and FLAC: left is I, and right is Q."""

import re
from functools import partial
from pathlib import Path

import soundfile

from radard.errors import RadardError
from radard.recordings.channels import assemble, channel_columns
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.stream import Floats

# libsndfile reads a short WAV without complaint, and notes it only in its log.
SHORT_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
# A recorder that writes to a pipe cannot know the length, and claims about 2 or 4 GB.
UNKNOWN_LENGTH_BYTES = 0x7FFF_0000


def read_audio(path: Path, options: ReadOptions) -> Recording:
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise RadardError(f"it is damaged, or not WAV or FLAC ({error.error_string.rstrip('.')})") from None
    if (short := SHORT_DATA.search(info.extra_info)) and int(short[2]) < int(short[1]) < UNKNOWN_LENGTH_BYTES:
        raise RadardError(
            f"it is truncated: it holds {short[2]} of its {short[1]} bytes;"
            " copy it again, or save what is left from an audio editor"
        )
    read_rows = partial(_read_rows, path)
    if info.frames:
        read_rows(info.frames - 1, info.frames)
    columns = channel_columns(info.channels, options)
    return assemble(str(path), read_rows, info.frames, columns, options, rate_hz=info.samplerate)


def _read_rows(path: Path, start: int, stop: int) -> Floats:
    try:
        rows: Floats = soundfile.read(path, start=start, stop=stop, dtype="float32", always_2d=True)[0]
    except soundfile.LibsndfileError:
        raise RadardError(
            f"{path}: it is truncated or damaged; copy it again, or save what is left from an audio editor"
        ) from None
    return rows
