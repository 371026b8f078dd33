"""What the page draws, as plain data."""

import numpy as np

from radard.events import Finding, Rejection
from radard.front_end.frames import Frames
from radard.motion.envelopes import envelopes
from radard.teaching.lesson import Lesson
from radard.teaching.review import describe_finding

View = dict[str, object]

# Above the noise: where ink begins, and where it is full.
INK_RANGE_DB = (5.0, 35.0)


def picture(frames: Frames) -> View:
    """`ink` has a row of bytes for each frame, from the fastest retreat to the fastest approach."""
    faint_db, full_db = INK_RANGE_DB
    snr_db = 10 * np.log10(np.maximum(frames.snr.mean(axis=1), 1))
    ink = np.clip((snr_db - faint_db) / (full_db - faint_db), 0, 1)
    # There is no bin at rest, and an even axis needs one.
    half = ink.shape[1] // 2
    ink = np.insert(ink, half, np.minimum(ink[:, half - 1], ink[:, half]), axis=1)
    return {
        "start_s": float(frames.times_s[0]),
        "hop_s": frames.hop_s,
        "top_mps": float(frames.velocities_mps[-1]),
        "directed": frames.quadrature,
        "ink": (255 * np.nan_to_num(ink)).astype(np.uint8).tobytes(),
        **_outline(frames),
    }


def finding_view(finding: Finding) -> View:
    return {
        "gesture": finding.gesture,
        "confidence": finding.confidence,
        "reason": finding.reason if isinstance(finding, Rejection) else None,
        "description": describe_finding(finding),
        "start_s": finding.start_s,
        "end_s": finding.end_s,
    }


def lesson_view(lesson: Lesson) -> View:
    repetitions = [
        {"kept": each.kept, "summary": each.summary, "upper": each.measurement.outline_mps, "lower": []}
        for each in lesson.repetitions
    ]
    return {"name": lesson.name, "wanted": lesson.wanted, "repetitions": repetitions}


def _outline(frames: Frames) -> View:
    upper, lower = (np.nan_to_num(side).astype(float).round(3).tolist() for side in envelopes(frames))
    return {"upper": upper, "lower": lower}
