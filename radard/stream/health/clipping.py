"""Finds an overdriven amplifier, at any level, and whether or not a capacitor has tilted its flat tops.

Clipping I and Q adds an echo at three times the speed in the other direction, so one gesture can become
another. It leaves two marks: tops with sharp corners, and a smooth stretch, since an amplifier at its limit
passes no noise. A clean echo shows the first best, and a noisy one the second.
"""

import math

import numpy as np
from numpy.typing import NDArray

from radard.stream import Floats, Gap, Samples, StreamFormat, split_channels
from radard.stream.health.faults import CLIPPED_MIN_STEPS, Stretch, smallest_step
from radard.stream.tail import Tail

# Samples are averaged down to as few as this for each cycle of an echo at 1 m/s.
SAMPLES_PER_CYCLE = 8
# The corners of the coupling that are tried. Two capacitors in a row tilt like one with the sum of theirs.
CORNERS_HZ = np.array([0, 1.5, 3, 5, 7.5, 10, 13, 16, 20, 24, 29, 35, 42, 50], np.float32)
TRIED_SAMPLES = 1000
# Shares of the steepest slope nearby: below the first is level, and a top's edges reach the second.
LEVEL_SLOPE = 0.1
EDGE_SLOPE = 0.3
NEARBY_SAMPLES = 24
TOP_SAMPLES = 3
TOP_SHARE = 0.3
EDGE_SAMPLES = 8
# One jump in the signal makes two sharp corners on each of I and Q.
MIN_TOPS = 5
SMOOTH_SAMPLES = 6
SMOOTH_RATIO = 0.005
# From here on, clipping turns simulated gestures into others. Real, healthy ones measure up to 0.03.
OVERDRIVEN_SHARE = 0.2
# The alarm takes two such windows this close together, and stands for a while after the second.
ALARM_SHARE = 0.3
ALARM_WITHIN_S = 10.0
ALARM_STANDS_S = 2.0
# Longer than any gesture and its hold.
KEPT_S = 12.0


