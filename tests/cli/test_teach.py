import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from radard.cli.teaching.shared import carry_out
from radard.recognition.model import load_model
from radard.recordings.sigmf import write_sigmf
from tests.rig.daemon import as_toml
from tests.rig.lessons import (
    TAPS,
    HastyBoard,
    announced,
    f1_on_test_takes,
    five_repetitions,
    gestures_in,
    motion_that_misleads,
    sensor_report,
    start_command,
    taps_take,
    toy_lesson,
    toy_sensor,
)
from tests.rig.needs import radard
from tests.rig.toy_gestures import KEYS, perform, write_model


@pytest.fixture
def offline(tmp_path):
    """Runs a command on a sensor whose daemon is not running."""

    def run(*args, sensor=None, **options):
        table = {"name": "desk", "driver": "serial", "device": "absent", **KEYS, **(sensor or {})}
        (tmp_path / "radard.toml").write_text(as_toml([table]))
        return radard(*args, "--config", tmp_path / "radard.toml", **{"input": "", **options})

    run.model = tmp_path / "radard-state/desk/taught.model"
    return run


def take(folder, labels, seed=0):
    return write_sigmf(folder / f"{labels[0]}{seed}", replace(perform(labels, seed), annotations=()))


@pytest.mark.realtime
def test_four_real_gestures_from_five_repetitions_each_and_one_correction(tmp_path):
    stream = taps_take("tap_in").format
    with HastyBoard(tmp_path, stream) as board, board.daemon() as daemon:
        model = daemon.state_folder / "desk/taught.model"
        for name in TAPS:
            with start_command(daemon, "teach", name) as teach:
                board.send_through(daemon, five_repetitions(name))
                said, _ = teach.communicate("\n")
            assert f"teach “{name}” from 5 repetitions" in said
            assert name in sensor_report(daemon).labels
        assert f1_on_test_takes(model) >= 0.96
        assert not daemon.gestures()

        daemon.cli("clips", "on")
        other = motion_that_misleads(load_model(model), stream)
        board.send_through(daemon, other.samples)
        daemon.wait_gestures(1)
        daemon.wait_for(lambda: any(model.parent.glob("clips/*gesture.sigmf-meta")))
        clips = map(json.loads, daemon.cli("clips", "--json").stdout.splitlines())
        false_event = next(clip["id"] for clip in clips if not clip["reason"])
        assert "now gives: rejected" in daemon.cli("clips", "mark", false_event, "none", "--yes").stdout
        board.send_through(daemon, other.samples)
        assert sensor_report(daemon).status.counters.gestures == 1
        assert f1_on_test_takes(model) >= 0.96
        board.send_through(daemon, five_repetitions("tap_out"))
        assert daemon.wait_gestures(6)[-5:] == ["tap_out"] * 5


def test_three_real_gestures_on_the_i_channel_alone(offline):
    mono = {"quadrature": False, "carrier_hz": taps_take("tap_in").format.carrier_hz}
    for name in ("tap_in", "double_tap", "wiggle"):
        said = offline("teach", name, "--count", 10, "--from", taps_take(name).name, sensor=mono).stdout
        assert "direction is lost" in said
    assert f1_on_test_takes(offline.model, quadrature=False, without="tap_out") >= 0.95


@pytest.mark.realtime
def test_a_dropped_repetition_is_made_up_for_and_a_killed_lesson_unmutes(tmp_path):
    with HastyBoard(tmp_path) as board, board.daemon() as daemon:
        with start_command(daemon, "teach", "a/b <i>", "--count", "3") as teach:
            board.send_through(daemon, perform(["push"] * 3).samples)
            daemon.wait_for(lambda: not sensor_report(daemon).status.muted)
            print("2\n9\nm", file=teach.stdin, flush=True)
            daemon.wait_for(lambda: sensor_report(daemon).status.muted)
            board.send_through(daemon, perform(["push"], seed=1).samples)
            said, _ = teach.communicate("\n")
        assert "no repetition 9" in said
        assert "from 3 repetitions" in said
        assert "  4: " in said
        with start_command(daemon, "teach", "pull") as teach:
            teach.kill()
        daemon.wait_for(lambda: not sensor_report(daemon).status.muted)
        board.send_through(daemon, perform(["push"], seed=2).samples)
        assert daemon.wait_gestures(1) == ["a/b <i>"]


def test_with_no_daemon_the_device_itself_is_read(tmp_path):
    sensor = {"name": "desk", "driver": "replay", "path": take(tmp_path, ["wave"] * 7), "speed": 0}
    (tmp_path / "s.toml").write_text(as_toml([sensor]))
    said = radard("teach", "wave", "--drop", 1, "--yes", "-c", tmp_path / "s.toml").stdout
    assert "from 4 repetitions" in said
    assert "when the daemon starts" in said


