"""What a sensor remembers of its stream. Clips, the room's moments and recent samples share one buffer."""

import math
import time
from collections import deque

from radard.daemon.control import protocol
from radard.daemon.loop import Worker
from radard.daemon.outputs.messages import utc_now
from radard.daemon.pipeline import Pipeline
from radard.daemon.sensors.clip_keeper import ClipKeeper
from radard.daemon.sensors.recent import RecentSamples
from radard.daemon.sensors.ring import Chunk
from radard.daemon.sensors.room_keeper import RoomKeeper, add_span
from radard.daemon.settings import SensorSettings
from radard.events import Finding
from radard.stream import Gap, Samples

RECENT_S = 120.0
MUTED_SPANS_KEPT = 64


class SensorMemory:
    """Make a new one when the samples change their meaning."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.clips: ClipKeeper | None = None
        self._pipeline = pipeline
        self._recent = RecentSamples(pipeline.format, pipeline.now_s, RECENT_S)
        self._room = RoomKeeper(self._recent)
        self._muted_s: deque[tuple[float, float]] = deque(maxlen=MUTED_SPANS_KEPT)
        self._heard_s = -math.inf

    def keep_clips(self, keep: bool, settings: SensorSettings, writer: Worker) -> None:
        if self.clips and not (keep and self.clips.settings == settings):
            self.flush()
            self.clips = None
        if keep and not self.clips:
            self.clips = ClipKeeper(settings, self._recent, writer)

    def add(self, item: Samples | Gap) -> None:
        """Before the pipeline is fed with it."""
        self._recent.add(item)
        if isinstance(item, Gap) and not item.lost_samples:
            self.flush()

    def watched(self, chunk: Chunk, muted: bool) -> None:
        """After the pipeline has been fed with it."""
        pipeline, self._heard_s = self._pipeline, chunk.taken_s
        duration_s = len(chunk.samples) / pipeline.format.sample_rate_hz
        if muted:
            add_span(self._muted_s, pipeline.now_s - duration_s, pipeline.now_s)
        else:
            self._room.watch(duration_s, pipeline.now_s, pipeline.origin_s + pipeline.now_s)
        self.cut_clips(pipeline.now_s)

    def note_for_room(self, finding: Finding) -> None:
        self._room.note(finding, self._pipeline.origin_s + finding.end_s)

    def cut_clips(self, stream_s: float) -> None:
        """Those whose tail ends by then."""
        if self.clips:
            self.clips.cut_due(stream_s)

    def flush(self) -> None:
        """The stream breaks or ends here, so no clip waits for its tail."""
        self.cut_clips(math.inf)

    def recent(self, seconds: float) -> protocol.RecentReply:
        start_s, items = self._recent.since(self._pipeline.now_s - seconds)
        ago_s = time.monotonic() - self._heard_s if items else 0.0
        excerpt = protocol.pack(self._recent.format, items)
        return protocol.RecentReply(excerpt, start_s, utc_now(ago_s), tuple(self._muted_s))

    def room_moments(self, seconds: float) -> protocol.RoomReply:
        recordings, watched_s = self._room.hardest(
            seconds, self._pipeline.origin_s + self._pipeline.present_s
        )
        excerpts = [protocol.pack(each.format, each.blocks(), each.annotations) for each in recordings]
        return protocol.RoomReply(excerpts, watched_s)