def clipped_share(samples: Samples, stream: StreamFormat) -> float:
    """Roughly how much of this stretch the worst receiver spent at its limits, from 0 to 1."""
    channels = split_channels(samples, stream.quadrature)
    if len(samples) < NEARBY_SAMPLES or not np.isfinite(channels).all():
        return 0.0
    # Noise from ahead of the amplifier leaves only brief tops, and noise from behind it hides brief ones.
    widest = stream.sample_rate_hz * stream.wavelength_m / (2 * SAMPLES_PER_CYCLE)
    widths = {max(1, round(width)) for width in (1, widest / 3, widest)}
    shares = [0.0]
    for wires in np.split(channels, stream.receivers):
        step = min(map(smallest_step, wires))
        # A quiet converter's steps have flat tops too.
        if np.ptp(wires, axis=1).min() <= CLIPPED_MIN_STEPS * step:
            continue
        for width in widths:
            if (count := len(samples) // width) >= NEARBY_SAMPLES:
                means = wires[:, : count * width].reshape(-1, count, width) @ np.full(width, 1 / width, "f4")
                shares.append(_flat_share(means, stream.sample_rate_hz / width))
                shares.append(_smooth_share(means, step) if stream.quadrature else 0.0)
    return float(max(shares))


def is_overdriven(samples: Samples, stream: StreamFormat) -> bool:
    return clipped_share(samples, stream) > OVERDRIVEN_SHARE


def _smooth_share(pair: Floats, step: float) -> float:
    """The share of the time in which one of I and Q is far smoother than the other."""
    bends = np.diff(pair, 3).astype(np.float64)
    blocks = bends[:, : bends.shape[1] // SMOOTH_SAMPLES * SMOOTH_SAMPLES].reshape(2, -1, SMOOTH_SAMPLES)
    roughness = np.einsum("cbs,cbs->cb", blocks, blocks) + SMOOTH_SAMPLES * step**2
    i, q = roughness / roughness.sum(axis=1, keepdims=True)
    # They take turns, which a click on one wire does not make them do.
    smooth = min(np.count_nonzero(i < SMOOTH_RATIO * q), np.count_nonzero(q < SMOOTH_RATIO * i))
    return 2 * smooth / len(i) if smooth > 1 else 0.0


def _flat_share(wires: Floats, rate_hz: float) -> float:
    """Of the swings, by size, the share that end in a flat top."""
    turns = [_turns(_untilted_slopes(wire, rate_hz)) for wire in wires]
    weights, flat = map(np.concatenate, zip(*turns, strict=True))
    if np.count_nonzero(flat & (weights > 0.1 * weights.max(initial=0))) < MIN_TOPS:
        return 0.0
    return float(weights[flat].sum() / weights.sum())


def _untilted_slopes(channel: Floats, rate_hz: float) -> Floats:
    """The slopes ahead of the capacitor, for the corner that levels most of the high samples."""
    levels = (channel[1:] + channel[:-1]) / 2 - channel.mean()
    steps = np.diff(channel)
    tilts = CORNERS_HZ * np.float32(2 * np.pi / rate_hz)
    some = slice(None, None, 1 + len(steps) // TRIED_SAMPLES)
    level = np.abs(steps[some] + np.outer(tilts, levels[some])) < 0.05 * steps[some].std()
    slopes: Floats = steps + tilts[(level @ levels[some] ** 2).argmax()] * levels
    return slopes


def _turns(slopes: Floats) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """For each top and bottom: the square of its swing, and whether it is flat."""
    sizes = np.abs(slopes)
    peaks = np.pad(np.maximum.reduceat(sizes, np.arange(0, len(sizes), NEARBY_SAMPLES)), 1)
    nearby = np.maximum.reduce([peaks[:-2], peaks[1:-1], peaks[2:]]).repeat(NEARBY_SAMPLES)[: len(sizes)]
    steep = np.flatnonzero(sizes > LEVEL_SLOPE * nearby)
    # A turn lies between two steep samples that go opposite ways.
    turns = np.flatnonzero(np.diff(slopes[steep] > 0))
    if not len(turns):
        return np.empty(0), np.empty(0, bool)
    before, after = steep[turns], steep[turns + 1]
    swings = np.add.reduceat(sizes[steep], np.append(0, turns + 1))
    weights = np.minimum(swings[:-1], swings[1:]).astype(np.float64) ** 2
    lengths = after - before - 1
    # A hand's own turn is rounded, so its slope grows only slowly on either side.
    reach = np.minimum(np.arange(EDGE_SAMPLES), np.maximum(1, lengths // 4)[:, None])
    # Noise, too, can level a few samples at the end of a long swing.
    durations = np.diff(turns, prepend=-1, append=len(steep) - 1)
    flat = lengths >= np.maximum(TOP_SAMPLES, TOP_SHARE * (durations[:-1] + durations[1:]) / 2)
    for edge, away in ((before, -reach), (after, reach)):
        flat &= sizes.take(edge[:, None] + away, mode="clip").max(axis=1) > EDGE_SLOPE * nearby[edge]
    return weights, flat


class ClippingAlarm:
    """For the status. It rises within one gesture, since only a near hand may clip."""

    def __init__(self, stream: StreamFormat) -> None:
        self._stream = stream
        self._clean_swing = 0.0
        self._since_clipped_s = self._since_raised_s = math.inf

    @property
    def raised(self) -> bool:
        return self._since_raised_s < ALARM_STANDS_S

    def feed(self, window: Stretch | None, window_s: float) -> None:
        """None is a window with a graver fault."""
        self._since_clipped_s += window_s
        self._since_raised_s += window_s
        if window is None:
            self._since_clipped_s = math.inf
            return
        # What is hardly larger than a recent clean window is not far past the limits. That saves most work.
        self._clean_swing *= 0.998
        if window.swing <= 1.3 * self._clean_swing:
            return
        share = clipped_share(window.samples, self._stream)
        if share < ALARM_SHARE / 10 and self._since_clipped_s > ALARM_WITHIN_S:
            self._clean_swing = window.swing
        elif share > ALARM_SHARE:
            if self._since_clipped_s < ALARM_WITHIN_S:
                self._since_raised_s = 0.0
            self._since_clipped_s = self._clean_swing = 0.0


class ClippingWatch:
    """Keeps the last seconds of a stream, and looks at them only when asked."""

    def __init__(self, stream: StreamFormat) -> None:
        self._stream = stream
        self._clean_swing = 0.0
        self._tail = Tail[Samples](KEPT_S * stream.sample_rate_hz)

    def feed(self, item: Samples | Gap) -> None:
        self._tail.add(item)

    def spoils(self, start_s: float, end_s: float) -> bool:
        """Whether a motion between these stream times was clipped too hard to be trusted."""
        start, stop = (round(time_s * self._stream.sample_rate_hz) for time_s in (start_s, end_s))
        if not (parts := self._tail.between(start, stop)):
            return False
        # What is smaller than a recent clean motion cannot have reached the limits, which saves most work.
        swing = Stretch(samples := np.concatenate(parts), self._stream.quadrature).swing
        self._clean_swing *= 0.99
        if swing <= self._clean_swing:
            return False
        share = clipped_share(samples, self._stream)
        self._clean_swing = swing if share < OVERDRIVEN_SHARE / 4 else 0.0
        return share > OVERDRIVEN_SHARE
