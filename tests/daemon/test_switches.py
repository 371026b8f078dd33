import os
import stat
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest

from radard.cli.shared import parse_duration
from radard.daemon.control.live import open_live
from radard.daemon.loop import Loop, Worker
from radard.daemon.sensors.switches import (
    MAX_WAITING_CALLERS,
    Switches,
    SwitchFile,
    read_switches,
    write_switches,
)
from radard.daemon.settings.sensor import CommonSettings
from radard.errors import RadardError
from radard.events import Finding
from tests.rig import unruly_driver
from tests.rig.daemon import Daemon
from tests.rig.needs import lacking, program


@pytest.mark.realtime
def test_changes_outlast_a_restart_and_leave_the_settings_alone(tmp_path, board):
    with Daemon(tmp_path, [board.sensor | {"gestures": ["push", "pull"]}]) as daemon:
        settings = daemon.config.read_bytes()
        config = ("--config", daemon.config)
        assert (
            "0.6 (changed at run time; the settings say 0.5)"
            in daemon.cli("sensitivity", "0,6", *config).stdout
        )
        assert "pull is off (changed at run time)" in daemon.cli("switch", "pull", "off", *config).stdout
        daemon.control.switch_gesture("wave", True)
        for mistake, words in (
            (lambda: daemon.control.switch_gesture("psh", True), "did you mean 'push'"),
            (lambda: daemon.control.set_sensitivity(float("nan")), "from 0 to 1"),
        ):
            with pytest.raises(RadardError, match=words):
                mistake()
        daemon.kill()
        daemon.start()
        board.hurry(["pull", "wave"])
        assert daemon.wait_gestures(1) == ["wave"]
        status = daemon.status()
        assert (status["sensitivity"], status["configured_sensitivity"]) == (0.6, 0.5)
        assert (status["gestures_off"], status["configured_off"]) == (["pull"], ["wave"])
        shown = daemon.cli("status", *config, check=False).stdout
        assert "pull (changed at run time)" in shown
        assert "wave (changed at run time)" in shown
        assert daemon.config.read_bytes() == settings
        daemon.control.set_sensitivity(None)
        daemon.control.switch_gesture("pull", None)
        daemon.control.switch_gesture("wave", None)
        assert not list((daemon.state_folder / "desk").iterdir())


def test_a_later_change_of_the_settings_wins():
    switches = Switches(sensitivity=0.9, configured_sensitivity=0.5).with_gesture("push", False)
    assert switches.prune_overrides(CommonSettings(name="a", driver="b")) == switches
    assert (
        switches.prune_overrides(CommonSettings(name="a", driver="b", sensitivity=0.3, gestures=()))
        == Switches()
    )


@pytest.mark.parametrize(
    "content", [b"", b'{"paus', b"\xff", b'{"version":1,"paused":true,"keep_clips":null}']
)
def test_a_file_that_held_a_pause_or_may_have_keeps_the_sensor_paused(tmp_path, content):
    (tmp_path / "switches.json").write_bytes(content)
    switches, problem = read_switches(tmp_path)
    assert switches.paused
    assert bool(problem) != content.endswith(b"}")


@pytest.mark.realtime
def test_a_pause_on_a_full_disk_outlasts_a_restart_and_another_change_says_that_it_would_not(tmp_path, board):
    disk = tmp_path / "disk"
    disk.mkdir()
    fill = f'mount -t tmpfs -o size=16k none "{disk}" && (cat /dev/zero >"{disk}/filler"; echo; cat)'
    command = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", fill]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            lacking("a private tmpfs cannot be mounted")
        seen = f"/proc/{holder.pid}/root{disk}"
        with Daemon(tmp_path, [board.sensor], service={"state_folder": seen}) as daemon:
            daemon.control.pause()
            with pytest.raises(RadardError, match=r"a restart would undo it.*No space left"):
                daemon.control.set_sensitivity(0.7)
            assert daemon.control.status().sensors[0].sensitivity == 0.7
            daemon.kill()
            daemon.start()
            assert daemon.status()["paused"]
            assert not daemon.control.resume().sensors[0].status.paused


