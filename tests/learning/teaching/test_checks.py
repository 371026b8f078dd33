"""What the user is told before a lesson or a correction is saved."""

from dataclasses import replace

import pytest

from radard.errors import RadardError
from radard.learning.teaching import checks, draft
from radard.learning.teaching.checks import LessonScore
from radard.learning.teaching.lesson import Lesson
from radard.learning.teaching.listener import motions_in_file
from radard.learning.teaching.review import recent_clips, summaries
from radard.learning.teaching.teacher import Teacher
from radard.recordings.sigmf import write_sigmf
from tests.rig.lessons import announced, teach, toy_lesson
from tests.rig.toy_gestures import perform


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
    assert proposal.score == LessonScore(checked=5, heard=5, twice=0, wrong=0, missed=0)
    assert proposal.report[0] == "5 of 5 repetitions were heard, each by a model that had not seen it."
    assert not blank.sensor.folder.exists()
    assert proposal.commit().lines[0] == "Done: teach “push” from 5 repetitions."


def test_a_lesson_that_only_knows_itself_by_heart_is_never_done(blank):
    proposal = blank.learn(hodgepodge())
    assert proposal.score.missed >= 2
    assert "of 3 repetitions gave “lamp” exactly once" in proposal.warnings[0]
    assert "the same way each time" in proposal.report[-1]
    outcome = proposal.commit()
    assert not outcome.works
    assert "Done" not in " ".join(outcome.lines)


def test_a_lesson_that_fires_twice_says_so(blank, monkeypatch):
    teach(blank, "push")
    model = blank.sensor.model_in_use()
    # Whatever the builder makes of two pushes in a row, this model hears each of them.
    monkeypatch.setattr(draft, "build_with_held_out", lambda *given: (model, [model] * len(given[-1])))
    take, lesson = perform(["push"] * 6, rest_s=1.2), Lesson("push", 3)
    pairs = [
        replace(a, stop=b.stop) for a, b in zip(take.annotations[::2], take.annotations[1::2], strict=True)
    ]
    lesson.add(motions_in_file(replace(take, annotations=tuple(pairs)), "push", 3))
    proposal = blank.learn(lesson)
    assert (proposal.score.twice, proposal.works) == (3, False)
    assert "3 fired twice" in proposal.report[1]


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
    monkeypatch.setattr(
        "radard.learning.teaching.room.recent_motion", lambda _: [checks.RoomSample(moments, 1800)]
    )
    proposal = blank.learn(toy_lesson("wave", ["wave"] * 4))
    assert "the last 30 minutes of the room would have set it off at least twice" in proposal.report[2]
    assert proposal.warnings == ["the room's recent motion would have set “wave” off twice"]
    assert not blank.learn(toy_lesson("pull", ["pull"] * 4)).warnings


def test_teaching_a_configured_gesture_again_offers_to_rename_it(shipped):
    proposal = shipped.learn(toy_lesson("shove", ["push"] * 4))
    assert "easily confused with “push”" in proposal.warnings[-1]
    assert proposal.rename_offer == ("push", "shove")
    assert announced(shipped.sensor) == ["push", "pull"]
    proposal.commit()
    assert announced(shipped.sensor) == ["shove", "pull"]


def test_a_gesture_like_a_taught_one_is_warned_of_and_another_is_not(blank):
    teach(blank, "push")
    assert not teach(blank, "pull").warnings
    warnings = blank.learn(toy_lesson("shove", ["push"] * 4, seed=2)).warnings
    assert "“shove” is easily confused with “push”" in warnings[-1]


def test_a_lesson_of_what_to_ignore_is_not_warned_against_what_it_asks_for(shipped):
    keep_clip(shipped.sensor, "push")
    keep_clip(shipped.sensor, "push")
    proposal = shipped.learn(toy_lesson("none", ["push"] * 4))
    assert proposal.report[0] == "Of the 4 motions, 4 gave “push” before, and 0 would now."
    assert not proposal.warnings
    proposal.commit()
    assert announced(shipped.sensor) == ["pull"]


def test_a_correction_that_would_take_over_another_gesture_is_warned_of_first(shipped):
    teach(shipped, "wave")
    proposal = shipped.correct(keep_clip(shipped.sensor, "pull"), "wave")
    assert any("a true “pull” may give “wave”" in each for each in proposal.warnings)
    assert announced(shipped.sensor) == ["push", "pull", "wave"]


def test_ignoring_a_perfect_gesture_of_the_configured_model_is_warned_of(shipped):
    clip = keep_clip(shipped.sensor, "push", confidence="0.999")
    assert "looks just like “push”" in shipped.correct(clip, "none").warnings[0]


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
