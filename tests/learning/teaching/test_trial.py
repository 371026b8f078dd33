from dataclasses import replace

import pytest

from radard.errors import RadardError
from radard.learning.teaching.trial import Trial
from radard.learning.teaching.wording import describe_note
from radard.stream import Gap
from tests.rig.lessons import announced
from tests.rig.toy_gestures import perform


def take_part(trial, answers, activity=()):
    """`answers` gives the motions that are made when a gesture is asked for. Returns what was asked."""
    asked = []
    while not trial.over:
        asked += [trial.asked] if trial.asked else []
        motions = answers(trial.asked) if trial.asked else activity if trial.step else []
        take = perform(motions, seed=trial.step, lead_in_s=0.8, rest_s=0.8 if trial.asked else 2)
        blocks = [*take.blocks(100), *perform([], seed=1, lead_in_s=12).blocks(100)]
        assert any(map(trial.feed, blocks))
    return asked


def test_every_gesture_is_asked_for_in_a_random_order(shipped):
    trial = Trial(shipped.sensor, quiet_s=5, seed=1)
    asked = take_part(trial, lambda name: [name])
    assert sorted(asked) == ["pull"] * 3 + ["push"] * 3
    assert asked not in (sorted(asked), ["pull", "push"] * 3)
    report = trial.report()
    assert (report.asked, report.hits, report.false_events, report.mistakes) == (6, 6, 0, [])
    assert report.lines[-1] == "0 false events in 5 s of ordinary activity."
    assert (report.passed, report.verdict) == (True, "The gestures work.")


@pytest.mark.parametrize(
    ("motions", "advice"),
    [([], "move it closer"), (["wave"] * 4, "raise the sensitivity"), (["pull"], "taken for")],
)
def test_a_failed_trial_says_what_to_do_and_each_mistake_is_one_short_line(shipped, motions, advice):
    trial = Trial(shipped.sensor, rounds=1, gestures=["push"], quiet_s=0)
    take_part(trial, lambda _: motions)
    report = trial.report()
    assert report.passed is False
    assert "“push”" in report.verdict
    assert advice in report.next_step
    assert len(report.mistakes[0].description) < 100


def test_each_kind_of_mistake_is_counted(shipped):
    trial = Trial(replace(shipped.sensor, sensitivity=0.9), rounds=5, gestures=["PUSH"], quiet_s=8)
    trial.feed(Gap("lost", 300))
    answers = iter([["push"], [], ["wave"], ["pull"], ["push", "push"]])
    take_part(trial, lambda _: next(answers), ["wave", "pull"])
    report = trial.report()
    assert (report.hits, report.misses, report.wrong, report.twice, report.false_events) == (1, 2, 1, 1, 1)
    assert [(each.wanted, each.learnable) for each in report.mistakes] == [
        ("push", False),
        *[("push", True)] * 3,
        ("none", True),
    ]
    assert "saw no motion" in report.mistakes[0].description
    with pytest.raises(RadardError, match="nothing can be learned from mistake 1"):
        shipped.learn_mistakes(trial, [1])

    proposal = shipped.learn_mistakes(trial, [2, 5])
    assert "Mistake 2 now gives: “push”" in describe_note(proposal.notes[0])
    assert proposal.commit().works
    assert announced(shipped.sensor) == ["push", "push"]


def test_a_gesture_that_is_switched_off_is_neither_asked_for_nor_a_false_event(shipped):
    sensor = replace(shipped.sensor, enabled=("push",))
    trial = Trial(sensor, rounds=1, quiet_s=4)
    assert take_part(trial, lambda name: [name], ["pull"]) == ["push"]
    assert trial.report().false_events == 0
    with pytest.raises(RadardError, match="switched off"):
        Trial(sensor, gestures=["pull"])


def test_a_trial_that_is_stopped_counts_only_what_was_answered(shipped):
    trial = Trial(shipped.sensor)
    trial.feed(perform([], lead_in_s=5).samples)
    assert trial.asked
    trial.stop()
    assert (trial.over, trial.report().asked, trial.report().quiet_s) == (True, 0, 0)
    assert trial.report().passed is None


@pytest.mark.parametrize(
    "options", [{"rounds": 0}, {"rounds": 30}, {"quiet_s": 600}, {"quiet_s": float("nan")}]
)
def test_a_trial_holds_gestures_back_for_under_ten_minutes(shipped, options):
    with pytest.raises(RadardError, match=r"\d to \d"):
        Trial(shipped.sensor, **options)


def test_a_sensor_with_no_gesture_has_nothing_to_try(blank):
    with pytest.raises(RadardError, match="teach one first"):
        Trial(blank.sensor)
