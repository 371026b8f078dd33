"""Tells the repetitions of a gesture apart, where no model knows the gesture yet."""

from dataclasses import dataclass, replace

import numpy as np

from radard.recognition.front_end.stft import Transform
from radard.recognition.sections import Section, sections
from radard.recordings.recording import Recording

# Bursts that are closer together than this belong to one motion.
USUAL_PAUSE_S = 0.5
# The longest stop midway that a gesture may have.
LONGEST_STOP_S = 1.25
# A motion goes one way if its travel is this share of its whole path.
ONE_WAY_SHARE = 0.6
# Beside a motion, one with less than this share of its vigour is the hand going back to its start.
RETURN_SHARE = 0.45


@dataclass(frozen=True)
class Candidate:
    start_s: float
    end_s: float
    # The top speed of any finger and the mean of the main echo, in life, whatever the pace.
    top_mps: float
    main_mps: float
    # 1 toward the sensor, -1 away from it, and 0 for a motion that comes back.
    way: int


def find_repetitions(recording: Recording, transform: Transform = "stft") -> list[Candidate]:
    """Every whole motion of a hand, in order, less the slow ways back between them."""
    bare = replace(recording, annotations=())
    found = [
        _describe(section, span) for section, _ in sections(bare, transform) for span in section.bursts()
    ]
    return _joined(_without_returns(found))


def _describe(section: Section, span: slice) -> Candidate:
    motion = section.motion(span)
    speeds_mps = motion.speeds_mps
    one_way = abs(speeds_mps.sum()) > ONE_WAY_SHARE * np.abs(speeds_mps).sum()
    speeds = float(section.activity[span].max()), float(np.abs(speeds_mps).mean())
    return Candidate(*section.times_s(span), *speeds, int(np.sign(speeds_mps.sum())) * bool(one_way))


def _joined(found: list[Candidate]) -> list[Candidate]:
    """A brief stop parts nothing, nor does a long one between two strokes if the rests around are longer."""
    joined: list[Candidate] = []
    for index, each in enumerate(found):
        longest_s = USUAL_PAUSE_S
        if joined and joined[-1].way * each.way:
            rest_s = found[index + 1].start_s - each.end_s if index + 1 < len(found) else np.inf
            if joined[-1].way == each.way:
                # They may as well be two repetitions, so the difference has to be plain.
                before_s = joined[-1].start_s - joined[-2].end_s if len(joined) > 1 else np.inf
                rest_s = min(rest_s, before_s) / 2
            longest_s = max(longest_s, min(LONGEST_STOP_S, rest_s))
        if joined and each.start_s - joined[-1].end_s <= longest_s:
            faster = max(joined[-1], each, key=lambda part: part.top_mps)
            joined[-1] = replace(faster, start_s=joined[-1].start_s, end_s=each.end_s, way=0)
        else:
            joined.append(each)
    return joined


def _without_returns(found: list[Candidate]) -> list[Candidate]:
    def is_return(each: Candidate, beside: list[Candidate]) -> bool:
        # The top speed of a tiny motion is mostly blur, so one that comes back must be slow by both measures.
        slow_hand = each.main_mps < RETURN_SHARE * max(other.main_mps for other in beside)
        slow_fingers = each.top_mps < RETURN_SHARE * max(other.top_mps for other in beside)
        return slow_fingers and (bool(each.way) or slow_hand)

    return [each for n, each in enumerate(found) if not is_return(each, found[max(0, n - 1) : n + 2])]
