"""Motions of a whole recording: the one in each annotated span, and those outside any."""

from collections.abc import Iterator

import numpy as np

from radard.errors import RadardError
from radard.front_end.chain import WARM_UP_FRAMES, FrontEnd
from radard.front_end.frames import Frames, join
from radard.front_end.stft import Transform
from radard.motion import segment
from radard.motion.motion import Motion
from radard.recordings.recording import BLOCK_SAMPLES, Annotation, Recording

# Annotations are loose: motion may reach this far outside one, and rest this long inside one.
SLACK_S = 0.25
LONGEST_PAUSE_S = 0.5
PREVIEW_S = 3.0
CLEAR_SNR = 100.0


def take_frames(recording: Recording, start: int, stop: int, transform: Transform = "stft") -> Frames:
    """The frames of one unbroken stretch of samples."""
    front_end = FrontEnd(recording.format, transform, start)
    preview_samples = round(PREVIEW_S * recording.format.sample_rate_hz)
    front_end.preview(recording.samples[start : min(stop, start + preview_samples)])
    firsts = range(start, stop, BLOCK_SAMPLES)
    return join([front_end.feed(recording.samples[at : min(at + BLOCK_SAMPLES, stop)]) for at in firsts])


def annotated_takes(
    recording: Recording, transform: Transform
) -> Iterator[tuple[Frames, dict[int, Annotation]]]:
    """Each take that has annotations: its frames, and those annotations by their number."""
    takes = recording.takes()
    by_take: dict[int, dict[int, Annotation]] = {}
    for number, annotation in enumerate(recording.annotations):
        middle = (annotation.start + annotation.stop) // 2
        by_take.setdefault(int(np.searchsorted(recording.breaks, middle, "right")), {})[number] = annotation
    for take, annotations in by_take.items():
        frames = take_frames(recording, *takes[take], transform)
        if not len(frames):
            at_s = takes[take][0] / recording.format.sample_rate_hz
            raise RadardError(f"{recording.name}: the clip at {at_s:.2f} s is too short to hold a gesture")
        yield frames, annotations


def locate(frames: Frames, start_s: float, end_s: float) -> tuple[int, int]:
    """The start and stop of the motion that an annotation points at."""
    edges_s = [start_s - SLACK_S, start_s, end_s, end_s + SLACK_S]
    outer, first, last, outer_stop = np.searchsorted(frames.times_s, edges_s).tolist()
    first = min(first, len(frames) - 1)
    outer, last = min(outer, first), max(last, first + 1)
    activity = frames.activity[outer : max(outer_stop, last)].copy()
    within = slice(first - outer, last - outer)
    # Beside a clear echo, what never gets halfway to it in decibels is a burst of noise.
    echo_snr = frames[outer : outer + len(activity)].snr.max(axis=(1, 2))
    activity[echo_snr < min(np.sqrt(echo_snr[within].max()), CLEAR_SNR)] = 0
    # Outside the annotation, only what runs on from inside it belongs to it.
    for start, stop in segment.bursts(activity, float(activity[within].max()), segment.APART_FRAMES):
        if stop <= within.start or start >= within.stop:
            activity[start:stop] = 0
    start, stop = segment.strongest(activity, round(LONGEST_PAUSE_S / frames.hop_s), within)
    return outer + start, outer + stop


def find_motions(frames: Frames, pause_s: float = LONGEST_PAUSE_S) -> list[tuple[int, int]]:
    """The start and stop of every motion that is worth a verdict, in order."""
    pause_frames = round(pause_s / frames.hop_s)
    reach = round(segment.LONGEST_S / frames.hop_s)
    activity, found = frames.activity.copy(), []
    # The strongest first, since its own threshold says where a motion ends.
    for peak in np.argsort(-activity)[: np.count_nonzero(activity >= segment.LEAST_PEAK)].tolist():
        if activity[peak]:
            first = max(0, peak - reach)
            near = activity[first : peak + reach]
            runs = segment.bursts(near, float(activity[peak]), pause_frames)
            start, stop = next((first + begin, first + end) for begin, end in runs if first + end > peak)
            activity[max(0, start - pause_frames) : stop + pause_frames] = 0
            warming_up = stop <= WARM_UP_FRAMES and not start
            if segment.worth_a_verdict(frames.activity[start:stop], frames.hop_s) and not warming_up:
                found.append((start, stop))
    return sorted(found)


def annotated_motions(recording: Recording, transform: Transform = "stft") -> list[Motion]:
    """One motion for each annotation, in their order."""
    rate_hz, motions = recording.format.sample_rate_hz, {}
    for frames, annotations in annotated_takes(recording, transform):
        for number, span in annotations.items():
            motions[number] = Motion.cut(frames, *locate(frames, span.start / rate_hz, span.stop / rate_hz))
    return [motions[number] for number in sorted(motions)]
