"""Finds the motions of a lesson, in a live stream or in a file of repetitions, and measures them.

Times in a recording are its sample indices over its rate.
"""

from dataclasses import dataclass, replace

import numpy as np

from radard.errors import RadardError
from radard.learning.teaching.excerpts import LEAD_IN_S, TAIL_S, Excerpt, labelled_spans_s
from radard.learning.training.examples import LONGEST_S
from radard.learning.training.repetitions import find_repetitions
from radard.recognition.motion.motion import Motion
from radard.recognition.sections import take_frames
from radard.recordings.recording import Recording
from radard.stream import Gap, Samples, StreamFormat
from radard.stream.gaps import Repair

# The noise floor takes this long to learn.
SETTLING_S = 1.2
# Longer than any gesture, so that a motion which is too long shows as such.
LOOK_BACK_S = LONGEST_S + 1.0
LOOK_EVERY_S = 0.5
# A motion that ends closer than this to a break may have gone on.
CUT_OFF_S = 0.3
MAX_FILE_S = 900.0


@dataclass(frozen=True)
class Measurement:
    duration_s: float
    peak_speed_mps: float
    # The whole path, toward the sensor and away.
    travel_m: float
    # The echo over the noise.
    strength_db: float
    has_direction: bool
    # The speed each `hop_s`. Toward the sensor is positive, as is everything on one channel.
    outline_mps: tuple[float, ...]
    hop_s: float


class Listener:
    """Reads the last seconds as it would a file, twice a second."""

    def __init__(self, stream: StreamFormat) -> None:
        self._stream, self._repair = stream, Repair(stream.sample_rate_hz)
        self._step = round(LOOK_EVERY_S * stream.sample_rate_hz)
        self._restart()

    @property
    def settled(self) -> bool:
        return self._seen >= SETTLING_S * self._stream.sample_rate_hz

    def feed(self, item: Samples | Gap) -> list[Excerpt]:
        """Each motion comes once it has its tail. One that a gap cuts is left out."""
        found = []
        for repaired in self._repair.feed(item):
            if isinstance(repaired, Gap):
                found += self.finish()
                continue
            for part in np.split(
                repaired, range(-self._seen % self._step or self._step, len(repaired), self._step)
            ):
                self._blocks.append(part)
                self._seen += len(part)
                found += [] if self._seen % self._step else self._look(TAIL_S)
        return found

    def finish(self) -> list[Excerpt]:
        """The stream ends or breaks here: the motions that have come to rest, with what tail they have."""
        found = self._look(CUT_OFF_S)
        self._restart()
        return found

    def _restart(self) -> None:
        self._blocks: list[Samples] = []
        self._seen = 0
        # Motions that begin before this have been given.
        self._done_s = SETTLING_S

    def _look(self, tail_s: float) -> list[Excerpt]:
        rate_hz = self._stream.sample_rate_hz
        now_s = self._seen / rate_hz
        if now_s - tail_s <= self._done_s:
            return []
        kept_s = LEAD_IN_S + min(LOOK_BACK_S + TAIL_S, now_s - self._done_s)
        self._blocks = [np.concatenate(self._blocks)[-round(kept_s * rate_hz) :]]
        recent, found = Recording("live", self._stream, self._blocks[0]), []
        offset_s = now_s - recent.duration_s
        for start_s, end_s in motion_spans_s(recent):
            if offset_s + start_s >= self._done_s and end_s <= recent.duration_s - tail_s:
                found.append(Excerpt.cut(recent, start_s, end_s))
                self._done_s = offset_s + end_s
        return found


def motions_in_file(recording: Recording, name: str, most: int) -> list[Excerpt]:
    """Where the file has labels, they say which motions count."""
    if recording.duration_s > MAX_FILE_S:
        raise RadardError(
            f"{recording.name} is over {MAX_FILE_S / 60:g} minutes long; cut it, or use `radard train`"
        )
    spans_s = labelled_spans_s(recording, name) or motion_spans_s(recording)
    if not spans_s:
        raise RadardError(f"{recording.name} holds no motion; `radard plot` shows what is in it")
    return [Excerpt.cut(recording, *span) for span in spans_s[:most]]


def motion_spans_s(recording: Recording) -> list[tuple[float, float]]:
    """The start and end of every whole motion, whatever the annotations say."""
    return [(each.start_s, each.end_s) for each in find_repetitions(recording)]


def measure(recording: Recording, start_s: float, end_s: float) -> Measurement:
    """Of the motion between these times, in one unbroken take."""
    motion = _motion(recording, start_s, end_s)
    signed = motion if recording.format.quadrature else _motion(_one_sided(recording), start_s, end_s)
    if not (motion and signed):
        raise RadardError(f"{recording.name} is too short to hold a motion")
    hop_s = signed.frames.hop_s
    speeds_mps = np.nan_to_num(signed.speeds_mps[signed.moving]).astype(float)
    return Measurement(
        duration_s=end_s - start_s,
        peak_speed_mps=float(np.abs(speeds_mps).max()),
        travel_m=float(np.abs(speeds_mps).sum() * hop_s),
        strength_db=motion.frames[motion.moving].strength_db,
        has_direction=motion.has_direction,
        outline_mps=tuple(speeds_mps.round(3).tolist()),
        hop_s=hop_s,
    )


def _one_sided(recording: Recording) -> Recording:
    """One channel as if all its motion approached, since the speeds of its two sides would cancel."""
    spectrum = np.fft.fft(recording.samples[:].real, axis=0)
    spectrum[len(spectrum) // 2 + 1 :] = 0
    samples = np.fft.ifft(spectrum, axis=0).astype(np.complex64)
    return replace(recording, samples=samples, format=replace(recording.format, quadrature=True))


def _motion(recording: Recording, start_s: float, end_s: float) -> Motion | None:
    frames = take_frames(recording, 0, len(recording.samples))
    start, stop = frames.times_s.searchsorted((start_s, end_s)).tolist()
    start = min(start, len(frames) - 1)
    return Motion.cut(frames, start, max(stop, start + 1)) if len(frames) else None