def test_a_warning_stops_the_lesson_until_the_user_agrees(offline, tmp_path):
    lesson = ("teach", "shove", "--from", take(tmp_path, ["push"] * 4))
    sensor = {"model": write_model(tmp_path / "toy.model")}
    refused = offline(*lesson, sensor=sensor, check=False)
    assert refused.returncode == 1
    assert "easily confused with “push”" in refused.stderr
    assert not offline.model.exists()
    assert "Done: rename “push” to “shove”" in offline(*lesson, sensor=sensor, input="\nr\n").stdout
    offline("gestures", "undo", sensor=sensor)
    offline(*lesson, sensor=sensor, input="\ny\n")
    assert gestures_in(perform(["push", "wave"], 5), load_model(offline.model)) == ["shove", "wave"]


def test_gestures_are_listed_renamed_forgotten_and_brought_back(offline, tmp_path):
    def listed():
        return {each["name"]: each["examples"] for each in json.loads(run("--json").stdout)["gestures"]}

    def run(*args, **options):
        return offline("gestures", *args, sensor=sensor, **options)

    sensor = {"model": write_model(tmp_path / "toy.model", ("push", "pull"))}
    offline("teach", "wave", "--from", take(tmp_path, ["wave"] * 4), sensor=sensor)
    run("rename", "wave", "lamp on")
    run("forget", "push", "pull")
    assert listed() == {"lamp on": 4}
    assert "Undone: forget “push”, “pull”" in run("undo").stdout
    assert "lamp on  4 examples of yours" in run().stdout
    assert "Redone: forget" in run("redo").stdout
    first, *others = map(json.loads, run("examples", "lamp on", "--json").stdout.splitlines())
    assert "Done: remove 1 example of “lamp on”" in run("remove", first["id"]).stdout
    assert [line.split()[0] for line in run("examples").stdout.splitlines()] == [
        each["id"] for each in others
    ]
    offline.model.unlink()
    assert "built again, since the taught model is missing" in run().stderr
    assert "in quotes" in run("rename", "lamp", "on", "x", check=False).stderr


def test_a_raw_file_is_taught_as_the_swapped_sensor_would_see_it(offline, tmp_path):
    offline("teach", "on", "--from", take(tmp_path, ["push"] * 4), sensor={"swap_iq": True})
    assert gestures_in(perform(["push", "wave", "pull"], 5), load_model(offline.model)) == ["on"]
    assert gestures_in(perform(["pull"], 5), load_model(offline.model)) == ["on"]


def test_commands_that_teach_at_once_lose_nothing(tmp_path):
    sensor = toy_sensor(tmp_path)

    def teach(name):
        carry_out(lambda teacher: teacher.learn(toy_lesson(name, [name] * 4)), sensor, yes=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(teach, ["push", "pull", "wave"]))
    assert announced(sensor) == ["push", "pull", "wave"]


def test_a_trial_reports_and_learns_from_the_mistakes_that_are_chosen(tmp_path):
    path = write_sigmf(tmp_path / "take", perform(["wave", "pull"], lead_in_s=6, rest_s=7))
    model = write_model(tmp_path / "toy.model", ("push", "pull"))
    sensor = {"name": "desk", "driver": "replay", "path": path, "speed": 0, "model": model}
    (tmp_path / "s.toml").write_text(as_toml([sensor | {"sensitivity": 0.9}]))
    trial = ("trial", "push", "-n", 1, "--seconds", 6, "--config", tmp_path / "s.toml")
    said = radard(*trial, input="7\n1\n").stdout
    for words in ("Do “push” (1 of 1)", "0 of 1 gesture heard", "1 false event in 6 s", "choose among 1, 2"):
        assert words in said
    assert "Done: learn from 1 mistake" in said
    report = json.loads(radard(*trial, "--json").stdout)
    assert (report["hits"], report["misses"]) == (1, 0)


def test_a_file_from_another_kind_of_sensor_is_refused(offline, tmp_path):
    done = offline("teach", "x", "--from", take(tmp_path, ["push"]), sensor={"receivers": 2}, check=False)
    assert "has 1 receiver(s) but the sensor has 2" in done.stderr


def test_with_nobody_to_ask_real_taps_are_not_learned_as_a_motion_to_ignore(offline, tmp_path):
    real = taps_take("tap_in")
    taps = write_sigmf(
        tmp_path / "taps", replace(real.cut(0, real.annotations[5].stop + 1000), annotations=())
    )
    sensor = {"model": "taps", "carrier_hz": real.format.carrier_hz}
    done = offline("teach", "none", "--from", taps, sensor=sensor, check=False)
    assert not list(tmp_path.rglob("taught.model"))
    assert "a true “tap_in” may be ignored" in done.stderr
