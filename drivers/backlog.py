"""Keeps samples that waited through a stall from arriving as if they were new."""

from radard.stream import Gap

STALL_S = 1.0
# The backlog is over when, for this long, samples come at about the pace of the clock.
SETTLE_S = 0.15
BACKLOG_PACE = 1.5
# A board that is simply faster than its settings say never settles.
LONGEST_DRAIN_S = 3.0


class Backlog:
    """Starts at a stall, and counts what is thrown away until the stream has caught up."""

    def __init__(self, rate_hz: float, stalled_s: float, now_s: float) -> None:
        self._rate_hz = rate_hz
        self._stalled_s = stalled_s
        self._give_up_s = now_s + LONGEST_DRAIN_S
        self._since_s = now_s
        self._samples = 0

    def drop(self, samples: int, now_s: float) -> Gap | None:
        """The gap that stands for the whole stall, once it is over."""
        self._samples += samples
        elapsed_s = now_s - self._since_s
        if elapsed_s < SETTLE_S:
            return None
        if elapsed_s > STALL_S:
            self._give_up_s = now_s + LONGEST_DRAIN_S
        elif self._samples < BACKLOG_PACE * self._rate_hz * elapsed_s or now_s > self._give_up_s:
            lost_s = now_s - self._stalled_s
            return Gap("the input stalled, and its backlog was too old", round(lost_s * self._rate_hz))
        self._since_s, self._samples = now_s, 0
        return None
