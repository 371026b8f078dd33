"""Names the motion in a span that someone else has chosen."""

import math
from dataclasses import replace

from radard.errors import RadardError
from radard.events import NO_GESTURE, Gesture, Reason, Rejection
from radard.recognition.classify import Prediction
from radard.recognition.judge import Judge
from radard.recognition.matching import LAST_LOOK, Matcher
from radard.recognition.model import ENCODER_PART, SCORE_PART, Model
from radard.recognition.score import describe_end, describe_match, read_score
from radard.recognition.sections import Section, sections
from radard.recognition.spotter import Candidate, predict
from radard.recordings.recording import Recording
from radard.stream import StreamFormat


def judge_annotations(recording: Recording, model: Model, sensitivity: float) -> list[Gesture | Rejection]:
    """The finding on each annotated span, in their order."""
    marks = tuple(replace(mark, several=False) for mark in recording.annotations)
    recording = replace(recording, format=model.view_of(recording.format), annotations=marks)
    judge, rate_hz = Judge(model, sensitivity), recording.format.sample_rate_hz
    matcher, findings = (
        Matcher(model.templates) if model.templates else None,
        dict[int, list[Gesture | Rejection]](),
    )
    for pace in model.paces:
        for section, inside in sections(recording, model.header.transform, model.parts[ENCODER_PART], pace):
            for number, mark in inside.items():
                if section.owns((mark.start + mark.stop) / 2 / rate_hz):
                    times_s = mark.start / rate_hz, mark.stop / rate_hz
                    candidate = _candidate(
                        model, matcher if pace == 1 else None, section, times_s, recording.format
                    )
                    findings.setdefault(number, []).append(judge.decide(candidate))
    if len(findings) < len(marks):
        raise RadardError(f"{recording.name} has a clip that is too short to hold a gesture")
    return [max(findings[number], key=lambda finding: finding.confidence) for number in sorted(findings)]


def _candidate(
    model: Model,
    matcher: Matcher | None,
    section: Section,
    times_s: tuple[float, float],
    stream: StreamFormat,
) -> Candidate:
    given, moving = section.span(*times_s), section.locate(*times_s)
    motion, steps, score = section.motion(moving), section.steps, read_score(model.parts[SCORE_PART])
    named = model.classifier.judge(motion) if model.classifier else None
    found = [named] if named and model.header.timing else []
    for match in matcher.best(steps.embeddings[given]) if matcher else ():
        stop = given.start + match.stop
        inputs = describe_match(match, steps[:stop], stream)
        log_odds = max(
            float(score(inputs + describe_end(match, steps[: stop + look], look)))
            for look in (LAST_LOOK // 2, LAST_LOOK)
        )
        found.append(predict(match, log_odds, named if match.template.classified else None))
        if found[-1].gesture != NO_GESTURE:
            break
    gestures = [each for each in found if each.gesture != NO_GESTURE]
    nearest = max(gestures, key=lambda each: each.log_odds).gesture if gestures else model.labels[0]
    best = max(found, key=lambda each: each.log_odds, default=Prediction(nearest, -math.inf, Reason.UNKNOWN))
    flaw = Reason.ONE_CHANNEL if model.quadrature and not motion.has_direction else None
    start_s, end_s = section.times_s(moving)
    return Candidate(
        best, nearest, start_s, end_s, end_s, motion.frames[motion.moving].strength_db, True, flaw
    )
