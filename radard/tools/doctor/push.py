"""What one push toward the sensor says: its strength, and whether I and Q are the right way round."""

import time
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import Frames, evidence, join
from radard.stream import Gap, Samples
from radard.stream.health.clipping import is_overdriven
from radard.stream.health.faults import CLIPPING, find_fault
from radard.tools.doctor.check import Check, Observation, fault

# Motion after this much of the push is the hand going away again.
PUSH_S = 0.8
LEAD_IN_S = 0.2
FAINT_DB = 20.0
# In the units of `activity`. A still hand stays under it.
MIN_PEAK = 0.2
# A stroke with less than this share of the strongest one's weight is a wind-up or a tremor.
STROKE_SHARE = 0.3
# How one-sided a frame must be to show a direction: 0 is both ways alike, and 1 is one way only.
ONE_SIDED = 0.25


def check_push(
    items: Iterator[Samples | Gap], still: Observation, wait_s: float, swap_iq: bool, *, analogue: bool = True
) -> list[Check]:
    push = _wait_for_push(items, still, wait_s)
    if push is None:
        cure = "try again, 20 to 40 cm in front of the sensor"
        cure += "; if it is still not seen, raise the gain" if analogue else ""
        return [Check("push", "note", "no push was seen, so strength and direction are unchecked", cure)]
    frames, samples = push
    if problem := find_fault(samples, still.format.quadrature):
        return [fault(problem)]
    if is_overdriven(samples, still.format):
        return [fault(CLIPPING)]
    return [_strength(frames, analogue), _direction(frames, swap_iq, analogue)]


def _wait_for_push(
    items: Iterator[Samples | Gap], still: Observation, wait_s: float
) -> tuple[Frames, Samples] | None:
    front_end = FrontEnd(still.format)
    front_end.feed(still.samples)
    rate_hz = still.format.sample_rate_hz
    asked_s, deadline_s = front_end.samples_seen / rate_hz, time.monotonic() + wait_s + 2 * PUSH_S
    parts, blocks = [], []
    start_s = None
    for item in items:
        if isinstance(item, Gap):
            front_end.skip(item)
        elif len(item):
            blocks.append(item)
            parts.append(frames := front_end.feed(item))
            if start_s is None and len(moving_s := frames.times_s[frames.activity > MIN_PEAK]):
                start_s = float(moving_s[0])
        now_s = front_end.samples_seen / rate_hz
        if (
            now_s > (asked_s + wait_s if start_s is None else start_s + PUSH_S)
            or time.monotonic() > deadline_s
        ):
            break
    if start_s is None:
        return None
    frames = join(parts)
    first, last = np.searchsorted(frames.times_s, [start_s - LEAD_IN_S, start_s + PUSH_S]).tolist()
    return frames[first:last], np.concatenate(blocks)[-round((PUSH_S + LEAD_IN_S) * rate_hz) :]


def _strength(frames: Frames, analogue: bool) -> Check:
    strength_db = 10 * np.log10(frames.snr.max())
    finding = f"the push stood {strength_db:.0f} dB above the noise"
    if strength_db < FAINT_DB:
        cure = "gesture nearer the sensor" + (", or raise the gain" if analogue else "")
        return Check("push", "note", f"{finding}, which is faint", cure)
    return Check("push", "ok", finding)


def _direction(frames: Frames, swap_iq: bool, analogue: bool) -> Check:
    if not frames.quadrature:
        cure = "teach gestures that differ in rhythm or speed, not only in direction"
        return Check("direction", "note", "a one-channel sensor cannot tell toward from away", cure)
    match _first_stroke(frames):
        case 1:
            return Check("direction", "ok", "the push reads as toward the sensor, so I and Q are not swapped")
        case -1:
            return Check(
                "direction",
                "fault",
                "the push reads as away from the sensor, so I and Q are swapped",
                f"set swap_iq = {'false' if swap_iq else 'true'} for this sensor",
            )
    cure = "try again with one straight push"
    cure += "; if it stays so, check that I and Q are the sensor's two outputs" if analogue else ""
    return Check("direction", "note", "the push showed no clear direction", cure)


def _first_stroke(frames: Frames) -> int:
    """1 for toward the sensor, -1 for away, 0 if it cannot be told."""
    power = np.abs(frames.spectra) ** 2
    # In amplitude, not in decibels, so that the mirror image from an I/Q imbalance weighs little.
    moving = (np.sqrt(frames.snr) * (evidence(power, frames.noise) > 0)).sum(axis=1)
    balance = moving @ frames.velocities_mps / (moving @ np.abs(frames.velocities_mps) + 1e-9)
    signs = np.sign(balance) * (np.abs(balance) > ONE_SIDED)
    runs = groupby(zip(signs.tolist(), frames.activity.tolist(), strict=True), key=lambda each: each[0])
    strokes = [(int(sign), sum(activity for _, activity in run)) for sign, run in runs]
    strongest = max(weight for _, weight in strokes)
    return next((sign for sign, weight in strokes if sign and weight > STROKE_SHARE * strongest), 0)
