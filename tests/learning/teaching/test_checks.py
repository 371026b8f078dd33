"""What the user is told before a lesson or a correction is saved."""

from dataclasses import replace

import numpy as np
import pytest

from radard.errors import RadardError
from radard.learning.teaching import checks, draft, findings, rehearsal
from radard.learning.teaching.findings import Cause, Evidence, LessonScore, TooAlike
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.listener import measure, motions_in_file
from radard.learning.teaching.review import recent_clips, summaries
from radard.learning.teaching.room import RoomSample
from radard.learning.teaching.teacher import Teacher
from radard.learning.teaching.wording import describe_note
from radard.recordings.sigmf import write_sigmf
from radard.simulator import Scene, simulate
from tests.rig.lessons import announced, teach, toy_lesson, toy_sensor, warnings_of
from tests.rig.toy_gestures import FORMAT, perform


def keep_clip(sensor, motion, gesture=None, **tags):
    """As the daemon would, having taken it for `gesture`."""
    take, folder = perform([motion], seed=7, rest_s=1.5), sensor.folder / "clips"
    folder.mkdir(parents=True, exist_ok=True)
    tags = {"time": "2027-01-02T14:20:53.000Z", "gesture": gesture or motion, "confidence": "0.9"} | tags
    write_sigmf(
        folder / f"20270102T142053.000Z-{len(list(folder.iterdir())):03}-gesture", replace(take, tags=tags)
    )
    return next(recent_clips(sensor.folder))


def hodgepodge():
    lesson = toy_lesson("lamp", ["push", "pull", "wave"])
    for number in (1, 2, 3):
        lesson.choose(number, keep=True)
    return lesson


def test_a_good_lesson_is_scored_and_done(blank):
    proposal = blank.learn(toy_lesson("push", ["push"] * 5))
    score, rehearsed = proposal.notes
    assert score == LessonScore(checked=5, heard=5, twice=0, wrong=0, missed=0)
    assert describe_note(score) == "5 of 5 repetitions were heard, each by a model that had not seen it."
    assert "With someone simulated nearby" in describe_note(rehearsed)
    assert not blank.sensor.folder.exists()
    assert proposal.commit().lines[0] == "Done: teach “push” from 5 repetitions."


def test_a_lesson_that_only_knows_itself_by_heart_is_never_done(blank):
    proposal = blank.learn(hodgepodge())
    assert proposal.notes[0].missed >= 2
    assert "of 3 repetitions gave “lamp” exactly once" in warnings_of(proposal)[0]
    assert "the same way each time" in warnings_of(proposal)[0]
    outcome = proposal.commit()
    assert not outcome.works
    assert "Done" not in " ".join(outcome.lines)


def test_a_lesson_that_fires_twice_says_so(blank, monkeypatch):
    teach(blank, "push")
    model = blank.sensor.model_in_use()
    # Whatever the builder makes of two pushes in a row, this model hears each of them.
    monkeypatch.setattr(draft, "build_with_held_out", lambda *given: (model, [model] * len(given[3])))
    take, lesson = perform(["push"] * 6, rest_s=1.2), Lesson("push", 3)
    pairs = [
        replace(a, stop=b.stop) for a, b in zip(take.annotations[::2], take.annotations[1::2], strict=True)
    ]
    lesson.add(motions_in_file(replace(take, annotations=tuple(pairs)), "push", 3))
    proposal = blank.learn(lesson)
    assert (proposal.notes[0].twice, proposal.works) == (3, False)
    assert proposal.risks[0].cause == Cause.IN_PARTS


def test_a_lesson_too_faint_to_work_is_refused_with_its_cause(blank):
    take, noise = perform(["push"] * 4), perform([], seed=1, lead_in_s=10).samples
    faint = replace(take, samples=0.005 * take.samples + noise[: len(take.samples)])
    lesson = Lesson("push", 4)
    lesson.add(motions_in_file(faint, "push", 4))
    for each in lesson.repetitions:
        each.choice = True
    with pytest.raises(RadardError, match=r"too faint to work.* dB over the noise.* Move closer"):
        blank.learn(lesson)


def test_the_rooms_motion_is_tried_on_a_new_gesture(blank, monkeypatch):
    moments = motions_in_file(replace(perform(["wave", "push", "wave"], 3), annotations=()), "x", 3)
    monkeypatch.setattr("radard.learning.teaching.room.recent_motion", lambda _: [RoomSample(moments, 1800)])
    proposal = blank.learn(toy_lesson("wave", ["wave"] * 4))
    assert "the last 30 minutes of the room would have set it off at least twice" in describe_note(
        proposal.notes[-1]
    )
    assert warnings_of(proposal) == ["the room's recent motion would have set “wave” off twice"]
    assert not blank.learn(toy_lesson("pull", ["pull"] * 4)).risks


