"""Cuts annotated recordings into the fixed windows that the papers classify."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.learning.training.examples import Example, collect_examples
from radard.recognition.front_end.stft import Transform
from radard.recordings.recording import Recording
from radard.stream import Samples, StreamFormat

# The envelope paper's frame: 2,048 samples at 12.8 kHz.
PAPER_FRAME_S = 0.16
# A table of distances between this many takes 1.6 GB.
MAX_CLIPS = 20_000
LEAST_OF_A_GESTURE = 3


@dataclass(frozen=True)
class Segment:
    label: str
    recording: Recording
    middle: int
    window_s: float

    @property
    def format(self) -> StreamFormat:
        return self.recording.format

    def samples(self, margin_s: float = 0.0) -> Samples:
        """The window and a margin on either side. Beyond the ends of its take, the signal stands still."""
        count = round((self.window_s + 2 * margin_s) * self.format.sample_rate_hz)
        start, stop = self.middle - count // 2, self.middle - count // 2 + count
        breaks = self.recording.breaks
        take = bisect_right(breaks, self.middle)
        first = max(start, breaks[take - 1] if take else 0)
        last = min(stop, breaks[take] if take < len(breaks) else len(self.recording.samples))
        return np.pad(self.recording.samples[first:last], ((first - start, stop - last), (0, 0)), "edge")

    def echo(self, margin_s: float = 0.0) -> Samples:
        """The samples without what stands still for a frame."""
        samples = self.samples(margin_s)
        still: Samples = uniform_filter1d(samples, round(PAPER_FRAME_S * self.format.sample_rate_hz), axis=0)
        return samples - still


def labelled_examples(
    recordings: Sequence[Recording], merged: Mapping[str, str], transform: Transform = "stft"
) -> list[Example]:
    """One for each gesture performed. `merged` renames labels."""
    examples = collect_examples(recordings, transform)
    return [replace(e, label=merged.get(e.label, e.label)) for e in examples if e.label != NO_GESTURE]


def cut_clips(recordings: Sequence[Recording], examples: Sequence[Example], window_s: float) -> list[Segment]:
    counts = Counter(example.label for example in examples)
    if len(counts) < 2:
        raise RadardError(f"a study compares gestures, and these recordings hold only {next(iter(counts))}")
    if rare := sorted(label for label, count in counts.items() if count < LEAST_OF_A_GESTURE):
        raise RadardError(
            f"a study needs {LEAST_OF_A_GESTURE} of each gesture; record more of {', '.join(rare)}"
        )
    refuse_too_many(len(examples))
    return [_centred(recordings[example.recording], example, window_s) for example in examples]


def refuse_too_many(count: int) -> None:
    if count > MAX_CLIPS:
        raise RadardError(
            f"a study takes {MAX_CLIPS} gestures at most, not {count}; give it fewer recordings"
        )


def _centred(recording: Recording, example: Example, window_s: float) -> Segment:
    """The window that has half of the motion's energy on either side of its middle."""
    motion = example.motion
    middle = round((motion.start_s + motion.end_s) / 2 * recording.format.sample_rate_hz)
    clip = Segment(example.label, recording, middle, max(motion.duration_s, PAPER_FRAME_S))
    energy = np.cumsum(np.abs(clip.echo()[:, 0]) ** 2)
    shift = int(np.searchsorted(energy, energy[-1] / 2)) - len(energy) // 2
    return replace(clip, middle=middle + shift, window_s=window_s)