@pytest.mark.realtime
def test_the_state_folder_is_closed_to_others_even_where_it_was_open(tmp_path, board):
    (tmp_path / "radard-state" / "desk").mkdir(parents=True)
    before = os.umask(0o022)
    try:
        with Daemon(tmp_path, [board.sensor | {"keep_clips": True}]) as daemon:
            board.hurry(["push", "pull"])
            daemon.wait_for(lambda: list(daemon.state_folder.glob("desk/clips/*.sigmf-meta")))
            daemon.control.pause()
    finally:
        os.umask(before)
    paths = [daemon.state_folder, *daemon.state_folder.rglob("*")]
    assert [path.name for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.realtime
def test_withheld_gestures_have_their_true_reason_and_are_not_sent(tmp_path, board, monkeypatch):
    def first_finding(live):
        return next(item for item in live if isinstance(item, Finding))

    with Daemon(tmp_path, [board.sensor], topics=("",)) as daemon:
        for name, value in daemon.discovery.items():
            monkeypatch.setenv(name, value)
        with open_live(daemon.config, findings=True) as page:
            with open_live(daemon.config, findings=True, mute=True) as lesson:
                board.hurry(["push"])
                assert not hasattr(first_finding(lesson), "reason")
            assert first_finding(page).reason == "muted"
            daemon.control.pause()
            board.hurry(["pull"])
            assert first_finding(page).reason == "paused"
        assert daemon.control.status().sensors[0].status.counters.rejected == {"muted": 1, "paused": 1}
        assert {each["topic"] for each in daemon.received()} == {"status/desk/"}


@pytest.mark.realtime
def test_a_sensor_that_can_be_heard_is_closed_while_paused(tmp_path, board, monkeypatch):
    is_open = board.path.with_name(f"{board.path.name}.open").exists
    with Daemon(tmp_path, [board.sensor | {"driver": "audible"}], unruly_driver.install(tmp_path)) as daemon:
        for name, value in daemon.discovery.items():
            monkeypatch.setenv(name, value)
        daemon.wait_for(is_open)
        daemon.control.pause()
        daemon.wait_for(lambda: not is_open() and daemon.status()["state"] == "ok")
        with open_live(daemon.config, mute=True):
            daemon.wait_for(is_open)
        daemon.wait_for(lambda: not is_open())
        daemon.control.resume()
        daemon.wait_state("no_data")
        board.hurry(["push"])
        assert daemon.wait_gestures(1) == ["push"]
        assert daemon.status()["counters"]["reconnects"] == 0


def test_a_pause_is_saved_however_many_changes_wait_for_a_stuck_disk(tmp_path):
    loop, unstuck, answers = Loop(), threading.Event(), []
    writer = Worker("writer", loop)
    writer.run(unstuck.wait, lambda _: None, lambda _: None)
    file = SwitchFile(tmp_path, writer)
    for number in range(MAX_WAITING_CALLERS):
        file.save(Switches(keep_clips=bool(number % 2)), answers.append)
    file.save(Switches(paused=True), answers.append)
    [overflow] = answers
    assert "not saved yet" in overflow
    answers.clear()
    unstuck.set()
    while len(answers) < MAX_WAITING_CALLERS:
        loop.turn(0.1)
    assert read_switches(tmp_path)[0].paused
    assert set(answers) == {None}


@pytest.mark.realtime
def test_a_lesson_holds_gestures_back_for_longer_than_a_silent_client_may(tmp_path, board, monkeypatch):
    hasty = (
        "import sys, radard.cli.main as cli, radard.daemon.sensors.viewers as viewers;"
        "viewers.LONGEST_MUTE_S = 2.5; sys.exit(cli.main(sys.argv[-3:]))"
    )
    with Daemon(tmp_path, [board.sensor], prefix=[sys.executable, "-c", hasty]) as daemon:
        for name, value in daemon.discovery.items():
            monkeypatch.setenv(name, value)
        with open_live(daemon.config, mute=True) as lesson:
            until_s = time.monotonic() + 4
            next(item for item in lesson if time.monotonic() > until_s)
            assert daemon.control.status().sensors[0].status.muted
            daemon.wait_for(lambda: not daemon.control.status().sensors[0].status.muted)


@pytest.mark.realtime
def test_a_timed_pause_outlasts_a_restart_and_ends_by_itself(tmp_path, board):
    with Daemon(tmp_path, [board.sensor]) as daemon:
        config = ("--config", daemon.config)
        assert "with its unit" in daemon.cli("pause", "--for", "30", *config, check=False).stderr
        assert "desk: paused until" in daemon.cli("pause", "--for", "30m", *config).stdout
        daemon.kill()
        daemon.start()
        left = datetime.fromisoformat(daemon.status()["paused_until"]) - datetime.now(UTC)
        assert 25 * 60 < left.total_seconds() < 30 * 60
        assert daemon.control.pause().sensors[0].status.paused_until is None
        assert daemon.control.pause(for_s=0.5).sensors[0].status.paused
        daemon.wait_for(lambda: not daemon.control.status().sensors[0].status.paused)
        board.hurry(["push"])
        assert daemon.wait_gestures(1) == ["push"]


def test_a_timed_pause_that_ended_while_the_daemon_was_stopped_is_over(tmp_path):
    write_switches(tmp_path, Switches(paused=True, paused_until=datetime.now(UTC)))
    assert read_switches(tmp_path) == (Switches(), None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("30m", 1800),
        (" 1,5 Hours", 5400),
        ("1h 30min", 5400),
        ("90s", 90),
        ("30", None),
        ("5ms", None),
        ("-1h", None),
    ],
)
def test_durations_as_people_write_them(text, seconds):
    assert parse_duration(text) == (seconds and timedelta(seconds=seconds))
