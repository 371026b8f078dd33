from dataclasses import replace

import numpy as np
import pytest

from radard.errors import RadardError
from radard.learning.teaching import lesson as lesson_module
from radard.learning.teaching.lesson import (
    FAINT,
    NO_DIRECTION,
    ODD,
    TOO_LONG,
    Lesson,
    LiveLesson,
    discard_lesson,
    store_lesson,
    stored_lesson,
)
from radard.learning.teaching.listener import Listener, motions_in_file
from radard.stream import Gap
from tests.rig.echoes import act
from tests.rig.lessons import toy_lesson, toy_sensor
from tests.rig.toy_gestures import FORMAT, perform


def heard(items):
    listener = Listener(FORMAT)
    return [excerpt for item in items for excerpt in listener.feed(item)] + listener.finish()


def flaws(lesson):
    return [each.flaw for each in lesson.repetitions]


@pytest.mark.parametrize("block", [37, 400, 100_000])
def test_each_repetition_is_found_once_in_blocks_of_any_size(block):
    take = perform(["push", "wave"] * 6)
    found = heard(take.blocks(block))
    assert len(found) == 12
    for excerpt in found:
        start_s, end_s = excerpt.span_s
        assert end_s - start_s == pytest.approx(0.5, abs=0.15)
        assert excerpt.recording.duration_s < 6.5


def test_a_motion_that_a_gap_cuts_is_left_out_but_a_lost_sample_is_bridged():
    take = perform(["push"] * 4, rest_s=1.4)
    cut = take.annotations[1].start + 200
    before, after = take.samples[:cut], take.samples[cut:]
    assert len(heard([before, Gap("lost", 1), after])) == 4
    assert len(heard([before, Gap("lost", 300), after])) in (2, 3)
    assert len(heard([before, np.full((5, 1), np.nan, np.complex64), after])) in (2, 3)


def test_an_odd_motion_is_set_aside_and_another_is_asked_for(tmp_path):
    live = LiveLesson(Lesson("push", 5), toy_sensor(tmp_path))
    assert "still" in live.prompt(None)
    for block in perform(["push", "push", "wave", *["push"] * 6]).blocks(200):
        live.feed(block)
    assert flaws(live.lesson) == [None, None, ODD, None, None, None]
    assert live.over


def test_the_user_has_the_last_word():
    lesson = toy_lesson("push", ["push", "push", "wave", "push", "push"])
    lesson.choose(3)
    lesson.choose(1)
    lesson.choose(2, keep=False)
    assert [each.kept for each in lesson.repetitions] == [False, False, True, True, True]
    assert not lesson.complete
    with pytest.raises(RadardError, match="from 1 to 5"):
        lesson.choose(6)


def test_motions_that_are_no_gesture_need_not_be_alike():
    assert flaws(toy_lesson("none", ["push", "push", "wave", "push", "push"])) == [None] * 5


def test_a_hand_that_gets_ready_is_no_repetition():
    take = perform(["wave"] * 4, rest_s=2)
    drift = np.arange(400) / 1000
    take.samples[2800:3200, 0] += 0.1 * np.hanning(400) * np.exp(2j * np.pi * 25 * drift)
    lesson = Lesson("wave", 5)
    lesson.add(heard(take.blocks()))
    assert flaws(lesson) == [None] * 4


def test_a_much_fainter_repetition_is_set_aside():
    lesson = Lesson("wave", 5)
    for strength in (0.3, 0.01, 0.3, 0.3):
        lesson.add(heard(act([2.0, "tap_in", 2.0], FORMAT, strength=strength).blocks()))
    assert flaws(lesson) == [None, FAINT, None, None]


def test_endless_motion_and_a_signal_with_no_direction_cannot_be_kept():
    endless = perform(["wave"] * 14, rest_s=0.05)
    flat = perform(["push"])
    lesson = Lesson("x", 5)
    lesson.add(heard([endless.samples, perform([]).samples]))
    lesson.add(heard([(flat.samples.real * (1 + 1j)).astype(np.complex64)]))
    assert flaws(lesson) == [TOO_LONG, NO_DIRECTION]
    with pytest.raises(RadardError, match="cannot be used"):
        lesson.choose(1)


def test_a_live_lesson_that_hears_nothing_ends_by_itself(monkeypatch, tmp_path):
    live = LiveLesson(Lesson("push", 5), toy_sensor(tmp_path))
    assert not live.over
    monkeypatch.setattr(lesson_module, "IDLE_TIMEOUT_S", -1)
    assert live.over


def test_a_files_own_labels_choose_its_repetitions():
    take = perform(["push", "wave", "push"])
    assert len(motions_in_file(take, "Push", 100)) == 2
    assert len(motions_in_file(replace(take, annotations=()), "push", 100)) == 3
    with pytest.raises(RadardError, match=r"several gestures \(push, wave\)"):
        motions_in_file(take, "lamp", 100)
    with pytest.raises(RadardError, match="no motion"):
        motions_in_file(perform([], lead_in_s=5), "push", 100)


def test_what_a_file_marks_as_none_is_never_learned_as_a_gesture():
    take = perform(["push", "wave", "push"])
    marks = [replace(mark, label="none") for mark in take.annotations]
    with pytest.raises(RadardError, match="marked only as none"):
        motions_in_file(replace(take, annotations=tuple(marks)), "lamp", 100)
    mixed = replace(take, annotations=(*take.annotations[:1], *marks[1:]))
    assert len(motions_in_file(mixed, "lamp", 100)) == 1
    assert len(motions_in_file(mixed, "none", 100)) == 2


def test_an_example_has_its_whole_tail():
    (excerpt,) = heard(perform(["push"], rest_s=4).blocks(100))
    assert excerpt.recording.duration_s - excerpt.span_s[1] == pytest.approx(1.5, abs=0.01)


def test_a_stored_lesson_comes_back_with_the_users_choices(tmp_path):
    sensor, lesson = toy_sensor(tmp_path), toy_lesson("../a", ["push"] * 4)
    assert stored_lesson(sensor) is None
    store_lesson(sensor, toy_lesson("other", ["wave"]))
    lesson.choose(2)
    store_lesson(sensor, lesson)
    again = stored_lesson(sensor)
    assert (again.id, again.name, again.wanted) == (lesson.id, "../a", 4)
    assert [each.summary for each in again.repetitions] == [each.summary for each in lesson.repetitions]
    assert len(list(sensor.folder.glob("lesson/*-data"))) == 4

    next(sensor.folder.glob("lesson/*-0.sigmf-data")).write_bytes(b"")
    for _ in range(2):
        assert [each.kept for each in stored_lesson(sensor).repetitions] == [False, True, True]
    discard_lesson(sensor)
    assert stored_lesson(sensor) is None
    assert not any(sensor.folder.glob("lesson/*"))
