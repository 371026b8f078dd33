"""Teaching outlives wrong settings, lost files and a kill at any moment."""

import errno
import os
import shutil
import stat
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from msgspec import structs

from radard.daemon.settings import models
from radard.daemon.settings.taught import Catalogue, Setup
from radard.errors import RadardError
from radard.learning.teaching import draft
from radard.learning.teaching import lesson as lesson_module
from radard.learning.teaching.folder import changing
from radard.learning.teaching.lesson import Lesson, LiveLesson
from radard.learning.teaching.overview import examples, overview
from radard.learning.teaching.refresh import refresh
from radard.learning.teaching.sensor import find_sensor
from radard.learning.teaching.teacher import Teacher
from radard.recordings.reader import open_recording
from tests.rig.lessons import announced, gestures_in, teach, toy_lesson, warnings_of
from tests.rig.needs import ROOT
from tests.rig.toy_gestures import FORMAT, perform, write_model


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def die_at_rename(step):
    steps, move = count(), Path.replace
    Path.replace = lambda *paths: os._exit(9) if next(steps) == step else move(*paths)


def set_to(sensor, **keys):
    setup = structs.replace(sensor.setup, **keys)
    stream = replace(sensor.format, sample_rate_hz=setup.sample_rate, carrier_hz=setup.carrier_hz)
    return replace(sensor, setup=setup, format=stream)


def as_given_by(sensor, labels):
    """The same wires, under the sensor's settings."""
    take = perform(labels, 9)
    samples = (1j * take.samples.conj()).astype("complex64") if sensor.setup.swap_iq else take.samples
    return replace(take, format=sensor.format, samples=samples)


@pytest.mark.parametrize("keys", [{"swap_iq": True}, {"carrier_hz": 10e9}, {"sample_rate": 2000.0}])
def test_examples_mean_the_same_motion_after_a_setting_is_corrected(blank, keys):
    teach(blank, "on", "push")
    teach(blank, "off", "pull")
    corrected = set_to(blank.sensor, **keys)
    assert corrected.model_in_use() is None
    assert "settings have changed" in refresh(corrected)
    assert gestures_in(as_given_by(corrected, ["push", "pull"]), corrected.model_in_use()) == ["on", "off"]
    assert refresh(corrected) is None


def test_a_correction_holds_for_each_receiver_and_after_a_change_of_driver(blank):
    stream, take = replace(FORMAT, receivers=2), perform(["push"])
    sensor = replace(blank.sensor, format=stream)
    example = replace(take, format=stream, samples=take.samples * [1, 2], tags=sensor.tags())
    catalogue = Catalogue().under(set_to(sensor, swap_receivers=True, carrier_hz=10e9).setup)
    moved = replace(sensor, setup=Setup("soundcard", True, False, None, 24e9))
    seen = moved.view_of(example, catalogue)
    assert (seen.samples[:] == take.samples * [2, 1]).all()
    assert seen.format.carrier_hz == 10e9


def test_a_rate_that_was_true_is_not_corrected(blank, monkeypatch):
    take, clock = perform(["push"] * 2, lead_in_s=3, rest_s=2), [0.0]
    monkeypatch.setattr(lesson_module, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))

    def rate_seen(set_hz, corrected_hz):
        live = LiveLesson(Lesson("push", 1), set_to(blank.sensor, sample_rate=set_hz))
        for block in take.blocks(50):
            clock[0] += len(block) / 1000
            live.feed(block)
        example = live.lesson.repetitions[0].excerpt.recording
        return set_to(blank.sensor, sample_rate=corrected_hz).view_of(example).format.sample_rate_hz

    assert rate_seen(800.0, 1000.0) == 1000
    assert rate_seen(1000.0, 2000.0) == 1000
    card = Setup("soundcard", False, False, None, 24e9)
    sensor = replace(blank.sensor, setup=card, format=replace(FORMAT, sample_rate_hz=48000))
    assert sensor.view_of(replace(take, tags=card.tags())).format == FORMAT


