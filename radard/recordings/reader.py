"""Opens the recordings that users bring, whatever their format."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from radard.errors import RadardError
from radard.progress import progress
from radard.recordings.arrays import read_matlab, read_numpy
from radard.recordings.labels import label_file_beside, read_labels
from radard.recordings.microphone import demodulate
from radard.recordings.options import ReadOptions
from radard.recordings.recording import Annotation, Recording
from radard.recordings.sigmf import ARCHIVE_SUFFIX, DATA_SUFFIX, META_SUFFIX, sigmf_paths
from radard.recordings.sigmf_reader import read_sigmf
from radard.recordings.table import MAX_TABLE_BYTES
from radard.recordings.text import read_text
from radard.recordings.text_layout import NoTableError

__all__ = ["ReadOptions", "open_recording", "open_recordings"]

log = logging.getLogger(__name__)

PACKED_SUFFIXES = (".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
SIGMF_SUFFIXES = (META_SUFFIX, DATA_SUFFIX, ARCHIVE_SUFFIX, *PACKED_SUFFIXES)
AUDIO_SUFFIXES = (".wav", ".flac")
TABLE_READERS = {
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".mat": read_matlab,
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".log"], read_text),
}
HDF5_SUFFIX = ".h5"
SUFFIXES = (*SIGMF_SUFFIXES, *AUDIO_SUFFIXES, HDF5_SUFFIX, *TABLE_READERS)
FORMATS = "SigMF, WAV, FLAC, NPY, MAT, CSV, TXT or Acconeer's H5"


def open_recording(path: Path | str, options: ReadOptions | None = None) -> Recording:
    """A SigMF pair may be named by either file, or by their common stem."""
    path, options = Path(path), options or ReadOptions()
    if path.name and not path.is_file() and sigmf_paths(path)[0].is_file():
        path = sigmf_paths(path)[0]
    try:
        recording = _read(path, options)
        if options.tone_hz and not recording.format.quadrature:
            recording = demodulate(recording, options.tone_hz)
    except RadardError as error:
        raise type(error)(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    if labels := options.labels or label_file_beside(path):
        return replace(recording, annotations=read_labels(labels, recording))
    return _named_by_folder(recording) if options.folder_labels else recording


def open_recordings(
    paths: Iterable[Path | str], options: ReadOptions | None = None, *, need_labels: bool = False
) -> list[Recording]:
    """Files, and everything in folders and below. With `need_labels`, a lone folder's name is a label."""
    options = options or ReadOptions()
    given = [Path(path) for path in paths]
    files = {file.resolve(): file for path in given for file in (_find(path) if path.is_dir() else [path])}
    if options.labels and len(files) > 1:
        raise RadardError("--labels suits one recording; for several, save NAME.labels.txt beside each")
    recordings = []
    for file in progress(files.values(), "reading"):
        try:
            recordings.append(open_recording(file, replace(options, folder_labels=False)))
        except NoTableError as error:
            if file in given or file.suffix.lower() in (".csv", ".tsv"):
                raise
            log.warning("skipped %s", error)
    if not recordings:
        raise RadardError(f"there are no recordings ({FORMATS}) in {', '.join(map(str, given))}")
    return _unify_spelling(_label_by_folder(recordings, options.folder_labels, need_labels))


def _suffix(path: Path) -> str:
    return next(filter(path.name.lower().endswith, PACKED_SUFFIXES), path.suffix.lower())


def _read(path: Path, options: ReadOptions) -> Recording:
    suffix = _suffix(path)
    if path.is_dir():
        raise RadardError("it is a folder; name one recording in it")
    if not path.is_file():
        raise RadardError("it is not an ordinary file" if path.exists() else "there is no such file")
    if suffix not in SUFFIXES:
        raise RadardError(f"radard does not read this kind of file; save it as {FORMATS}")
    if not (size := path.stat().st_size):
        raise RadardError("it is empty: it holds no samples")
    if suffix in SIGMF_SUFFIXES:
        return read_sigmf(path, options)
    if suffix in AUDIO_SUFFIXES:
        # libsndfile and HDF5 cost the daemon memory, so they are loaded only when needed.
        from radard.recordings.audio import read_audio

        return read_audio(path, options)
    if suffix == HDF5_SUFFIX:
        from radard.recordings.acconeer import read_acconeer

        return read_acconeer(path, options)
    if size > MAX_TABLE_BYTES and suffix != ".npy":
        raise RadardError(f"it is over the limit of {MAX_TABLE_BYTES >> 20} MB; save it as NPY or WAV")
    return TABLE_READERS[suffix](path, options)


def _find(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if _suffix(file) in SUFFIXES
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    ]
    companions = {label_file_beside(file) for file in files}
    companions |= {sigmf_paths(file)[1] for file in files if file.suffix == META_SUFFIX}
    return [file for file in files if file not in companions]


def _label_by_folder(recordings: list[Recording], choice: bool | None, need_labels: bool) -> list[Recording]:
    folders = [_folder(recording) for recording in recordings]
    labelled = {folder for folder, r in zip(folders, recordings, strict=True) if r.annotations}
    if choice is None:
        # Beside labelled recordings, one with no labels shows what is no gesture.
        choice = not labelled and (need_labels or len(set(folders)) > 1)
        if labelled and need_labels and (bare := sorted(set(folders) - labelled)):
            log.warning("%s has no labels, so it counts as no gesture; see --folder-labels", bare[0])
    return list(map(_named_by_folder, recordings)) if choice else recordings


def _folder(recording: Recording) -> Path:
    return Path(recording.name).absolute().parent.resolve()


def _named_by_folder(recording: Recording) -> Recording:
    whole = Annotation(0, len(recording.samples), _folder(recording).name, several=True)
    return replace(recording, annotations=recording.annotations or (whole,))


def _unify_spelling(recordings: list[Recording]) -> list[Recording]:
    """Labels that differ only in letter case are one gesture, spelled the commonest way."""
    counts = Counter(a.label for r in recordings for a in r.annotations if a.label)
    spelling = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    if len(spelling) == len(counts):
        return recordings
    return [
        replace(
            r,
            annotations=tuple(
                replace(a, label=a.label and spelling[a.label.casefold()]) for a in r.annotations
            ),
        )
        for r in recordings
    ]
