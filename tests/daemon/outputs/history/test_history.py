import os
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radard.cli.daemon.history import parse_time
from radard.daemon.outputs.history import expiry, store, writer
from radard.daemon.outputs.history.recorder import HistoryRecorder
from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import Filter, History, id_at
from radard.daemon.outputs.messages import (
    ChangeMessage,
    DialMessage,
    GestureMessage,
    RejectedMessage,
    Stamper,
    StatusMessage,
    WindowMessage,
    WithheldMessage,
)
from radard.errors import RadardError
from tests.rig.waiting import wait_until

TIMES = {"confidence": 0.9, "start_s": 1.0, "end_s": 1.5, "emitted_s": 1.7}


class Recorder:
    def __init__(self, folder, **keys):
        self.history = History(folder)
        self.output = HistoryRecorder(folder, HistorySettings(**keys))
        self._stamper = Stamper()

    def send(self, kind, sensor="desk", **fields):
        self.output.publish(self._stamper.stamp(kind, sensor, **fields))

    def gesture(self, name="tap_in", sensor="desk"):
        self.send(GestureMessage, sensor, gesture=name, **TIMES)

    def words(self, **wanted):
        """Once all that was sent so far is in the file."""
        mark = os.urandom(8).hex()
        self.output.note("mark", mark)
        wait_until(lambda: [entry.words for entry in self.history.entries(limit=1)] == [mark])
        entries = self.history.entries(Filter(**wanted), newest_first=False)
        return [entry.words for entry in entries if entry.sensor != "mark"]


@pytest.fixture
def record(tmp_path):
    with ExitStack() as stack:

        def start(**keys):
            recorder = Recorder(tmp_path, **keys)
            stack.callback(recorder.output.close)
            return recorder

        yield start


def backdate(history, words, time):
    with closing(history.connect()) as database:
        database.execute("UPDATE entries SET id = ? WHERE details LIKE ?", [id_at(time), f"%{words}%"])


def test_what_happens_is_told_once_in_plain_words(record):
    recorder = record()
    for state in ("starting", "ok", "ok"):
        recorder.send(StatusMessage, state=state)
    recorder.gesture()
    recorder.send(WindowMessage, gesture="tap_in", **TIMES)
    recorder.send(RejectedMessage, gesture="wiggle", reason="not_armed", **TIMES)
    for phase in ("start", "move", "stop"):
        recorder.send(DialMessage, phase=phase, travel_m=0.052, emitted_s=2.0)
    for _ in range(3):
        recorder.send(StatusMessage, state="unavailable", problem="it is unplugged")
    recorder.send(StatusMessage, state="ok", paused=True, sensitivity=0.7, gestures_off=("wiggle",))
    recorder.send(ChangeMessage, "", words="reloaded")
    recorder.output.note_failure("lamp", "it broke")
    assert recorder.words() == [
        "radard started",
        "working",
        "tap_in (90%)",
        "rejected: no arming gesture came first (nearest: wiggle)",
        "the dial moved +5.2 cm",
        "fault: it is unplugged",
        "working",
        "paused",
        "the sensitivity went from 0.5 to 0.7",
        "“wiggle” was switched off",
        "reloaded",
        "action lamp failed: it broke",
    ]
    recorder.send(WithheldMessage, gesture="tap_in", reason="paused", **TIMES)
    assert len(recorder.words(kinds=("gesture",))) == 1


def test_filters_take_names_as_text(record):
    recorder, odd = record(), "x' OR 1=1; --%"
    for name, sensor in [("a", "desk"), (odd, "desk"), ("a", "door")]:
        recorder.gesture(name, sensor)
    assert recorder.words(gesture=odd) == [f"{odd} (90%)"]
    assert recorder.words(sensor="door") == ["radard started", "a (90%)"]
    assert recorder.words(since=datetime.now(UTC) + timedelta(hours=1)) == []
    recorder.history.clear("desk")
    assert recorder.words() == ["radard started", "a (90%)"]


def test_pages_join_up_in_both_directions(record, monkeypatch):
    monkeypatch.setattr(store, "ROWS_AT_ONCE", 7)
    recorder = record()
    for number in range(30):
        recorder.gesture(str(number))
    assert recorder.words(kinds=("gesture",)) == [f"{number} (90%)" for number in range(30)]
    everything = list(recorder.history.entries())
    assert list(recorder.history.entries(before=everything[9].id, limit=10)) == everything[10:20]