def test_a_raw_file_is_swapped_like_the_sensor_and_its_own_recording_is_not(blank):
    sensor, raw = set_to(blank.sensor, swap_iq=True), perform(["push"])
    live = as_given_by(sensor, ["push"])
    wires = replace(raw, samples=perform(["push"], 9).samples)
    own = [replace(live, tags=tags) for tags in (sensor.tags(), {"sensor": "desk"})]
    for recording in (wires, *own, replace(wires, tags=blank.sensor.tags())):
        assert (sensor.view_of(sensor.adopt(recording)).samples[:] == live.samples).all()


def test_wrong_receivers_cost_no_example(blank):
    teach(blank, "push")
    before = files_of(blank.sensor.folder)
    with pytest.raises(RadardError, match=r"nothing was changed.*1 receiver"):
        Teacher(replace(blank.sensor, format=replace(FORMAT, receivers=2))).rebuild()
    assert files_of(blank.sensor.folder) == before


def test_an_example_that_was_briefly_absent_counts_again(blank, tmp_path):
    sensor = blank.sensor
    teach(blank, "push")
    teach(blank, "wave")
    whole = sensor.taught_model.read_bytes()
    path = next(sensor.folder.glob("examples/*-data"))
    path.rename(tmp_path / "away")
    rebuild = blank.rebuild()
    rebuild.commit()
    assert "cannot be used for now" in warnings_of(rebuild)[0]
    assert "cannot be used for now" in overview(sensor).notes[0]
    assert sum(bool(each.problem) for each in examples(sensor, None)) == 1
    assert refresh(sensor) is None
    (tmp_path / "away").rename(path)
    assert "left out" in refresh(sensor)
    assert sensor.taught_model.read_bytes() == whole


def test_what_is_out_of_date_is_built_again(shipped, monkeypatch):
    sensor = shipped.sensor
    teach(shipped, "wave")
    shipped.forget(["push"]).commit()
    for spoil in (sensor.taught_model.unlink, lambda: sensor.taught_model.write_bytes(b"half")):
        spoil()
        assert sensor.model_in_use() is None
        assert refresh(sensor)
        assert announced(sensor) == ["pull", "wave"]
    write_model(Path(sensor.configured_model), ("push",))
    sensor = replace(sensor)
    assert announced(sensor) == ["pull", "wave"]
    assert refresh(sensor) == "the model in the settings has changed"
    assert announced(sensor) == ["wave"]
    monkeypatch.setattr(models, "BUILDER_VERSION", -1)
    assert overview(sensor).stale


def test_an_old_model_is_not_given_up_for_one_that_lacks_a_gesture(shipped):
    teach(shipped, "wave")
    shutil.rmtree(shipped.sensor.folder / "examples")
    write_model(Path(shipped.sensor.configured_model), ("push",))
    with pytest.raises(RadardError, match="old model stays in use"):
        refresh(replace(shipped.sensor))
    assert announced(shipped.sensor) == ["push", "pull", "wave"]


