"""Accepts or rejects one motion."""

import math
from dataclasses import replace

from radard.errors import RadardError
from radard.events import Gesture, Reason, Rejection, reject
from radard.recognition.classify import ACCEPT_FROM
from radard.recognition.model import Model
from radard.recognition.motion.motion import Motion
from radard.recognition.motion.spans import sections
from radard.recordings.recording import Recording
from radard.stream import StreamFormat

# The log odds that a motion loses for each decibel by which it fails to stand out from the room.
DOUBT_PER_DB = 0.7
MOST_WEAKNESS_DB = 7.0


class Judge:
    def __init__(self, model: Model, stream: StreamFormat, sensitivity: float) -> None:
        self._model, self._off = model, model.off_at(stream)
        self.sensitivity = sensitivity

    @property
    def sensitivity(self) -> float:
        return self._sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        if not 0 <= value <= 1:
            raise RadardError(f"a sensitivity of {value} is outside 0 to 1")
        odds = ACCEPT_FROM / (1 - ACCEPT_FROM) * math.pow(self._model.header.sensitivity_range, 0.5 - value)
        self._sensitivity, self.least_confidence = value, odds / (1 + odds)

    def decide(
        self, motion: Motion, flaw: str | None = None, over_room_db: float = math.inf
    ) -> Gesture | Rejection:
        """`flaw` is a reason to reject the motion, whatever it looks like. The caller sets `emitted_s`."""
        prediction = self._model.classifier.judge(motion)
        needed_db = (
            self._model.header.over_room_db if prediction.over_room_db is None else prediction.over_room_db
        )
        weakness_db = min(max(needed_db - over_room_db, 0), MOST_WEAKNESS_DB)
        odds_for = prediction.confidence * math.exp(-DOUBT_PER_DB * weakness_db)
        confidence = odds_for / (odds_for + 1 - prediction.confidence)
        if self._model.quadrature and not motion.has_direction:
            flaw = flaw or Reason.ONE_CHANNEL
        if prediction.confidence < self.least_confidence:
            flaw = flaw or prediction.doubt
        elif confidence < self.least_confidence:
            flaw = flaw or Reason.RESTLESS
        if prediction.gesture in self._off:
            flaw = flaw or Reason.WAVELENGTH
        found = prediction.gesture, confidence, motion.start_s, motion.end_s, motion.end_s
        gesture = Gesture(*found, strength_db=motion.strength_db)
        return reject(gesture, flaw) if flaw else gesture


def judge_annotations(recording: Recording, model: Model, sensitivity: float) -> list[Gesture | Rejection]:
    """The finding on the motion that each annotation points at, in their order."""
    recording = replace(recording, format=model.view_of(recording.format))
    judge, header = Judge(model, recording.format, sensitivity), model.header
    rate_hz, findings = recording.format.sample_rate_hz, dict[int, list[Gesture | Rejection]]()
    whole = replace(recording, annotations=tuple(replace(m, several=False) for m in recording.annotations))
    for pace in header.paces:
        for section, marks in sections(whole, header.transform, pace, model.finder, header.finder):
            for number, mark in marks.items():
                if section.owns((mark.start + mark.stop) / 2 / rate_hz):
                    span = section.locate(mark.start / rate_hz, mark.stop / rate_hz, header.pause_s)
                    findings.setdefault(number, []).append(judge.decide(section.motion(span)))
    if len(findings) < len(recording.annotations):
        raise RadardError(
            f"{recording.name} has a clip that is too short to hold one of the model's gestures"
        )
    return [max(findings[number], key=lambda finding: finding.confidence) for number in sorted(findings)]
