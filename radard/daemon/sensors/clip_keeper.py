"""Keeps short recordings of what the daemon accepted and rejected, for a user to review and correct."""

import logging
import os
import re
import shutil
from collections import deque
from dataclasses import replace
from pathlib import Path

from radard.daemon.loop import Worker
from radard.daemon.outputs.messages import utc_now
from radard.daemon.sensors.recent import RecentSamples
from radard.daemon.settings import SensorSettings
from radard.daemon.settings.models import setup_tags
from radard.daemon.settings.sensor import CLIP_FILE, CLIPS_FOLDER
from radard.errors import RadardError
from radard.events import Finding, Gesture, Rejection
from radard.recordings.recording import Recording
from radard.recordings.sigmf import write_sigmf

log = logging.getLogger(__name__)

# Enough for a replay to learn the noise and the steady lines, and then to reach its own decision.
LEAD_IN_S = 4.0
TAIL_S = 1.5
# Clips leave this share of a disk free, or so many bytes if that is less.
RESERVE_SHARE = 0.05
RESERVE_MAX_BYTES = 100e6


class ClipKeeper:
    """The processing loop only notes what to cut out; the worker does all the rest."""

    def __init__(self, settings: SensorSettings, recent: RecentSamples, worker: Worker) -> None:
        self.settings = settings
        self.warning: str | None = None
        self._worker = worker
        self._recent = recent
        self._waiting: deque[tuple[Finding, dict[str, str]]] = deque()

    def cut_due(self, now_s: float) -> None:
        while self._waiting and self._waiting[0][0].emitted_s + TAIL_S <= now_s:
            self._cut()

    def keep(self, finding: Finding, model: str | None) -> None:
        tags = {
            "sensor": self.settings.name,
            "time": utc_now(),
            "outcome": "gesture" if isinstance(finding, Gesture) else "rejected",
            "gesture": finding.gesture,
            "confidence": f"{finding.confidence:.3f}",
            "model": model or "",
            **setup_tags(self.settings.common, self.settings.format),
        }
        if isinstance(finding, Rejection):
            tags["reason"] = finding.reason
        self._waiting.append((finding, tags))

    def _cut(self) -> None:
        finding, tags = self._waiting.popleft()
        cut = self._recent.excerpt(finding, LEAD_IN_S, finding.emitted_s + TAIL_S)
        self._worker.run(lambda: self._save(cut(), finding, tags), lambda _: None, self._note)

    def _save(self, excerpt: Recording | None, finding: Finding, tags: dict[str, str]) -> None:
        if not excerpt:
            return
        # The position keeps names apart when a recording is replayed faster than the clock ticks.
        position = max(0, round(finding.start_s * excerpt.format.sample_rate_hz))
        name = f"{re.sub('[-:]', '', tags['time'])}-{position}-{tags['outcome']}"
        mark = replace(
            excerpt.annotations[0], label=finding.gesture if isinstance(finding, Gesture) else None
        )
        clip = replace(excerpt, name=name, annotations=(mark,), tags=tags)
        folder = self.settings.folder / CLIPS_FOLDER
        folder.mkdir(parents=True, exist_ok=True)
        make_room(folder, clip.samples[:].nbytes, self.settings.common.clips_max_mb * 1e6)
        write_sigmf(folder / name, clip)

    def _note(self, cause: str | None) -> None:
        if not cause:
            self.warning = None
        elif not self.warning:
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
