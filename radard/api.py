"""Recognising gestures from Python, with no daemon."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from radard.classify.model import Model, load_model
from radard.errors import RadardError
from radard.events import Gesture
from radard.pipeline.recogniser import Recogniser
from radard.stream import MAX_RECEIVERS, Gap, Samples, StreamFormat

SHAPE_HINT = "samples are an array of numbers, of shape (n,) or (n, receivers)"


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
    loaded = model if isinstance(model, Model) else load_model(model)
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