def test_days_are_counted_in_the_readers_zone(record):
    recorder = record()
    recorder.gesture("early")
    recorder.gesture("late")
    recorder.words()
    backdate(recorder.history, "early", datetime(2020, 3, 1, 18, 14, tzinfo=UTC))
    backdate(recorder.history, "late", datetime(2020, 3, 1, 18, 16, tzinfo=UTC))
    days = recorder.history.days(Filter(kinds=("gesture",)), timezone(timedelta(hours=5, minutes=45)))
    assert [(day.day, day.counts) for day in days] == [(f"2020-03-0{n}", {"gesture": 1}) for n in (1, 2)]


def test_new_settings_are_no_start_or_stop(record):
    old, new = record(), record(keep_days=3)
    old.words()
    old.output.close()
    assert new.words() == ["radard started"]


def test_old_entries_expire(record):
    first = record()
    first.gesture("old")
    first.gesture("new")
    first.words()
    first.output.close()
    backdate(first.history, '"old"', datetime.now(UTC) - timedelta(days=31))
    second = record()
    wait_until(lambda: second.words(kinds=("gesture",)) == ["new (90%)"])


def test_a_busy_room_stays_within_the_size_and_pushes_out_no_gesture(record, tmp_path):
    recorder = record(max_mb=1)
    recorder.gesture()
    for _ in range(8):
        for _ in range(1000):
            recorder.send(RejectedMessage, gesture="wiggle", reason="unknown", **TIMES)
        assert recorder.words(kinds=("gesture",)) == ["tap_in (90%)"]
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1e6
    assert 1000 < len(recorder.words()) < 8000


def test_only_the_user_and_group_may_read_it(record, tmp_path):
    old = os.umask(0)
    try:
        record().words()
    finally:
        os.umask(old)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o660] * 3


def test_the_disk_is_written_once_for_many_entries_and_not_while_idle(record, monkeypatch):
    assert writer.SYNC_S < 10
    syncs, sync = [], os.fdatasync
    monkeypatch.setattr(os, "fdatasync", lambda file: syncs.append(sync(file)))
    monkeypatch.setattr(writer, "SYNC_S", 0.5)
    recorder = record()
    for _ in range(50):
        recorder.gesture()
    wait_until(lambda: syncs)
    time.sleep(1.5)
    assert len(syncs) <= 2


def test_it_is_whole_after_kill_9_in_the_midst_of_writing(tmp_path):
    script = """if True:
        import itertools, pathlib, sys, time
        from radard.daemon.outputs.history.settings import HistorySettings
        from radard.daemon.outputs.history.writer import HistoryWriter
        writer = HistoryWriter(pathlib.Path(sys.argv[1]), HistorySettings())
        for number in itertools.count():
            writer.add("change", "desk", {"what": number})
            time.sleep(0.001)
    """
    history = History(tmp_path)
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as process:
        try:
            wait_until(lambda: len(list(history.entries())) > 300)
        finally:
            process.kill()
    numbers = [entry.details["what"] for entry in history.entries(newest_first=False)]
    assert numbers == list(range(max(301, len(numbers))))


def test_clearing_under_a_running_daemon_leaves_no_trace(record, tmp_path):
    recorder = record()
    recorder.gesture("private")
    recorder.words()
    recorder.history.clear()
    assert not list(recorder.history.entries())
    recorder.gesture("later")
    assert recorder.words() == ["later (90%)"]
    assert not any(b"private" in path.read_bytes() for path in tmp_path.iterdir())


def filled(record, count=200):
    recorder = record()
    for number in range(count):
        recorder.gesture("x" * 3000 if number == 7 else str(number))
    recorder.words()
    return recorder


def test_salvage_reads_all_that_sqlite_does_and_nothing_deleted(record):
    recorder = filled(record)
    for number in range(100):
        recorder.gesture(str(number), "door")
    recorder.words()
    with closing(recorder.history.connect()) as database, closing(store.open_database(":memory:")) as copy:
        database.execute("DELETE FROM entries WHERE sensor = 'door'")
        recorder.history.salvage_into(copy)
        assert (
            copy.execute("SELECT * FROM entries").fetchall()
            == database.execute("SELECT * FROM entries").fetchall()
        )


