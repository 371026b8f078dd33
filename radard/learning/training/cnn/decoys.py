"""Motions that are no gesture, made from the gestures themselves.

A network that has only seen gestures takes anything for one. These show it the near misses:
part of a gesture, two run together, or one played backward or inside out; and some far ones.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radard.recognition.classify import Classifier
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.motion.finder import LONGEST_FRAMES
from radard.recognition.motion.motion import MARGIN_FRAMES, Motion

# A decoy that nearest-neighbour matching trusts this much may well be a real gesture, and is dropped.
PLAUSIBLE = 0.02
LEAST_FRAMES = 2 * MARGIN_FRAMES + 3
KINDS = {"whole": 0.17, "part": 0.25, "repeated": 0.26, "joined": 0.22, "jumbled": 0.1}
ONE_WAY_SHARE = 0.15
RESCALED_SHARE = 0.15
SCALES = (0.5, 1.0, 2.0, 4.0)


def make_decoys(
    gestures: Sequence[Motion], matcher: Classifier, attempts: int, random: np.random.Generator
) -> list[tuple[Motion, int]]:
    """Each decoy, and which of `gestures` it began as."""
    decoys = []
    for source, other in random.integers(len(gestures), size=(attempts, 2)).tolist():
        frames = _distort(gestures[source].frames, gestures[other].frames, random)
        if LEAST_FRAMES <= len(frames) <= LONGEST_FRAMES:
            frames = replace(frames, times_s=np.arange(len(frames), dtype=np.float64) * frames.hop_s)
            motion = Motion.cut(frames, MARGIN_FRAMES, len(frames) - MARGIN_FRAMES)
            prediction = matcher.judge(motion)
            if prediction.doubt == "unknown" and prediction.confidence < PLAUSIBLE:
                decoys.append((motion, source))
    return decoys


def _distort(frames: Frames, other: Frames, random: np.random.Generator) -> Frames:
    if not np.array_equal(other.velocities_mps, frames.velocities_mps):
        other = frames
    kind = random.choice(list(KINDS), p=list(KINDS.values()))
    if kind == "part":
        frames = _part(frames, random)
    elif kind == "repeated":
        frames = _chain([frames] * (2 if random.random() < 0.6 else int(random.integers(3, 6))), random)
    elif kind == "joined":
        other = _turned(other, random.integers(4))
        pair = [frames, _part(other, random) if random.random() < 0.3 else other]
        frames = _chain(pair if random.random() < 0.5 else pair[::-1], random)
    elif kind == "jumbled":
        starts = random.integers(len(frames), size=random.integers(4, 30))
        frames = _chain([frames[start : start + MARGIN_FRAMES] for start in starts])
    if random.random() < ONE_WAY_SHARE:
        frames = _one_way(frames)
    if random.random() < RESCALED_SHARE:
        frames = _rescaled(frames, *random.choice(SCALES, 2).tolist())
    return _turned(frames, random.integers(1, 4) if kind == "whole" or random.random() < 0.4 else 0)


def _turned(frames: Frames, how: int | np.integer) -> Frames:
    """Bit 0 swaps toward and away, and bit 1 reverses the order of events."""
    if how & 1:
        frames = replace(frames, spectra=frames.spectra[..., ::-1].conj(), noise=frames.noise[..., ::-1])
    if how & 2:
        frames = replace(frames[::-1], spectra=frames.spectra[::-1].conj())
    return frames


def _one_way(frames: Frames) -> Frames:
    """Every retreat becomes an approach, as when someone walks up."""
    mirrored = frames.spectra[..., ::-1].conj()
    stays = (np.abs(frames.spectra) > np.abs(mirrored)) == (frames.velocities_mps > 0)
    return replace(frames, spectra=np.where(stays, frames.spectra, mirrored))


def _rescaled(frames: Frames, faster: float, longer: float) -> Frames:
    return replace(
        frames,
        velocities_mps=frames.velocities_mps * np.float32(faster),
        hop_s=frames.hop_s * longer,
        wavelength_m=frames.wavelength_m * faster * longer,
    )


def _part(frames: Frames, random: np.random.Generator) -> Frames:
    """The beginning or the end, cut where the hand is slow, and coming to rest as the whole does."""
    cuts = random.integers(len(frames) // 4, 2 * len(frames) // 3 + 1, size=4)
    cut = int(cuts[frames.activity[cuts].argmin()])
    if random.random() < 0.5:
        return _chain([frames[: cut + 1], frames[-MARGIN_FRAMES:]])
    return _chain([frames[:MARGIN_FRAMES], frames[-cut - 1 :]])


def _chain(parts: list[Frames], random: np.random.Generator | None = None) -> Frames:
    """The parts end to end with no jump in phase; given `random`, with part of the rests between them cut."""
    chained = [parts[0]]
    for part in parts[1:]:
        if random is not None:
            trim = int(random.integers(min(MARGIN_FRAMES + 2, len(part) // 3, len(chained[-1]) // 3) + 1))
            chained[-1], part = chained[-1][: len(chained[-1]) - trim], part[trim:]
        jump = np.angle((chained[-1].spectra[-1] * part.spectra[0].conj()).sum(axis=-1, keepdims=True))
        chained.append(replace(part, spectra=part.spectra * np.exp(1j * jump)))
    return join(chained)
