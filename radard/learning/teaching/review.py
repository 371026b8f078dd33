"""Recent events to review: the daemon's clips, and the seconds before the user said that it missed."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from radard.daemon.settings.sensor import CLIP_FILE, CLIPS_FOLDER
from radard.daemon.settings.taught import Catalogue, LostCatalogueError, read_catalogue, short_id
from radard.errors import RadardError
from radard.events import FLAWS, NO_GESTURE, Finding, Gesture, Reason, Rejection, describe_reason
from radard.learning.teaching.excerpts import LEAD_IN_S, UNNAMED, Excerpt
from radard.learning.teaching.folder import changing
from radard.learning.teaching.lesson import describe_motion, unusable
from radard.learning.teaching.listener import measure, motion_spans_s
from radard.learning.teaching.sensor import MISSED_FOLDER, TaughtSensor
from radard.learning.teaching.wording import describe_finding, describe_findings
from radard.learning.teaching.words import spoken
from radard.learning.training.examples import LONGEST_S
from radard.recordings.reader import open_recording
from radard.recordings.recording import Annotation, Recording
from radard.recordings.sigmf import META_SUFFIX, sigmf_paths, write_sigmf

# Long enough to put the hand down and tell radard.
MISSED_S = 20.0
MISSED_MOTIONS = 6
MISSED_CLIPS_KEPT = 30
MISSED = "missed"
NOTHING_MOVED = "the sensor saw no motion; it may be too far away, or pointing elsewhere"
# With any other reason, it was a flaw or a rule that held the gesture back.
UNSURE_REASONS = (Reason.UNKNOWN, Reason.AMBIGUOUS, Reason.NO_GESTURE, Reason.IGNORED, MISSED)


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
    # What it may usefully be marked as, or else why that is nothing.
    choices: list[str]
    no_choice: str | None
    missed: bool


@dataclass(frozen=True)
class Clip:
    path: Path
    recording: Recording

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def id(self) -> str:
        return short_id(self.name)

    @property
    def finding(self) -> Finding:
        """What the daemon made of it, on the clip's own clock."""
        tags, (start_s, end_s) = self.recording.tags, self.recording.span_s(self.recording.annotations[0])
        found = (tags["gesture"], float(tags["confidence"]), start_s, end_s, self.recording.duration_s)
        return Rejection(*found, tags["reason"]) if "reason" in tags else Gesture(*found)

    @property
    def description(self) -> str:
        return self.recording.tags.get("description") or describe_finding(self.finding)

    @property
    def flaw(self) -> str | None:
        """Why nothing can be learned from it."""
        tags = self.recording.tags
        return tags.get("flaw") or FLAWS.get(tags.get("reason", ""))

    def refusal(self, name: str, sensor: TaughtSensor) -> str | None:
        """Why marking it as `name` could not make the sensor do what the user wants."""
        finding = self.finding
        if self.flaw:
            return f"nothing can be learned from this clip: {self.flaw}"
        if name != NO_GESTURE and not sensor.enables(name):
            return f"{spoken(name)} is switched off, so it would still not count; switch it on first"
        if (
            isinstance(finding, Rejection)
            and finding.reason not in UNSURE_REASONS
            and name == finding.gesture
        ):
            return f"it was recognised as {spoken(name)}, and held back: {describe_reason(finding.reason)}"
        return None

    def summary(self, sensor: TaughtSensor, gestures: Collection[str], marked: str | None) -> ClipSummary:
        tags, finding = self.recording.tags, self.finding
        taken_for = marked or (finding.gesture if isinstance(finding, Gesture) else None)
        choices = [n for n in (*gestures, NO_GESTURE) if n != taken_for and not self.refusal(n, sensor)]
        no_choice = self.refusal(NO_GESTURE, sensor)
        if not marked and tags.get("reason") == Reason.DISABLED and not sensor.enables(finding.gesture):
            # Most often the user wants this very gesture, and no correction could give it.
            choices, no_choice = [], self.refusal(finding.gesture, sensor)
        facts = (tags["time"], finding.gesture, finding.confidence, tags.get("reason"), self.description)
        return ClipSummary(
            self.id, *facts, marked, str(self.path), choices, no_choice, tags.get("reason") == MISSED
        )

    def excerpt(self) -> Excerpt:
        """In memory, since the daemon may remove the file at any time to make room."""
        mark = replace(self.recording.annotations[0], label=UNNAMED)
        try:
            return Excerpt(replace(self.recording, annotations=(mark,)).cut(0, len(self.recording.samples)))
        except FileNotFoundError:
            raise RadardError("this clip has just made room for newer ones") from None


def recent_clips(folder: Path) -> Iterator[Clip]:
    """The newest first. One that has just gone, or that a power cut damaged, is passed over."""
    for path in _paths(folder):
        with suppress(RadardError, FileNotFoundError):
            yield _open(path)


