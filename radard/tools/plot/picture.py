"""A stretch of a recording as the pipeline sees it, reduced to what a picture can show."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from radard.errors import RadardError
from radard.learning.training.repetitions import motion_spans
from radard.progress import progress
from radard.recognition.front_end.frames import Frames
from radard.recognition.front_end.stft import Transform
from radard.recognition.motion.envelopes import envelopes
from radard.recognition.motion.motion import balance
from radard.recognition.sections import Section, take_frames
from radard.recordings.recording import Recording
from radard.stream import Floats

MOST_COLUMNS = 3000
# A long recording is taken in pieces, which bounds memory.
PIECE_S = 120.0
# The noise floor is learned from this much before the picture starts.
LEAD_IN_S = 10.0


@dataclass(frozen=True)
class Picture:
    """Each column holds the peak of its frames, or NaN where a break leaves none."""

    start_s: float
    column_s: float
    velocities_mps: Floats
    snr_db: Floats  # (columns, receivers, bins)
    upper_mps: Floats
    lower_mps: Floats
    motions_s: list[tuple[float, float]]

    @property
    def times_s(self) -> Floats:
        return (self.start_s + (np.arange(len(self.snr_db)) + 0.5) * self.column_s).astype(np.float32)


def take_picture(
    recording: Recording,
    start_s: float = 0.0,
    end_s: float = math.inf,
    transform: Transform = "stft",
    most_columns: float = MOST_COLUMNS,
) -> Picture:
    end_s = min(end_s, recording.duration_s)
    if not 0 <= start_s < end_s:
        raise RadardError(
            f"the recording lasts {recording.duration_s:.2f} s; keep --start and --end within it"
        )
    picture = None
    for frames in _pieces(recording, max(0.0, start_s - LEAD_IN_S), end_s, transform):
        picture = picture or _blank(frames, start_s, end_s, most_columns)
        _paint(picture, frames)
    if not picture or np.isnan(picture.upper_mps).all():
        raise RadardError(f"{recording.name}: {end_s - start_s:.2f} s is too short for a spectrogram")
    return picture


def _pieces(recording: Recording, start_s: float, end_s: float, transform: Transform) -> Iterator[Frames]:
    first, last, most = (round(s * recording.format.sample_rate_hz) for s in (start_s, end_s, PIECE_S))
    spans = [
        (start, min(start + most, take_stop, last))
        for take_start, take_stop in recording.takes()
        for start in range(max(take_start, first), min(take_stop, last), most)
    ]
    return filter(len, (take_frames(recording, *span, transform) for span in progress(spans, "Drawing")))


def _blank(frames: Frames, start_s: float, end_s: float, most_columns: float) -> Picture:
    column_s = frames.hop_s * max(1, math.ceil((end_s - start_s) / frames.hop_s / most_columns))
    # Frames fall in the middle of columns, so that rounding never leaves one empty.
    start_s += (frames.times_s[0] - frames.hop_s / 2 - start_s) % frames.hop_s
    columns = max(1, math.ceil((end_s - start_s) / column_s))
    snr_db = np.full((columns, *frames.spectra.shape[1:]), np.nan, np.float32)
    upper_mps, lower_mps = np.full((2, columns), np.nan, np.float32)
    return Picture(float(start_s), column_s, frames.velocities_mps, snr_db, upper_mps, lower_mps, [])


def _paint(picture: Picture, frames: Frames) -> None:
    section = Section(frames)
    picture.motions_s.extend(map(section.times_s, motion_spans(section)))
    frames = balance(frames)[0]
    columns = np.floor((frames.times_s - picture.start_s) / picture.column_s).astype(int)
    shown = (columns >= 0) & (columns < len(picture.snr_db))
    if not shown.any():
        return
    columns, firsts = np.unique(columns[shown], return_index=True)
    upper_mps, lower_mps = envelopes(frames)
    for canvas, values, peak in (
        (picture.snr_db, 10 * np.log10(np.maximum(frames.snr, 1e-3)), np.fmax),
        (picture.upper_mps, upper_mps, np.fmax),
        (picture.lower_mps, lower_mps, np.fmin),
    ):
        canvas[columns] = peak(canvas[columns], peak.reduceat(values[shown], firsts))
