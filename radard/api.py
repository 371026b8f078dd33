"""radard from Python, with no daemon: reading recordings, recognising, training and scoring."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike

from radard.errors import RadardError
from radard.events import Gesture
from radard.learning import evaluation, training
from radard.recognition.model import Method, Model, as_model
from radard.recognition.recogniser import Recogniser
from radard.recordings.options import in_keys
from radard.recordings.reader import ReadOptions, open_recording, open_recordings
from radard.recordings.recording import Recording
from radard.stream import MAX_RECEIVERS, Floats, Gap, Samples, StreamFormat
from radard.tools.plot.picture import take_picture

SHAPE_HINT = "samples are an array of numbers, of shape (n,) or (n, receivers)"
# It is held in memory whole.
LONGEST_SPECTROGRAM_S = 3600.0

Source = str | Path | Recording


class ReadKeywords(TypedDict, total=False):
    """What a file does not say, as the commands' options give it."""

    sample_rate_hz: float
    carrier_hz: float
    tone_hz: float | Literal["auto"]
    columns: Sequence[str | int]
    labels: str | Path
    folder_labels: bool
    decimal: str


@dataclass(frozen=True)
class Spectrogram:
    """What the recogniser sees. A positive speed is toward the sensor."""

    times_s: Floats
    speeds_mps: Floats
    # Over the noise, with shape (times, speeds).
    power_db: Floats
    # The envelopes: the fastest approach and the fastest retreat at each time.
    upper_mps: Floats
    lower_mps: Floats


def read_recording(path: str | Path, **keywords: Unpack[ReadKeywords]) -> Recording:
    """One file, in any format that the commands read, with its labels."""
    with _naming_keywords():
        return open_recording(path, _read_options(keywords))


def spectrogram(
    recording: Recording, *, start_s: float = 0.0, end_s: float = math.inf, receiver: int = 1
) -> Spectrogram:
    """Of one receiver, counted from 1. Times skip where the recording has a break."""
    if not isinstance(recording, Recording):
        raise RadardError("spectrogram takes a recording; get one from radard.read_recording")
    if not 1 <= receiver <= recording.format.receivers:
        raise RadardError(f"{recording.name} has {recording.format.receivers} receiver(s), counted from 1")
    if min(end_s, recording.duration_s) - start_s > LONGEST_SPECTROGRAM_S:
        raise RadardError("a spectrogram holds an hour at most; choose a part with start_s and end_s")
    picture = take_picture(recording, start_s, end_s, most_columns=math.inf)
    shown = ~np.isnan(picture.upper_mps)
    envelopes = picture.upper_mps[shown], picture.lower_mps[shown]
    return Spectrogram(
        picture.times_s[shown], picture.velocities_mps, picture.snr_db[shown, receiver - 1], *envelopes
    )


def train(
    paths: Source | Iterable[Source], *, method: Method | None = None, **keywords: Unpack[ReadKeywords]
) -> Model:
    """A model of the gestures in labelled recordings, or in folders of them, as `radard train` makes it."""
    if method not in (None, *get_args(Method)):
        raise RadardError(f"there is no method {method!r}; choose from {', '.join(get_args(Method))}")
    recordings = _recordings(paths, keywords, need_labels=True)
    return training.train(recordings, method) if method else training.train(recordings)


def evaluate(
    paths: Source | Iterable[Source],
    model: Model | str | Path,
    *,
    sensitivity: float = 0.5,
    **keywords: Unpack[ReadKeywords],
) -> evaluation.Score:
    """How the model's events compare with the recordings' labels."""
    return evaluation.evaluate(as_model(model), _recordings(paths, keywords, need_labels=False), sensitivity)


def _recordings(
    sources: Source | Iterable[Source], keywords: ReadKeywords, need_labels: bool
) -> list[Recording]:
    listed = [sources] if isinstance(sources, Source) else list(sources)
    if not listed:
        raise RadardError("no recordings were given")
    paths = [each for each in listed if not isinstance(each, Recording)]
    with _naming_keywords():
        opened = open_recordings(paths, _read_options(keywords), need_labels=need_labels) if paths else []
    return [each for each in listed if isinstance(each, Recording)] + opened


@contextmanager
def _naming_keywords() -> Iterator[None]:
    """The readers' messages name the command line's options."""
    try:
        yield
    except RadardError as error:
        raise RadardError(in_keys(str(error), "sample_rate_hz")) from None


def _read_options(keywords: ReadKeywords) -> ReadOptions:
    if unknown := keywords.keys() - ReadKeywords.__annotations__.keys():
        raise TypeError(
            f"unknown keyword {min(unknown)!r}; choose from {', '.join(ReadKeywords.__annotations__)}"
        )
    return ReadOptions(
        rate_hz=keywords.get("sample_rate_hz"),
        carrier_hz=keywords.get("carrier_hz"),
        columns=tuple(map(str, keywords.get("columns", ()))),
        labels=Path(labels) if (labels := keywords.get("labels")) else None,
        folder_labels=keywords.get("folder_labels"),
        decimal=keywords.get("decimal"),
        tone_hz=keywords.get("tone_hz"),
    )


def recognise(
    samples: ArrayLike,
    *,
    sample_rate_hz: float,
    carrier_hz: float,
    model: Model | str | Path,
    sensitivity: float = 0.5,
) -> list[Gesture]:
    """The gestures in `samples`: I + jQ, with a column for each receiver if there are two."""
    rates = {"sample_rate_hz": sample_rate_hz, "carrier_hz": carrier_hz}
    return list(recognise_stream([samples], **rates, model=model, sensitivity=sensitivity))


def recognise_stream(
    blocks: Iterable[ArrayLike | Gap],
    *,
    sample_rate_hz: float,
    carrier_hz: float,
    model: Model | str | Path,
    sensitivity: float = 0.5,
) -> Iterator[Gesture]:
    """Each gesture as soon as the block that decides it has come. Blocks may have any length."""
    loaded = as_model(model)
    stream = StreamFormat(sample_rate_hz, carrier_hz, loaded.receivers)
    items = (block if isinstance(block, Gap) else _as_samples(block, loaded, stream) for block in blocks)
    findings = Recogniser(loaded, stream, sensitivity).run(items)
    return (finding for finding in findings if isinstance(finding, Gesture))


def _as_samples(block: ArrayLike, model: Model, stream: StreamFormat) -> Samples:
    array = np.asarray(block)
    if array.ndim not in (1, 2) or array.dtype.kind not in "iufc":
        raise RadardError(SHAPE_HINT)
    array = array[:, None] if array.ndim == 1 else array
    if array.shape[1] > model.receivers and (array.dtype.kind != "c" or array.shape[1] > MAX_RECEIVERS):
        raise RadardError(f"{SHAPE_HINT}, not {array.shape}; give I and Q as I + 1j * Q")
    if len(array) and (array.shape[1] != model.receivers or array.dtype.kind != "c"):
        model.view_of(
            StreamFormat(stream.sample_rate_hz, stream.carrier_hz, array.shape[1], array.dtype.kind == "c")
        )
    return array.astype(np.complex64, copy=False)
