"""Works out when samples were taken from when they arrive.

After a freeze, the backlog comes from the kernel or the sound server looking new. It gives itself
away by arriving faster than real time, whereas a sensor that merely paused goes on at its own pace.
"""

import math

SETTLE_S = 0.3
SETTLE_ARRIVALS = 4
CATCHING_UP_SPEED = 1.5


class StreamClock:
    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._stream_s = 0.0
        # The clock's reading at stream time zero, judging by the promptest arrival.
        self._origin_s = math.inf
        # The same over the latest few arrivals, and where they began.
        self._window_origin_s = math.inf
        self._window_start_s, self._window_stream_s = -math.inf, 0.0
        self._arrivals = 0

    def skip(self, lost_samples: int) -> None:
        self._stream_s += lost_samples / self._rate_hz

    def arrive(self, samples: int, now_s: float) -> float:
        """When the first of these samples was taken."""
        taken_s = min(now_s, self._origin_s + self._stream_s)
        self._stream_s += samples / self._rate_hz
        origin_s = now_s - self._stream_s
        self._origin_s = min(self._origin_s, origin_s)
        self._window_origin_s = min(self._window_origin_s, origin_s)
        self._arrivals += 1
        elapsed_s = now_s - self._window_start_s
        if elapsed_s >= SETTLE_S and self._arrivals >= SETTLE_ARRIVALS:
            if self._stream_s - self._window_stream_s < CATCHING_UP_SPEED * elapsed_s:
                self._origin_s = self._window_origin_s
            self._window_start_s, self._window_stream_s, self._arrivals = now_s, self._stream_s, 0
            # Counting this arrival in the next window too keeps a freeze from passing for a pause.
            self._window_origin_s = origin_s
        return taken_s
