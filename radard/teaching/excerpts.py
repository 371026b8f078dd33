"""An example is a short recording of its own: a lead-in, and one motion marked in it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from radard.classify.model import Model
from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture
from radard.front_end.frames import Frames
from radard.front_end.stft import Transform
from radard.motion.motion import Motion
from radard.motion.spans import find_motions, locate, take_frames
from radard.pipeline.recogniser import Recogniser
from radard.recordings.recording import Annotation, Recording

# The pipeline learns the noise and any hum from this, so an example looks as it did live.
LEAD_IN_S = 4.0
# A gesture may stop for a second midway, so only a longer rest shows that it is over.
TAIL_S = 1.5
# A mark's label until the user's is known.
UNNAMED = "?"


class Excerpt:
    """`recording` is one unbroken take. Its labelled annotations mark the motion."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._marks = [mark for mark in recording.annotations if mark.label]
        self._rate_hz = recording.format.sample_rate_hz

    @classmethod
    def cut(cls, source: Recording, start_s: float, end_s: float) -> "Excerpt":
        rate_hz = source.format.sample_rate_hz
        start, stop = round(start_s * rate_hz), round(end_s * rate_hz)
        first, last = next(take for take in source.takes() if (start + stop) // 2 < take[1])
        first = max(first, start - round(LEAD_IN_S * rate_hz))
        last = min(last, stop + round(TAIL_S * rate_hz))
        mark = Annotation(max(start, first) - first, min(stop, last) - first, UNNAMED)
        samples = source.samples[first:last].copy()
        return cls(replace(source, samples=samples, annotations=(mark,), breaks=()))

    @cached_property
    def motion(self) -> Motion:
        return self.motions(None)[0]

    @property
    def span_s(self) -> tuple[float, float]:
        return self._marks[0].start / self._rate_hz, self._marks[0].stop / self._rate_hz

    def frames(self, base: Model | None = None) -> Frames:
        """As `base` sees the signal, which every layer over it must share."""
        transform: Transform = base.header.transform if base else "stft"
        seen = replace(self.recording, format=base.view_of(self.recording.format)) if base else self.recording
        return take_frames(seen, 0, len(seen.samples), transform)

    def motions(self, base: Model | None) -> list[Motion]:
        frames, motions = self.frames(base), []
        for mark in self._marks:
            edges_s = (mark.start / self._rate_hz, mark.stop / self._rate_hz)
            # A false event may be only the beginning of a motion, so its mark is taken to the letter.
            start, stop = frames.times_s.searchsorted(edges_s).tolist()
            if mark.label != NO_GESTURE or start == stop:
                start, stop = locate(frames, *edges_s)
            motions.append(Motion.cut(frames, start, stop))
        return motions

    def replay(self, model: Model, sensitivity: float) -> list[Finding]:
        """What `model` makes of the marked motion, met live."""
        findings = Recogniser(model, self.recording.format, sensitivity).run(self.recording.blocks())
        start_s, end_s = self.span_s
        return [each for each in findings if each.start_s < end_s and each.end_s > start_s]

    def labelled(self, label: str, findings: Iterable[Finding] = ()) -> "Excerpt":
        """Marked as a whole motion; for no gesture, also wherever `findings` hold a false event."""
        spans_s = [self._whole_span_s()]
        if label == NO_GESTURE:
            spans_s += [(each.start_s, each.end_s) for each in findings if isinstance(each, Gesture)]
        length = len(self.recording.samples)
        spans = (tuple(min(max(round(t * self._rate_hz), 0), length) for t in span) for span in spans_s)
        marks = [Annotation(start, stop, label) for start, stop in dict.fromkeys(spans)]
        # To `radard train`, unmarked motion is no gesture, yet the lead-in may hold the repetition before.
        around = [(0, min(mark.start for mark in marks)), (max(mark.stop for mark in marks), length)]
        marks += [Annotation(start, stop) for start, stop in around if stop > start]
        return Excerpt(replace(self.recording, annotations=tuple(marks)))

    def _whole_span_s(self) -> tuple[float, float]:
        """An event's own span may be only part of what was done, as a tap is of a double tap."""
        frames, (start_s, end_s) = self.frames(), self.span_s
        for span in find_motions(frames):
            whole = Motion.cut(frames, *span)
            if whole.start_s < (start_s + end_s) / 2 < whole.end_s:
                return whole.start_s, whole.end_s
        return start_s, end_s


def labelled_spans_s(recording: Recording, name: str) -> list[tuple[float, float]]:
    """The marks of a file that are repetitions of `name`. A file of one gesture may call it anything."""
    marks = [mark for mark in recording.annotations if mark.label]
    labels = {str(mark.label).casefold() for mark in marks}
    wanted = name.casefold()
    if labels and wanted not in labels:
        gestures = sorted(labels - {NO_GESTURE})
        if not gestures:
            raise RadardError(
                f"{recording.name} is marked only as {NO_GESTURE}, which is motion to ignore;"
                f" teach it as {NO_GESTURE}, or correct its labels"
            )
        if len(gestures) > 1:
            raise RadardError(
                f"{recording.name} holds several gestures ({', '.join(gestures)}) and none is"
                f" {name!r}; teach one under its own name, then rename it"
            )
        wanted = gestures[0]
    rate_hz = recording.format.sample_rate_hz
    chosen = [mark for mark in marks if str(mark.label).casefold() == wanted and not mark.several]
    return [(mark.start / rate_hz, mark.stop / rate_hz) for mark in chosen]
