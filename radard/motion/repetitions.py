"""Tells the repetitions of a gesture apart, where no model knows the gesture yet."""

from dataclasses import dataclass, replace

import numpy as np

from radard.front_end.stft import Transform
from radard.motion.finder import FinderRules, Span
from radard.motion.motion import Motion
from radard.motion.spans import USUAL_PAUSE_S, Section, sections
from radard.recordings.recording import Recording

# A slow hand is looked at this many times faster than life.
SLOW_PACE = 3
# A motion is slow if it lasts this long and stays under this speed, or else lasts longer still.
SLOW_FROM_S, SLOW_BELOW_MPS, ALWAYS_SLOW_FROM_S = 1.1, 0.3, 4.2
# The longest stop midway that a gesture may have.
LONGEST_STOP_S = 1.25
# A motion goes one way if its travel is this share of its whole path.
ONE_WAY_SHARE = 0.6
# Beside a motion, one with less than this share of its vigour is the hand going back to its start.
RETURN_SHARE = 0.45
# With no classifier to throw out what the finder doubts, it has to be surer.
SURE = FinderRules(least_probability=0.5, least_start_probability=1.0)


@dataclass(frozen=True)
class Repetition:
    start_s: float
    end_s: float
    # Both in life, whatever the pace at which it was seen.
    top_mps: float
    # 1 toward the sensor, -1 away from it, and 0 for a motion that comes back.
    way: int


def is_slow(motion: Motion) -> bool:
    life_s = motion.duration_s * motion.frames.pace
    return life_s >= ALWAYS_SLOW_FROM_S or (life_s >= SLOW_FROM_S and motion.top_speed_mps < SLOW_BELOW_MPS)


def find_repetitions(recording: Recording, transform: Transform = "stft") -> list[Repetition]:
    """Every whole motion of a hand, in order, less the slow ways back between them."""
    bare, found = replace(recording, annotations=()), list[Repetition]()
    for pace in (1, SLOW_PACE):
        for section, _ in sections(bare, transform, pace, rules=SURE):
            for span in section.bursts():
                if pace == 1 or is_slow(section.motion(span)):
                    found = _add(found, _describe(section, span), replacing=pace > 1)
    return _joined(_without_returns(found))


def _describe(section: Section, span: Span) -> Repetition:
    motion = section.motion(span)
    speeds_mps = motion.tracks.mean(axis=1)
    one_way = abs(speeds_mps.sum()) > ONE_WAY_SHARE * np.abs(speeds_mps).sum()
    return Repetition(
        *section.times_s(span), motion.top_speed_mps, int(np.sign(speeds_mps.sum())) * bool(one_way)
    )


def _add(found: list[Repetition], new: Repetition, replacing: bool) -> list[Repetition]:
    """At its true pace a slow motion shows in pieces, if at all, so the whole takes their place."""
    if not replacing:
        return [*found, new]
    apart = [each for each in found if each.end_s <= new.start_s or each.start_s >= new.end_s]
    if any(each.top_mps >= SLOW_BELOW_MPS for each in set(found) - set(apart)):
        return found
    return sorted([*apart, new], key=lambda each: each.start_s)


def _joined(found: list[Repetition]) -> list[Repetition]:
    """A brief stop parts nothing, nor does a long one before the way back if more rest follows."""
    joined: list[Repetition] = []
    for index, each in enumerate(found):
        longest_s = USUAL_PAUSE_S
        if joined and joined[-1].way * each.way < 0:
            rest_s = found[index + 1].start_s - each.end_s if index + 1 < len(found) else np.inf
            longest_s = max(longest_s, min(LONGEST_STOP_S, rest_s))
        if joined and each.start_s - joined[-1].end_s <= longest_s:
            joined[-1] = Repetition(joined[-1].start_s, each.end_s, max(joined[-1].top_mps, each.top_mps), 0)
        else:
            joined.append(each)
    return joined


def _without_returns(found: list[Repetition]) -> list[Repetition]:
    def vigour_beside(index: int) -> float:
        return max(each.top_mps for each in found[max(0, index - 1) : index + 2])

    return [each for index, each in enumerate(found) if each.top_mps >= RETURN_SHARE * vigour_beside(index)]
