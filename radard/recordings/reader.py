"""Opens the recordings that users bring, whatever their format."""

from collections.abc import Iterable
from pathlib import Path

from radard.errors import RadardError
from radard.recordings.audio import read_audio
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Recording
from radard.recordings.sigmf import DATA_SUFFIX, sigmf_paths
from radard.recordings.sigmf_reader import read_sigmf

__all__ = ["ReadOptions", "open_recording", "open_recordings"]

READERS = {
    ".sigmf-meta": read_sigmf,
    ".sigmf-data": read_sigmf,
    ".sigmf": read_sigmf,
    ".wav": read_audio,
    ".flac": read_audio,
}


def open_recording(path: Path | str, options: ReadOptions | None = None) -> Recording:
    path = Path(path)
    if not path.exists() and sigmf_paths(path)[0].exists():
        path = sigmf_paths(path)[0]
    try:
        if not path.is_file():
            raise RadardError("there is no such file")
        if path.suffix.lower() not in READERS:
            raise RadardError("radard does not read this kind of file")
        return READERS[path.suffix.lower()](path, options or ReadOptions())
    except RadardError as error:
        raise RadardError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


def open_recordings(
    paths: Iterable[Path | str], options: ReadOptions | None = None, *, need_labels: bool = False
) -> list[Recording]:
    files = []
    for path in map(Path, paths):
        found = [
            f for f in sorted(path.rglob("*")) if f.suffix.lower() in READERS and f.suffix != DATA_SUFFIX
        ]
        files += found if path.is_dir() else [path]
    return [open_recording(file, options) for file in files]
