"""Cuts annotated recordings into the examples that every method learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from radard.errors import RadardError
from radard.events import NO_GESTURE
from radard.front_end.frames import Frames
from radard.front_end.stft import Transform
from radard.motion.motion import Motion
from radard.motion.segment import LONGEST_S
from radard.motion.spans import SLACK_S, annotated_takes, find_motions, locate
from radard.progress import progress
from radard.recordings.recording import Annotation, Recording

# In a file of repetitions, motion this much weaker than the typical one is the hand getting ready.
REPETITION_SHARE = 0.5


@dataclass(frozen=True)
class Example:
    label: str
    motion: Motion
    recording: int  # which one it came from
    # False for motion outside every annotation, which is only presumed to be no gesture.
    annotated: bool = True


def collect_examples(recordings: Sequence[Recording], transform: Transform = "stft") -> list[Example]:
    examples: list[Example] = []
    for number, recording in enumerate(progress(recordings, "Reading recordings")):
        rate_hz = recording.format.sample_rate_hz
        for frames, annotations in annotated_takes(recording, transform):
            examples += _take_examples(frames, list(annotations.values()), rate_hz, number)
    if all(example.label == NO_GESTURE for example in examples):
        raise RadardError("the recordings hold no labelled gesture; annotate them, or use `radard teach`")
    return examples


def repetitions(frames: Frames, motions: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those of `motions` that are plausibly repetitions of one gesture."""
    motions = [(start, stop) for start, stop in motions if (stop - start) * frames.hop_s <= LONGEST_S]
    peaks = [float(frames.activity[start:stop].max()) for start, stop in motions]
    typical = sorted(peaks)[3 * len(peaks) // 4] if peaks else 0.0
    return [span for span, peak in zip(motions, peaks, strict=True) if peak >= REPETITION_SHARE * typical]


def _take_examples(
    frames: Frames, annotations: list[Annotation], rate_hz: float, recording: int
) -> Iterator[Example]:
    motions = {span: frames.times_s[[span[0], span[1] - 1]].tolist() for span in find_motions(frames)}
    unclaimed = dict.fromkeys(motions)
    for annotation in annotations:
        start_s, end_s = annotation.start / rate_hz, annotation.stop / rate_hz
        touched = [
            span
            for span, (first_s, last_s) in motions.items()
            if first_s < end_s + SLACK_S and last_s > start_s - SLACK_S
        ]
        for span in touched:
            unclaimed.pop(span, None)
        if annotation.label is None:
            continue
        if not annotation.several and end_s - start_s <= LONGEST_S:
            spans = [locate(frames, start_s, end_s)]
        else:
            spans = touched if annotation.label == NO_GESTURE else repetitions(frames, touched)
        for span in spans:
            yield Example(annotation.label, Motion.cut(frames, *span), recording)
    for start, stop in unclaimed:
        if (stop - start) * frames.hop_s <= LONGEST_S:
            yield Example(NO_GESTURE, Motion.cut(frames, start, stop), recording, annotated=False)
