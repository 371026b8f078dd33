"""Accepts or rejects candidates, with one finding for one motion."""

import math

from radard.events import NO_GESTURE, Gesture, Reason, Rejection, reject
from radard.recognition.classify import confidence
from radard.recognition.model import SCORE_PART, Model
from radard.recognition.score import read_score
from radard.recognition.sensitivity import check_sensitivity
from radard.recognition.spotter import OVERLAP_S, Candidate


class Judge:
    def __init__(self, model: Model, sensitivity: float) -> None:
        self._reach = read_score(model.parts[SCORE_PART]).reach
        self.sensitivity = sensitivity
        # The end of the last motion that was accepted or ignored, and of the last that was rejected.
        self.consumed_until_s = self._rejected_until_s = -math.inf

    @property
    def sensitivity(self) -> float:
        return self._sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        check_sensitivity(value)
        self._sensitivity, self.least_log_odds = value, self._reach * (1 - 2 * value)

    def feed(self, candidate: Candidate) -> Gesture | Rejection | None:
        if candidate.start_s < self.consumed_until_s - OVERLAP_S:
            return None
        if candidate.prediction.log_odds >= self.least_log_odds + candidate.margin:
            self.consumed_until_s = candidate.end_s
        elif candidate.final and (candidate.start_s + candidate.end_s) / 2 > self._rejected_until_s:
            self._rejected_until_s = candidate.end_s
        else:
            return None
        return self.decide(candidate)

    def decide(self, candidate: Candidate) -> Gesture | Rejection:
        label, log_odds, reason = candidate.prediction.gesture, candidate.prediction.log_odds, candidate.flaw
        if log_odds < self.least_log_odds:
            reason = reason or candidate.prediction.reason
        if label == NO_GESTURE:
            label, log_odds, reason = candidate.nearest, -math.inf, reason or Reason.IGNORED
        times_s = candidate.start_s, candidate.end_s, candidate.emitted_s
        gesture = Gesture(label, confidence(log_odds), *times_s, strength_db=candidate.strength_db)
        return reject(gesture, reason) if reason else gesture
