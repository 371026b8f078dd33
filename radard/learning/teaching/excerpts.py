"""An example is a short recording of its own: a lead-in, one motion marked in it, and a tail."""

from dataclasses import dataclass, replace

import numpy as np

from radard.errors import RadardError
from radard.events import NO_GESTURE, Finding, Gesture
from radard.recognition.model import Model
from radard.recognition.recogniser import Recogniser
from radard.recordings.recording import Annotation, Recording

# The pipeline learns the noise and any hum from this, so an example looks as it did live.
LEAD_IN_S = 4.0
# A gesture may stop for a second midway, so only a longer rest shows that it is over.
TAIL_S = 1.5
# A mark's label until the user's is known.
UNNAMED = "?"


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The recording's labelled annotations mark the motion. Times are sample indices over the rate."""

    recording: Recording

    @classmethod
    def cut(cls, source: Recording, start_s: float, end_s: float) -> "Excerpt":
        """From the unbroken take that holds the motion."""
        rate_hz = source.format.sample_rate_hz
        start, stop = round(start_s * rate_hz), round(end_s * rate_hz)
        takes = source.takes()
        first, last = next((take for take in takes if (start + stop) // 2 < take[1]), takes[-1])
        first = max(first, start - round(LEAD_IN_S * rate_hz))
        last = min(last, stop + round(TAIL_S * rate_hz))
        part = replace(source, annotations=(Annotation(start, stop, UNNAMED),)).cut(first, last)
        # A view would keep all of the source in memory.
        return cls(replace(part, samples=np.array(part.samples)))

    @property
    def mark(self) -> Annotation:
        """Around all of the marked motion."""
        marks = [mark for mark in self.recording.annotations if mark.label]
        return Annotation(min(m.start for m in marks), max(m.stop for m in marks), marks[0].label)

    @property
    def span_s(self) -> tuple[float, float]:
        rate_hz = self.recording.format.sample_rate_hz
        return self.mark.start / rate_hz, self.mark.stop / rate_hz

    def replay(self, model: Model | None, sensitivity: float) -> list[Finding]:
        """What `model` makes of the marked motion, met live."""
        if not model:
            return []
        findings = Recogniser(model, self.recording.format, sensitivity).run(self.recording.blocks())
        start_s, end_s = self.recording.span_s(self.mark)
        return [each for each in findings if each.start_s < end_s and each.end_s > start_s]

    def gestures(self, model: Model | None, sensitivity: float) -> list[str]:
        return [each.gesture for each in self.replay(model, sensitivity) if isinstance(each, Gesture)]

    def labelled(self, label: str) -> "Excerpt":
        mark = self.mark
        marks = [replace(each, label=label) for each in self.recording.annotations if each.label]
        # To `radard train`, unmarked motion is no gesture, yet the lead-in may hold the repetition before.
        around = [(0, mark.start), (mark.stop, len(self.recording.samples))]
        marks += [Annotation(start, stop) for start, stop in around if stop > start]
        return Excerpt(replace(self.recording, annotations=tuple(marks)))

    def as_room(self) -> Recording:
        """With its motion outside the annotations, so that it is only presumed to be no gesture."""
        marks = self.labelled(NO_GESTURE).recording.annotations
        return replace(self.recording, annotations=tuple(mark for mark in marks if not mark.label))

    def tagged(self, **tags: str) -> "Excerpt":
        return Excerpt(replace(self.recording, tags={**self.recording.tags, **tags}))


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
