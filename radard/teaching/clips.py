"""The clips that the daemon has kept of recent gestures and rejected motions."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from radard.errors import RadardError
from radard.events import Finding, Gesture, Rejection
from radard.reasons import describe_reason
from radard.recordings.reader import open_recording
from radard.recordings.recording import Recording
from radard.recordings.sigmf import META_SUFFIX
from radard.settings.sensor import CLIP_FILE, CLIPS_FOLDER
from radard.teaching.catalogue import read_catalogue
from radard.teaching.excerpts import UNNAMED, Excerpt
from radard.teaching.names import spoken
from radard.teaching.pupil import Pupil


@dataclass(frozen=True)
class ClipSummary:
    id: str
    time: str
    gesture: str
    confidence: float
    # None for a gesture that was accepted.
    reason: str | None
    description: str
    # What the user has said it is.
    marked: str | None
    path: str


@dataclass(frozen=True)
class Clip:
    path: Path
    recording: Recording

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def id(self) -> str:
        return _short_id(self.path)

    @property
    def finding(self) -> Finding:
        """What the daemon made of it, on the clip's own clock."""
        tags, mark = self.recording.tags, self.recording.annotations[0]
        start_s, end_s = (at / self.recording.format.sample_rate_hz for at in (mark.start, mark.stop))
        found = (tags["gesture"], float(tags["confidence"]), start_s, end_s, self.recording.duration_s)
        return Rejection(*found, tags["reason"]) if "reason" in tags else Gesture(*found)

    def summary(self, marked: str | None = None) -> ClipSummary:
        tags, finding = self.recording.tags, self.finding
        facts = (tags["time"], finding.gesture, finding.confidence, tags.get("reason"))
        return ClipSummary(self.id, *facts, describe_finding(finding), marked, str(self.path))

    def excerpt(self) -> Excerpt:
        """In memory, since the daemon may remove the file at any time to make room."""
        try:
            samples = self.recording.samples[:]
        except FileNotFoundError:
            raise RadardError(f"clip {self.id} has just made room for newer ones") from None
        mark = replace(self.recording.annotations[0], label=UNNAMED)
        return Excerpt(replace(self.recording, samples=samples, annotations=(mark,)))


def recent_clips(folder: Path) -> Iterator[Clip]:
    """The newest first. One that has just gone, or that a power cut damaged, is passed over."""
    for path in _paths(folder):
        with suppress(RadardError, FileNotFoundError):
            yield _open(path)


def summaries(folder: Path) -> Iterator[ClipSummary]:
    marks = {entry.clip: entry.label for entry in read_catalogue(folder).current.examples}
    return (clip.summary(marks.get(clip.name)) for clip in recent_clips(folder))


def keep_clips(pupil: Pupil, keep: bool) -> str:
    pupil.running_daemon().keep_clips(keep, pupil.name)
    if keep:
        return f"{pupil.name} now keeps a clip of each gesture and rejected motion."
    return f"{pupil.name} keeps no more clips. Earlier ones stay in {pupil.folder / CLIPS_FOLDER}."


def find_clip(folder: Path, wanted: str) -> Clip:
    """By its short id, which stays the same while newer clips come."""
    wanted = wanted.strip().lower()
    for path in _paths(folder):
        if wanted == _short_id(path):
            return _open(path)
    raise RadardError(f"there is no clip {wanted!r}; `radard clips` lists those that are still kept")


def describe_finding(finding: Finding) -> str:
    if isinstance(finding, Rejection):
        return f"rejected: {describe_reason(finding.reason)} (nearest {spoken(finding.gesture)})"
    return f"{spoken(finding.gesture)}, {finding.confidence:.0%} sure"


def describe_findings(findings: Iterable[Finding]) -> str:
    return "; then ".join(map(describe_finding, findings)) or "no event"


def _paths(folder: Path) -> list[Path]:
    paths = (folder / CLIPS_FOLDER).glob(f"*{META_SUFFIX}")
    return sorted((path for path in paths if CLIP_FILE.fullmatch(path.name)), reverse=True)


def _short_id(path: Path) -> str:
    return f"{zlib.crc32(path.stem.encode()):08x}"[:7]


def _open(path: Path) -> Clip:
    recording = open_recording(path)
    if not recording.annotations or not {"time", "gesture", "confidence"} <= recording.tags.keys():
        raise RadardError(f"{path} is not a clip that the daemon kept")
    return Clip(path, recording)
