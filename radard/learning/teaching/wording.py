"""The sentence for each finding. The command and the page add what the user can do about it there."""

from collections.abc import Iterable
from typing import assert_never

from radard.events import NO_GESTURE, Finding, Rejection, describe_reason
from radard.learning.teaching import findings as found
from radard.learning.teaching.findings import Cause, Evidence
from radard.learning.teaching.words import counted, lasting, listed, spoken, times

ADVICE = {
    Cause.VARIED: "They differ too much, so make the motion the same way each time",
    Cause.INDISTINCT: "They are alike, but hard to tell from everyday motion; make it larger or brisker",
    Cause.IN_PARTS: "Its parts pass for whole gestures, so make it one flowing motion",
    Cause.LIKE_ANOTHER: "It is too like another gesture; change its direction, rhythm or length",
    Cause.LIKE_IGNORED: "It is too like a motion that you have taught radard to ignore",
}
EVIDENCE = {
    Evidence.EXAMPLES: "examples",
    Evidence.CLIPS: "recent clips",
    Evidence.SIMULATED: "simulated examples",
}
# For each setting that names gestures.
WITHOUT_IT = {
    "arming_gesture": "is {}, and without that gesture no other counts",
    "dial_gesture": "is {}, which the dial needs",
    "urgent_gestures": "has {}, which the sensor lacks",
    "gestures": "has {}, which the sensor lacks; take it out there too",
}


def describe_note(note: found.Note) -> str:
    match note:
        case found.LessonScore(checked, heard, twice, wrong, missed, held_out):
            how = ", each by a model that had not seen it" if held_out else ""
            rest = f" {missed} missed, {twice} fired twice, {wrong} gave another gesture." * (heard < checked)
            return f"{heard} of {counted(checked, 'repetition')} {_were(heard)} heard{how}.{rest}"
        case found.Rehearsed(checked, in_company, leaving):
            return (
                f"With someone simulated nearby, {in_company} of {checked} {_were(in_company)} heard;"
                f" with the hand leaving at once, {leaving} of {checked}."
                + " In company, bring your hand closer to the sensor." * (not found.most(in_company, checked))
                + " Keep your hand still for a moment afterwards." * (not found.most(leaving, checked))
            )
        case found.RoomTried(events, watched_s):
            motion = f"The motion that was kept from the last {lasting(watched_s)} of the room"
            if not events:
                return f"{motion} would not have set it off."
            return (
                f"{motion} would have set it off at least {times(events)}. If you were only practising it"
                " then, that is no fault. Otherwise choose a motion that is less like everyday movement."
            )
        case found.Silenced(checked, before, gestures, still):
            gave = listed(gestures) or "a gesture"
            return f"Of the {counted(checked, 'motion')}, {before} gave {gave} before, and {still} would now."
        case found.Spared(count, gestures):
            return (
                f"{counted(count, 'motion')} {_were(count)} left out as too like {listed(gestures)},"
                " which might otherwise be missed."
            )
        case found.NowGives(mistake, findings):
            return f"{_subject(mistake).capitalize()} now gives: {describe_findings(findings)}."
    assert_never(note)


def describe_risk(risk: found.Risk) -> str:
    """A clause, with no capital or full stop."""
    match risk:
        case found.LessonFails(gesture, score, cause):
            heard = f"{score.heard} of {counted(score.checked, 'repetition')}"
            return f"only {heard} gave {spoken(gesture)} exactly once. {ADVICE[cause]}"
        case found.StillFires(still, checked):
            return f"{still} of the {counted(checked, 'motion')} would still give a gesture"
        case found.StillWrong(mistake, wanted):
            return f"{_subject(mistake)} would still not count as {spoken(wanted)}"
        case found.RoomSetsOff(gesture, events):
            return f"the room's recent motion would have set {spoken(gesture)} off {times(events)}"
        case found.TooAlike():
            return _too_alike(risk)
        case found.RecallLost(gesture, evidence, lost, had):
            return (
                f"{lost} of the {had} {EVIDENCE[evidence]} of {spoken(gesture)} would no longer count as that"
            )
        case found.TooFewExamples(gesture, left):
            return f"{spoken(gesture)} would have {counted(left, 'example')} left, too few to work well"
        case found.ExamplesUnusable(label, count, error):
            return f"{counted(count, 'example')} of {spoken(label)} cannot be used for now: {error}"
        case found.SettingOrphaned(key, gesture):
            return f"the settings' {key} {WITHOUT_IT[key].format(spoken(gesture))}"
        case found.ActionOrphaned(action, gesture):
            return (
                f"action {action} waits for {spoken(gesture)}, so this sensor would no longer set it off;"
                " change it in the settings too"
            )
        case found.CatalogueRecovered(gestures):
            back = f"; that gives {listed(gestures)}" if gestures else ""
            return (
                "the list of what was taught is lost, so every example would count as it was first taught,"
                f" even if it was since renamed or forgotten{back}"
            )
    assert_never(risk)


def describe_finding(finding: Finding) -> str:
    if isinstance(finding, Rejection):
        return f"rejected: {describe_reason(finding.reason)} (nearest {spoken(finding.gesture)})"
    return f"{spoken(finding.gesture)}, {finding.confidence:.0%} sure"


def describe_findings(findings: Iterable[Finding]) -> str:
    return "; then ".join(map(describe_finding, findings)) or "no event"


def _too_alike(risk: found.TooAlike) -> str:
    label, gesture = spoken(risk.label), spoken(risk.gesture)
    these = "this motion is" if risk.checked == 1 else f"{risk.count} of these {risk.checked} motions are"
    if risk.label == NO_GESTURE:
        return f"{these} so like {gesture} that a true {gesture} may be ignored from now on"
    return (
        f"{label} is easily confused with {gesture}: {these} so like it"
        f" that a true {gesture} may give {label} from now on"
    )


def _subject(mistake: int | None) -> str:
    return "the clip" if mistake is None else f"mistake {mistake}"


def _were(count: int) -> str:
    return "was" if count == 1 else "were"
