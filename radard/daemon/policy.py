"""Which recognised gestures count. One policy serves all of a daemon's sensors, and a replay too.

It has no clock of its own. Findings are in their sensor's stream time, and each sensor's origin puts
them on the one clock that the caller reads.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from radard.events import Finding, Gesture, Reason, Rejection, reject
from radard.recognition.dial import Dial, DialStep

DEFAULT_ARMED_S = 5.0
DEFAULT_MAX_DELAY_S = 1.0
# How long a gesture waits for the other sensors of its group.
GROUP_WAIT_S = 0.1
# Sensors disagree by up to this about when a motion ended, which matters for the briefest gestures.
SAME_END_S = 0.2
REMEMBERED_GESTURES = 64


@dataclass(frozen=True)
class Rules:
    gestures_off: frozenset[str] = frozenset()
    arming_gesture: str | None = None
    armed_s: float = DEFAULT_ARMED_S
    # These need no arming.
    urgent_gestures: frozenset[str] = frozenset()
    repeat_s: float = 0.0
    dial_gesture: str | None = None
    group: str | None = None
    max_delay_s: float = DEFAULT_MAX_DELAY_S
    # The longest that the model rightly waits after a gesture's end.
    hold_s: float = math.inf


class Decision(NamedTuple):
    sensor: str
    outcome: Finding | DialStep


@dataclass
class _Sensor:
    rules: Rules
    dial: Dial | None
    origin_s: float = 0.0
    # In stream time.
    armed_until_s: float = -math.inf
    # By gesture, when it was last accepted here or in the group.
    last_end_s: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class _Candidate:
    """A gesture of a group, with its times on the shared clock."""

    sensor: str
    group: str
    gesture: Gesture
    start_s: float
    end_s: float

    def is_same_motion(self, other: "_Candidate") -> bool:
        """Whatever the labels, since a push to one sensor is a pull to one that faces it."""
        overlap_s = min(self.end_s, other.end_s) - max(self.start_s, other.start_s)
        shorter_s = min(self.end_s - self.start_s, other.end_s - other.start_s)
        together = overlap_s >= shorter_s / 2 or abs(self.end_s - other.end_s) <= SAME_END_S
        return together and self.group == other.group and self.sensor != other.sensor


@dataclass
class _Contest:
    due_s: float
    awaited: set[str]
    candidates: list[_Candidate] = field(default_factory=list)


class Policy:
    def __init__(self) -> None:
        self._sensors: dict[str, _Sensor] = {}
        self._contests: list[_Contest] = []
        self._winners: deque[_Candidate] = deque(maxlen=REMEMBERED_GESTURES)

    def set_rules(self, sensor: str, rules: Rules, dial: Dial | None = None) -> None:
        """The caller feeds the dial, and the policy starts it."""
        state = self._sensors.setdefault(sensor, _Sensor(rules, dial))
        if (state.rules.arming_gesture, state.rules.armed_s) != (rules.arming_gesture, rules.armed_s):
            self.disarm(sensor)
        state.rules, state.dial = rules, dial

    def remove(self, sensor: str) -> None:
        """Call `release` with no limit first."""
        del self._sensors[sensor]

    def set_origin(self, sensor: str, origin_s: float) -> None:
        """The shared clock's reading at the sensor's stream time zero."""
        self._sensors[sensor].origin_s = origin_s

    def armed(self, sensor: str, stream_s: float) -> bool | None:
        state = self._sensors[sensor]
        return stream_s <= state.armed_until_s if state.rules.arming_gesture else None

    def disarm(self, sensor: str) -> None:
        """For a break of unknown length, after which no earlier gesture has any bearing."""
        self._sensors[sensor].armed_until_s = -math.inf
        self._sensors[sensor].last_end_s.clear()

    @property
    def due_s(self) -> float:
        """When `release` will next have something."""
        return self._contests[0].due_s if self._contests else math.inf

    def awaits(self, sensor: str) -> bool:
        """Whether another sensor's gesture is waiting to hear from this one."""
        return any(sensor in contest.awaited for contest in self._contests)

    def judge(self, sensor: str, finding: Finding, now_s: float, delay_s: float = 0.0) -> list[Decision]:
        """`delay_s` is the age of the newest sample that the finding used."""
        if isinstance(finding, Gesture | Rejection) and self._is_dialling(sensor, finding):
            return [Decision(sensor, reject(finding, Reason.DIAL))]
        if not isinstance(finding, Gesture):
            return [Decision(sensor, finding)]
        if reason := self._objection(sensor, finding, delay_s):
            return [Decision(sensor, reject(finding, reason))]
        state = self._sensors[sensor]
        if not state.rules.group:
            return self._accept(sensor, finding)
        times_s = state.origin_s + finding.start_s, state.origin_s + finding.end_s
        return self._enter(_Candidate(sensor, state.rules.group, finding, *times_s), now_s)

    def release(self, now_s: float = math.inf) -> list[Decision]:
        """The gestures that have waited long enough for their group."""
        decisions = []
        while self._contests and self.due_s <= now_s:
            decisions += self._decide(self._contests[0])
        return decisions

    def _objection(self, sensor: str, gesture: Gesture, delay_s: float) -> Reason | None:
        rules = self._sensors[sensor].rules
        overdue_s = max(0.0, gesture.emitted_s - gesture.end_s - rules.hold_s)
        if delay_s + overdue_s > rules.max_delay_s:
            return Reason.STALE
        if gesture.gesture == rules.arming_gesture:
            return None
        if gesture.gesture in rules.gestures_off:
            return Reason.DISABLED
        if gesture.gesture in rules.urgent_gestures:
            return None
        return Reason.NOT_ARMED if self.armed(sensor, gesture.start_s) is False else None

    def _members(self, sensor: str) -> dict[str, _Sensor]:
        """The sensor and the rest of its group."""
        own = self._sensors[sensor]
        if not own.rules.group:
            return {sensor: own}
        return {name: each for name, each in self._sensors.items() if each.rules.group == own.rules.group}

    def _as_seen(self, sensor: str, finding: Finding) -> Iterator[tuple[_Sensor, Finding]]:
        """The finding in the stream time of each member."""
        for member in self._members(sensor).values():
            shift_s = self._sensors[sensor].origin_s - member.origin_s
            yield member, replace(finding, start_s=finding.start_s + shift_s, end_s=finding.end_s + shift_s)

    def _is_dialling(self, sensor: str, finding: Finding) -> bool:
        return any(each.dial and each.dial.covers(seen) for each, seen in self._as_seen(sensor, finding))

    def _enter(self, candidate: _Candidate, now_s: float) -> list[Decision]:
        if any(map(candidate.is_same_motion, self._winners)):
            return [Decision(candidate.sensor, reject(candidate.gesture, Reason.DUPLICATE))]
        rivals = (each for each in self._contests if any(map(candidate.is_same_motion, each.candidates)))
        if not (contest := next(rivals, None)):
            contest = _Contest(now_s + GROUP_WAIT_S, set(self._members(candidate.sensor)))
            self._contests.append(contest)
        contest.candidates.append(candidate)
        contest.awaited.discard(candidate.sensor)
        return [] if contest.awaited else self._decide(contest)

    def _decide(self, contest: _Contest) -> list[Decision]:
        self._contests.remove(contest)
        winner, *losers = sorted(contest.candidates, key=lambda each: -each.gesture.strength_db)
        self._winners.append(winner)
        duplicates = [Decision(each.sensor, reject(each.gesture, Reason.DUPLICATE)) for each in losers]
        return [*self._accept(winner.sensor, winner.gesture), *duplicates]

    def _accept(self, sensor: str, gesture: Gesture) -> list[Decision]:
        state = self._sensors[sensor]
        if abs(gesture.end_s - state.last_end_s.get(gesture.gesture, -math.inf)) < state.rules.repeat_s:
            return [Decision(sensor, reject(gesture, Reason.REPEAT))]
        for member, seen in self._as_seen(sensor, gesture):
            member.last_end_s[gesture.gesture] = seen.end_s
            if gesture.gesture == member.rules.arming_gesture or seen.start_s <= member.armed_until_s:
                member.armed_until_s = seen.end_s + member.rules.armed_s
        steps = (
            state.dial.start(gesture) if state.dial and gesture.gesture == state.rules.dial_gesture else []
        )
        return [Decision(sensor, gesture), *(Decision(sensor, step) for step in steps)]


def apply_rules(findings: Iterable[Finding], rules: Rules) -> Iterator[Finding]:
    """One recording's findings, in which each gesture that does not count has become a rejection."""
    policy = Policy()
    policy.set_rules("", rules)
    for finding in findings:
        for _, outcome in policy.judge("", finding, finding.emitted_s):
            assert isinstance(outcome, Finding)
            yield outcome
