"""Names the motion in a span that someone else has chosen."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radard.errors import RadardError
from radard.events import NO_GESTURE, Gesture, Reason, Rejection
from radard.recognition.classify import Prediction
from radard.recognition.front_end.log_snr import stretch
from radard.recognition.judge import Judge
from radard.recognition.matching import LAST_LOOK, LEAD, Match, trace, warp_whole
from radard.recognition.model import ENCODER_PART, SCORE_PART, Model
from radard.recognition.score import describe_end, describe_match, read_score
from radard.recognition.sections import Section, sections
from radard.recognition.spotter import Candidate, predict
from radard.recognition.templates import Template
from radard.recordings.recording import Recording
from radard.stream import Floats, StreamFormat

# A span is compared at this length, with this cost for each neper by which its own differs from a template's.
WHOLE_STEPS = 32
LENGTH_COST = 0.05
# A span is tried as a label would be trimmed, and without only the ends under this share of its movement.
STILL_SHARE = 0.12
# It counts at the better of an early look and the last.
LOOKS = (LAST_LOOK // 2, LAST_LOOK)


class WholeMatcher:
    """Matches templates to all of a span. Stretched to one length, any template fits any span."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self._templates, self._lengths = templates, np.array([len(each.costs) for each in templates])
        self._known = np.array([stretch(each.embeddings, WHOLE_STEPS) for each in templates])
        self._half_norms = np.vecdot(self._known, self._known)[..., None] / 2

    def matches(self, embeddings: Floats) -> list[Match]:
        """Of the nearest template, and then of the nearest with another label."""
        count = len(embeddings)
        # Minus half the squared distance, but for a constant.
        rows = warp_whole((self._known @ stretch(embeddings, WHOLE_STEPS).T - self._half_norms).T)
        scores = rows[-1, 0, -1] / WHOLE_STEPS - LENGTH_COST * np.abs(np.log(self._lengths / count))
        found: list[Match] = []
        for number in np.argsort(-scores).tolist():
            template = self._templates[number]
            if len(found) < 2 and all(each.template.label != template.label for each in found):
                cells = trace(rows[-2::-1, ..., number], LEAD + WHOLE_STEPS - 1, LEAD)
                shares = (
                    np.interp(np.linspace(0, 1, count), np.linspace(0, 1, WHOLE_STEPS), cells) / cells[-1]
                )
                path = (shares * (len(template.costs) - 1)).round().astype(int)
                gains = np.vecdot(embeddings, template.embeddings[path]) - template.costs[path]
                found.append(Match(template, float(gains.sum()), count, path.tolist()))
        found[0].rival = max([0.0, *(each.score for each in found[1:])])
        return found


def judge_annotations(recording: Recording, model: Model, sensitivity: float) -> list[Gesture | Rejection]:
    """The finding on each annotated span, in their order."""
    marks = tuple(replace(mark, several=False) for mark in recording.annotations)
    recording = replace(recording, format=model.view_of(recording.format), annotations=marks)
    judge, rate_hz = Judge(model, sensitivity), recording.format.sample_rate_hz
    matcher = WholeMatcher(model.templates) if model.templates else None
    findings = dict[int, list[Gesture | Rejection]]()
    for time_scale in model.paces:
        for section, inside in sections(
            recording, model.header.transform, model.parts[ENCODER_PART], time_scale
        ):
            for number, mark in inside.items():
                if section.owns((mark.start + mark.stop) / 2 / rate_hz):
                    times_s = mark.start / rate_hz, mark.stop / rate_hz
                    usable = matcher if time_scale == 1 else None
                    candidate = _candidate(model, recording.format, usable, section, times_s)
                    findings.setdefault(number, []).append(judge.decide(candidate))
    if len(findings) < len(marks):
        raise RadardError(f"{recording.name} has a clip that is too short to hold a gesture")
    return [max(findings[number], key=lambda finding: finding.confidence) for number in sorted(findings)]


def _candidate(
    model: Model,
    stream: StreamFormat,
    matcher: WholeMatcher | None,
    section: Section,
    times_s: tuple[float, float],
) -> Candidate:
    span, wider = section.locate(*times_s), section.locate(*times_s, STILL_SHARE)
    motion, spans = section.motion(span), [span] if wider == span else [span, wider]
    steps, score = section.steps, read_score(model.parts[SCORE_PART])
    named = model.classifier.judge(motion) if model.classifier else None
    found = [named] if named and model.header.timing else []
    tries = [(matcher.matches(steps.embeddings[each]), each) for each in spans if matcher]
    matches, span = max(tries, key=lambda each: each[0][0].score, default=(list[Match](), span))
    for match in matches:
        inputs = describe_match(match, steps[: span.stop], stream)
        looks = [inputs + describe_end(match, steps[: span.stop + look], look) for look in LOOKS]
        log_odds = float(score(looks).max())
        found.append(predict(match, log_odds, named if match.template.classified else None))
        if found[-1].gesture != NO_GESTURE:
            break
    gestures = [each for each in found if each.gesture != NO_GESTURE]
    nearest = max(gestures, key=lambda each: each.log_odds).gesture if gestures else model.labels[0]
    best = max(found, key=lambda each: each.log_odds, default=Prediction(nearest, -math.inf, Reason.UNKNOWN))
    flaw = Reason.ONE_CHANNEL if model.quadrature and not motion.has_direction else None
    start_s, end_s = section.times_s(span)
    return Candidate(
        best, nearest, start_s, end_s, end_s, motion.frames[motion.moving].strength_db, True, flaw
    )
