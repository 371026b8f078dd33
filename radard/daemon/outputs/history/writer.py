"""The thread that writes the history, so that a slow or full disk never holds up a gesture.

Each entry is committed at once to SQLite's write-ahead log. That reaches only the kernel's cache, where
readers see it and kill -9 cannot lose it. The disk itself is written once for all the entries of SYNC_S.
"""

import logging
import math
import os
import shutil
import sqlite3
import threading
import time
from collections import deque
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from radard.daemon.outputs.history.expiry import expire, start_clock
from radard.daemon.outputs.history.salvage import PAGE_BYTES
from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import (
    INSERT,
    DamageError,
    Entry,
    History,
    Kind,
    decode_row,
    id_at,
    is_damage,
    open_database,
    set_up,
)
from radard.errors import RadardError

log = logging.getLogger(__name__)

SYNC_S = 8.0
UPKEEP_EVERY_S = 3600.0
MAX_WAITING = 2000
CLOSE_S = 0.4
LOG_PAGES = 128
# The log, its index, and the entries that arrive between two looks at the size.
RESERVE_BYTES = 400_000
BATCH_ENTRIES = 100
# The status mentions a repair for this long.
MENTION_REPAIR_S = 86_400.0


class HistoryWriter:
    def __init__(self, state_folder: Path, settings: HistorySettings) -> None:
        self.history = History(state_folder)
        self.problem: str | None = None
        self.dropped = 0
        self._settings = settings
        self._waiting: deque[Entry] = deque()
        self._news = threading.Event()
        self._closing = False
        self._database: sqlite3.Connection | None = None
        self._inode = 0
        self._sync_at_s = math.inf
        self._upkeep_at_s, self._expired_s = 0.0, time.monotonic()
        self._repair, self._repaired_s = "", -math.inf
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    @property
    def recent_repair(self) -> str | None:
        return self._repair if time.monotonic() - self._repaired_s < MENTION_REPAIR_S else None

    def add(self, kind: Kind, sensor: str, details: dict[str, object]) -> None:
        """From any thread. While the disk refuses them, entries wait in memory."""
        if len(self._waiting) >= MAX_WAITING:
            self.dropped += 1
            return
        self._waiting.append(Entry(id_at(datetime.now(UTC)), kind, sensor, details))
        if not self.problem:
            self._news.set()

    def close(self) -> None:
        self._closing = True
        self._news.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        last = False
        while not last:
            due_s = min(self._sync_at_s, self._upkeep_at_s) - time.monotonic()
            self._news.wait(SYNC_S if self.problem else max(0.0, due_s))
            self._news.clear()
            last = self._closing
            try:
                try:
                    self._work()
                except (sqlite3.Error, UnicodeDecodeError) as error:
                    if isinstance(error, sqlite3.Error) and not is_damage(error):
                        raise
                    self._rebuild()
                    self._work()
                self.problem = None
            except (OSError, sqlite3.Error, RadardError) as error:
                problem = f"cannot write the history ({getattr(error, 'strerror', error)}); gestures go on"
                if problem != self.problem:
                    log.warning("%s", problem)
                self.problem = problem
        self._disconnect()

    def _work(self) -> None:
        database = self._connect()
        if upkeep := time.monotonic() >= self._upkeep_at_s:
            self._check()
        while batch := [self._waiting[n] for n in range(min(len(self._waiting), BATCH_ENTRIES))]:
            with database:
                database.execute("BEGIN IMMEDIATE")
                for entry in batch:
                    _insert(database, entry)
            for _ in batch:
                self._waiting.popleft()
            self._sync_at_s = min(self._sync_at_s, time.monotonic() + SYNC_S)
            self._limit_size(database)
        if upkeep or self._closing:
            now_s = time.monotonic()
            oldest = expire(database, self._settings.keep_days, now_s - self._expired_s)
            self._expired_s, self._upkeep_at_s = now_s, now_s + UPKEEP_EVERY_S
            with suppress(FileNotFoundError):
                if self._damaged_path.stat().st_mtime * 1e6 < oldest:
                    self._damaged_path.unlink()
        if time.monotonic() >= self._sync_at_s:
            # SQLite locks its other two files, and not this one, so closing it here releases no lock.
            with suppress(FileNotFoundError), Path(f"{self.history.path}-wal").open("rb") as file:
                os.fdatasync(file)
            self._sync_at_s = math.inf

    def _limit_size(self, database: sqlite3.Connection) -> None:
        """The commonest kind loses its oldest, so a busy room's rejections never push out the gestures."""
        most_pages = (self._settings.max_mb * 1e6 - RESERVE_BYTES) / PAGE_BYTES
        commonest = "SELECT kind, count(*) FROM entries GROUP BY 1 ORDER BY 2 DESC"
        oldest = "SELECT id FROM entries WHERE kind = ? ORDER BY id LIMIT ?"
        while database.execute("PRAGMA page_count").fetchone()[0] > most_pages:
            if not (found := database.execute(commonest).fetchone()):
                break
            kind, count = found
            database.execute(f"DELETE FROM entries WHERE id IN ({oldest})", [kind.decode(), count // 20 + 1])

    def _connect(self) -> sqlite3.Connection:
        path = self.history.path
        if self._database and path.exists() and path.stat().st_ino == self._inode:
            return self._database
        self._disconnect()
        path.parent.mkdir(0o770, parents=True, exist_ok=True)
        # Made here to set its mode, which SQLite copies to the files beside it.
        with suppress(FileExistsError):
            path.touch(0o660, exist_ok=False)
        self._inode = path.stat().st_ino
        database = self.history.connect()
        try:
            if not self.history.is_set_up(database):
                set_up(database)
            start_clock(database)
            database.executescript(
                f"PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {LOG_PAGES};"
                f"PRAGMA journal_size_limit = {LOG_PAGES * PAGE_BYTES}; PRAGMA cache_size = {LOG_PAGES}"
            )
        except BaseException:
            database.close()
            raise
        self._database = database
        return database

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @property
    def _damaged_path(self) -> Path:
        return Path(f"{self.history.path}.damaged")

    def _check(self) -> None:
        """A write touches only the last pages, so damage elsewhere has to be looked for."""
        with closing(self.history.connect()) as database:
            database.execute(f"PRAGMA cache_size = {LOG_PAGES}")
            clock = database.execute("SELECT typeof(believed), typeof(doubted_s) FROM clock").fetchall()
            if database.execute("PRAGMA quick_check(1)").fetchall() != [(b"ok",)] or clock != [
                (b"integer", b"real")
            ]:
                raise DamageError
            for row in database.execute("SELECT * FROM entries"):
                decode_row(row)

    def _rebuild(self) -> None:
        self._disconnect()
        path = self.history.path
        mended = path.with_name(f".{path.name}.mended")
        mended.unlink(missing_ok=True)
        mended.touch(0o660)
        with closing(open_database(mended)) as database:
            count = self.history.salvage_into(database)
        shutil.copy(path, self._damaged_path)
        for suffix in ("-wal", "-shm"):
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        mended.replace(path)
        self._repaired_s = time.monotonic()
        self._repair = (
            f"the history was damaged, and its {count} readable entries were kept;"
            f" the old file is {self._damaged_path}"
        )
        log.warning("%s", self._repair)
        self.add(Kind.CHANGE, "", {"what": self._repair})


def _insert(database: sqlite3.Connection, entry: Entry) -> None:
    """An entry whose microsecond is taken gets the next free one."""
    row_id, details = entry.id, msgspec.json.encode(entry.details).decode()
    while not database.execute(INSERT, [row_id, str(entry.kind), entry.sensor, details]).rowcount:
        row_id += 1
