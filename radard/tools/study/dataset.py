"""The clips of a study, and each form of them that a method needs, worked out once."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radard.errors import RadardError
from radard.learning.parallel import parallel_map
from radard.learning.training.examples import Example
from radard.recognition.front_end.stft import Transform
from radard.recordings.recording import Recording
from radard.stream import Floats
from radard.tools.study import spectrograms
from radard.tools.study.classifiers import PrincipalComponents
from radard.tools.study.envelopes import paper_envelopes
from radard.tools.study.segments import PAPER_FRAME_S, Segment, cut_clips, labelled_examples, refuse_too_many
from radard.tools.study.splits import Indices

MOST_TAG_VALUES = 12


class StudyData:
    def __init__(self, recordings: Sequence[Recording], window_s: float, merged: Mapping[str, str]) -> None:
        _check(recordings, merged)
        self.recordings, self._merged = recordings, merged
        self._examples: dict[Transform, list[Example]] = {}
        self.clips = cut_clips(recordings, self.examples("stft"), window_s)
        self.labels = sorted({clip.label for clip in self.clips})
        self.classes = np.array([self.labels.index(clip.label) for clip in self.clips])
        self.hop_s = (window_s - PAPER_FRAME_S) / (spectrograms.FRAMES - 1)
        self.top_mps = min(spectrograms.top_speed_mps(recording.format) for recording in recordings)
        self.bin_mps = spectrograms.short_stft(self.clips[0]).bin_mps

    def examples(self, transform: Transform) -> list[Example]:
        """The gestures as radard's own front end sees them."""
        if transform not in self._examples:
            self._examples[transform] = labelled_examples(self.recordings, self._merged, transform)
        return self._examples[transform]

    def tag(self, name: str) -> list[str]:
        return [clip.recording.tags.get(name, "") for clip in self.clips]

    @cached_property
    def conditions(self) -> dict[str, dict[str, Indices]]:
        """For each tag that divides the clips into a few sets, the clips with each of its values."""
        conditions = {}
        for name in dict.fromkeys(name for recording in self.recordings for name in recording.tags):
            tags = np.array(self.tag(name))
            # By length first, so that 5 cm comes before 10 cm.
            values = sorted(set(tags.tolist()) - {""}, key=lambda value: (len(value), value))
            if 2 <= len(values) <= MOST_TAG_VALUES:
                conditions[name] = {value: np.flatnonzero(tags == value) for value in values}
        return conditions

    @property
    def envelopes(self) -> Floats:
        """Shape (clips, receivers, 2, frames)."""
        return self._envelopes_and_images[0]

    @property
    def envelope_rows(self) -> Floats:
        return self.envelopes.reshape(len(self.clips), -1)

    @property
    def images(self) -> NDArray[np.uint8]:
        return self._envelopes_and_images[1]

    @cached_property
    def components(self) -> PrincipalComponents:
        return PrincipalComponents(self.images, self.classes)

    def images_by(self, transform: spectrograms.Transform) -> NDArray[np.uint8]:
        def image(clip: Segment) -> NDArray[np.uint8]:
            return spectrograms.image(transform(clip), self.top_mps)

        return np.array(list(parallel_map(image, self.clips, "Spectrograms")))

    @cached_property
    def _envelopes_and_images(self) -> tuple[Floats, NDArray[np.uint8]]:
        def both(clip: Segment) -> tuple[Floats, NDArray[np.uint8]]:
            spectrogram = spectrograms.short_stft(clip)
            return paper_envelopes(spectrogram), spectrograms.image(spectrogram, self.top_mps)

        envelopes, images = zip(*parallel_map(both, self.clips, "Spectrograms"), strict=True)
        return np.array(envelopes), np.array(images)


def _check(recordings: Sequence[Recording], merged: Mapping[str, str]) -> None:
    if len({(recording.format.receivers, recording.format.quadrature) for recording in recordings}) > 1:
        raise RadardError("the recordings have different channels; study one kind of sensor at a time")
    labels = [span.label for recording in recordings for span in recording.annotations if span.label]
    refuse_too_many(len(labels))
    if unknown := sorted(merged.keys() - set(labels)):
        raise RadardError(
            f"--merge names {unknown[0]!r}, and the labels are: {', '.join(sorted(set(labels)))}"
        )