def summaries(sensor: TaughtSensor, clips: Iterable[Clip] | None = None) -> Iterator[ClipSummary]:
    revision = _catalogue(sensor).current
    marks, gestures = {entry.clip: entry.label for entry in revision.examples}, revision.gestures(sensor.base)
    clips = recent_clips(sensor.folder) if clips is None else clips
    return (clip.summary(sensor, gestures, marks.get(clip.name)) for clip in clips)


def find_clip(folder: Path, wanted: str) -> Clip:
    """By its short id, which stays the same while newer clips come."""
    wanted = wanted.strip().lower()
    for path in _paths(folder):
        if wanted == short_id(path.stem):
            return _open(path)
    raise RadardError(
        f"that clip is not kept any more (`radard clips` lists those that are, and has no {wanted!r})"
    )


def replay(sensor: TaughtSensor, excerpt: Excerpt) -> list[Finding]:
    """What the model in use makes of it."""
    seen = Excerpt(sensor.view_of(excerpt.recording, _catalogue(sensor)))
    return seen.replay(sensor.model_in_use(), sensor.sensitivity)


def whole_motion(excerpt: Excerpt) -> Excerpt:
    """An event's own span may be only part of what was done, as a tap is of a double tap."""
    middle_s = sum(excerpt.span_s) / 2
    spans_s = (span for span in motion_spans_s(excerpt.recording) if span[1] - span[0] <= LONGEST_S)
    span_s = next((span for span in spans_s if span[0] < middle_s < span[1]), excerpt.span_s)
    return Excerpt.cut(excerpt.recording, *span_s)


def keep_clips(sensor: TaughtSensor, keep: bool) -> str:
    sensor.running_daemon().keep_clips(keep, sensor.name)
    if keep:
        return f"{sensor.name} now keeps a clip of each gesture and rejected motion."
    return f"{sensor.name} keeps no more clips. Earlier ones stay in {sensor.folder / CLIPS_FOLDER}."


def keep_missed(sensor: TaughtSensor) -> list[ClipSummary]:
    """A clip for each of the last motions, the newest first, or one of all the time if nothing moved."""
    recent = sensor.running_daemon().recent(sensor.name, MISSED_S + LEAD_IN_S)
    recording = replace(recent.recording, tags=sensor.tags())
    if not (length := len(recording.samples)):
        raise RadardError("the sensor has given no samples lately, so it could not have seen the gesture")
    spans_s = [span for span in motion_spans_s(recording) if span[1] > recording.duration_s - MISSED_S]
    model, clips = sensor.model_in_use(), []
    for start_s, end_s in spans_s[-MISSED_MOTIONS:]:
        excerpt = Excerpt.cut(recording, start_s, end_s)
        motion = measure(excerpt.recording, *excerpt.span_s)
        gave = describe_findings(excerpt.replay(model, sensor.sensitivity))
        words = f"a motion of {describe_motion(motion)}, which gave: {gave}"
        clips.append((recording.duration_s - end_s, excerpt, words, unusable(excerpt, motion)))
    if not clips:
        everything = Excerpt(replace(recording, annotations=(Annotation(0, length, UNNAMED),)))
        clips.append((0, everything, f"no motion in these {recording.duration_s:.0f} s", NOTHING_MOVED))
    with changing(sensor.folder, MISSED_FOLDER) as folder:
        kept = [_save_missed(folder, recent.time, *clip) for clip in clips]
        for path in sorted(folder.glob(f"*{META_SUFFIX}"))[:-MISSED_CLIPS_KEPT]:
            for each in sigmf_paths(path):
                each.unlink(missing_ok=True)
    return list(summaries(sensor, reversed(kept)))


def _save_missed(
    folder: Path, now: str, age_s: float, excerpt: Excerpt, words: str, flaw: str | None
) -> Clip:
    moment = datetime.fromisoformat(now) - timedelta(seconds=age_s)
    time = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    tags = {"time": time, "gesture": NO_GESTURE, "confidence": "0", "reason": MISSED}
    tags |= {"description": f"kept after a miss: {words}", **({"flaw": flaw} if flaw else {})}
    # Its mark has no label, like a rejection's, so that nothing is trained on it unasked.
    recording = replace(excerpt.tagged(**tags).recording, annotations=(replace(excerpt.mark, label=None),))
    return _open(write_sigmf(folder / f"{re.sub('[-:]', '', time)}-{MISSED}", recording, overwrite=True))


def _catalogue(sensor: TaughtSensor) -> Catalogue:
    try:
        return read_catalogue(sensor.folder)
    except LostCatalogueError:
        return Catalogue()


def _paths(folder: Path) -> list[Path]:
    paths = [
        path for path in (folder / CLIPS_FOLDER).glob(f"*{META_SUFFIX}") if CLIP_FILE.fullmatch(path.name)
    ]
    paths += (folder / MISSED_FOLDER).glob(f"*{META_SUFFIX}")
    return sorted(paths, key=lambda path: path.name, reverse=True)


def _open(path: Path) -> Clip:
    recording = open_recording(path)
    if not recording.annotations or not {"time", "gesture", "confidence"} <= recording.tags.keys():
        raise RadardError(f"{path} is not a clip that the daemon kept")
    return Clip(path, recording)
