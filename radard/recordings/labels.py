"""Labels: from an Audacity label file, or from a folder's name."""

from dataclasses import replace

from radard.errors import RadardError
from radard.recordings.recording import Annotation, Recording

# Marks are loose, so one may hang this far over the end of a recording.
OVERHANG_S = 0.25


def fit_annotation(annotation: Annotation, recording: Recording, where: str) -> Annotation:
    length, rate_hz = len(recording.samples), recording.format.sample_rate_hz
    if annotation.start >= length or annotation.stop > length + OVERHANG_S * rate_hz:
        raise RadardError(
            f"{where} runs to {max(annotation.start, annotation.stop) / rate_hz:.2f} s, but the samples end at"
            f" {recording.duration_s:.2f} s: the recording is truncated, or these are another one's labels"
        )
    if annotation.stop <= max(annotation.start, 0):
        raise RadardError(f"{where} spans no samples; mark the gesture from its start to its end")
    return replace(annotation, start=max(annotation.start, 0), stop=min(annotation.stop, length))
