import errno
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from radard.classify.model import load_model
from radard.errors import RadardError
from radard.recordings.reader import open_recordings
from radard.teaching import draft
from radard.teaching.overview import overview
from radard.teaching.teacher import NeedsConsentError, Teacher
from radard.training import train
from tests.rig.lessons import gestures_in, toy_lesson, toy_pupil
from tests.rig.toy_gestures import FORMAT, perform, write_model

AWKWARD = "../<script>/ü ✋"


@pytest.fixture
def blank(tmp_path):
    return Teacher(toy_pupil(tmp_path))


@pytest.fixture
def shipped(tmp_path):
    """Its settings name a model that knows push and pull."""
    return Teacher(toy_pupil(tmp_path, write_model(tmp_path / "base.model", ("push", "pull"))))


def teach(teacher, name, motion=None, count=4, seed=1):
    return teacher.learn(toy_lesson(name, [motion or name] * count, seed))


def announced(teacher):
    return gestures_in(perform(["push", "pull", "wave"], seed=9), teacher.pupil.model_in_use())


def files_of(teacher):
    return {path: path.read_bytes() for path in teacher.pupil.folder.rglob("*") if path.is_file()}


def test_a_first_gesture_is_added_to_the_configured_ones(shipped):
    assert announced(shipped) == ["push", "pull"]
    assert not teach(shipped, AWKWARD, "wave").warnings
    assert announced(shipped) == ["push", "pull", AWKWARD]
    assert sorted(path.name for path in shipped.pupil.folder.parent.iterdir()) == ["base.model", "desk"]


def test_configured_gestures_can_be_renamed_and_forgotten_and_each_change_undone(shipped):
    teach(shipped, "wave")
    shipped.rename("PUSH", "lamp on")
    shipped.rename("wave", "push")
    assert announced(shipped) == ["lamp on", "pull", "push"]
    assert "no longer announces “pull”" in shipped.forget(["pull"]).lines[-1]
    assert announced(shipped) == ["lamp on", "push"]
    shipped.forget(["lamp on"])
    assert announced(shipped) == ["push"]
    with pytest.raises(RadardError, match="no gesture; teach another"):
        shipped.forget(["push"])
    shipped.reset()
    assert not shipped.pupil.taught_model.exists()
    for _ in range(5):
        shipped.undo()
    assert announced(shipped) == ["push", "pull", "wave"]
    shipped.undo()
    assert announced(shipped) == ["push", "pull"]
    with pytest.raises(RadardError, match="no change left"):
        shipped.undo()


@pytest.mark.parametrize(("new", "cause"), [("None", "reserved"), ("Pull", "already")])
def test_a_taken_name_is_refused(shipped, new, cause):
    with pytest.raises(RadardError, match=cause):
        shipped.rename("push", new)


@pytest.mark.parametrize("name", ["shove", "none"])
def test_taking_over_a_configured_gesture_needs_consent(shipped, name):
    with pytest.raises(NeedsConsentError, match="easily confused with “push”"):
        teach(shipped, name, "push")
    assert not any((shipped.pupil.folder / "examples").iterdir())
    assert announced(shipped) == ["push", "pull"]
    assert teach(replace(shipped, consent=True), name, "push").warnings
    assert announced(shipped) == (["pull"] if name == "none" else ["shove", "pull"])


def test_one_example_that_is_just_like_a_configured_gesture_needs_consent_too(shipped):
    with pytest.raises(NeedsConsentError, match="just like “push”"):
        teach(shipped, "none", "push", count=1)


def test_a_gesture_like_a_taught_one_is_warned_of_and_another_is_not(blank):
    teach(blank, "push")
    assert not teach(blank, "pull").warnings
    with pytest.raises(NeedsConsentError, match="“shove” is easily confused with “push”"):
        teach(blank, "shove", "push", seed=2)


def test_changes_that_the_settings_would_not_follow_are_announced(shipped):
    teacher = Teacher(replace(shipped.pupil, enabled=("push",), arming_gesture="pull"))
    assert "add it to `gestures`" in teach(teacher, "wave").lines[-1]
    with pytest.raises(NeedsConsentError, match="arming_gesture is “pull”"):
        teacher.rename("pull", "arm")


