"""Which status messages are worth a place in Home Assistant's history."""

from radard.publish.messages import StatusMessage

COUNTERS_EVERY_S = 300.0
# A fault and its cure are told at once; a sensor that keeps changing is heard twice a minute.
BURST = 6
CHANGE_EVERY_S = 30.0


class StatusThrottle:
    """For one sensor. The daemon repeats its status, so a change that is held back comes round again."""

    def __init__(self) -> None:
        self._told: StatusMessage | None = None
        self._told_s = 0.0
        self._allowance = float(BURST)

    def admits(self, status: StatusMessage, now_s: float) -> bool:
        allowance = min(BURST, self._allowance + (now_s - self._told_s) / CHANGE_EVERY_S)
        told = self._told
        # Someone is waiting to see a pause or an arming, so those are never held back.
        if told and (status.paused, status.armed) == (told.paused, told.armed):
            changed = (status.state, status.problem, status.warning) != (
                told.state,
                told.problem,
                told.warning,
            )
            if allowance < 1 or not (changed or now_s - self._told_s >= COUNTERS_EVERY_S):
                return False
            allowance -= 1
        self._told, self._told_s, self._allowance = status, now_s, allowance
        return True
