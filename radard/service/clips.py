"""Keeps short recordings of what the daemon accepted and rejected, for a user to review and correct."""

import logging
import os
import re
import shutil
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np

from radard.errors import RadardError
from radard.events import Gesture, Rejection
from radard.gaps import bridge
from radard.pipeline.recogniser import BRIDGE_S
from radard.publish.messages import utc_now
from radard.recordings.recording import Annotation, Recording
from radard.recordings.sigmf import write_sigmf
from radard.service.worker import Worker
from radard.settings import SensorSettings
from radard.settings.sensor import CLIP_FILE, CLIPS_FOLDER
from radard.stream import Gap, Samples

log = logging.getLogger(__name__)

# Enough for a replay to learn the noise and the steady lines, and then to reach its own decision.
LEAD_IN_S = 4.0
TAIL_S = 0.5
HISTORY_S = 12.0
# Clips never take the last of a disk.
RESERVE_SHARE, RESERVE_MAX_BYTES = 0.05, 100e6


class ClipKeeper:
    """Remembers recent samples on the processing loop; the worker does all the rest."""

    def __init__(self, settings: SensorSettings, worker: Worker) -> None:
        self.settings = settings
        self.warning: str | None = None
        self._worker = worker
        self._rate_hz = settings.format.sample_rate_hz
        self._history: deque[Samples] = deque()
        self._start = self._stop = 0
        self._waiting: deque[tuple[Gesture | Rejection, dict[str, str]]] = deque()

    def remember(self, samples: Samples, position: int) -> None:
        if not self._history:
            self._start = position
        self._history.append(samples)
        self._stop = position + len(samples)
        while self._stop - self._start - len(self._history[0]) > HISTORY_S * self._rate_hz:
            self._start += len(self._history.popleft())
        while self._waiting and (self._waiting[0][0].emitted_s + TAIL_S) * self._rate_hz <= self._stop:
            self._cut()

    def skip(self, gap: Gap) -> None:
        """A clip goes on across a gap where recognition does, or it would hold only part of its motion."""
        item = bridge(gap, self._history[-1], BRIDGE_S * self._rate_hz) if self._history else gap
        if isinstance(item, Gap):
            self.break_off()
        else:
            self.remember(item, self._stop)

    def keep(self, finding: Gesture | Rejection, model: str | None) -> None:
        tags = {
            "sensor": self.settings.name,
            "time": utc_now(),
            "outcome": "gesture" if isinstance(finding, Gesture) else "rejected",
            "gesture": finding.gesture,
            "confidence": f"{finding.confidence:.3f}",
            "model": model or "",
        }
        if isinstance(finding, Rejection):
            tags["reason"] = finding.reason
        if self._history:
            self._waiting.append((finding, tags))

    def break_off(self) -> None:
        """The stream has a gap or an end here, and no clip spans one."""
        while self._waiting:
            self._cut()
        self._history.clear()

    def _cut(self) -> None:
        finding, tags = self._waiting.popleft()
        if not self._worker.submit(partial(self._save, tuple(self._history), self._start, finding, tags)):
            self._warn("the disk is too slow")

    def _save(
        self, blocks: tuple[Samples, ...], position: int, finding: Gesture | Rejection, tags: dict[str, str]
    ) -> None:
        history = np.concatenate(blocks)
        times_s = (finding.start_s - LEAD_IN_S, finding.start_s, finding.end_s, finding.emitted_s + TAIL_S)
        first, start, end, last = (
            min(max(round(t * self._rate_hz) - position, 0), len(history)) for t in times_s
        )
        if end <= start:
            return
        span = Annotation(
            start - first, end - first, finding.gesture if isinstance(finding, Gesture) else None
        )
        # The position keeps names apart when a recording is replayed faster than the clock ticks.
        name = f"{re.sub('[-:]', '', tags['time'])}-{position + start}-{tags['outcome']}"
        samples = history[first:last]
        folder = self.settings.folder / CLIPS_FOLDER
        try:
            folder.mkdir(parents=True, exist_ok=True)
            make_room(folder, samples.nbytes, self.settings.common.clips_max_mb * 1e6)
            write_sigmf(folder / name, Recording(name, self.settings.format, samples, (span,), tags=tags))
        except OSError as error:
            self._warn(f"{folder}: {error.strerror}")
        except RadardError as error:
            self._warn(str(error))
        else:
            self.warning = None

    def _warn(self, cause: str) -> None:
        if not self.warning:
            self.warning = f"clips are not being kept, though gestures still work: {cause}"
            log.warning(self.warning, extra={"sensor": self.settings.name})


def make_room(folder: Path, sample_bytes: int, cap_bytes: float) -> None:
    """Remove the oldest clips of whichever kind takes more, so that passers-by cannot evict every gesture."""
    needed_bytes = sample_bytes + 4096
    if needed_bytes > cap_bytes:
        raise RadardError("one clip is larger than clips_max_mb; raise it")
    files: dict[str, deque[tuple[str, str, int]]] = {"gesture": deque(), "rejected": deque()}
    for entry in sorted(os.scandir(folder), key=lambda each: each.name):
        if match := CLIP_FILE.fullmatch(entry.name):
            files[match[2]].append((match[1], entry.name, entry.stat().st_size))
    used = {kind: sum(size for _, _, size in each) for kind, each in files.items()}
    while sum(used.values()) + needed_bytes > cap_bytes:
        kind = max(used, key=used.__getitem__)
        oldest = files[kind][0][0]
        while files[kind] and files[kind][0][0] == oldest:
            _, name, size = files[kind].popleft()
            (folder / name).unlink(missing_ok=True)
            used[kind] -= size
    disk = shutil.disk_usage(folder)
    if disk.free - needed_bytes < min(RESERVE_SHARE * disk.total, RESERVE_MAX_BYTES):
        raise RadardError(f"the disk of {folder} is full; free some space, or lower clips_max_mb")