def test_a_new_gesture_needs_three_repetitions(blank):
    with pytest.raises(RadardError, match="at least 3"):
        blank.plan_lesson("push", 2)
    with pytest.raises(RadardError, match="at least 3"):
        teach(blank, "push", count=2)


def test_a_one_channel_sensor_is_taught_without_the_two_channel_model(shipped):
    mono = replace(FORMAT, quadrature=False)
    teacher = Teacher(replace(shipped.pupil, format=mono))
    teach(teacher, "push")
    teach(teacher, "wave")
    model = teacher.pupil.model_in_use()
    assert gestures_in(replace(perform(["wave", "pull"], 9), format=mono), model) == ["wave", "push"]
    assert "direction is lost" in overview(teacher.pupil).notes[0]


def test_clients_that_teach_at_once_lose_nothing(blank):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: teach(Teacher(blank.pupil), name), ["push", "pull", "wave"]))
    assert announced(blank) == ["push", "pull", "wave"]


def test_a_full_disk_leaves_everything_as_it_was(blank, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    teach(blank, "push")
    before = files_of(blank)
    monkeypatch.setattr(draft, "save_model", full)
    with pytest.raises(OSError, match="No space"):
        teach(blank, "pull")
    assert files_of(blank) == before


@pytest.mark.parametrize("lost", ["taught.model", "teaching.json"])
def test_the_examples_alone_rebuild_the_model(blank, lost):
    teach(blank, "push")
    teach(blank, "wave")
    model = blank.pupil.taught_model.read_bytes()
    blank.pupil.taught_model.write_bytes(model[:100])
    (blank.pupil.folder / lost).unlink()
    assert overview(blank.pupil).stale
    blank.rebuild()
    assert announced(blank) == ["push", "wave"]
    assert not overview(blank.pupil).stale


def test_damage_is_named_and_never_passed_over(blank):
    teach(blank, "push")
    next(blank.pupil.folder.glob("examples/*-data")).unlink()
    with pytest.raises(NeedsConsentError, match="an example of “push” will be left out"):
        blank.rebuild()
    replace(blank, consent=True).rebuild()
    assert overview(blank.pupil).gestures[0].examples == 3
    for content, cause in ((b"{", "damaged"), (b'{"version": 2}', "newer radard")):
        (blank.pupil.folder / "teaching.json").write_bytes(content)
        with pytest.raises(RadardError, match=cause):
            blank.forget(["push"])


def test_another_model_in_the_settings_shows_as_stale(shipped, tmp_path):
    teach(shipped, "wave")
    other = Teacher(
        replace(shipped.pupil, configured_model=str(write_model(tmp_path / "b.model", ("pull",))))
    )
    assert overview(other.pupil).stale
    other.rebuild()
    assert announced(other) == ["pull", "wave"]


def test_a_model_that_teaching_did_not_make_is_never_replaced(blank):
    model = write_model(blank.pupil.taught_model).read_bytes()
    with pytest.raises(RadardError, match="not made by teaching"):
        teach(blank, "push")
    assert blank.pupil.taught_model.read_bytes() == model


def test_exported_examples_train_a_model_under_todays_names(blank, tmp_path):
    for name in ("push", "pull", "wave"):
        teach(blank, name)
    blank.rename("push", "lamp on")
    blank.forget(["pull"])
    assert blank.export(tmp_path / "out") == 8
    model = train(open_recordings([tmp_path / "out"]))
    assert gestures_in(perform(["push", "pull", "wave"], 9), model) == ["lamp on", "wave"]
    with pytest.raises(RadardError, match="not empty"):
        blank.export(tmp_path / "out")


def test_files_in_the_services_folder_are_the_groups_whatever_the_umask(blank, tmp_path):
    tmp_path.chmod(0o2770)
    umask = os.umask(0o077)
    try:
        teach(blank, "push")
    finally:
        os.umask(umask)
    for path in [blank.pupil.folder, *blank.pupil.folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o067 == 0o060, path
    assert load_model(blank.pupil.taught_model).labels == ("push",)
