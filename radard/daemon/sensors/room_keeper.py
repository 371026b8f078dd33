"""Keeps the moments of the last hour that were most like a gesture, from which a room can be learnt."""

from collections import Counter, deque
from dataclasses import dataclass, replace

from radard.daemon.sensors.recent import RecentSamples
from radard.events import FLAWS, Finding, Rejection
from radard.recordings.recording import Recording

# A little over an hour, as the request for one comes after its end.
KEEP_S = 3900.0
# Each period has its own places, so that one busy spell cannot push out the rest of the hour.
PERIOD_S = 300.0
PLACES = 8
MAX_BYTES = 5_000_000
MOST_HANDED_OVER = 60
LEAD_IN_S = 4.0
TAIL_S = 0.6
# A shorter hole between two spans is jitter.
UNBROKEN_S = 1.0


@dataclass(frozen=True, eq=False)
class _Moment:
    clock_s: float
    finding: Finding
    # None until its tail has come.
    recording: Recording | None = None

    @property
    def period(self) -> int:
        return int(self.clock_s // PERIOD_S)


class RoomKeeper:
    """`clock_s` is any steady clock."""

    def __init__(self, recent: RecentSamples) -> None:
        self._recent = recent
        self._moments: list[_Moment] = []
        self._waiting: deque[_Moment] = deque(maxlen=PLACES)
        self._watched: deque[tuple[float, float]] = deque(maxlen=1000)

    def note(self, finding: Finding, clock_s: float) -> None:
        if not (isinstance(finding, Rejection) and finding.reason in FLAWS):
            self._waiting.append(_Moment(clock_s, finding))

    def watch(self, duration_s: float, stream_s: float, clock_s: float) -> None:
        """This much more has been heard, up to these times."""
        add_span(self._watched, clock_s - duration_s, clock_s)
        while self._waiting and self._waiting[0].finding.end_s + TAIL_S <= stream_s:
            self._keep(self._waiting.popleft())
        while self._moments and self._moments[0].clock_s < clock_s - KEEP_S:
            del self._moments[0]

    def hardest(self, seconds: float, clock_s: float) -> tuple[list[Recording], float]:
        """The moments of these last seconds, hardest first, and how many of the seconds were watched."""
        since_s = clock_s - min(seconds, KEEP_S)
        moments = sorted(self._moments, key=lambda each: -each.finding.confidence)
        recordings = [each.recording for each in moments if each.recording and each.clock_s >= since_s]
        watched_s = sum(max(0.0, end_s - max(start_s, since_s)) for start_s, end_s in self._watched)
        return recordings[:MOST_HANDED_OVER], watched_s

    def _keep(self, moment: _Moment) -> None:
        finding = moment.finding
        rivals = [each for each in self._moments if each.period == moment.period]
        if len(rivals) >= PLACES:
            if _easiest(rivals).finding.confidence >= finding.confidence:
                return
            self._moments.remove(_easiest(rivals))
        cut = self._recent.excerpt(finding, LEAD_IN_S, finding.end_s + TAIL_S)
        if recording := cut():
            self._moments.append(replace(moment, recording=recording))
        while sum(each.recording.samples[:].nbytes for each in self._moments if each.recording) > MAX_BYTES:
            counts = Counter(each.period for each in self._moments)
            most = max(counts.values())
            self._moments.remove(_easiest([each for each in self._moments if counts[each.period] == most]))


def add_span(spans: deque[tuple[float, float]], start_s: float, end_s: float) -> None:
    """Join it to the last one, if it follows on from that."""
    if spans and start_s - spans[-1][1] < UNBROKEN_S:
        start_s = min(start_s, spans.pop()[0])
    spans.append((start_s, end_s))


def _easiest(moments: list[_Moment]) -> _Moment:
    return min(moments, key=lambda each: each.finding.confidence)
