"""What the page draws, as plain data."""

import re
from pathlib import Path

import numpy as np

from radard.daemon.outputs.history.store import Entry, Kind
from radard.events import NO_GESTURE, Finding, Reason, Rejection, describe_reason
from radard.learning.teaching.findings import LessonScore, RoomTried
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.overview import KnownGesture, examples, overview
from radard.learning.teaching.proposal import Proposal
from radard.learning.teaching.review import ClipSummary
from radard.learning.teaching.sensor import TaughtSensor
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.wording import describe_note, describe_risk
from radard.recognition.front_end.chain import FrontEnd
from radard.recognition.front_end.frames import Frames, join
from radard.recognition.model import shipped_models
from radard.recognition.motion.envelopes import envelopes
from radard.recordings.recording import Recording
from radard.stream import Gap, Samples, StreamFormat

View = dict[str, object]

# The signal-to-noise ratios at the two ends of the spectrogram's colour scale.
COLOUR_RANGE_DB = (5.0, 28.0)
FRAMES_PER_STRIP = 4
# With these, the gesture itself was recognised.
HELD_BACK = {
    Reason.PAUSED,
    Reason.MUTED,
    Reason.DISABLED,
    Reason.NOT_ARMED,
    Reason.STALE,
    Reason.DUPLICATE,
    Reason.DIAL,
    Reason.REPEAT,
}
CARD_ADVICE = re.compile(r"^## How to perform them\s+(.*?)\n\n", re.MULTILINE | re.DOTALL)
CARD_ROW = re.compile(r"^\| `(\w+)` \| (.*?) \|", re.MULTILINE)


class LiveSpectrogram:
    """Turns a stream into strips of a spectrogram, of a few frames each."""

    def __init__(self, stream: StreamFormat, start_s: float = 0.0) -> None:
        self._front_end = FrontEnd(stream, start_sample=round(start_s * stream.sample_rate_hz))
        self._waiting: list[Frames] = []

    def feed(self, item: Samples | Gap) -> View | None:
        if isinstance(item, Gap):
            self._front_end.skip(item)
        elif len(item) and len(frames := self._front_end.feed(np.nan_to_num(item, posinf=0, neginf=0))):
            self._waiting.append(frames)
        if sum(map(len, self._waiting)) < (1 if isinstance(item, Gap) else FRAMES_PER_STRIP):
            return None
        frames, self._waiting = join(self._waiting), []
        return _strip(frames)


def strips_of(recording: Recording) -> list[View]:
    spectrogram = LiveSpectrogram(recording.format)
    return [strip for item in recording.blocks() if (strip := spectrogram.feed(item))]


def _strip(frames: Frames) -> View:
    """`ink` has a row of bytes for each frame, from the fastest retreat to the fastest approach."""
    faint_db, full_db = COLOUR_RANGE_DB
    snr_db = 10 * np.log10(np.maximum(frames.snr.mean(axis=1), 1))
    ink = np.clip((snr_db - faint_db) / (full_db - faint_db), 0, 1)
    # There is no bin at rest, and an even axis needs one.
    half = ink.shape[1] // 2
    ink = np.insert(ink, half, np.minimum(ink[:, half - 1], ink[:, half]), axis=1)
    upper, lower = (np.nan_to_num(side).astype(float).round(3).tolist() for side in envelopes(frames))
    return {
        "start_s": float(frames.times_s[0]),
        "hop_s": frames.hop_s,
        "top_mps": float(frames.velocities_mps[-1]),
        "directed": frames.quadrature,
        "ink": (255 * np.nan_to_num(ink)).astype(np.uint8).tobytes(),
        "upper": upper,
        "lower": lower,
    }


def _verdict_view(gesture: str, confidence: float, reason: str | None) -> View:
    """The same words for a finding, its entry in the history and its clip. Only what was sent is green."""
    view: View = {"gesture": gesture, "sent": not reason, "recognised": not reason or reason in HELD_BACK}
    if not reason:
        return view | {
            "kind": Kind.GESTURE,
            "title": gesture,
            "detail": f"{confidence:.0%} sure",
            "tone": "good",
        }
    view["kind"], why = Kind.REJECTED, describe_reason(reason)
    if reason in HELD_BACK:
        return view | {"title": gesture, "detail": f"not sent: {why}"}
    nearest = f"; nearest to “{gesture}”" if gesture and gesture != NO_GESTURE else ""
    return view | {"title": "Other motion", "detail": why + nearest}


