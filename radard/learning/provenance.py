"""A model keeps a checksum of each span that it learned from, so that a score on those can say so."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from radard.events import NO_GESTURE
from radard.recognition.model import Model
from radard.recordings.recording import Recording

CHECKSUMS_PART = "trained_on.bin"
# From the middle of a span, so that a renamed or shortened copy is known too.
CHECKED_SAMPLES = 64


def with_provenance(model: Model, recordings: Sequence[Recording]) -> Model:
    checksums = sorted({checksum for recording in recordings for checksum in _checksums(recording)})
    return replace(model, parts=model.parts | {CHECKSUMS_PART: b"".join(checksums)})


def count_trained_on(model: Model, recording: Recording) -> int:
    """How many of the recording's labelled spans the model learned from."""
    known = model.parts.get(CHECKSUMS_PART)
    return sum(checksum in known for checksum in _checksums(recording)) if known else 0


def _checksums(recording: Recording) -> Iterator[bytes]:
    for mark in recording.annotations:
        if mark.label not in (None, NO_GESTURE):
            middle = (mark.start + mark.stop) // 2
            samples = recording.samples[middle : middle + CHECKED_SAMPLES]
            # Digital silence is the same in every recording.
            if (samples != samples[:1]).any():
                yield hashlib.blake2b(samples.astype(np.complex64).tobytes(), digest_size=8).digest()
