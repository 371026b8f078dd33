"""radard from Python, with no daemon: reading recordings, recognising, training and scoring."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from radard.errors import RadardError
from radard.events import Gesture
from radard.learning import evaluation, exchange, training
from radard.learning.cross_validation import ScoreEach
from radard.learning.cross_validation import hold_out as score_held_out
from radard.learning.evaluation import Score
from radard.learning.provenance import with_provenance
from radard.recognition.classify.cnn import Architecture
from radard.recognition.classify.distances import Distance
from radard.recognition.front_end.stft import Transform
from radard.recognition.model import Method, Model, as_model
from radard.recognition.recogniser import Recogniser
from radard.recognition.sensitivity import check_sensitivity
from radard.recordings.options import in_keys
from radard.recordings.people import name_people
from radard.recordings.reader import ReadOptions, open_recording, open_recordings
from radard.recordings.recording import Recording
from radard.stream import MAX_RECEIVERS, Floats, Gap, Samples, StreamFormat
from radard.tools.plot.picture import take_picture

SHAPE_HINT = "samples are an array of numbers, of shape (n,) or (n, receivers)"
# It is held in memory whole.
LONGEST_SPECTROGRAM_S = 3600.0

Source = str | Path | Recording
Sources = Source | Iterable[Source]


class ReadKeywords(TypedDict, total=False):
    """What a file does not say, as the commands' options give it."""

    sample_rate_hz: float
    carrier_hz: float
    tone_hz: float | Literal["auto"]
    columns: Sequence[str | int]
    labels: str | Path
    folder_labels: bool
    decimal: str
    person_pattern: str


class TrainKeywords(ReadKeywords, total=False):
    """With the options of `radard train`."""

    transform: Transform
    origin: str
    distance: Distance
    architecture: Architecture
    seed: int
    input_size: tuple[int, int]
    members: int
    steps: int
    width: int
    variety: float
    epochs: int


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
        recording = open_recording(path, _read_options(keywords))
    return name_people([recording], keywords.get("person_pattern"))[0]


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


def features(paths: Sources, **keywords: Unpack[ReadKeywords]) -> dict[str, NDArray[Any]]:
    """The arrays that `radard features` writes, with a row for each example."""
    return exchange.export_features(_recordings(paths, keywords, need_labels=True))


def train(paths: Sources, *, method: Method | None = None, **keywords: Unpack[TrainKeywords]) -> Model:
    """A model of the gestures in labelled recordings, or in folders of them, as `radard train` makes it."""
    method, (options, reading) = _method(method), _split_keywords(keywords)
    recordings = _recordings(paths, reading, need_labels=True)
    return with_provenance(training.train(recordings, method, options), recordings)


def evaluate(
    paths: Sources,
    model: Model | str | Path,
    *,
    sensitivity: float = 0.5,
    curve: bool = False,
    clips: bool = False,
    **keywords: Unpack[ReadKeywords],
) -> Score:
    """How the model's events compare with the recordings' labels."""
    score_each = _scorer(sensitivity, curve, clips)
    score = Score.total(score_each(as_model(model), _recordings(paths, keywords, need_labels=clips)))
    if score.trained_on:
        message = f"the model was trained on {score.trained_on} of these spans, so the score is too high"
        warnings.warn(f"{message}; use other recordings, or radard.cross_validate", stacklevel=2)
    return score


def cross_validate(
    paths: Sources,
    method: Method | exchange.Estimator | None = None,
    *,
    hold_out: str = "person",
    sensitivity: float = 0.5,
    curve: bool = False,
    clips: bool = False,
    threshold: float = 0.5,
    **keywords: Unpack[TrainKeywords],
) -> Score:
    """The pooled score and its `folds`, as `radard evaluate --hold-out` gives them.

    `method` may be an estimator with `fit` and `predict_proba`, which accepts a gesture from `threshold` up.
    """
    options, reading = _split_keywords(keywords)
    if isinstance(method, exchange.Estimator):
        learn = partial(exchange.train_estimator, estimator=method, options=options, threshold=threshold)
    else:
        learn = partial(training.train, method=_method(method), options=options)
    recordings = _recordings(paths, reading, need_labels=True)
    score_each = _scorer(sensitivity, curve, clips, evaluation.labels_in(recordings))
    with _naming_keywords():
        score = Score.total(scores := score_held_out(recordings, hold_out, learn, score_each))
    score.folds = evaluation.totals_by(scores, evaluation.groups_by(recordings, hold_out))
    return score


def _method(method: Method | None) -> Method:
    if method is not None and not isinstance(method, str):
        raise RadardError(f"{method!r} is no method's name, and no estimator with fit and predict_proba")
    if method not in (None, *get_args(Method)):
        raise RadardError(f"there is no method {method!r}; choose from {', '.join(get_args(Method))}")
    return method or "embedding"


def _scorer(sensitivity: float, curve: bool, clips: bool, known: Collection[str] = ()) -> ScoreEach:
    check_sensitivity(sensitivity)
    if curve and clips:
        raise RadardError("clips are never rejected, so they have no curve; leave one of the two out")
    if clips:
        return partial(evaluation.score_clips, sensitivity=sensitivity)
    return partial(evaluation.score_each, sensitivity=sensitivity, curve=curve, known=known)


def _split_keywords(keywords: Mapping[str, Any]) -> tuple[training.TrainOptions, dict[str, Any]]:
    """The options for training, and the keywords for reading."""
    _refuse_unknown(keywords, TrainKeywords)
    reading = {name: value for name, value in keywords.items() if name in ReadKeywords.__annotations__}
    return training.TrainOptions(**{name: keywords[name] for name in keywords.keys() - reading}), reading


def _refuse_unknown(keywords: Mapping[str, Any], known: type) -> None:
    if unknown := keywords.keys() - known.__annotations__.keys():
        raise TypeError(f"unknown keyword {min(unknown)!r}; choose from {', '.join(known.__annotations__)}")


def _recordings(sources: Sources, keywords: Mapping[str, Any], need_labels: bool) -> list[Recording]:
    options = _read_options(keywords)
    listed = [sources] if isinstance(sources, Source) else list(sources)
    if not listed:
        raise RadardError("no recordings were given")
    paths = [each for each in listed if not isinstance(each, Recording)]
    with _naming_keywords():
        opened = open_recordings(paths, options, need_labels=need_labels) if paths else []
    given = [each for each in listed if isinstance(each, Recording)]
    return name_people(given + opened, keywords.get("person_pattern"))


@contextmanager
def _naming_keywords() -> Iterator[None]:
    """The readers' messages name the command line's options."""
    try:
        yield
    except RadardError as error:
        message = str(error).replace("--person-pattern", "person_pattern")
        raise RadardError(in_keys(message, "sample_rate_hz")) from None


def _read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    _refuse_unknown(keywords, ReadKeywords)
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
