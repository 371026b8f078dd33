"""Blind correction of I/Q imbalance, which gives every echo a mirror image."""

from dataclasses import replace

import numpy as np

from radard.front_end.frames import Frames

# Near rest, a true echo spills across zero and looks like an image.
SLOW_BINS = 2
# Counts as this many bins of a perfectly balanced signal, so that scant evidence changes little.
PRIOR_BINS = 3.0
STRONG_SNR = 20.0
# Beyond this, I and Q carry the same signal and there is no direction to recover.
ONE_CHANNEL = 0.97


def balance(frames: Frames) -> tuple[Frames, bool]:
    """The frames without their images, and whether I and Q are two channels at all.

    An echo's phase is unrelated to that at the opposite speed, but an image's is locked to it.
    """
    if not frames.quadrature:
        return frames, False
    spectra, mirrored = frames.spectra, frames.spectra[..., ::-1]
    fast = slice(spectra.shape[-1] // 2 + SLOW_BINS, None)
    up, down = spectra[..., fast], mirrored[..., fast]
    power = np.abs(up) ** 2 + np.abs(down) ** 2
    noise = frames.noise[..., fast] + frames.noise[..., ::-1][..., fast]
    # Every strong bin has one vote, so that no single loud frame decides.
    weight = (power > STRONG_SNR * noise) / (power + noise)
    votes = (weight * power).sum(axis=(0, 2))
    locked = 2 * (weight * up * down).sum(axis=(0, 2))
    if ((np.abs(locked) > ONE_CHANNEL * votes) & (votes > PRIOR_BINS)).any():
        return frames, False
    circularity = (locked / (votes + PRIOR_BINS))[:, None]
    leak = (circularity / (1 + np.sqrt(1 - np.abs(circularity) ** 2))).astype(np.complex64)
    return replace(frames, spectra=(spectra - leak * mirrored.conj()) / np.sqrt(1 + np.abs(leak) ** 2)), True
