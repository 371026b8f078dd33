"""Which messages are worth a place in Home Assistant's history."""

import math

import msgspec

from radard.daemon.outputs.messages import StatusMessage

COUNTERS_EVERY_S = 300.0
# A fault and its end are sent at once. A status that keeps changing is sent twice a minute.
BURST = 6
CHANGE_EVERY_S = 30.0
# Like an infrared sensor's, motion stays on for a while.
MOTION_HOLD_S = 30.0
MOTION_EVERY_S = 60.0


class StatusThrottle:
    """For one sensor. The daemon repeats its status, so a change that is held back comes round again."""

    def __init__(self) -> None:
        self._told: StatusMessage | None = None
        self._told_s = 0.0
        self._allowance = float(BURST)

    def admits(self, status: StatusMessage, now_s: float) -> bool:
        allowance = min(BURST, self._allowance + (now_s - self._told_s) / CHANGE_EVERY_S)
        told = self._told
        # Someone is waiting to see what they have just switched, so that is never held back.
        if told and _switches(status) == _switches(told):
            changed = _health(status) != _health(told)
            if allowance < 1 or not (changed or now_s - self._told_s >= COUNTERS_EVERY_S):
                return False
            allowance -= 1
        self._told, self._told_s, self._allowance = status, now_s, allowance
        return True


class MotionThrottle:
    """For one sensor."""

    def __init__(self) -> None:
        self._told: tuple[bool, str | None] | None = None
        self._told_s = self._moved_s = -math.inf

    def payload(self, status: StatusMessage, now_s: float) -> bytes | None:
        """None while there is nothing worth telling."""
        if status.motion:
            self._moved_s = now_s
        moving = now_s - self._moved_s < MOTION_HOLD_S
        if self._told == (moving, status.last_motion):
            return None
        if self._told and self._told[0] == moving and now_s - self._told_s < MOTION_EVERY_S:
            return None
        self._told, self._told_s = (moving, status.last_motion), now_s
        return msgspec.json.encode({"motion": moving, "last_motion": status.last_motion})


def _switches(status: StatusMessage) -> tuple[object, ...]:
    return status.paused, status.armed, status.sensitivity, status.gestures_off


def _health(status: StatusMessage) -> tuple[object, ...]:
    return status.state, status.problem, status.warning