def test_teaching_of_the_first_release_is_rebuilt_whole_and_follows_a_later_swap(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/v1", tmp_path / "v1")
    sensor = find_sensor(stored / "radard.toml")
    take, before = open_recording(stored / "take"), files_of(sensor.folder / "examples")
    assert sensor.model_in_use()
    assert refresh(sensor) == "an earlier release built the taught model"
    assert gestures_in(take, sensor.model_in_use()) == ["tap_in", "tap_out", "double_tap"]
    assert files_of(sensor.folder / "examples") == before
    assert overview(sensor).last_change == "teach “double_tap” from 3 repetitions"
    outline = examples(sensor, None)[0].outline_mps
    swapped = examples(set_to(sensor, swap_iq=True), None)[0].outline_mps
    assert swapped == pytest.approx([-each for each in outline], abs=0.02)


@pytest.mark.parametrize("content", [None, b"", b"{", b'{"version": 1}'])
def test_a_lost_list_comes_from_its_backup_so_forgotten_gestures_stay_forgotten(shipped, content):
    teach(shipped, "wave")
    shipped.forget(["wave", "push"]).commit()
    path = shipped.sensor.folder / "teaching.json"
    path.unlink() if content is None else path.write_bytes(content)
    rebuild = shipped.rebuild()
    rebuild.commit()
    assert not rebuild.risks
    assert announced(shipped.sensor) == ["pull"]


@pytest.mark.parametrize("cure", ["rebuild", "reset"])
def test_with_both_lists_lost_and_an_example_empty_there_is_a_cure(blank, cure):
    sensor = blank.sensor
    teach(blank, "push")
    teach(blank, "wave")
    blank.forget(["wave"]).commit()
    (sensor.folder / "teaching.json").write_bytes(b"{")
    (sensor.folder / "teaching.backup.json").unlink()
    next(sensor.folder.glob("examples/*-meta")).write_bytes(b"")
    assert overview(sensor).damaged
    assert refresh(sensor) is None
    assert announced(sensor) == ["push"]
    with pytest.raises(RadardError, match="damaged; rebuild it"):
        teach(blank, "pull")
    assert "that gives “wave”" in warnings_of(blank.rebuild())[0]
    getattr(blank, cure)().commit()
    assert [each.name for each in overview(sensor).gestures] == (
        ["push", "wave"] if cure == "rebuild" else []
    )


def test_a_newer_releases_list_is_left_alone(blank):
    teach(blank, "push")
    (blank.sensor.folder / "teaching.json").write_bytes(b'{"version": 2}')
    with pytest.raises(RadardError, match="newer radard"):
        blank.reset()
    assert announced(blank.sensor) == ["push"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("first", [True, False])
def test_a_kill_at_any_step_leaves_the_change_whole_or_undone(blank, tmp_path, first):
    sensor = blank.sensor
    if first:
        sensor.folder.mkdir()
    else:
        teach(blank, "push", count=3)
    before = {} if first else {"push": 3}
    proposal = blank.learn(toy_lesson("wave", ["wave"] * 3))
    shutil.copytree(sensor.folder, tmp_path / "before")
    seen = []
    for step in count():
        if not (child := os.fork()):
            die_at_rename(step)
            try:
                proposal.commit()
            finally:
                os._exit(0)
        killed = os.waitpid(child, 0)[1]
        listed = {each.name: each.examples for each in overview(sensor).gestures}
        seen.append(listed)
        assert listed in (before, before | {"wave": 3})
        assert not (model := sensor.model_in_use()) or sorted(model.labels) == sorted(listed)
        refresh(sensor)
        assert not listed or sorted(sensor.model_in_use().labels) == sorted(listed)
        with changing(sensor.folder):
            assert not list(sensor.folder.rglob(".*"))
        if not killed:
            break
        shutil.rmtree(sensor.folder)
        shutil.copytree(tmp_path / "before", sensor.folder)
    assert seen.count(before) > 6
    assert seen.count(before | {"wave": 3}) > 2


def test_a_full_disk_leaves_everything_as_it_was(blank, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    teach(blank, "push")
    before = files_of(blank.sensor.folder)
    monkeypatch.setattr(draft, "save_model", full)
    with pytest.raises(OSError, match="No space"):
        teach(blank, "pull")
    assert files_of(blank.sensor.folder) == before


@pytest.mark.parametrize(("mode", "umask", "shared"), [(0o755, 0o022, 0), (0o2770, 0o077, 0o060)])
def test_examples_are_the_users_alone_or_the_services_groups(blank, tmp_path, mode, umask, shared):
    tmp_path.chmod(mode)
    os.umask(umask)
    teach(blank, "push")
    for path in [blank.sensor.folder, *blank.sensor.folder.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o067 == shared, path
