"""One motion as a classifier sees it, without the mirror image that I/Q imbalance gives an echo."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radard.recognition.front_end.frames import Frames, join
from radard.recognition.front_end.log_snr import ROWS
from radard.recognition.motion.envelopes import frame_evidence, steadiness, tracks
from radard.stream import Floats

# Near rest, a true echo spills across zero and looks like an image.
SLOW_BINS = 2
# Counts as this many bins of a perfectly balanced signal, so that scant evidence changes little.
PRIOR_BINS = 3.0
STRONG_SNR = 20.0
# Beyond this, I and Q carry the same signal and there is no direction to recover.
MOST_CIRCULARITY = 0.97


def circularity(frames: Frames) -> NDArray[np.complexfloating] | None:
    """How far each receiver is out of balance, or None where I and Q are not two channels at all.

    An echo's phase is unrelated to that at the opposite speed, but an image's is locked to it.
    """
    if not frames.quadrature:
        return None
    half = frames.spectra.shape[-1] // 2
    up, down = (..., slice(half + SLOW_BINS, None)), (..., slice(half - SLOW_BINS - 1, None, -1))
    powers = np.square(np.abs(frames.spectra))
    power, noise = powers[up] + powers[down], frames.noise[up] + frames.noise[down]
    # Every strong bin has one vote, so that no single loud frame decides.
    weight = (power > STRONG_SNR * noise) / (power + noise)
    votes = np.vecdot(weight, power).sum(axis=0)
    locked = 2 * np.vecdot(weight, frames.spectra[up] * frames.spectra[down]).sum(axis=0)
    if ((np.abs(locked) > MOST_CIRCULARITY * votes) & (votes > PRIOR_BINS)).any():
        return None
    return np.asarray(locked / (votes + PRIOR_BINS))


def balance(frames: Frames) -> tuple[Frames, bool]:
    """The frames without their images, and whether they show a direction."""
    if (shares := circularity(frames)) is None:
        return frames, False
    leak = (shares / (1 + np.sqrt(1 - np.abs(shares) ** 2))).astype(np.complex64)[:, None]
    spectra = (frames.spectra - leak * frames.spectra[..., ::-1].conj()) / np.sqrt(1 + np.abs(leak) ** 2)
    return replace(frames, spectra=spectra), True


# Context kept on either side. No decision comes sooner than this, so it is never the future.
MARGIN_FRAMES = 3
# The stretches before a motion and after it that make up its surroundings, in frames from its edges.
STRETCHES_BEFORE = ((3, 10), (10, 25), (25, 60), (60, 125))
STRETCHES_AFTER = ((3, 6), (6, 12))
BEFORE_FRAMES = STRETCHES_BEFORE[-1][1]
AFTER_FRAMES = STRETCHES_AFTER[-1][1]
UNSEEN = -1.0
TRACE_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Motion:
    frames: Frames  # with I/Q imbalance corrected, and a margin where the stream had one
    moving: slice  # the frames without the margin
    has_direction: bool
    surroundings: Floats  # (stretches, ROWS): the log-SNR spectrogram around the motion

    @classmethod
    def cut(cls, frames: Frames, start: int, stop: int) -> Self:
        first = max(0, start - MARGIN_FRAMES)
        balanced, has_direction = balance(join([frames[first : stop + MARGIN_FRAMES]]))
        stretches = [
            frames.log_snr[max(0, start - far) : max(0, start - near)] for near, far in STRETCHES_BEFORE
        ]
        stretches += [frames.log_snr[stop + near : stop + far] for near, far in STRETCHES_AFTER]
        surroundings = np.full((len(stretches), ROWS), UNSEEN, np.float32)
        for row, levels in zip(surroundings, stretches, strict=True):
            if len(levels := np.maximum(levels, 0)):
                np.sqrt(np.einsum("ij,ij->j", levels, levels) / len(levels), out=row)
        return cls(balanced, slice(start - first, stop - first), has_direction, surroundings)

    @cached_property
    def evidence(self) -> Floats:
        return frame_evidence(self.frames)

    @cached_property
    def steadiness(self) -> float:
        return steadiness(self.frames, self.evidence)

    @cached_property
    def tracks(self) -> Floats:
        return tracks(self.frames)

    @cached_property
    def speeds_mps(self) -> Floats:
        """The main echo's. A hand that almost rests leaves a faint trace, whose phase gives a false speed."""
        power = np.square(np.abs(self.frames.spectra)).max(axis=(1, 2))
        speeds: Floats = self.tracks.mean(axis=1) * (power > TRACE_SHARE * power.max())
        return speeds

    @property
    def start_s(self) -> float:
        return float(self.frames.times_s[self.moving.start]) - self.frames.hop_s / 2

    @property
    def end_s(self) -> float:
        return float(self.frames.times_s[self.moving.stop - 1]) + self.frames.hop_s / 2

    @property
    def duration_s(self) -> float:
        """At the frames' time scale, and without what was cut from a long stop."""
        return int(self.moving.stop - self.moving.start) * self.frames.hop_s
