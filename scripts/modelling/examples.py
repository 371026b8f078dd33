"""Examples as the daemon meets them: every motion that the live pipeline would ask a classifier about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from radard.classify.model import Header, Model
from radard.classify.verdict import Classifier, Verdict
from radard.events import NO_GESTURE
from radard.motion.motion import MARGIN_FRAMES, Motion
from radard.motion.spans import locate, take_frames
from radard.pipeline.recogniser import Recogniser
from radard.progress import progress
from radard.recordings.recording import Recording
from radard.simulator import simulate
from radard.training.examples import Example

from .recipes import GESTURES_PER_PERSON, Recipe

# A motion stands for a gesture if it covers this share of it, and runs over by no more than this.
LEAST_COVER = 0.55
MOST_EXCESS_S = 0.5
# Anything fainter is no gesture, whatever it looks like, and a gesture must stand well clear of that.
FAINT_SNR = 120.0
CLEAR_SNR = 250.0
CLIPS_PER_PERSON = 2
CLIP_S = 2.0
NEAR_MISS_SHARE = 0.3
OBVIOUS_KEPT_ONE_IN = 4


@dataclass(frozen=True)
class Spy(Model):
    """A model that rejects everything, and keeps what it was shown."""

    motions: list[Motion] = field(default_factory=list)

    @cached_property
    def classifier(self) -> Classifier:
        return self

    def judge(self, motion: Motion) -> Verdict:
        self.motions.append(motion)
        return Verdict(NO_GESTURE, 0.0, "no_gesture")


def collect(recipe: Recipe) -> list[Example]:
    examples = []
    for number, scene in enumerate(progress(recipe.scenes(), f"Simulating {recipe.name}", recipe.people)):
        recording, rng = simulate(scene, GESTURES_PER_PERSON), np.random.default_rng(scene.seed)
        for label, motion in (*_live(recording, recipe), *_clips(recording, rng), *_faint(recording, rng)):
            if label == NO_GESTURE or motion.frames.snr.max() >= CLEAR_SNR:
                examples.append(Example(label, motion, number))
    return examples


def without_the_obvious(examples: Sequence[Example], draft: Model) -> list[Example]:
    """Most motion is plainly no gesture. Thinning that out leaves the training steps to the near misses."""
    others = [example for example in examples if example.label == NO_GESTURE]
    confidences = [
        draft.classifier.judge(each.motion).confidence for each in progress(others, "Finding near misses")
    ]
    ranked, near = np.argsort(confidences)[::-1], round(NEAR_MISS_SHARE * len(others))
    kept = [others[number] for number in (*ranked[:near], *ranked[near::OBVIOUS_KEPT_ONE_IN])]
    return [example for example in examples if example.label != NO_GESTURE] + kept


def both_ways(examples: list[Example]) -> list[Example]:
    """With two receivers, swapping them gives the mirror image of each motion for nothing."""

    def mirrored(motion: Motion) -> Motion:
        frames = motion.frames
        return replace(
            motion, frames=replace(frames, spectra=frames.spectra[:, ::-1], noise=frames.noise[:, ::-1])
        )

    paired = [example for example in examples if example.motion.frames.spectra.shape[1] == 2]
    return examples + [replace(example, motion=mirrored(example.motion)) for example in paired]


def _spans_s(recording: Recording) -> np.ndarray:
    return np.divide(
        [(each.start, each.stop) for each in recording.annotations], recording.format.sample_rate_hz
    )


def _live(recording: Recording, recipe: Recipe) -> Iterator[tuple[str, Motion]]:
    """Part of a gesture, or one run together with something else, has no right label, and is left out."""
    header = Header(
        method="cnn",
        labels=(NO_GESTURE,),
        receivers=recording.format.receivers,
        quadrature=True,
        transform="stft",
        pause_s=recipe.pause_s,
        holds_s=(recipe.hold_s,),
        origin="",
    )
    spy = Spy(header, {})
    Recogniser(spy, recording.format).feed(recording.samples[:])
    starts_s, stops_s = _spans_s(recording).T
    best: dict[int, tuple[float, Motion]] = {}
    for motion in spy.motions:
        overlaps_s = np.minimum(stops_s, motion.end_s) - np.maximum(starts_s, motion.start_s)
        number = int(overlaps_s.argmax())
        cover = overlaps_s[number] / (stops_s - starts_s)[number]
        if cover <= 0:
            yield NO_GESTURE, motion
        elif (
            cover > best.get(number, (LEAST_COVER,))[0]
            and motion.duration_s - overlaps_s[number] <= MOST_EXCESS_S
        ):
            best[number] = cover, motion
    for number, (_, motion) in best.items():
        yield str(recording.annotations[number].label), motion


def _clips(recording: Recording, rng: np.random.Generator) -> Iterator[tuple[str, Motion]]:
    """Gestures as `radard classify` meets them: in short takes, whose noise floor is a poor guess."""
    for annotation, span_s in list(zip(recording.annotations, _spans_s(recording), strict=True))[
        :CLIPS_PER_PERSON
    ]:
        before, after = (rng.uniform((0.15, 0.4), (0.6, 1.3)) * recording.format.sample_rate_hz).astype(int)
        frames = take_frames(recording, annotation.start - before, annotation.stop + after)
        yield str(annotation.label), Motion.cut(frames, *locate(frames, *span_s))


def _faint(recording: Recording, rng: np.random.Generator) -> Iterator[tuple[str, Motion]]:
    """Little but noise, which opens a motion now and then on a real sensor."""
    length = round(CLIP_S * recording.format.sample_rate_hz)
    for first in rng.integers(len(recording.samples) - length, size=CLIPS_PER_PERSON).tolist():
        frames = take_frames(recording, first, first + length)
        for start in rng.integers(MARGIN_FRAMES, len(frames) // 2, 2).tolist():
            motion = Motion.cut(frames, start, start + 5 + int(rng.random() ** 2 * len(frames) / 3))
            if motion.frames.snr.max() < FAINT_SNR:
                yield NO_GESTURE, motion