def test_a_bad_byte_or_page_anywhere_costs_only_the_entries_near_it(record, tmp_path):
    filled(record).output.close()
    path, random = History(tmp_path).path, Random(1)
    wait_until(lambda: not list(tmp_path.glob("*-wal")))
    whole = path.read_bytes()
    bad_bytes = [
        (at, bytes([whole[at] ^ 0xFF])) for at in (*range(0, 110, 3), *random.sample(range(len(whole)), 100))
    ]
    for at, bad in (*bad_bytes, *((at, random.randbytes(1024)) for at in range(0, len(whole), 3072))):
        path.write_bytes(whole[:at] + bad + whole[at + len(bad) :])
        since = Filter(since=datetime.now(UTC) - timedelta(days=1))
        assert len([entry.words for entry in History(tmp_path).entries(since)]) > 190, at
        assert sum(sum(day.counts.values()) for day in History(tmp_path).days()) > 190, at
        assert len(list(History(tmp_path).entries(Filter(gesture="5")))) <= 1


@pytest.mark.parametrize(("at", "bad"), [(0, b"not a database"), (20_480, bytes(1024)), (21_480, b"\xff")])
def test_the_daemon_mends_a_damaged_file_and_says_so(record, tmp_path, at, bad):
    filled(record).output.close()
    wait_until(lambda: not list(tmp_path.glob("*-wal")))
    with History(tmp_path).path.open("r+b") as file:
        file.seek(at)
        file.write(bad)
    recorder = record()
    assert "was damaged" in wait_until(lambda: recorder.output.status().problem)
    assert len(recorder.words(kinds=("gesture",))) > 190
    assert not recorder.history.damaged
    assert (tmp_path / "history.db.damaged").exists()


def test_a_clock_that_leaps_forward_is_believed_only_after_a_day(record, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=40)

    filled(record, 1).output.close()
    monkeypatch.setattr(writer, "datetime", Fast)
    monkeypatch.setattr(expiry, "datetime", Fast)
    for _ in range(3):
        recorder = record()
        recorder.words()
        recorder.output.close()
        assert list(recorder.history.entries(Filter(gesture="0")))
    with closing(recorder.history.connect()) as database:
        for hours, left in ((23, 1), (2, 0)):
            expiry.expire(database, 30, hours * 3600)
            assert len(list(recorder.history.entries(Filter(gesture="0")))) == left


def test_a_sensor_that_starts_paused_leaves_no_pause_and_no_motion(record):
    recorder = record()
    recorder.send(StatusMessage, state="ok", paused=True)
    recorder.send(WithheldMessage, gesture="tap_in", reason="paused", **TIMES)
    recorder.send(StatusMessage, state="ok")
    assert recorder.words() == ["radard started", "working", "resumed"]


def test_a_newer_releases_file_is_left_alone(record, tmp_path):
    with closing(sqlite3.connect(History(tmp_path).path)) as database:
        database.execute("PRAGMA user_version = 2")
    before, recorder = History(tmp_path).path.read_bytes(), record()
    assert "newer radard" in wait_until(lambda: recorder.output.status().problem)
    assert recorder.history.path.read_bytes() == before


def test_a_full_disk_is_reported_and_the_entries_wait_for_room(tmp_path):
    script = """if True:
        import pathlib, resource, sys
        from radard.daemon.outputs.history import writer
        from radard.daemon.outputs.history.settings import HistorySettings
        from tests.rig.waiting import wait_until
        writer.SYNC_S, writer.MAX_WAITING = 0.05, 500
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        full = writer.HistoryWriter(pathlib.Path(sys.argv[1]), HistorySettings())
        for number in range(600):
            full.add("change", "desk", {"what": number})
        print(wait_until(lambda: full.problem), full.dropped)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        wait_until(lambda: not full.problem)
    """
    done = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout.endswith("gestures go on 100\n"), done.stderr
    assert len(list(History(tmp_path).entries())) == 500


NOW = datetime(2027, 1, 31, 9, 0).astimezone()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Yesterday", "01-30 00:00"),
        ("today", "01-31 00:00"),
        ("2h", "01-31 07:00"),
        ("1.5 hrs", "01-31 07:30"),
        ("10m", "01-31 08:50"),
        ("600s", "01-31 08:50"),
        ("3 days ago", "01-28 09:00"),
        ("8:30", "01-31 08:30"),
        ("22:00", "01-30 22:00"),
        ("2027-01-02", "01-02 00:00"),
        ("2027-01-02 08:30", "01-02 08:30"),
    ],
)
def test_times_as_people_write_them(text, meant):
    assert f"{parse_time(text, NOW):%m-%d %H:%M}" == meant


@settings(derandomize=True)
@given(st.text("0123456789:-. dhmsagoTZ+", max_size=22))
def test_any_other_time_is_read_or_explained(text):
    try:
        outcome = id_at(parse_time(text, NOW))
    except RadardError as error:
        outcome = str(error)
    assert isinstance(outcome, int) or "write yesterday" in outcome