def test_teaching_a_configured_gesture_again_offers_to_rename_it(shipped):
    proposal = shipped.learn(toy_lesson("shove", ["push"] * 4))
    assert "easily confused with “push”" in warnings_of(proposal)[-1]
    assert proposal.rename_offer == ("push", "shove")
    assert announced(shipped.sensor) == ["push", "pull"]
    proposal.commit()
    assert announced(shipped.sensor) == ["shove", "pull"]


def test_a_gesture_like_a_taught_one_is_warned_of_and_another_is_not(blank):
    teach(blank, "push")
    assert not teach(blank, "pull").risks
    warnings = warnings_of(blank.learn(toy_lesson("shove", ["push"] * 4, seed=2)))
    assert "“shove” is easily confused with “push”" in warnings[-1]


def test_ignoring_what_passes_for_a_gesture_needs_a_yes_and_other_motion_does_not(shipped):
    assert not shipped.learn(toy_lesson("none", ["wave"] * 4)).risks
    keep_clip(shipped.sensor, "push")
    keep_clip(shipped.sensor, "push")
    proposal = shipped.learn(toy_lesson("none", ["push"] * 4))
    assert describe_note(proposal.notes[0]) == "Of the 4 motions, 4 gave “push” before, and 0 would now."
    assert proposal.risks == [
        findings.RecallLost("push", Evidence.CLIPS, 2, 2),
        TooAlike("none", "push", 4, 4),
    ]
    proposal.commit()
    assert announced(shipped.sensor) == ["pull"]


def test_ignoring_a_taught_gesture_needs_a_yes(blank):
    teach(blank, "push")
    assert TooAlike("none", "push", 4, 4) in blank.learn(toy_lesson("none", ["push"] * 4, seed=2)).risks


def test_the_harm_to_a_shipped_gesture_is_measured_on_simulated_examples(tmp_path):
    teacher = Teacher(toy_sensor(tmp_path, "taps"))
    takes = [simulate(Scene("taps", FORMAT, seed, gestures=("tap_out",)), 2) for seed in range(5, 10)]
    lesson = Lesson("none", 10)
    lesson.add(each for take in takes for each in motions_in_file(take, "none", 2))
    lost = {
        (each.gesture, each.evidence)
        for each in teacher.learn(lesson).risks
        if isinstance(each, findings.RecallLost)
    }
    assert ("tap_out", Evidence.SIMULATED) in lost


def test_repetitions_that_are_alike_are_never_said_to_differ(blank):
    teach(blank, "none", "push", count=6)
    proposal = Teacher(replace(blank.sensor, sensitivity=0.0)).learn(toy_lesson("push", ["push"] * 5))
    lesson = toy_lesson("push", ["push"] * 5)
    failed = LessonScore(checked=5, heard=0, twice=0, wrong=0, missed=5)
    entries = [each for each in proposal.draft.examples if each.label == "push"]
    assert checks.Checker(None, proposal.draft).cause(failed, lesson, entries) != Cause.VARIED
    assert hodgepodge().similarity < checks.ALIKE_FROM < lesson.similarity


def test_the_rehearsal_adds_company_throughout_and_a_retreat_only_afterwards():
    excerpt = toy_lesson("push", ["push"]).kept[0].excerpt
    samples, mark = excerpt.recording.samples, excerpt.mark
    company = next(rehearsal.in_company([excerpt])).recording.samples - samples
    assert 10 * np.log10(company.var() / samples[mark.start : mark.stop].var()) == pytest.approx(-10, abs=1)
    left = rehearsal.leaving(excerpt).recording
    assert np.array_equal(left.samples[: mark.stop], samples[: mark.stop])
    end_s = excerpt.span_s[1]
    assert min(measure(left, end_s + 0.1, end_s + 0.6).outline_mps) == pytest.approx(-0.5, abs=0.2)


def test_a_correction_that_would_take_over_another_gesture_is_warned_of_first(shipped):
    teach(shipped, "wave")
    proposal = shipped.correct(keep_clip(shipped.sensor, "pull"), "wave")
    assert any("a true “pull” may give “wave”" in each for each in warnings_of(proposal))
    assert announced(shipped.sensor) == ["push", "pull", "wave"]


def test_ignoring_one_gesture_of_the_configured_model_is_warned_of(shipped):
    clip = keep_clip(shipped.sensor, "push")
    assert "a true “push” may be ignored" in warnings_of(shipped.correct(clip, "none"))[0]


def test_no_correction_is_offered_that_cannot_work(shipped):
    sensor = replace(shipped.sensor, enabled=("push",))

    def offered(*args, **tags):
        summary = next(summaries(sensor, [keep_clip(sensor, *args, **tags)]))
        return summary.choices or summary.no_choice

    assert offered("push") == ["none"]
    assert offered("wave", "pull", reason="unknown") == ["push", "none"]
    assert offered("push", reason="not_armed") == ["none"]
    assert "“pull” is switched off" in offered("pull", reason="disabled")
    assert "a channel is dead" in offered("push", reason="dead_channel")
    with pytest.raises(RadardError, match="switched off"):
        Teacher(sensor).correct(keep_clip(sensor, "wave", "pull", reason="unknown"), "pull")
