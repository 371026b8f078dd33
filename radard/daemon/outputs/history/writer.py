"""The thread that writes the history, so that a slow or full disk never holds up a gesture.

Each entry is committed at once to SQLite's write-ahead log. That reaches only the kernel's cache, where
readers see it and kill -9 cannot lose it. The disk itself is written once for all the entries of SYNC_S.
"""

import logging
import math
import os
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from radard.daemon.outputs.history.settings import HistorySettings
from radard.daemon.outputs.history.store import FORMAT_VERSION, SCHEMA, Entry, History, Kind, id_at
from radard.errors import RadardError

log = logging.getLogger(__name__)

SYNC_S = 8.0
EXPIRE_EVERY_S = 3600.0
MAX_WAITING = 2000
CLOSE_S = 0.4
PAGE_BYTES = 1024
LOG_PAGES = 128
# The log, its index, and the entries that arrive between two looks at the size.
RESERVE_BYTES = 400_000
BATCH_ENTRIES = 100
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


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
        self._expire_at_s = 0.0
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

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
        closing = False
        while not closing:
            due_s = min(self._sync_at_s, self._expire_at_s) - time.monotonic()
            self._news.wait(SYNC_S if self.problem else max(0.0, due_s))
            self._news.clear()
            closing = self._closing
            try:
                try:
                    self._work()
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode & 0xFF not in DAMAGE:
                        raise
                    self._set_damaged_file_aside()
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
        while batch := [self._waiting[n] for n in range(min(len(self._waiting), BATCH_ENTRIES))]:
            with database:
                database.execute("BEGIN IMMEDIATE")
                for entry in batch:
                    _insert(database, entry)
            for _ in batch:
                self._waiting.popleft()
            self._sync_at_s = min(self._sync_at_s, time.monotonic() + SYNC_S)
            self._limit_size(database)
        if time.monotonic() >= self._expire_at_s:
            oldest = id_at(datetime.now(UTC) - timedelta(days=self._settings.keep_days))
            database.execute("DELETE FROM entries WHERE id < ?", [oldest])
            self._expire_at_s = time.monotonic() + EXPIRE_EVERY_S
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
            database.execute(f"DELETE FROM entries WHERE id IN ({oldest})", [kind, count // 20 + 1])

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
                database.executescript(
                    f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                    f"BEGIN; {SCHEMA}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                )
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

    def _set_damaged_file_aside(self) -> None:
        self._disconnect()
        kept = self.history.path.replace(f"{self.history.path}.damaged")
        what = f"the history was damaged, so it starts again; the old file is {kept}"
        log.warning("%s", what)
        self.add(Kind.CHANGE, "", {"what": what})


def _insert(database: sqlite3.Connection, entry: Entry) -> None:
    """An entry whose microsecond is taken gets the next free one."""
    row_id, details = entry.id, msgspec.json.encode(entry.details).decode()
    query = "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)"
    while not database.execute(query, [row_id, str(entry.kind), entry.sensor, details]).rowcount:
        row_id += 1
