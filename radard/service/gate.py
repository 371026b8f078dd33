"""Which recognised gestures count: the enabled ones, and only while armed."""

import math

from radard.events import Finding, Gesture, Rejection
from radard.reasons import Reason
from radard.settings.sensor import CommonSettings


def reject(finding: Finding, reason: str) -> Rejection:
    times = finding.start_s, finding.end_s, finding.emitted_s
    return Rejection(finding.gesture, finding.confidence, *times, reason)


class Gate:
    def __init__(self, settings: CommonSettings) -> None:
        self._settings = settings
        self._armed_until_s = -math.inf

    def armed(self, now_s: float) -> bool | None:
        return now_s <= self._armed_until_s if self._settings.arming_gesture else None

    def disarm(self) -> None:
        self._armed_until_s = -math.inf

    def judge(self, gesture: Gesture) -> Gesture | Rejection:
        settings = self._settings
        if gesture.gesture == settings.arming_gesture:
            self._armed_until_s = gesture.end_s + settings.armed_s
        elif settings.gestures is not None and gesture.gesture not in settings.gestures:
            return reject(gesture, Reason.DISABLED)
        elif self.armed(gesture.start_s) is False:
            return reject(gesture, Reason.NOT_ARMED)
        return gesture