def finding_view(finding: Finding, muted: bool = False) -> View:
    reason = finding.reason if isinstance(finding, Rejection) else Reason.MUTED if muted else None
    span = {"start_s": float(finding.start_s), "end_s": float(finding.end_s), "reason": reason}
    return _verdict_view(finding.gesture, finding.confidence, reason) | span


def entry_view(entry: Entry) -> View:
    view: View = {"key": entry.id, "time": entry.time, "kind": entry.kind}
    facts = entry.details
    if entry.kind in (Kind.GESTURE, Kind.REJECTED):
        return view | _verdict_view(facts["gesture"], facts["confidence"], facts.get("reason"))
    words = entry.words if entry.words.startswith("radard") else entry.words[:1].upper() + entry.words[1:]
    tone = "bad" if facts.get("problem") else "good" if entry.kind == Kind.DIAL else None
    if facts.get("state") == "no_model":
        words, tone = "No gestures had been taught yet", None
    return view | {"title": words, "tone": tone}


def clip_view(clip: ClipSummary) -> View:
    view = _verdict_view(clip.gesture, clip.confidence, clip.reason)
    if clip.missed:
        view |= {
            "kind": Kind.REJECTED,
            "title": "A missed try",
            "detail": "",
            "tone": "warn",
            "recognised": False,
        }
    return view | {
        "key": clip.id,
        "clip": clip.id,
        "time": clip.time,
        "marked": clip.marked,
        "missed": clip.missed,
    }


def lesson_view(lesson: Lesson) -> View:
    repetitions = [
        {
            "kept": each.kept,
            "summary": each.summary,
            "outline_mps": each.measurement.outline_mps,
            "hop_s": each.measurement.hop_s,
        }
        for each in lesson.repetitions
    ]
    return {"id": lesson.id, "name": lesson.name, "wanted": lesson.wanted, "repetitions": repetitions}


def trial_view(trial: Trial, listening: bool) -> View:
    if not listening:
        return {"listening": False, "report": trial.report()}
    return {"listening": True} | {
        key: getattr(trial, key) for key in ("feedback", "prompt", "asked", "step", "steps")
    }


def proposal_view(proposal: Proposal) -> View:
    """A lesson's score is shown as tiles, and every other finding as a sentence."""
    score = next((each for each in proposal.notes if isinstance(each, LessonScore)), None)
    return {
        "change": proposal.change,
        "score": score,
        "room": next((each for each in proposal.notes if isinstance(each, RoomTried)), None),
        "report": [describe_note(each) for each in proposal.notes if each is not score],
        "warnings": [describe_risk(each) for each in proposal.risks],
        "rename_offer": proposal.rename_offer,
    }


def gestures_view(sensor: TaughtSensor) -> View:
    """The overview, with how to make each gesture: the words of its model's card, or a taught outline."""
    known = overview(sensor)
    model = shipped_models().get(sensor.configured_model or "")
    card = model.with_suffix(".md").read_text("utf-8") if model else ""
    words = dict(CARD_ROW.findall(card))
    names = {each.in_model: each.name for each in known.gestures}

    def in_todays_names(text: str) -> str:
        return re.sub(r"`(\w+)`", lambda label: f"“{names.get(label[1], label[1])}”", text)

    guides = {
        each.name: _guide(sensor, each, in_todays_names(words.get(each.in_model, "")))
        for each in known.gestures
    }
    view = vars(known) | {"guides": guides, "card": None, "sensitivity": sensor.sensitivity}
    if model and (advice := CARD_ADVICE.search(card)) and words.keys() & names.keys():
        view["card"] = {"advice": " ".join(advice[1].split()), "picture": f"/picture/{model.stem}"}
    return view


def _guide(sensor: TaughtSensor, gesture: KnownGesture, card_words: str) -> View:
    card = f"{card_words}." if card_words else ""
    for example in examples(sensor, gesture.name, 1) if gesture.examples else ():
        if not example.problem:
            return {"card": card, "words": card or f"As taught: {example.summary}.", "outline": example}
    return {"card": card, "words": card}


def card_picture(name: str) -> Path | None:
    model = shipped_models().get(name)
    return model.with_suffix(".png") if model else None
