"""Tells a person how a motion was taken, since "not armed", "not understood" and "dead" look the same."""

import math
from collections.abc import Sequence

from radard.daemon.outputs.messages import Cue, GestureMessage, Message, RejectedMessage, StatusMessage
from radard.daemon.outputs.output import SensorInfo
from radard.events import Reason

# A rejected motion of less confidence is taken for ordinary motion.
NEARLY_CONFIDENCE = 0.3
# The hand's way back, or the same motion at another sensor of the group, gets no second cue.
SAME_MOTION_S = 1.0
NOT_NOW_REASONS = (Reason.PAUSED, Reason.NOT_ARMED)
# Trying again would not help, or is not needed.
SILENT_REASONS = (Reason.DISABLED, Reason.DUPLICATE, Reason.REPEAT, Reason.DIAL, Reason.MUTED)


class Feedback:
    def __init__(self) -> None:
        self._sensors: dict[str, SensorInfo] = {}
        self._unarmed: dict[str, bool] = {}
        self._cued_s: dict[tuple[str, str], float] = {}

    def announce(self, sensors: Sequence[SensorInfo]) -> None:
        self._sensors = {sensor.name: sensor for sensor in sensors}

    def read(self, message: Message) -> Cue | None:
        if isinstance(message, StatusMessage):
            self._unarmed[message.sensor] = message.armed is False
        if not (sensor := self._sensors.get(message.sensor)):
            return None
        place = ("group", sensor.group) if sensor.group else ("sensor", sensor.name)
        now_s, cue = message.uptime_s or 0.0, None
        if isinstance(message, GestureMessage):
            cue = Cue.ARMED if message.gesture == sensor.arming_gesture else Cue.HEARD
        elif (
            isinstance(message, RejectedMessage)
            and now_s > self._cued_s.get(place, -math.inf) + SAME_MOTION_S
        ):
            cue = self._cue_for(message, sensor)
        if cue:
            self._cued_s[place] = now_s
        return cue

    def _cue_for(self, rejected: RejectedMessage, sensor: SensorInfo) -> Cue | None:
        if rejected.reason in SILENT_REASONS or rejected.gesture not in sensor.enabled:
            return None
        if rejected.reason in NOT_NOW_REASONS:
            return Cue.NOT_NOW
        needs_arming = rejected.gesture not in (sensor.arming_gesture, *sensor.urgent_gestures)
        would_count = not (needs_arming and self._unarmed.get(sensor.name))
        return Cue.NEARLY if would_count and rejected.confidence >= NEARLY_CONFIDENCE else None
